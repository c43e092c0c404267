#pragma once

#include <functional>

#include "ltddm/timer_net.hpp"

namespace ltddm::timer_net {

// Trains a network's circuits on some trials.
using Training = std::function<void(std::span<const Sequence>, const Control&)>;

// Learns whether trials end, and gives the network an ending if they do.
//
// The last silence of a trial that is still open may be its end or only a wait, as in a mixture
// cure model. This is settled by EM: the circuits learn from the silences that are drawn as waits,
// the ending learns from each trial's chance of having ended, and the two then give those chances
// anew.
void train_with_endings(Network& network, std::span<const Sequence> trials, const Training& train,
                        const Control& control);

}  // namespace ltddm::timer_net
