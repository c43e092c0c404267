#pragma once

#include <vector>

#include "timer_net/fit/data.hpp"

namespace ltddm::timer_net {

// The timers of the outputs that answer the events of some other mark, however long they take over
// it, as a server does with requests. An output gets at most two.
std::vector<Timer> find_backlogs(const Circuit& circuit, const Data& data,
                                 const StepsByMark& steps);

}  // namespace ltddm::timer_net
