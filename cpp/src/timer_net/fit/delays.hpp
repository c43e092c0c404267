#pragma once

#include <span>
#include <vector>

#include "timer_net/run/track.hpp"

namespace ltddm::timer_net {

// The dials of the outputs that follow some other mark after a steady delay, which is so long that
// the mark often comes again within it. An output gets at most one.
std::vector<Dial> find_delays(const Circuit& circuit, const StepsByMark& steps);

}  // namespace ltddm::timer_net
