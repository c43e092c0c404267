#pragma once

#include <algorithm>
#include <cmath>

#include "timer_net/timers/dial.hpp"

namespace ltddm::timer_net {

// The number of cues that a mark has yet to answer, one each and after any delay, as a server
// answers requests. It holds at most the dial's `period`. A cue whose answer was lost would stay in
// it for ever, so it gives one up each time that it has not been empty for the dial's `slack`.
class Backlog {
 public:
  explicit Backlog(Dial own) : dial(own) {}

  void note(double step, int mark) {
    if (mark != dial.cue && mark != dial.of) return;
    const Reading held = read(step);
    until_ = held.origin > 0 ? held.until : step + slack();
    cues_ = std::clamp<double>(held.origin + (mark == dial.cue ? 1 : -1), 0, dial.period);
  }

  Reading read(double step) const {
    const double lost = step < until_ ? 0 : 1 + std::floor((step - until_) / slack());
    return lost < cues_ ? Reading{cues_ - lost, 0, until_ + lost * slack()} : Reading{0};
  }

  void fields(auto& io) {
    io("backlog.cues", cues_, 0, dial.period);
    io("backlog.until", until_, -1, kNever);
  }

  Dial dial;

 private:
  double slack() const { return 1 + std::floor(dial.slack); }

  double cues_ = 0, until_ = 0;
};

}  // namespace ltddm::timer_net
