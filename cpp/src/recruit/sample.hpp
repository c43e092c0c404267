#pragma once

#include <vector>

#include "recruit/schedule.hpp"

namespace ltddm::gains {

  // The chance of taking a moment for what it is not, from the odds.
  template <class V>
  V doubt(V odds) {
    return odds / (1 + odds);
  }

  // A moment's slope is its doubt q, up for an event and down for a decoy. Its curvature is
  // q (1 - q), but with this in its place a quadratic is right to the third order.
  template <class V>
  V curvature(V doubt) {
    return doubt * (2.f / 3 - doubt * (1.f / 3));
  }

// Moments at which to try out new timers: the events, and a few decoys for each, drawn from where
// the circuit expects events. If the circuit is right, nothing that a dial reads can tell an event
// from a decoy. So a timer is judged by how well it tells them apart, which is logistic regression,
// and far quicker than running it through the data.
struct Sample {
  Sample(const Circuit& circuit, std::span<const Timer> dials, const Data& data, double per_event,
         std::uint64_t seed, const Control& control);

  std::size_t size() const { return decoys + outputs.size(); }

  struct Place {
    const Track* track;
    double step;
  };
  std::vector<Place> places;  // of each moment
  std::size_t decoys = 0;    // the moments before this are decoys, and the rest are events
  std::vector<int> outputs;  // of each event
  // The odds that the circuit takes a moment for what it is not. A decoy has a row, with the odds
  // for every output, and an event has those of its own output.
  Floats decoy_odds;
  std::vector<float> event_odds;
  std::vector<std::vector<float>> readings;  // for each dial, at each moment
  std::vector<float> grains;                 // for each dial, what a step adds to it at least
};

}  // namespace ltddm::gains
