#pragma once

#include <algorithm>
#include <cmath>

#include "ltddm/sequence.hpp"
#include "timer_net/timers/dial.hpp"

namespace ltddm::timer_net {

// A cycle whose phase is drawn towards the events that it hears, and coasts in between.
class Cycle {
 public:
  explicit Cycle(Dial own) : dial(own) {}

  // An event pulls the less the more unusual its error is, so that strays, and events between the
  // beats, do not drag the phase. A run of large errors makes them usual, so a slip is made up.
  void hear(double step) {
    const double period = dial.period;
    if (step - origin_ >= kCoasted * period) origin_ = step, heard_ = 0, usual_ = period / 8;
    const double turns = turns_to(step);
    turns_ += turns;
    origin_ += period * turns;
    const double off = step - origin_, size = std::abs(off), odd = size / (kReach * usual_);
    const double speed = std::max(1 / ++heard_, dial.reads == Reads::kCycle ? kSpeed : kBeatSpeed);
    origin_ += std::copysign(std::min(size, period / 2 - size), off) * speed / (1 + odd * odd);
    usual_ += kUsualSpeed * (std::min(size, 2 * usual_) + kLeastError - usual_);
  }

  // It reads 0 on the beat, and turns over halfway between beats.
  Reading read(double step) const {
    const double beat = origin_ + dial.period * turns_to(step);
    if (!(beat - origin_ < kCoasted * dial.period)) return {-kNever, 1};
    return {beat, 1, std::max(std::ceil(beat + dial.period / 2.), step + 1)};
  }

  // The number of the beat that is nearest to a step at which it has a reading.
  double number(double step) const { return turns_ + turns_to(step); }

  void fields(auto& io) {
    io("cycle.origin", origin_, -kNever, 4. * kMaxSteps);
    io("cycle.heard", heard_, 0, kNever);
    io("cycle.usual", usual_, 0, kNever);
    io("cycle.turns", turns_, -kMaxSteps, kMaxSteps);
  }

  Dial dial;

 private:
  // The share of an event's error by which it moves. A beat hears many more events.
  static constexpr double kSpeed = 0.4, kBeatSpeed = 0.15;
  static constexpr double kReach = 1.3;  // an error of this many usual ones pulls half as hard
  static constexpr double kUsualSpeed = 0.25;
  static constexpr double kLeastError = 0.25;  // in steps, which rounding alone gives
  static constexpr double kCoasted = 64;       // after so many cycles with no event, it is lost

  double turns_to(double step) const { return std::floor((step - origin_) / dial.period + 0.5); }

  double origin_ = -kNever, heard_ = 0, usual_ = 0, turns_ = 0;
};

}  // namespace ltddm::timer_net
