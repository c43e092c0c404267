#pragma once

#include <deque>
#include <optional>

#include "timer_net/run/ending.hpp"
#include "timer_net/run/follower.hpp"

namespace ltddm::timer_net {

// Followers for a network's circuits, and for its ending if it has one.
class Followers {
 public:
  // For those `circuits`, or else for all.
  Followers(const Network& network, const Sequence& sequence, const State& state,
            const Control& control, std::span<const std::size_t> circuits = {}) {
    const std::size_t count = circuits.empty() ? network.circuits.size() : circuits.size();
    for (std::size_t i = 0; i < count; ++i) {
      all.push_back(
          &own.emplace_back(network, circuits.empty() ? i : circuits[i], sequence, state, control));
    }
    if (network.ending) ending_.emplace(network, sequence, state);
  }

  void run_to(Step last) {
    for (Follower& follower : own) follower.run_to(last);
    if (ending_) ending_->run_to(last);
  }

  const Ending* ending() const { return ending_ ? &ending_->ending : nullptr; }

  // The chance that the trial has ended, at the step to which they have run. A circuit that did not
  // hear the last event is one of streams that never came.
  double ended(double step) {
    if (!ending_) return 0;
    double nats = 0;
    for (const Follower& follower : own) {
      if (follower.memory.steps[0] == ending_->ending.memory.steps[0])
        nats += follower.silence(step);
    }
    return ending_->ending.chance_after(nats);
  }

  std::deque<Follower> own;
  std::vector<const Follower*> all;

 private:
  std::optional<EndingFollower> ending_;
};

}  // namespace ltddm::timer_net
