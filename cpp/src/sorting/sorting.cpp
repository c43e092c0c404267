#include "ltddm/sorting.hpp"

#include <algorithm>
#include <memory>
#include <numeric>

#include "ltddm/error.hpp"

namespace ltddm::sorting {
namespace {

// With more lanes than this for each row, most are empty, and a table of them all is a waste.
constexpr std::size_t kSparse = 8;

template <class Time, class Rest>
struct Row {
  Time time;
  [[no_unique_address]] Rest rest;
};
struct Nothing {};

// Calls `visit(lane, rows)` for each lane in turn. A row has its time, and what `rest(i)` gives.
template <class Time, class Rest, class Visit>
void each_lane(Lanes lanes, std::span<const Time> times, Rest rest, Visit visit) {
  require(lanes.size() == times.size(), "each row needs a lane and a time");
  if (lanes.empty()) return;
  const auto [lowest, highest] = std::ranges::minmax(lanes);
  require(lowest >= 0, "lanes count from 0");
  std::vector<std::int64_t> used, ranks;
  if (static_cast<std::size_t>(highest) / kSparse > lanes.size()) {
    used.assign(lanes.begin(), lanes.end());
    std::ranges::sort(used);
    for (const auto lane : lanes)
      ranks.push_back(std::ranges::lower_bound(used, lane) - used.begin());
    lanes = ranks;
  }

  // Before the rows are dealt, `ends` holds where each lane begins.
  std::vector<std::size_t> ends(used.empty() ? highest + 1 : used.size());
  for (const auto lane : lanes) ++ends[lane];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::size_t{0});
  using Item = Row<Time, decltype(rest(0))>;
  const auto items = std::make_unique_for_overwrite<Item[]>(lanes.size());
  for (std::size_t i = 0; i < lanes.size(); ++i) items[ends[lanes[i]]++] = {times[i], rest(i)};

  for (std::size_t lane = 0, begin = 0; lane < ends.size(); begin = ends[lane++]) {
    const std::span rows(items.get() + begin, ends[lane] - begin);
    if (!std::ranges::is_sorted(rows, {}, &Item::time))
      std::ranges::stable_sort(rows, {}, &Item::time);
    if (!rows.empty()) visit(used.empty() ? static_cast<std::int64_t>(lane) : used[lane], rows);
  }
}

}  // namespace

template <class Time>
std::vector<std::int64_t> order(Lanes lanes, std::span<const Time> times) {
  std::vector<std::int64_t> found;
  found.reserve(lanes.size());
  const auto number = [](std::size_t i) { return static_cast<std::int64_t>(i); };
  each_lane(lanes, times, number, [&](std::int64_t, auto rows) {
    for (const auto& row : rows) found.push_back(row.rest);
  });
  return found;
}

std::vector<double> gaps(Lanes lanes, std::span<const double> times, double shortest) {
  std::vector<double> found;
  found.reserve(lanes.size());
  const auto nothing = [](std::size_t) { return Nothing{}; };
  each_lane(lanes, times, nothing, [&](std::int64_t, auto rows) {
    for (std::size_t i = 1; i < rows.size(); ++i) {
      if (const double gap = rows[i].time - rows[i - 1].time; gap > shortest) found.push_back(gap);
    }
  });
  return found;
}

template <class Time>
Merged<Time> merge(Lanes lanes, std::span<const Time> on, std::span<const Time> off) {
  require(on.size() == off.size(), "each span needs a start and an end");
  Merged<Time> merged;
  merged.lanes.reserve(on.size());
  merged.on.reserve(on.size());
  merged.off.reserve(on.size());
  const auto end = [&](std::size_t i) { return off[i]; };
  each_lane(lanes, on, end, [&](std::int64_t lane, auto rows) {
    for (const auto& row : rows) {
      if (&row != &rows.front() && row.time <= merged.off.back()) {
        merged.off.back() = std::max(merged.off.back(), row.rest);
      } else {
        merged.lanes.push_back(lane);
        merged.on.push_back(row.time);
        merged.off.push_back(row.rest);
      }
    }
  });
  return merged;
}

template std::vector<std::int64_t> order(Lanes, std::span<const double>);
template std::vector<std::int64_t> order(Lanes, std::span<const std::int64_t>);
template Merged<double> merge(Lanes, std::span<const double>, std::span<const double>);
template Merged<std::int64_t> merge(Lanes, std::span<const std::int64_t>,
                                    std::span<const std::int64_t>);

}  // namespace ltddm::sorting
