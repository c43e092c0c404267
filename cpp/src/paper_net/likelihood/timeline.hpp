#pragma once

#include <span>
#include <vector>

#include "ltddm/network.hpp"
#include "signal.hpp"

namespace ltddm::likelihood {

// The steps after `begin`, up to and including `end`.
struct Interval {
  Step begin, end;
  Step length() const { return end - begin; }
};

// A whole span of the data. It is unfinished if the trial ends before the switch.
struct Row : Interval {
  bool finished;
};

// A circuit's trials, laid end to end on one clock.
struct Timeline {
  Timeline(const Circuit& circuit, std::span<const Sequence> sequences);

  Step last_step() const { return trials.back().end; }

  // The complement of a cue or a stimulus, by its place among the inputs.
  Signal complement(std::size_t input) const;

  // The whole spans of one stream in one state.
  std::vector<Row> rows(std::size_t stream, bool on, bool unfinished) const;

  // How many times the streams change, up to and including a step of this clock.
  std::size_t switches(Step last) const;

  // The trials up to and including a step of this clock.
  std::vector<Sequence> head(Step last) const;

  std::span<const Sequence> sequences;
  std::vector<Interval> trials;
  std::vector<Signal> inputs;  // bias, cues, stimuli
  std::vector<Step> changes;   // the steps at which any stream or stimulus changes, rising

 private:
  Signal signal_of(std::size_t input, bool held) const;

  std::size_t cues_;
};

}  // namespace ltddm::likelihood
