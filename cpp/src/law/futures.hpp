#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "ltddm/law.hpp"

namespace ltddm {

// A kind of switch: one stream leaving one state.
struct Switch {
  std::int64_t stream;
  bool on;
};

// When each kind of switch first came in each of many futures, all played from one moment.
// Threads may note different cells at once.
class Futures {
 public:
  static constexpr double kUnseen = std::numeric_limits<double>::infinity();

  Futures(std::size_t streams, std::size_t count)
      : count_(count), waits_(2 * streams * count, kUnseen) {}

  // The switch came `wait` steps after the moment, which is at least 1. The soonest is kept.
  void note(std::size_t future, Switch kind, double wait) {
    double& first = waits_[row(kind) + future];
    first = std::min(first, wait);
  }

  // An outlook for each of `kinds`. Only those compete to be next, and they share a tie equally.
  std::vector<Outlook> outlooks(std::span<const Switch> kinds, const Questions& questions,
                                std::size_t moment) const {
    std::vector<double> soonest(count_, questions.horizon), ties(count_), sorted;
    for (const Switch kind : kinds) {
      for (std::size_t future = 0; const double wait : waits(kind)) {
        if (wait < soonest[future]) soonest[future] = wait, ties[future] = 0;
        ties[future] += wait == soonest[future];
        ++future;
      }
    }
    const auto count = static_cast<double>(count_);
    const auto quantile = [&](double share) {
      const double wait = sorted[std::min(static_cast<std::size_t>(share * count), count_ - 1)];
      return wait <= questions.horizon ? static_cast<double>(questions.at[moment]) + wait : kUnseen;
    };
    std::vector<Outlook> found;
    for (const Switch kind : kinds) {
      double within = 0, next = 0;
      for (std::size_t future = 0; const double wait : waits(kind)) {
        within += wait < kUnseen && wait <= questions.within;
        if (wait < kUnseen && wait == soonest[future]) next += 1 / ties[future];
        ++future;
      }
      sorted.assign(waits(kind).begin(), waits(kind).end());
      std::ranges::sort(sorted);
      const double outside = (1 - questions.coverage) / 2;
      found.push_back({static_cast<std::int64_t>(moment), kind.stream, kind.on, quantile(0.5),
                       quantile(outside), quantile(1 - outside), within / count, next / count});
    }
    return found;
  }

 private:
  std::size_t row(Switch kind) const {
    return (2 * static_cast<std::size_t>(kind.stream) + kind.on) * count_;
  }
  std::span<const double> waits(Switch kind) const { return {&waits_[row(kind)], count_}; }

  std::size_t count_;
  std::vector<double> waits_;
};

}  // namespace ltddm
