#pragma once

#include <span>
#include <vector>

#include "timer_net/run/track.hpp"

namespace ltddm::timer_net {

// The dials of the steady cycles that a circuit's marks keep to, if any: one for all marks
// together, such as the beat of music, and one for each of the steadiest marks.
std::vector<Dial> find_cycles(const Circuit& circuit, const StepsByMark& steps);

}  // namespace ltddm::timer_net
