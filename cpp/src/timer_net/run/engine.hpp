#pragma once

#include <utility>
#include <vector>

#include "timer_net/run/phases.hpp"
#include "timer_net/run/threshold.hpp"

namespace ltddm::timer_net {

// Integrates the hazards of a circuit's outputs. Over a segment, the steps after `now` up to `end`,
// a hazard is constant but for what the almanac has summed. So the engine goes a segment at a time,
// whatever the number of steps or days.
//
// A copy shares its memory with the original. It may run on without events, to see what would
// happen, but it needs a memory of its own before it notes any.
class Engine {
 public:
  // It stands at a step, with no evidence and no thresholds.
  Engine(const Circuit& circuit, Memory& past, double step);

  const Circuit& circuit() const { return *circuit_; }

  // These are at a step of this segment, and the first also at `now`.
  double evidence_at(std::size_t output, double step) const {
    if (varies_) return evidence[output] + gathered<1>(output, place_of(step + 1), step - now)[0];
    return evidence[output] + drift_[output] * (step - now);
  }
  double drift_at(std::size_t output, double step) const;
  std::size_t row_at(std::size_t table, double step) const;

  // The chance that an output switches at such a step, if it has not before.
  double chance(int output, double step) const {
    return threshold::chance(drift_at(output, step), evidence_at(output, step - 1));
  }

  // Goes on until the segment in which some output's evidence reaches its need, and returns that
  // step. The outputs that cross then are `crossed`, in order. It returns never if it first comes
  // to the segment that holds the step `last`, or has gone through kLongestRun of them.
  double run(double last) { return run(last, last); }
  // The same, but it goes no further than the segment that holds the step `safe`.
  double run(double last, double safe);
  static constexpr int kLongestRun = 1 << 16;

  // Goes on to the next segment. This one must have an end.
  void next_segment();

  // Makes a step of this segment the present, unless it is already.
  void stand(double step);

  // Takes in a mark at a step of this segment. One that is no output's may also be at `now`, and
  // this then returns -1.
  //
  // An output's stream starts a new span, and this returns the output that will end it, which has
  // no need yet. The step is not over: it is now the whole segment, in which the later outputs have
  // their turns, until `stand`.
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
  std::vector<int> crossed;

 private:
  template <int W>
  double first_crossing(double last);
  template <int W>
  void advance();
  template <int W>
  simd::Lanes<W> reached(std::size_t output, const Almanac::Place& place, double steps) const;
  template <int W>
  void accumulate(double step);
  template <int W>
  auto mover();
  template <int W>
  void refresh(std::size_t first_output = 0);
  void raise_floors();

  Almanac::Place place_of(double step) const {
    return circuit_->almanac.locate(step + phases_.shift());
  }
  // The same, for the end of a segment, which is asked for several times as the engine passes it.
  const Almanac::Place& place_ahead(double step) {
    const double place = step + phases_.shift();
    if (std::exchange(located_, place) != place) ahead_ = circuit_->almanac.locate(place);
    return ahead_;
  }
  // For W outputs, the evidence of the next so many steps, which end just before that place.
  template <int W>
  [[gnu::always_inline]] simd::Lanes<W> gathered(std::size_t output, const Almanac::Place& place,
                                                 double steps) const {
    const auto sum = circuit_->almanac.between<W>(page_, output, place_, place);
    return widened<W>(&peak_[output]) * simd::max(sum, simd::Lanes<W>{}) +
           widened<W>(&steady_[output]) * steps;
  }
  template <int W>
  void enter(const Almanac::Place& place, std::size_t first_output);
  double varying_wait(std::size_t output) const;

  const Circuit* circuit_;
  Phases phases_;
  Floats sum_;    // of the log gains in the present rows
  Floats drift_;  // at the step after `now`
  Floats floors_;
  double patient_until_ = kNever;  // the last step before another floor is raised

  // With an almanac, drift is `peak_` times the cell's gain, plus `steady_`.
  Floats peak_, steady_;
  std::size_t page_ = 0;
  Almanac::Place place_{};  // of the step after `now`
  Almanac::Place ahead_{};
  double located_ = kNever;  // the place in the period that `ahead_` is for
  bool varies_ = false;      // whether the segment reaches beyond that cell
};

}  // namespace ltddm::timer_net
