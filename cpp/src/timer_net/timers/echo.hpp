#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "ltddm/sequence.hpp"
#include "timer_net/timers/dial.hpp"

namespace ltddm::timer_net {

// Finds the lag at which the recent past best repeats itself, such as a bar of music or the cycle
// of a traffic light. Each event votes for its distance from the earlier events of its mark, and
// votes fade. A mark is then due one lag after each of its earlier events.
class Echo {
 public:
  Echo() = default;
  Echo(std::size_t marks, double typical_gap)
      : grain_(std::max(typical_gap / kGrainsInGap, 1.0)), votes_(kLags + 2), marks_(marks) {}

  void note(double step, int mark) {
    Times& own = marks_[mark];
    const bool hit = lag_ > 0 && std::abs(step - due(own, lag_, step)) <= kPunctual * grain_;
    own.hits += kHitsSpeed * (hit - own.hits);

    // Raising the weight of new votes is quicker than lowering all the old ones.
    weight_ *= kGrowth;
    total_ += weight_;
    if (weight_ > kHeaviest) {
      for (float& vote : votes_) vote = vote > 1 ? vote / kHeaviest : 0;
      weight_ /= kHeaviest, total_ /= kHeaviest;
    }
    const double per_step = 1 / grain_;
    for (int age = 0; age < own.size(); ++age) {
      const double grains = (step - own[age]) * per_step;
      if (grains >= kLags - 1) break;
      if (grains >= kShortestLag) vote(static_cast<float>(grains));
    }
    own.steps[own.count++ % kKept] = step;
    find_lag();
  }

  // A clock that reads 0 when the mark is next due, `lags` lags after one of its earlier events.
  Reading read(int mark, int lags, double step) const {
    const double origin = lag_ > 0 ? due(marks_[mark], lags * lag_, step) : kNever;
    if (origin == kNever) return {-kNever, 1};
    return {origin, 1, std::floor(origin + kPatience * grain_) + 1};
  }

  double match() const { return total_ > 0 ? strength(best_) / total_ : 0; }
  double hits(int mark) const { return marks_[mark].hits; }

  template <class Io>
  void fields(Io& io) {
    io("echo.votes", votes_, 0, kMostVotes);
    io("echo.weight", weight_, 0, kMostVotes);
    io("echo.total", total_, 0, kMostVotes);
    io("echo.best", best_, 1, kLags);
    for (Times& times : marks_) {
      io("echo.count", times.count, 0, kMaxSteps);
      io("echo.steps", times.steps, -1, 2. * kMaxSteps);
      io("echo.hits", times.hits, 0, 1);
    }
    if (Io::kReads && !votes_.empty()) find_lag();
  }

 private:
  static constexpr double kGrainsInGap = 8;  // lags are told apart to this part of a typical gap
  static constexpr int kLags = 512, kShortestLag = 6;    // in grains
  static constexpr double kPunctual = 2, kPatience = 3;  // likewise
  static constexpr int kKept = 64;                       // events of each mark
  static constexpr float kGrowth = 1 + 1.f / 24, kHeaviest = 0x1p40f, kMostVotes = 0x1p60f;
  static constexpr float kHitsSpeed = 0.25f;
  static constexpr float kNeighbourShare = 0.6f;  // of the votes for the lags on either side

  struct Times {
    std::array<double, kKept> steps{};
    std::uint64_t count = 0;
    float hits = 0;

    int size() const { return static_cast<int>(std::min<std::uint64_t>(count, kKept)); }
    double operator[](int age) const { return steps[(count - 1 - age) % kKept]; }
  };

  // The first echo that the mark has not answered, and that is not long past.
  double due(const Times& own, double lag, double step) const {
    if (own.count == 0) return kNever;
    const double earliest = std::max(step - kPatience * grain_, own[0] + kPatience * grain_);
    double found = kNever;
    for (int age = 0; age < own.size() && own[age] + lag >= earliest; ++age) found = own[age] + lag;
    return found;
  }

  float strength(int lag) const {
    return votes_[lag] + kNeighbourShare * (votes_[lag - 1] + votes_[lag + 1]);
  }

  void vote(float grains) {
    const int below = static_cast<int>(grains);
    const float upper = grains - static_cast<float>(below);
    votes_[below] += weight_ * (1 - upper);
    votes_[below + 1] += weight_ * upper;
    const int nearest = below + (upper > 0.5f);
    if (strength(nearest) > strength(best_)) best_ = nearest;
  }

  // The centre of the votes around the best lag is finer than a grain.
  void find_lag() {
    const float below = votes_[best_ - 1], above = votes_[best_ + 1];
    const float all = below + votes_[best_] + above;
    lag_ = all > 0 ? std::floor((best_ + (above - below) / all) * grain_ + 0.5) : 0;
  }

  double grain_ = 1, lag_ = 0;
  std::vector<float> votes_;
  float weight_ = 1, total_ = 0;
  int best_ = 1;
  std::vector<Times> marks_;
};

}  // namespace ltddm::timer_net
