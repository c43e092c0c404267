#pragma once

#include <cstdint>
#include <span>

// A log has a row for each event, in any order. A row's lane, from 0, is its stream, or its stream
// within its trial. In the usual log each lane is in order of time already, so its rows are only
// dealt into their lanes, in linear time. `Time` is std::int64_t or double, and never NaN.
//
// Results go into the caller's memory, which needs room for every row.
namespace ltddm::sorting {

using Lanes = std::span<const std::int64_t>;

// The rows by lane and then by time. Ties keep their order.
template <class Time>
void order(Lanes lanes, std::span<const Time> times, std::span<std::int64_t> rows);

// The waits longer than `shortest` from each row to the next of its lane. Returns their number.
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
