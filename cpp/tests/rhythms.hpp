#pragma once

#include <algorithm>
#include <vector>

#include "base/random.hpp"
#include "ltddm/network.hpp"

// Data and networks that several tests share.
namespace ltddm {

// One stream that is OFF and ON in turn for these numbers of steps, so many times over.
inline Sequence rhythm(const std::vector<Step>& spans, int repeats) {
  Sequence sequence{0, {{}}, {}};
  while (repeats-- > 0) {
    for (const Step span : spans) sequence.streams[0].push_back(sequence.length += span);
  }
  sequence.streams[0].pop_back();
  return sequence;
}

// A stream that switches at each step with this chance.
inline Stream flicker(Step length, double chance, Random& random) {
  Stream stream;
  for (Step step = 0; step < length; ++step) {
    if (random.chance(chance)) stream.push_back(step);
  }
  return stream;
}

inline bool on_at(const Stream& stream, Step step) {
  return (std::ranges::upper_bound(stream, step) - stream.begin()) % 2;
}

// Gives each circuit hidden units, and every unit a head start and rates, of which some are zero.
// It holds about half of the stimuli.
inline void scramble(Network& network, std::size_t hidden, double most_rate, Random& random) {
  for (Circuit& circuit : network.circuits) {
    circuit.reset(hidden);
    for (auto* layer : {&circuit.hidden, &circuit.outputs}) {
      for (Unit& unit : *layer) {
        unit.head_start = random.uniform() - 0.3;
        for (auto& rates : unit.rates) {
          for (double& rate : rates) rate = random.chance(0.4) ? 0 : most_rate * random.uniform();
        }
      }
    }
    for (char& held : circuit.held) held = random.chance(0.5);
  }
}

}  // namespace ltddm
