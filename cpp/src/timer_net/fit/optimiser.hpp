#pragma once

#include "ltddm/control.hpp"
#include "timer_net/fit/data.hpp"

namespace ltddm::timer_net {

struct Effort {
  int updates;    // of all the gains
  double events;  // that one update looks at
  double passes;  // but the data is gone through at least so often
};

// Moves a circuit's gains from where they are to the most probable ones, and each table's variance
// to what the evidence supports. It then drops the tables that this silences.
void optimise(Circuit& circuit, const Data& data, Effort effort, const Control& control);

}  // namespace ltddm::timer_net
