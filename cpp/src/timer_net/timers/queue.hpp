#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "ltddm/sequence.hpp"
#include "timer_net/timers/dial.hpp"

namespace ltddm::timer_net {

// The cues that a mark has yet to answer, when each is answered after the same delay and several
// can be under way at once, like parcels on a belt. The time since the latest cue says nothing
// then.
class Queue {
 public:
  explicit Queue(Dial own) : dial(own) {}

  void note(double step, int mark) {
    due_.erase(due_.begin(), first_open(step));
    if (mark == dial.of && !due_.empty() && due_[0] - dial.slack <= step) {
      const auto miss = [&](double due) { return std::abs(due - step); };
      due_.erase(std::ranges::min_element(due_, {}, miss));
    }
    if (mark == dial.cue && due_.size() < kLongest) due_.push_back(step + dial.period);
  }

  // A clock that reads 0 when the oldest open cue is due. With none, it stands where a new one
  // would start it, so that an empty belt needs no phase of its own, which training may never have
  // had.
  Reading read(double step) const {
    const auto due = first_open(step);
    if (due == due_.end()) return {-dial.period};
    return {*due, 1, std::floor(*due + dial.slack) + 1};
  }

  void fields(auto& io) {
    io.size("queue.size", due_, kLongest);
    io("queue.due", due_, -1, kNever);
  }

  Dial dial;

 private:
  static constexpr std::size_t kLongest = 256;

  // A cue that has gone unanswered for longer than the slack is given up.
  std::vector<double>::const_iterator first_open(double step) const {
    return std::ranges::find_if(due_, [&](double due) { return due + dial.slack >= step; });
  }

  std::vector<double> due_;  // in rising order
};

}  // namespace ltddm::timer_net
