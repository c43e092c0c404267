#pragma once

#include <optional>
#include <vector>

#include "base/random.hpp"

namespace ltddm {

// Where the thresholds of one output's spans lie in their law, in each of some futures. This is
// Latin hypercube sampling: those of its nth span are spread evenly and then shuffled, so that few
// futures do the work of many.
class Draws {
 public:
  // The law is cut into equally likely strata, and the first span's thresholds lie `offset` of the
  // way through each. With no offset they are the quantiles k / (futures + 1), which leaves out
  // what is rarer than one future. Each later span has a random offset.
  Draws(std::size_t futures, Random random, std::optional<double> offset = {})
      : futures_(futures), random_(random), late_(random), offset_(offset) {}

  // The share of the law that is below the threshold.
  double share(std::size_t span, std::size_t future) {
    if (span >= kSpreadSpans) return late_.part(span * futures_ + future).uniform();
    while (shares_.size() <= span * futures_) add_span();
    return shares_[span * futures_ + future];
  }

 private:
  // By then the futures have little in common, and plain random draws do as well.
  static constexpr std::size_t kSpreadSpans = 32;

  void add_span() {
    const std::size_t first = shares_.size();
    const double offset = first == 0 ? offset_.value_or(1) : random_.uniform();
    const auto parts = static_cast<double>(futures_ + (first == 0 && !offset_));
    // The first span's top stratum is capped. Of many rare early switches one is likely to come,
    // but a rare late one would only widen the band.
    const double highest = first == 0 ? 1 - 1 / static_cast<double>(futures_ + 1) : 1;
    shares_.resize(first + futures_);
    for (std::size_t part = 0; part < futures_; ++part) {
      shares_[first + part] = std::min((static_cast<double>(part) + offset) / parts, highest);
      std::swap(shares_[first + part], shares_[first + random_.below(part + 1)]);
    }
  }

  std::size_t futures_;
  Random random_, late_;
  std::optional<double> offset_;
  std::vector<double> shares_;
};

}  // namespace ltddm
