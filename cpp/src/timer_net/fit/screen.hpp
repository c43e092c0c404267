#pragma once

#include "timer_net/fit/train.hpp"

namespace ltddm::timer_net {

// Divides a network's streams among circuits, by which of them depend on one another.
//
// Each stream first gets a quick fit by itself, called a sketch. Its residuals are then tested
// against the time since each other source switched, and since any did, which is called the crowd.
// So two streams that only keep like rhythms do not pass for cause and effect, and an independent
// stream has its own circuit, sample and bins, whatever else is in the data.
std::vector<Team> screen(const Network& network, std::span<const Sequence> trials,
                         const Control& control);

}  // namespace ltddm::timer_net
