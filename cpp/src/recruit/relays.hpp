#pragma once

#include "recruit/data.hpp"

namespace ltddm::gains {

// Finds a circuit's relays, and drops the ties within them, which they make needless.
void find_relays(Circuit& circuit, const Data& data);

}  // namespace ltddm::gains
