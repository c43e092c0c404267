#include "ltddm/sorting.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "ltddm/error.hpp"

namespace ltddm::sorting {
namespace {

// With more lanes than this for each row, most are empty, and a table of them all is a waste.
constexpr std::size_t kSparse = 8;

// The number of rows in each lane, or nothing if dealing them to their lanes would not sort them.
template <class Time>
std::vector<std::size_t> lane_sizes(Lanes lanes, std::span<const Time> times) {
  require(lanes.size() == times.size(), "each row needs a lane and a time");
  if (lanes.empty()) return {};
  const auto [lowest, highest] = std::ranges::minmax(lanes);
  require(lowest >= 0, "lanes count from 0");
  if (static_cast<std::size_t>(highest) / kSparse > lanes.size()) return {};
  std::vector<std::size_t> counts(highest + 1);
  std::vector<Time> latest(highest + 1, std::numeric_limits<Time>::lowest());
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    if (times[i] < std::exchange(latest[lanes[i]], times[i])) return {};
    ++counts[lanes[i]];
  }
  return counts;
}

// Each row as its lane, time and number, in that order.
template <class Time>
auto sorted(Lanes lanes, std::span<const Time> times) {
  std::vector<std::tuple<std::int64_t, Time, std::size_t>> rows(lanes.size());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = {lanes[i], times[i], i};
  std::ranges::sort(rows);
  return rows;
}

// Calls `visit(row, memory)` for the rows of each lane in order of time. Each lane has its own
// memory, which at first is `blank`.
template <class Time, class Memory, class Visit>
void follow(Lanes lanes, std::span<const Time> times, const Memory& blank, Visit visit) {
  if (const auto count = lane_sizes(lanes, times).size()) {
    std::vector<Memory> memories(count, blank);
    for (std::size_t row = 0; row < lanes.size(); ++row) visit(row, memories[lanes[row]]);
    return;
  }
  Memory memory = blank;
  std::int64_t current = 0;
  for (const auto& [lane, time, row] : sorted(lanes, times)) {
    if (std::exchange(current, lane) != lane) memory = blank;
    visit(row, memory);
  }
}

// Calls `move(row, place)` to take each row to its place in the order.
template <class Time, class Move>
void deal(Lanes lanes, std::span<const Time> times, Move move) {
  if (auto next = lane_sizes(lanes, times); !next.empty()) {
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
    for (std::size_t i = 0; i < lanes.size(); ++i) move(i, next[lanes[i]]++);
    return;
  }
  std::size_t place = 0;
  for (const auto& row : sorted(lanes, times)) move(std::get<2>(row), place++);
}

// Where a stream is in the lists of `Changes`.
struct Places {
  std::int64_t stream = -1;  // among the firsts and lasts
  std::int64_t span = -1;    // among the rises and falls, while it is ON
};

void note(std::int64_t cell, std::int8_t state, Places& at, Changes& found) {
  const bool first = at.stream < 0, was_on = at.span >= 0;
  if (first) {
    at.stream = std::ssize(found.firsts);
    found.firsts.push_back(cell);
    found.lasts.emplace_back();
  }
  found.lasts[at.stream] = cell;
  if (state != kInstant && (state == kOn) == was_on) {
    found.repeats += !first;
  } else if (was_on) {
    found.falls[std::exchange(at.span, -1)] = cell;
  } else {
    if (state == kOn) at.span = std::ssize(found.rises);
    found.rises.push_back(cell);
    found.falls.push_back(state == kOn ? -1 : cell);
  }
}

}  // namespace

template <class Time>
Changes changes(Lanes lanes, std::span<const Time> times, std::span<const std::int8_t> states) {
  const std::size_t width = lanes.empty() ? 0 : states.size() / lanes.size();
  require(width * lanes.size() == states.size(), "each row needs as many states");
  Changes found;
  found.rises.reserve(lanes.size());
  found.falls.reserve(lanes.size());
  follow(lanes, times, std::vector<Places>(width), [&](std::size_t row, auto& streams) {
    for (std::size_t k = 0, cell = row * width; k < width; ++k, ++cell) {
      if (states[cell] >= 0) note(static_cast<std::int64_t>(cell), states[cell], streams[k], found);
    }
  });
  return found;
}

std::size_t gaps(Lanes lanes, std::span<const double> times, double shortest,
                 std::span<double> waits) {
  require(waits.size() == lanes.size(), "there must be room for every row");
  std::size_t count = 0;
  follow(lanes, times, std::numeric_limits<double>::infinity(), [&](auto row, double& latest) {
    const double wait = times[row] - std::exchange(latest, times[row]);
    if (wait > shortest) waits[count++] = wait;
  });
  return count;
}

template <class Time>
std::size_t merge(Lanes lanes, std::span<const Time> on, std::span<const Time> off,
                  Merged<Time> out) {
  for (const auto size : {off.size(), out.lanes.size(), out.on.size(), out.off.size()}) {
    require(size == lanes.size(), "each span needs an end, and room");
  }
  deal(lanes, on, [&](std::size_t i, std::size_t to) {
    std::tie(out.lanes[to], out.on[to], out.off[to]) = std::tuple(lanes[i], on[i], off[i]);
  });
  std::size_t count = 0;
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    if (count && out.lanes[i] == out.lanes[count - 1] && out.on[i] <= out.off[count - 1]) {
      out.off[count - 1] = std::max(out.off[count - 1], out.off[i]);
    } else {
      out.lanes[count] = out.lanes[i];
      out.on[count] = out.on[i];
      out.off[count++] = out.off[i];
    }
  }
  return count;
}

using Tick = std::int64_t;
template Changes changes(Lanes, std::span<const double>, std::span<const std::int8_t>);
template Changes changes(Lanes, std::span<const Tick>, std::span<const std::int8_t>);
template std::size_t merge(Lanes, std::span<const double>, std::span<const double>, Merged<double>);
template std::size_t merge(Lanes, std::span<const Tick>, std::span<const Tick>, Merged<Tick>);

}  // namespace ltddm::sorting
