#pragma once

#include <algorithm>
#include <cstdint>

#include "forecast/state.hpp"

namespace ltddm::forecast {

// For each length, for how long and how closely intervals have equalled those that far back.
class Repeats {
 public:
  static constexpr std::int16_t kLongestRun = 2048;
  static constexpr float kKept = 1 - 1.f / 512;

  // Before `gap` joins the history. The compiler vectorises this loop.
  void learn(float gap, const History& history) {
    const float slack = std::max(0.25f * gap, history.longest / 64);
    const float least = std::max(1e-12f * slack * slack, 1e-37f);  // rounding favours no length
    const int known = (history.size() + 31) / 32 * 32;
    for (int i = 0; i < known; ++i) {
      const float then = history.gaps[i], square = (then - gap) * (then - gap) + least;
      const float sum = squares_[i] * kKept + square;
      const auto run = std::min(static_cast<std::int16_t>(runs_[i] + 1), kLongestRun);
      const bool alike = (square < slack * slack) & (then > 0);
      squares_[i] = alike ? sum : 0;
      runs_[i] = alike ? run : std::int16_t{0};
    }
  }

  // The length of the cycle that the intervals follow best, or 0 if they follow none.
  int best(const History& history) const;

  // Whether a length has held through something that broke another, or fits twice as closely.
  bool beats(int length, int other) const;

  int run(int length) const { return runs_[length - 1]; }
  float variance(int length) const;

  void fields(auto& io, const History& history) {
    each(io, runs_, history.size(), 0, kLongestRun);
    each(io, squares_, history.size(), 0, 1e38);
  }

 private:
  // Since the last mismatch: the intervals, and the discounted sum of their squared differences.
  std::int16_t runs_[History::kLength] = {};
  float squares_[History::kLength] = {};
};

// The most jitter that a cycle may have, as a standard deviation: a small share either of its mean
// interval or of the steps between its intervals.
float allowance(const float* gaps, int length);

}  // namespace ltddm::forecast
