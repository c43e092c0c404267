#pragma once

#include "ltddm/timer_net.hpp"

// The two halves of `fit`, which `learn` uses too.
namespace ltddm::timer_net {

// Divides the streams among circuits, and trains those.
void fit_circuits(Network& network, std::span<const Sequence> trials, const Control& control);

// Keeps as much of the end of the trials as a network may remember.
void remember(Network& network, std::span<const Sequence> trials);

}  // namespace ltddm::timer_net
