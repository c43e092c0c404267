#pragma once

#include "ltddm/control.hpp"
#include "timer_net/run/circuit.hpp"
#include "timer_net/timers/past.hpp"

namespace ltddm::timer_net {

// Moves a circuit's gains from where they are to the most probable ones under the exact likelihood,
// and each table's variance to what the evidence supports. It returns, for each output, the sum
// over its events of how far that has lowered their log drift.
std::vector<double> optimise(Circuit& circuit, const Past& past, const Tuning& tuning,
                             double updates, const Control& control);

}  // namespace ltddm::timer_net
