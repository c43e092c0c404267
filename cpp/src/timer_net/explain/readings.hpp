#pragma once

#include <span>
#include <vector>

#include "timer_net/run/circuit.hpp"
#include "timer_net/run/track.hpp"

namespace ltddm::timer_net {

// The data that a network remembers, as one circuit hears it. A track's `begin` is put after the
// steps in which the events of one of its sources have been forgotten.
std::vector<Track> remembered_tracks(const Network& network, const Circuit& circuit);

// What some dials read at every event of a circuit's outputs, and at weighted points that stand for
// the exposure. No reading is infinity.
struct Readings {
  // About so many points are spread evenly, and as many again crowd just after events.
  static constexpr double kPoints = 20'000;

  // A step in which an output came.
  struct Moment {
    std::size_t track;
    double step;
    double count;  // of its events there
  };

  struct Output {
    std::vector<Moment> events;
    std::vector<std::vector<double>> values;  // for each dial that is wanted, and each event
    std::vector<float> weights;               // of each point, or 0 if it could not switch there
    double count = 0;                         // of all its events
    double exposure = 0;                      // in steps, exactly
  };

  // `wanted` lists, for each output, the timers to read at its events.
  Readings(const Network& network, const Circuit& circuit, std::span<const Track> tracks,
           std::span<const Timer> timers, std::span<const std::vector<int>> wanted);

  std::vector<Output> outputs;
  std::vector<std::vector<double>> values;  // for each dial, and each point
  std::vector<std::vector<int>> orders;     // for each dial, the points by rising value
  std::vector<float> weights;               // of each point, as a part of all the time
  std::vector<double> counts;               // of each mark
};

}  // namespace ltddm::timer_net
