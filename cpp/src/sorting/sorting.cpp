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

// Where each lane begins once rows are dealt, or nothing if dealing alone would not sort them.
template <class Time>
std::vector<std::size_t> places(Lanes lanes, std::span<const Time> times) {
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
  std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), std::size_t{0});
  return counts;
}

// Calls `move(row, place)` to take each row to its place in the order.
template <class Time, class Move>
void deal(Lanes lanes, std::span<const Time> times, Move move) {
  if (auto next = places(lanes, times); !next.empty()) {
    for (std::size_t i = 0; i < lanes.size(); ++i) move(i, next[lanes[i]]++);
    return;
  }
  std::vector<std::tuple<std::int64_t, Time, std::size_t>> rows(lanes.size());
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = {lanes[i], times[i], i};
  std::ranges::sort(rows);
  for (std::size_t place = 0; place < rows.size(); ++place) move(std::get<2>(rows[place]), place);
}

}  // namespace

template <class Time>
void order(Lanes lanes, std::span<const Time> times, std::span<std::int64_t> rows) {
  require(rows.size() == lanes.size(), "there must be room for every row");
  deal(lanes, times,
       [&](std::size_t i, std::size_t to) { rows[to] = static_cast<std::int64_t>(i); });
}

std::size_t gaps(Lanes lanes, std::span<const double> times, double shortest,
                 std::span<double> waits) {
  require(waits.size() == lanes.size(), "there must be room for every row");
  std::size_t count = 0;
  const auto note = [&](double wait) {
    if (wait > shortest) waits[count++] = wait;
  };
  if (const auto dealt = places(lanes, times); !dealt.empty()) {
    std::vector<double> latest(dealt.size(), std::numeric_limits<double>::infinity());
    for (std::size_t i = 0; i < lanes.size(); ++i)
      note(times[i] - std::exchange(latest[lanes[i]], times[i]));
    return count;
  }
  std::vector<std::int64_t> rows(lanes.size());
  order(lanes, times, rows);
  for (std::size_t k = 1; k < rows.size(); ++k) {
    if (lanes[rows[k]] == lanes[rows[k - 1]]) note(times[rows[k]] - times[rows[k - 1]]);
  }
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
template void order(Lanes, std::span<const double>, std::span<std::int64_t>);
template void order(Lanes, std::span<const Tick>, std::span<std::int64_t>);
template std::size_t merge(Lanes, std::span<const double>, std::span<const double>, Merged<double>);
template std::size_t merge(Lanes, std::span<const Tick>, std::span<const Tick>, Merged<Tick>);

}  // namespace ltddm::sorting
