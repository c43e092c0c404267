#pragma once

#include <vector>

#include "timer_net/fit/data.hpp"

namespace ltddm::timer_net {

// The dials of the outputs that come when something has added up, such as the hours that a machine
// has run since its last service. That is the paper's own unit, whose rates are fitted here by
// least squares. An output gets at most one.
std::vector<Dial> find_totals(const Circuit& circuit, const Data& data);

}  // namespace ltddm::timer_net
