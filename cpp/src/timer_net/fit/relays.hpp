#pragma once

#include "timer_net/fit/data.hpp"

namespace ltddm::timer_net {

// Finds a circuit's relays, and drops the ties within them, which they make needless.
void find_relays(Circuit& circuit, const Data& data);

}  // namespace ltddm::timer_net
