#pragma once

#include "ltddm/timer_net.hpp"
#include "timer_net/run/circuit.hpp"

namespace ltddm::timer_net {

// A circuit for these streams of a network, which listens to those other sources too. Both lists
// are in rising order.
Circuit train(const Network& network, std::span<const int> streams, std::span<const int> others,
              std::span<const Sequence> trials, const Control& control);

}  // namespace ltddm::timer_net
