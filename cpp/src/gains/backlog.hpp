#pragma once

#include <algorithm>
#include <cmath>

#include "gains/dial.hpp"

namespace ltddm::gains {

// The number of cues that a mark has yet to answer, one each and after any delay, as a server
// answers requests. It holds at most the dial's `period`. A cue that was lost would stay in it for
// ever, so it empties when neither has come for longer than the dial's `slack`.
class Backlog {
 public:
  explicit Backlog(Dial own) : dial(own) {}

  void note(double step, int mark) {
    if (mark != dial.cue && mark != dial.of) return;
    cues_ = std::clamp<double>(read(step).origin + (mark == dial.cue ? 1 : -1), 0, dial.period);
    until_ = step + std::ceil(dial.slack);
  }

  Reading read(double step) const { return step < until_ ? Reading{cues_, 0, until_} : Reading{0}; }

  void fields(auto& io) {
    io("backlog.cues", cues_, 0, dial.period);
    io("backlog.until", until_, -1, kNever);
  }

  Dial dial;

 private:
  double cues_ = 0, until_ = 0;
};

}  // namespace ltddm::gains
