#pragma once

#include <vector>

#include "gains/track.hpp"

namespace ltddm::gains {

// The dials of the outputs that follow some other mark after a delay that drifts, so that the last
// delay says more of the next than the usual one does. An output gets at most one.
std::vector<Dial> find_lags(const Circuit& circuit, const StepsByMark& steps);

}  // namespace ltddm::gains
