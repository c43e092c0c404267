#pragma once

#include <vector>

#include "timer_net/run/phases.hpp"
#include "timer_net/run/threshold.hpp"

namespace ltddm::timer_net {

// Runs a circuit's outputs. Drift is constant over a segment, the steps after `now` up to `end`,
// so the engine goes a segment at a time, whatever the number of steps.
//
// A copy shares its memory with the original. It may run on without events, to see what would
// happen, but it needs a memory of its own before it notes any.
class Engine {
 public:
  // It stands at a step, with no evidence and no thresholds.
  Engine(const Circuit& circuit, Memory& past, double step);

  const Circuit& circuit() const { return *circuit_; }
  const Phases& phases() const { return phases_; }

  // An output's evidence at a step of this segment.
  double evidence_at(std::size_t output, double step) const {
    return evidence[output] + drift[output] * (step - now);
  }

  // The chance that an output switches at a step of this segment, if it has not before.
  double chance(int output, double step) const {
    const double all = race_drift(output);
    return drift[output] / all * threshold::chance(all, evidence_at(output, step - 1));
  }

  // From now on rivals race: of those that cross in one step, only the first switches. Their drift
  // is hastened to make up for that, so that each keeps its own chance.
  void begin_races();

  // The drift of an output and of those that it races against.
  double race_drift(int output) const;

  // Leaves in `crossed` only the winner of each race at this step. The others' evidence stops at
  // the moment of the win.
  void settle_races(double step);

  // Goes on until the segment in which some output's evidence reaches its need, and returns that
  // step. The outputs that cross then are `crossed`. It returns never if it first comes to the
  // segment that holds the step `last`, or has gone through kLongestRun of them.
  double run(double last);
  static constexpr int kLongestRun = 1 << 16;

  // Goes on to the next segment. This one must have an end.
  void next_segment();

  // Makes a step of this segment the present.
  void stand(double step);

  // Takes in a mark at a step of this segment, or at `now`. If it is an output's, its stream starts
  // a new span, and this returns the output that will end it, which has no need yet. Otherwise it
  // returns -1.
  int note(double step, int mark);

  // The step at which an output's evidence reaches a level, or never if that is after `last`.
  // Like the next, it runs on without events, and clears every need.
  double reach(std::size_t output, double level, double last = kFarthest);
  static constexpr double kFarthest = 4. * kMaxSteps;

  // An output's evidence at a later step.
  double evidence_by(std::size_t output, double step);

  Memory* memory;
  double now, end = 0;
  simd::Buffer evidence, need;  // of each output: what it has at `now`, and its threshold
  Floats drift;
  std::vector<int> crossed;

 private:
  template <int W>
  double first_crossing(double last);
  template <int W>
  void advance();
  template <int W>
  void accumulate(double step);
  template <int W>
  auto mover();
  template <int W>
  void refresh();
  void hasten(const Rivals& rivals);
  void raise_floors();

  const Circuit* circuit_;
  Phases phases_;
  Floats sum_;  // of the log gains in the present rows
  Floats floors_;
  bool racing_ = false;
  double patient_until_ = kNever;  // the last step before another floor is raised
};

}  // namespace ltddm::timer_net
