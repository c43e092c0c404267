#pragma once

#include "ltddm/timer_net.hpp"

namespace ltddm::timer_net {

// Training sees only the states that the data was in. A network that plays by itself strays into
// others, of which the likelihood says nothing, and its errors there can feed on themselves. So the
// trained network plays its training data, and is mended where that goes wrong:
//
// - An output that is left waiting for a missed cue gets a Patience.
// - If there are too few or too many events, the base rates and floors move until there are not.
// - An output whose rate is off when every threshold is the median is marked as irregular.
//
// In a trial an event may rightly never come, so a network of trials gets only the last.
// `circuits` are the network's own.
void rehearse(const Network& network, std::span<const std::shared_ptr<Circuit>> circuits,
              std::span<const Sequence> trials, const Control& control);

}  // namespace ltddm::timer_net
