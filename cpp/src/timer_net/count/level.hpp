#pragma once

#include <array>
#include <limits>
#include <span>
#include <vector>

namespace ltddm::timer_net {

// A stream's level is the factor by which it is busier than its baseline. The log of that is a sum
// of parts. The last is drawn anew for each day. The others wander as Ornstein-Uhlenbeck processes,
// from a quick one to one that outlasts the data. Their time is the events that the baseline
// expects, so that a quiet night counts for as little as it holds.
struct Wandering {
  static constexpr std::size_t kDaily = 4, kParts = kDaily + 1;
  using Parts = std::array<double, kParts>;

  std::array<double, kDaily>
      spans{};            // the time in which each part forgets its past by a factor of e
  Parts variances{};      // of each, in the long run
  double dispersion = 1;  // the variance of a count over its mean, at a known level
};

// Some steps, the events that the baseline expects in them, and those that came.
struct Bin {
  double steps = 0, expected = 0, midnights = 0, events = 0;
};

// A law of counts, as far as two numbers give it.
struct Moments {
  double mean = 0, variance = 0;
};

// What the counts so far say of a level. This is a Kalman filter, with the update that West,
// Harrison and Migon give for Poisson counts.
class Level {
 public:
  using Parts = Wandering::Parts;

  static constexpr Parts kWhole{1, 1, 1, 1, 1};

  explicit Level(const Wandering& wandering);

  // How much of each part is left after a bin.
  static Parts kept(const Wandering& wandering, const Bin& bin);

  void pass(const Wandering& wandering, const Parts& kept);

  // Takes in the count of a bin that has just passed.
  struct Miss {
    double squared, noise;  // twice the error in the root of the count, squared, and its variance
  };
  Miss observe(const Wandering& wandering, const Bin& bin);

  // The factor on the baseline, now or once only so much of each part is left.
  double factor(const Wandering& wandering, const Parts& kept = kWhole) const;

  // The count of these bins together, which come next.
  Moments foresee(const Wandering& wandering, std::span<const Bin> bins) const;

  void fields(auto& io) {
    constexpr double kMost = 1e3;
    io("level.volatility", volatility_, 0, std::numeric_limits<double>::max());
    io("level.lean", lean_, -kMost, kMost);
    io("level.means", means_, -kMost, kMost);
    for (Parts& row : covariances_) io("level.covariances", row, -kMost, kMost);
  }

 private:
  double variance() const;  // of its log
  void allow_for_odd(const Wandering& wandering, double excess);
  void allow_for_shift(double deviations, double weight);

  // The variance of a weighted sum of the parts, less what it is in the long run.
  double surplus(const Wandering& wandering, const Parts& weights) const;

  // The recent bins' surprise, which is 1 on average. It widens bands in a restless season.
  double volatility_ = 1;
  double lean_ = 0;  // their mean miss, with its sign
  Parts means_{};
  std::array<Parts, Wandering::kParts> covariances_{};
};

// The wandering that best foretells each bin of some trials from those before it. Unless
// they are `dated`, it has no daily part.
Wandering fit_wandering(std::span<const std::vector<Bin>> trials, bool dated);

}  // namespace ltddm::timer_net
