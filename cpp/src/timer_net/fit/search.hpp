#pragma once

#include "ltddm/control.hpp"
#include "timer_net/fit/data.hpp"

namespace ltddm::timer_net {

// Adds to a circuit, best first, the tables that the data gives evidence for. They read these
// dials, alone or in pairs. A dial that comes with no edges gets them from the data.
void recruit(Circuit& circuit, std::span<const Timer> dials, const Data& data, std::uint64_t seed,
             const Control& control);

}  // namespace ltddm::timer_net
