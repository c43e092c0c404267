#pragma once

#include "timer_net/run/follower.hpp"

namespace ltddm::timer_net {

// Finds the spans of one circuit's streams, each with its prediction, as a follower goes through
// the data. An open span's prediction is the step at which it passed its median, or never.
class Predictor {
 public:
  // Spans are added to those of their stream. `state` is where the follower began.
  Predictor(const Network& network, const Sequence& sequence, const State& state,
            Follower& follower, std::span<std::vector<Span>> spans);

  void run_to(Step last);

  // Runs to the end of the data, and adds the spans that are open there.
  void finish();

 private:
  double run_on(int output, double step);
  bool end_instant(int output, double step);
  void add(int output, double actual, double predicted);

  Follower& follower_;
  const Circuit& circuit_;
  std::span<std::vector<Span>> spans_;
  const double first_;
  const bool whole_;              // whether the spans that begin with the data count
  std::vector<double> began_;     // the step of each output's last switch
  std::vector<double> expected_;  // of each that switches in this step, from the steps before
  Engine spare_;
};

}  // namespace ltddm::timer_net
