#pragma once

#include <functional>

#include "timer_net/fit/regression.hpp"

namespace ltddm::timer_net {

// The streams of one circuit, and the other sources that it listens to.
struct Team {
  std::vector<int> streams, cues;
  std::vector<int> crowd{};  // more of those, which get no dials of their own
  double share = 0;          // of all the events, that its streams have
};

// What a circuit has left unexplained at one moment of a sample.
struct Residual {
  std::size_t track;
  double step;
  float events, expected;
};

// Trains one circuit. It searches for dials, chooses among them on a sample, and finishes on the
// exact likelihood.
class Trainer {
 public:
  Trainer(const Network& network, const Team& team, std::span<const Sequence> trials);
  Trainer(const Trainer&) = delete;

  Circuit train(const Control& control) const;

  // Chooses a few timers on a small sample, and gives each output's residuals there, in order.
  Circuit sketch(SampleSize size, std::vector<std::vector<Residual>>& residuals) const;

 private:
  // Adds the timers that a sample gives evidence for, and gives the regression on it to `look`.
  Circuit choose(const Sample& sample, bool quick,
                 const std::function<void(const Regression&)>& look, const Control& control) const;
  double finish(Circuit& circuit, const Sample& sample, double sureness,
                const Control& control) const;

  const Network& network_;
  Circuit base_;  // with its base rates and gates
  const std::vector<Track> tracks_;
  Past past_;
  const bool known_start_;
  std::vector<Timer> timers_;  // to try
};

// Each trial as a circuit hears it. The first begins once all its sources are known.
std::vector<Track> tracks_of(const Hearing& hearing, std::span<const Sequence> trials,
                             std::span<const Step> known_from = {});

}  // namespace ltddm::timer_net
