#pragma once

#include "futures/draws.hpp"
#include "timer_net/play/ensemble.hpp"

namespace ltddm::timer_net {

// An ensemble that plays a fixed number of futures, whose draws are stratified across them.
class Sampler : public Ensemble {
 protected:
  Sampler(std::span<const Follower* const> followers, const Ending* ending, std::size_t futures,
          const Control& control);

  // Makes the players stand where their followers do, for one of the futures.
  void begin(std::size_t future);

  // Where the threshold of an output's next span lies in its law.
  double next_share(std::size_t player, int output) {
    Drawn& own = drawn_[player][output];
    return own.draws.share(own.spans++, future_);
  }

  // The evidence that a span has at a step, if it is open.
  double passed(std::size_t player, int output, bool open, double step) const {
    return open ? players[player].engine.evidence_at(output, step) : 0;
  }

  // Counts a switch of this future, and now and then lets the user interrupt.
  void count_switch() {
    constexpr std::size_t kReportEvery = 1 << 14;
    if (++switches_ % kReportEvery == 0) control_.report(0);
  }

  bool waited() override {
    control_.report(0);
    return true;
  }

  const Control& control_;
  std::size_t future_ = 0, switches_ = 0;

 private:
  struct Drawn {
    Draws draws;
    std::size_t spans = 0;  // that the output has begun in this future
  };

  double ending_share() override { return endings_.share(steps_++, future_); }

  std::vector<std::vector<Drawn>> drawn_;  // of each player's outputs
  Draws endings_;
  std::size_t steps_ = 0;
};

}  // namespace ltddm::timer_net
