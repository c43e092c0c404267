#pragma once

#include "ltddm/timer_net.hpp"

namespace ltddm::timer_net {

// The times of `forecast_switches` from the step at which a state stands, which count from the step
// after it. A network of trials may be asked this for thousands, and plays fewer futures for it.
std::vector<Outlook> look_ahead(const Network& network, const State& state, Step first,
                                const Control& control);

}  // namespace ltddm::timer_net
