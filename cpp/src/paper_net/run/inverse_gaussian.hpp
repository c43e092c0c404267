#pragma once

#include <algorithm>
#include <cmath>

#include "base/maths.hpp"

namespace ltddm {

// The inverse Gaussian distribution. Its functions go by a value's score, which is close to a
// standard normal variate: with x in units of the mean, the score is (x - 1) / (cv √x).
struct InverseGaussian {
  static constexpr double kFar = 40;  // a score beyond which there is no mass to speak of

  double mean, cv;

  double score(double x) const {
    return x > 0 ? std::clamp((x - mean) / (cv * std::sqrt(x * mean)), -kFar, kFar) : -kFar;
  }

  double at_score(double score) const {
    const double half = cv * score / 2, root = std::sqrt(1 + half * half) + std::abs(half);
    return score > 0 ? mean * root * root : mean / (root * root);
  }

  double above(double x) const { return above_score(score(x)); }

  // The mass from `top - width` to `top`, however narrow that is or far out in a tail.
  double between(double top, double width) const {
    constexpr double kNarrow = 1e-4;  // a range of scores over which the density is constant
    const double low = score(top - width), high = score(top);
    if (high - low < kNarrow) return width * density(top - width / 2);
    if (low > 0) return tail(low) - tail(high);
    return high > 0 ? 1 - tail(low) - tail(high) : tail(high) - tail(low);
  }

  // The value that has this share of the mass above it. The log of that share is concave in the
  // score, so Newton's method closes in from a start that is too high.
  double exceeded_by(double share) const {
    constexpr int kMostSteps = 50;
    constexpr double kTolerance = 1e-4;  // of the last step, whose square is the error that is left
    const double aim = maths::log(share);
    double at = std::sqrt(std::max(-2 * aim, 0.0));
    for (int i = 0; i < kMostSteps; ++i) {
      const double mass = above_score(at);
      const double slope = maths::normal_density(at) * 2 / (1 + at_score(at) / mean);
      const double step = (maths::log(mass) - aim) * mass / slope;
      at = std::clamp(at + step, -kFar, kFar);
      if (std::abs(step) < kTolerance) break;
    }
    return at_score(at);
  }

 private:
  double density(double x) const {
    const double at = score(x);
    return std::abs(at) < kFar ? maths::normal_density(at) * std::sqrt(mean / x) / (cv * x) : 0;
  }

  double above_score(double score) const { return score > 0 ? tail(score) : 1 - tail(score); }

  // The mass above a positive score, or below any other.
  double tail(double score) const {
    const double near = maths::mills_ratio(std::abs(score));
    const double mirrored = maths::mills_ratio(std::sqrt(score * score + 4 / (cv * cv)));
    return maths::normal_density(score) * (score > 0 ? near - mirrored : near + mirrored);
  }
};

}  // namespace ltddm
