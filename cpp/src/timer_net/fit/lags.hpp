#pragma once

#include <vector>

#include "timer_net/run/track.hpp"

namespace ltddm::timer_net {

// The dials of the outputs that follow some other mark after a delay that drifts, so that the last
// delay says more of the next than the usual one does. An output gets at most one.
std::vector<Dial> find_lags(const Circuit& circuit, const StepsByMark& steps);

}  // namespace ltddm::timer_net
