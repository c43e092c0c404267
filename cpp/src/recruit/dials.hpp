#pragma once

#include "ltddm/network.hpp"
#include "recruit/schedule.hpp"

namespace ltddm::gains {

// The dials that a circuit may read. Those that count whole things come with their edges.
std::vector<Timer> dials_for(const Circuit& circuit, const Data& data, Cues cues);

}  // namespace ltddm::gains
