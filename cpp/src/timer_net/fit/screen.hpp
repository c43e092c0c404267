#pragma once

#include "timer_net/fit/train.hpp"

namespace ltddm::timer_net {

// Divides a network's streams among circuits, by which of them depend on one another.
//
// Each stream is sketched alone. Every other source is then asked whether the time since it
// switched explains what that left over, and so is the crowd of them all. So two streams that only
// keep like rhythms do not pass for cause and effect, and a stream that depends on no other has its
// own circuit, with its own sample and phases, whatever else is in the data.
std::vector<Team> screen(const Network& network, std::span<const Sequence> trials,
                         const Control& control);

}  // namespace ltddm::timer_net
