#pragma once

#include "ltddm/control.hpp"
#include "timer_net/run/circuit.hpp"
#include "timer_net/timers/past.hpp"

namespace ltddm::timer_net {

// The finish. It moves a circuit's gains to the mode of their posterior under the exact likelihood,
// and sets each table's prior variance by empirical Bayes. For each output, it returns the total
// fall in log hazard at its events.
std::vector<double> optimise(Circuit& circuit, const Past& past, const Tuning& tuning,
                             double updates, const Control& control);

}  // namespace ltddm::timer_net
