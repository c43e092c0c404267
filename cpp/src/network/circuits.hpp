#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "ltddm/network.hpp"

namespace ltddm {

void check_steps(std::span<const Step> steps, Step length);

// Throws BadValue unless the network can run the sequence.
void check(const Network& network, const Sequence& sequence);

using CircuitTask = std::function<void(std::size_t, std::span<const Sequence>, const Control&)>;

// Checks that the trials fit the network, then gives each circuit its own streams of them.
void for_each_circuit(const Network& network, std::span<const Sequence> trials,
                      const Control& control, const CircuitTask& task);

using Pass =
    std::function<void(std::size_t, const Sequence&, CircuitState&, bool fresh, const Control&)>;

// The same for one sequence, which goes on from `state`.
void for_each_circuit(const Network& network, const Sequence& sequence, State& state,
                      const Control& control, const Pass& pass);

}  // namespace ltddm
