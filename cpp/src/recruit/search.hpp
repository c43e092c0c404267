#pragma once

#include "recruit/schedule.hpp"

namespace ltddm::gains {

// Adds to a circuit, best first, the tables that the data gives evidence for. They read these
// dials, alone or in pairs. Returns the evidence for all that it added, in nats.
double recruit(Circuit& circuit, std::span<const Timer> dials, const Data& data, double all_events,
               std::uint64_t seed, const Control& control);

}  // namespace ltddm::gains
