#pragma once

#include <cstdint>
#include <span>
#include <vector>

// A log has a row for each event, in any order. A row's lane, from 0, is its stream, or its stream
// within its trial. In the usual log each lane is in order of time already, so its rows are only
// dealt into their lanes, in linear time. `Time` is std::int64_t or double, and never NaN.
namespace ltddm::sorting {

using Lanes = std::span<const std::int64_t>;

// What a cell of a log says of its stream. A greater value than `kOn` is OFF, and a negative one
// says nothing.
inline constexpr std::int8_t kInstant = 0, kOn = 1;

// Cells are numbered row by row. Each column of each lane is a stream of its own.
struct Changes {
  std::vector<std::int64_t> rises;   // the cells at which a stream turns ON, and the instants
  std::vector<std::int64_t> falls;   // where each of those ends, or -1; an instant ends at once
  std::vector<std::int64_t> firsts;  // each stream's first cell that says something
  std::vector<std::int64_t> lasts;   // and its last
  std::int64_t repeats = 0;          // how many cells say what their stream was already
};

// Follows each stream through the `states`, which have as many columns for each row. Rows at the
// same time keep their order. For example, OFF ON ON OFF ON has rises 1 and 4, and falls 3 and -1.
template <class Time>
Changes changes(Lanes lanes, std::span<const Time> times, std::span<const std::int8_t> states);

// The waits longer than `shortest` from each row to the next of its lane. Returns their number.
// Here and below, results go into the caller's memory, which needs room for every row.
std::size_t gaps(Lanes lanes, std::span<const double> times, double shortest,
                 std::span<double> waits);

template <class Time>
struct Merged {
  std::span<std::int64_t> lanes;
  std::span<Time> on, off;
};

// Spans in order, where those of a lane that touch or overlap are one. For example, 1 to 4, 4 to 6
// and 2 to 3 become 1 to 6. Returns their number.
template <class Time>
std::size_t merge(Lanes lanes, std::span<const Time> on, std::span<const Time> off,
                  Merged<Time> out);

}  // namespace ltddm::sorting
