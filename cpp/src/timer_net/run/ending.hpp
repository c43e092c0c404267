#pragma once

#include "timer_net/run/phases.hpp"
#include "timer_net/run/track.hpp"

namespace ltddm::timer_net {

// After each step with events, a trial ends with a chance that its timers give. They are those of a
// circuit with two outputs that never switch, "it ends" and "it goes on", whose drifts are the
// odds. A trial does not end before its first event, nor while a stream is ON.
class Ending {
 public:
  static constexpr int kEnds = 0, kGoesOn = 1, kOutputs = 2;

  // It goes on from a memory, or else starts afresh.
  Ending(const Circuit& circuit, const Memory* past);

  // Takes in a mark of the present step. The timers read it after `settle`.
  void hear(int mark) { marks_.push_back(mark); }

  // Its own mark for a switch.
  int mark_for(const Mark& mark) const;

  // Returns whether there were any.
  bool settle(double step);

  // That the trial ended with its latest event.
  double chance();

  // The posterior of that, after a silence whose cumulative hazard is so many nats.
  double chance_after(double nats);

  Memory memory;

 private:
  const Circuit* circuit_;
  Phases phases_;
  std::vector<int> marks_;
  float log_odds_ = 0;
};

// Takes an Ending through a sequence, as a Follower does a circuit.
class EndingFollower {
 public:
  EndingFollower(const Network& network, const Sequence& sequence, const State& state);

  // Goes through the next step that has events, unless that is after `last`. Returns whether it
  // did.
  bool step(Step last);
  void run_to(Step last) {
    while (step(last)) continue;
  }

  Ending ending;
  const Track track;

 private:
  std::size_t next_ = 0;
};

}  // namespace ltddm::timer_net
