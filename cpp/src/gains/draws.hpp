#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/random.hpp"
#include "gains/circuit.hpp"

namespace ltddm::gains {

// The thresholds of one output's spans in every future. Those of its nth span are spread evenly
// over their law and then shuffled, so that few futures do the work of many.
class Draws {
 public:
  Draws(std::size_t futures, const Mark& mark)
      : futures_(futures), random_(mark.source, mark.ends) {}

  // As the nats of waiting that it takes.
  double nats(std::size_t span, std::size_t future) {
    while (nats_.size() <= span * futures_) {
      const std::size_t first = nats_.size();
      for (std::size_t i = 0; i < futures_; ++i) {
        const double within = first == 0 ? 0.5 : random_.uniform();
        nats_.push_back(
            -maths::log(1 - (static_cast<double>(i) + within) / static_cast<double>(futures_)));
        std::swap(nats_.back(), nats_[first + random_.below(i + 1)]);
      }
    }
    return nats_[span * futures_ + future];
  }

  // The futures in order of their first thresholds.
  const std::vector<std::size_t>& soonest_first() {
    if (order_.empty()) {
      order_.resize(futures_);
      std::iota(order_.begin(), order_.end(), 0);
      std::ranges::sort(order_, {}, [&](std::size_t future) { return nats(0, future); });
    }
    return order_;
  }

 private:
  std::size_t futures_;
  Random random_;
  std::vector<double> nats_;
  std::vector<std::size_t> order_;
};

}  // namespace ltddm::gains
