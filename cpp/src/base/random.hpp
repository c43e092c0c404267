#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "base/maths.hpp"

namespace ltddm {

// SplitMix64. The standard library's distributions differ between compilers; these do not.
class Random {
 public:
  // Each `part` of a job has its own numbers, whichever thread runs it.
  Random(std::uint64_t seed, std::uint64_t part) : state_(mix(mix(seed + kGolden) + part)) {}

  // Other numbers, which depend only on these and on `number`.
  Random part(std::uint64_t number) const { return {state_, number}; }

  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  // Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(mix(state_ += kGolden) >> 12) + 0.5) * 0x1p-52; }

  bool chance(double probability) { return uniform() < probability; }

  std::size_t below(std::size_t count) {
    return static_cast<std::size_t>(uniform() * static_cast<double>(count));
  }

  // Below `count`, with each doubling about as likely as the next.
  std::size_t log_below(std::size_t count) {
    // The bits of a double are close to its logarithm, so draw those evenly.
    const auto one = std::bit_cast<std::uint64_t>(1.0);
    const auto top = std::bit_cast<std::uint64_t>(static_cast<double>(count) + 1);
    const auto drawn = static_cast<std::size_t>(std::bit_cast<double>(one + below(top - one)));
    return std::min(drawn, count) - 1;
  }

  // With mean 1, by the method of Michael, Schucany and Haas.
  double inverse_gaussian(double cv) {
    const double y = cv * cv * chi_squared() / 2;
    const double larger = 1 + y + std::sqrt(y * (y + 2));
    return chance(larger / (1 + larger)) ? 1 / larger : larger;
  }

 private:
  static constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;

  // The square of a normal variate, by Marsaglia's polar method.
  double chi_squared() {
    for (;;) {
      const double x = uniform(), y = uniform(), radius = x * x + y * y;
      if (radius < 1) return -2 * maths::log(radius) * x * x / radius;
    }
  }

  std::uint64_t state_;
};

// Shares between 0 and 1, of which the first is a half, and any run is spread evenly.
inline double golden_share(std::size_t number) {
  constexpr double kGoldenSection = 0.6180339887498949;
  const double turned = 0.5 + kGoldenSection * static_cast<double>(number);
  return turned - std::floor(turned);
}

// One random place between each whole number and the next. Any regular offsets could fall in step
// with the week, and then miss the same hours in every one.
class Strata {
 public:
  double place() const { return place_; }
  void advance() { place_ = ++passed_ + random_.uniform(); }

 private:
  Random random_{0, 0};
  double passed_ = 0, place_ = random_.uniform();
};

}  // namespace ltddm
