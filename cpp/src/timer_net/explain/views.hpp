#pragma once

#include "ltddm/explanation.hpp"
#include "timer_net/run/circuit.hpp"

namespace ltddm::timer_net {

inline bool is_given(const Dial& dial) {
  return dial.has(kGiven) || dial.kind().unit == Unit::flag;
}

// A stimulus acts in its own step, so it is noted in the one before. This gives 1 if a dial times
// such a cue, and so reads one step more than the delay.
int lead(const Network& network, const Circuit& circuit, const Dial& dial);

TimerView view(const Network& network, const Circuit& circuit, const Timer& timer);

// About how many nats of each event's likelihood an output would lose without a table.
double strength(const Circuit& circuit, std::size_t table, std::size_t output);

}  // namespace ltddm::timer_net
