#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ltddm/control.hpp"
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
};

// Every whole span and each stream's open one, by stream and then by step.
std::vector<Span> predict(const Network& network, const Sequence& sequence, State& state,
                          const Control& control = {});

struct Playback {
  std::vector<Stream> outputs, hidden;
  std::vector<std::vector<double>> evidence;  // of each output, then hidden unit, at each probe
};

// Outputs switch by themselves, with cues from the data. One whose span began before the data
// waits for the data's switch. `probes` are rising steps.
Playback replay(const Network& network, const Sequence& sequence, State& state,
                std::span<const Step> probes = {}, const Control& control = {});

struct Noise {
  double cv = 0;  // of each output span's threshold
  std::uint64_t seed = 0;
};

// As `replay`, but the outputs are their own cues, so only the start of each stream is read.
Playback generate(const Network& network, const Sequence& sequence, State& state, Noise noise = {},
                  const Control& control = {});

}  // namespace ltddm
