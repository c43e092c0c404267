#pragma once

#include <span>
#include <vector>

#include "gains/track.hpp"

namespace ltddm::gains {

// The dials of the outputs that follow some other mark after a steady delay, which is so long that
// the mark often comes again within it. An output gets at most one.
std::vector<Dial> find_delays(const Circuit& circuit, const StepsByMark& steps);

}  // namespace ltddm::gains
