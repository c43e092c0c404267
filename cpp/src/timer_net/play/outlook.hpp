#pragma once

#include "ltddm/timer_net.hpp"

namespace ltddm::timer_net {

// How many futures a forecast plays. All go through the window of `chance` and their first switch,
// which is cheap. Most of the cost is in waiting for the slow streams after that, and fewer futures
// do about as well there.
struct Outlay {
  std::size_t all;
  std::size_t followed;  // at least, of those that then still wait for a switch, for each kind
};

// For a band that holds this share. It is 79 and 19 for 90%.
Outlay outlay_for(double coverage);

// For the open spans of `predict` in a list of trials, which may be thousands.
inline constexpr Outlay kSmallOutlay{7, 7};

// `forecast_switches`, at this outlay. A moment of -1 is the step at which the state stands.
std::vector<Outlook> look_ahead(const Network& network, const Sequence& sequence,
                                const State& state, const Questions& questions, Outlay outlay,
                                const Control& control);

}  // namespace ltddm::timer_net
