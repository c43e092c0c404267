#pragma once

#include <span>
#include <vector>

#include "timer_net/run/circuit.hpp"
#include "timer_net/run/track.hpp"

namespace ltddm::timer_net {

// The dials to ask about one output. They are those that drive it, and the plain ones that these
// rest on: the times since the marks that they hear, and the dials of a timetable.
struct Inquiry {
  std::vector<Dial> driving;  // which a table reads, or times from a mark that it names
  std::vector<Timer> known;   // the finest that reads each known value, or the holidays
  std::vector<Dial> all;
};

Inquiry inquiry_of(const Network& network, const Circuit& circuit, std::span<const Track> tracks,
                   int output);

}  // namespace ltddm::timer_net
