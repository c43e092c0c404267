#pragma once

#include <cstdint>
#include <span>
#include <vector>

// A log has a row for each event, in any order. A row's lane, from 0, is its stream, or its stream
// within its trial. Rows are dealt into their lanes, and only a lane that is out of order is then
// sorted, so the usual log takes linear time. `Time` is std::int64_t or double, and never NaN.
namespace ltddm::sorting {

using Lanes = std::span<const std::int64_t>;

// The rows by lane and then by time. Ties keep their order.
template <class Time>
std::vector<std::int64_t> order(Lanes lanes, std::span<const Time> times);

// The waits longer than `shortest` from each row to the next of its lane.
std::vector<double> gaps(Lanes lanes, std::span<const double> times, double shortest);

template <class Time>
struct Merged {
  std::vector<std::int64_t> lanes;
  std::vector<Time> on, off;
};

// Spans in order, where those of a lane that touch or overlap are one. For example, 1 to 4, 4 to 6
// and 2 to 3 become 1 to 6.
template <class Time>
Merged<Time> merge(Lanes lanes, std::span<const Time> on, std::span<const Time> off);

}  // namespace ltddm::sorting
