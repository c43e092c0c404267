#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "base/random.hpp"

namespace ltddm {

// Where the thresholds of one output's spans lie in their law, in each of an odd number of futures.
// Those of its nth span are spread evenly and then shuffled, so that few futures do the work of
// many. That holds for the first half of the futures as well, for the first quarter, and so on: of
// seven, the first has 4/8, the next two have 2/8 and 6/8, and the rest have the odd eighths.
class Draws {
 public:
  Draws(std::size_t futures, Random random) : futures_(futures), random_(random) {}

  // The share of the law that is below the threshold.
  double share(std::size_t span, std::size_t future) {
    while (shares_.size() <= span * futures_) add_span();
    return shares_[span * futures_ + future];
  }

  // The futures in order of their first thresholds.
  const std::vector<std::size_t>& soonest_first() {
    if (order_.empty()) {
      order_.resize(futures_);
      std::iota(order_.begin(), order_.end(), 0);
      std::ranges::sort(order_, {}, [&](std::size_t future) { return share(0, future); });
    }
    return order_;
  }

 private:
  void add_span() {
    // The points of a later span are turned round the law, so that its tails are not left out.
    const double turn = shares_.empty() ? 0 : random_.uniform();
    const std::size_t parts = futures_ + 1, widest = std::size_t{1} << std::countr_zero(parts);
    for (std::size_t apart = widest; apart > 0; apart /= 2) {
      const std::size_t first = shares_.size();
      for (std::size_t point = apart; point < parts; point += apart == widest ? apart : 2 * apart) {
        const double turned = static_cast<double>(point) / static_cast<double>(parts) + turn;
        shares_.push_back(turned - std::floor(turned));
        std::swap(shares_.back(), shares_[first + random_.below(shares_.size() - first)]);
      }
    }
  }

  std::size_t futures_;
  Random random_;
  std::vector<double> shares_;
  std::vector<std::size_t> order_;
};

}  // namespace ltddm
