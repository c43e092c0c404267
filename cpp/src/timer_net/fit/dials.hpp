#pragma once

#include "ltddm/network.hpp"
#include "timer_net/fit/data.hpp"

namespace ltddm::timer_net {

// A timer that tells only whether an output of instants has just come.
Timer just_come(const Circuit& circuit, std::size_t output);

// The dials that a circuit may read. Those that count whole things come with their edges. If one
// is a bar, the circuit is given its pattern.
std::vector<Timer> dials_for(Circuit& circuit, const Data& data, Cues cues);

}  // namespace ltddm::timer_net
