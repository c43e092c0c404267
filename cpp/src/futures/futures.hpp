#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "base/order.hpp"
#include "ltddm/error.hpp"
#include "ltddm/law.hpp"

// From Monte Carlo futures to the rows of a forecast, for both kinds of network.
namespace ltddm {

inline constexpr double kUnseen = std::numeric_limits<double>::infinity();
inline constexpr double kRoundingOfShares = 1e-9;

// A row of a forecast asks when the first of some streams will leave one state.
struct Row {
  std::int64_t target;
  bool on;
  std::vector<std::int64_t> streams;
};

inline void check(const Questions& questions, const Sequence& sequence) {
  check_steps(questions.at, sequence.length);
  require(questions.within >= 0 && questions.horizon >= 0, "a length of time cannot be negative");
  require(questions.coverage > 0 && questions.coverage < 1, "coverage must be between 0 and 1");
}

// A row for the start of each target, and one for its end if `lasts(stream)` for any of its
// streams.
std::vector<Row> rows_for(const Questions& questions, std::size_t streams, auto lasts) {
  std::vector<Row> rows;
  const bool all = questions.targets.empty();
  for (std::int64_t target = 0; std::cmp_less(target, all ? streams : questions.targets.size());
       ++target) {
    std::vector<std::int64_t> own = all ? std::vector{target} : questions.targets[target];
    keep_distinct(own);
    require(!own.empty() && own.front() >= 0 && std::cmp_less(own.back(), streams),
            "a target must have some of the network's streams");
    rows.push_back({target, false, own});
    std::erase_if(own, [&](std::int64_t stream) { return !lasts(stream); });
    if (!own.empty()) rows.push_back({target, true, std::move(own)});
  }
  return rows;
}

// The place of a stream's switch in a list that has both kinds for each stream.
inline std::size_t switch_index(std::int64_t stream, bool on) {
  return 2 * static_cast<std::size_t>(stream) + on;
}

// n futures cut a law into n + 1 equally likely parts, so 19 are enough for a band that holds 90%.
// This gives an odd number that is enough, and at least `least`.
inline std::size_t futures_for(double coverage, std::size_t least) {
  constexpr double kMostPairs = 1000;
  const double pairs = std::min(std::ceil(1 / (1 - coverage) - kRoundingOfShares), kMostPairs);
  return std::max(2 * static_cast<std::size_t>(pairs) - 1, least);
}

// Refuses a future that has played too many switches.
inline void check_switches(std::size_t played) {
  constexpr std::size_t kMostSwitches = 10'000'000;
  require(played < kMostSwitches,
          "a rare stream has still not come after 10,000,000 simulated switches of the others: "
          "give a horizon, or ask only about the other streams");
}

struct Band {
  double earliest = kUnseen, median = kUnseen, latest = kUnseen;
};

// A point mass that the futures are conditioned not to have: either before them all, or at never.
struct Atom {
  double share = 0, step = kUnseen;

  // Turns a quantile of the whole law into one of the law without the point mass.
  double within_rest(double whole) const {
    return (whole - (step < kUnseen ? share : 0)) / (1 - share);
  }
};

// From the step in each future, which it sorts. It is rounded outwards, so as to hold its share.
inline Band band_of(std::span<double> steps, double coverage, Atom atom = {}) {
  std::ranges::sort(steps);
  const auto count = static_cast<double>(steps.size());
  const auto step = [&](double whole, double rounding) {
    const double share = atom.within_rest(whole);
    if (!(share > 0 && share < 1)) return atom.step;
    return steps[static_cast<std::size_t>(std::clamp(share * (count + 1) + rounding, 1.0, count)) -
                 1];
  };
  const double outside = (1 - coverage) / 2;
  return {step(outside, kRoundingOfShares), step(0.5, 0.5),
          step(1 - outside, 1 - kRoundingOfShares)};
}

// `now` is the step of the moment, counted as the band's are.
inline Outlook outlook_of(const Row& row, const Questions& questions, std::size_t moment,
                          double now, Band band, double chance, double next) {
  const auto step = [&](double own) {
    const double wait = std::max(own - now, 1.0);
    return wait <= questions.horizon ? static_cast<double>(questions.at[moment]) + wait : kUnseen;
  };
  return {static_cast<std::int64_t>(moment),
          row.target,
          row.on,
          step(band.median),
          step(band.earliest),
          step(band.latest),
          chance,
          next};
}

}  // namespace ltddm
