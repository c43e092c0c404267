#pragma once

#include <span>
#include <vector>

#include "feed.hpp"
#include "layer.hpp"

namespace ltddm {

// Runs a circuit with its outputs accumulating. A verb says what happens when an output crosses
// its threshold and when its stream switches.
class Runner {
 public:
  explicit Runner(const Passage& passage);
  Runner(const Runner&) = delete;
  virtual ~Runner() = default;

  void run();
  // The same, and leaves the state at the end in `state`.
  void run(CircuitState& state);

 protected:
  virtual void crossed(std::size_t output) = 0;   // its evidence has reached what it needs
  virtual void switched(std::size_t output) = 0;  // its stream has switched in the data
  virtual void data_switched() {}                 // after all the calls of `switched` at one step
  virtual void hidden_switched(std::size_t /*unit*/) {}
  virtual void woke() {}  // the run has reached `alarm`
  virtual void finish() {}

  // Channel 0 is the bias, so its accumulator is the length of the span.
  double accumulator(std::size_t output, std::size_t channel) {
    return feed.seen.count[channel] - outputs.mark(output, outputs.is_on(output), channel);
  }

  // How far an output's span has come at this step. Its evidence is summed anew, so that it does
  // not depend on where a run began.
  Reading reading(std::size_t output);

 private:
  const std::vector<Change> changes_;
  const Control& control_;

 protected:
  Feed feed;
  Layer hidden, outputs;
  std::vector<char> whole;                  // whether the start of each output's span is known
  bool data_are_cues = true;                // or else the outputs are their own cues
  Step alarm = kMaxSteps;                   // the step at which `woke` is called
  std::span<const Step> probes;             // the steps at which evidence is still to be noted
  std::vector<std::vector<double>> probed;  // the evidence of each output, then hidden unit

 private:
  template <int W>
  void loop();
  template <int W>
  double run_hidden(double horizon);
  void report(std::size_t stretches) const;
  void probe(const Layer& layer, std::size_t first);
};

// Outputs that keep to the data's switches, and note where they first crossed.
class Follower : public Runner {
 public:
  explicit Follower(const Passage& passage);

 protected:
  // The span is whole, and its accumulators still stand.
  virtual void span_ended(std::size_t output) = 0;
  // The same for a span that began before the data.
  virtual void partial_span_ended(std::size_t /*output*/) {}

  // The accumulator as it stood when the output crossed, or zero if it has not in this span.
  double at_crossing(std::size_t output, std::size_t channel) {
    const bool on = outputs.is_on(output);
    return outputs.mark(output, on, channel) - outputs.mark(output, !on, channel);
  }

 private:
  void crossed(std::size_t output) final;
  void switched(std::size_t output) final;
  // Notes this share of the output's accumulators as those at its crossing. They take the place of
  // the marks of its other state, which it does not need.
  void keep(std::size_t output, double share);
};

}  // namespace ltddm
