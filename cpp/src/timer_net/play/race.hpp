#pragma once

#include "timer_net/run/follower.hpp"

namespace ltddm::timer_net {

// Which output switches first. Until one does, the timers run on in silence, so this needs no
// futures: it is a sum over that one path, in the manner of competing risks.
class Race {
 public:
  explicit Race(std::span<const Follower* const> followers);

  // From the step `now`, at which the followers stand, it sets `leads` at each output's
  // `switch_index` to the chance that it is the first in its step, by the step `last`.
  struct Finish {
    double median = kNever;  // step of the first switch
    double chance = 0;       // that it comes by the step `window`
  };
  Finish run(double now, double last, std::span<double> leads, double window = 0);

 private:
  struct Runner {
    const Follower* follower;
    Engine engine;
    std::vector<double> nats, shares;  // of each output: so far, and of the present stretch
    double weight = 0;                 // of its claim to that stretch, against other circuits'
  };

  double cut(double now, double last, double window);
  double cross(Runner& runner, double from, double to);

  std::vector<Runner> runners_;
  std::vector<double> steps_;  // which end the stretches
};

}  // namespace ltddm::timer_net
