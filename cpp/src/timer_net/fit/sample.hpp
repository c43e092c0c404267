#pragma once

#include <cstdint>
#include <vector>

#include "ltddm/control.hpp"
#include "timer_net/fit/data.hpp"

namespace ltddm::timer_net {

// The chance of taking a moment for what it is not, from the odds of that.
template <class V>
[[gnu::always_inline]] inline V doubt(V odds) {
  return odds / (1 + odds);
}

// Moments at which to try out new timers: the events, and a few decoys for each, drawn from where
// the circuit expects events. If the circuit is right, nothing that a dial reads can tell an event
// from a decoy. So a timer is judged by how well it tells them apart, which is logistic regression,
// and far quicker than running it through the data.
struct Sample {
  Sample(const Circuit& circuit, const Data& data, double per_event, std::uint64_t seed,
         const Control& control);

  std::size_t size() const { return places.size(); }

  struct Place {
    const Track* track;
    double step;
  };
  // Of each moment: first the decoys and then the events, each in order of track and step.
  std::vector<Place> places;
  std::size_t decoys = 0;
  std::vector<int> outputs;  // of each event

  // The odds that the circuit takes a moment for what it is not. A decoy has a row, with the odds
  // for every output, and an event has those of its own output.
  Floats decoy_odds;
  std::vector<float> event_odds;
};

}  // namespace ltddm::timer_net
