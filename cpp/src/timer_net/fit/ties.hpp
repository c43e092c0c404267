#pragma once

#include "timer_net/fit/data.hpp"

namespace ltddm::timer_net {

// Finds the outputs of a trained circuit that switch in one step more often than their drifts
// explain, and those that hardly ever do though they should. Without them, a played future would
// part what the data has together and join what it keeps apart. It would soon be in a state that
// the gains know nothing of.
void find_ties_and_rivals(Circuit& circuit, const Data& data);

}  // namespace ltddm::timer_net
