#pragma once

#include <span>
#include <vector>

namespace ltddm::gains {

// A dial's reading at an event, and how much the event counts.
struct Weighted {
  float reading, weight;
};

// Edges that share the events' readings, which must be sorted and finite, among about this many
// phases. A reading that many events have gets a phase of its own.
std::vector<float> level_edges(std::span<const Weighted> events, std::size_t phases);

// The same for a clock, to which a step adds `grain`. Phases are narrow where events are dense, and
// widen by degrees from there, out to the `least` and `most` that the clock reads.
std::vector<float> clock_edges(std::span<const Weighted> events, std::size_t phases, float grain,
                               float least, float most);

}  // namespace ltddm::gains
