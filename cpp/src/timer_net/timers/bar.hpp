#pragma once

#include <array>
#include <span>

#include "timer_net/timers/cycle.hpp"

namespace ltddm::timer_net {

// The place in a bar of the dial's `of` beats, as in music or in the round of a machine. A count of
// beats does not say where the bar begins, and one slip would put it out for good. So the place is
// the one at which the recent marks best fit a pattern.
class Bar {
 public:
  static constexpr int kMostBeats = 64;

  explicit Bar(Dial own) : dial(own), beat_(own) {}

  // `pattern` has the log of how often this mark comes at each place.
  void hear(double step, std::span<const float> pattern) {
    if (beat_.read(step).origin == -kNever) fits_.fill(0);
    beat_.hear(step);
    const int beats = dial.of, counted = count(step);
    for (int shift = 0; shift < beats; ++shift) {
      const int place = counted + shift;
      fits_[shift] = kKept * fits_[shift] + pattern[place < beats ? place : place - beats];
    }
    shift_ = static_cast<int>(std::max_element(fits_.data(), &fits_[0] + beats) - fits_.data());
  }

  // The place of the nearest beat. With no beat, it is one past the last.
  Reading read(double step) const {
    const Reading beat = beat_.read(step);
    const int place = beat.origin == -kNever ? dial.of : (count(step) + shift_) % dial.of;
    return {static_cast<double>(place), 0, beat.until};
  }

  void fields(auto& io) {
    beat_.fields(io);
    io("bar.fits", std::span(fits_).first(dial.of), -1e9, 1e9);
    io("bar.shift", shift_, 0, dial.of - 1);
  }

  Dial dial;

 private:
  static constexpr float kKept = 0.995f;  // of a fit, at each mark

  int count(double step) const {
    const double number = beat_.number(step);
    return static_cast<int>(number - dial.of * std::floor(number / dial.of));
  }

  Cycle beat_;
  std::array<float, kMostBeats> fits_{};  // of each shift from the count to the place
  int shift_ = 0;
};

}  // namespace ltddm::timer_net
