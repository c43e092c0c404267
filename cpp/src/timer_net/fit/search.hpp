#pragma once

#include "timer_net/fit/regression.hpp"

namespace ltddm::timer_net {

// Forward selection: adds to a circuit, best first, the tables that a sample gives evidence for.
// They read these timers, alone or, unless it is `quick`, in pairs. A timer that comes with no
// edges is binned from the data.
void recruit(Circuit& circuit, std::span<const Timer> timers, const Survey& survey,
             Regression& regression, const Tuning& tuning, bool quick, const Control& control);

// Trains a circuit that has only its base rates on a sample alone, with no finish.
void regress(Circuit& circuit, std::span<const Timer> timers, const Past& past,
             const Sample& sample, Tuning tuning, const Control& control);

}  // namespace ltddm::timer_net
