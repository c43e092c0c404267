#pragma once

#include "ltddm/timer_net.hpp"

namespace ltddm::timer_net {

// That of the questions. If they have none, a network of trials has its own.
double horizon_of(const Network& network, const Questions& questions);

// The times of `forecast_switches` from the step at which a state stands, which count from the step
// after it. A network of trials may be asked this for thousands, and plays fewer futures for it.
std::vector<Outlook> look_ahead(const Network& network, const State& state, Step first,
                                const Control& control);

}  // namespace ltddm::timer_net
