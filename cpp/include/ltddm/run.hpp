#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "ltddm/law.hpp"
#include "ltddm/network.hpp"

// The ways to run a trained network.
namespace ltddm {

// Steps count from the sequence's first, so those of an earlier sequence are negative.
struct Span {
  std::int64_t stream;
  bool on;           // the state during the span
  double begin;      // the switch before it
  double actual;     // the switch that ends it; NaN while it is open
  double predicted;  // infinity for never
  // Of an open span: the step at which it was due, if that has passed, and else NaN.
  double due = std::numeric_limits<double>::quiet_NaN();
};

// Every whole span and each stream's open one, by stream and then by step.
std::vector<Span> predict(const Network& network, const Sequence& sequence, State& state,
                          const Control& control = {});

struct Playback {
  std::vector<Stream> outputs, hidden;
  std::vector<std::vector<double>> evidence;  // of each output, then hidden unit, at each probe
  Details details{};
};

// Outputs switch by themselves, with cues from the data. One whose span began before the data
// waits for the data's switch. `probes` are rising steps.
Playback replay(const Network& network, const Sequence& sequence, State& state,
                std::span<const Step> probes = {}, const Control& control = {});

struct Noise {
  double cv = 0;  // the coefficient of variation that it gives to the outputs' spans
  std::uint64_t seed = 0;
};

// As `replay`, but the outputs are their own cues, so only the start of each stream is read.
Playback generate(const Network& network, const Sequence& sequence, State& state, Noise noise = {},
                  const Control& control = {});

// The verbs below treat each threshold as drawn from its law, which `law_of` gives.

// The probability of the sequence, and the surprise of each switch. The end of a one-step event is
// listed only if it came late.
Assessment assess(const Network& network, const Sequence& sequence, State& state,
                  const Control& control = {});

// In order of moment, then stream, then state. Stimuli are taken to stay as they are at the moment.
std::vector<Outlook> forecast_switches(const Network& network, const Sequence& sequence,
                                       const State& state, const Questions& questions,
                                       const Control& control = {});

// In order of moment, and then of target.
std::vector<Count> count(const Network& network, const Sequence& sequence, const State& state,
                         const Questions& questions, const Control& control = {});

// As `generate`, but with every threshold drawn. An output whose span began before the data takes
// its first switch from the sequence if that has one.
Playback simulate(const Network& network, const Sequence& sequence, State& state,
                  std::uint64_t seed, const Control& control = {});

}  // namespace ltddm
