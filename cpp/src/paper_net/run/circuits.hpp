#pragma once

#include <functional>
#include <span>

#include "passage.hpp"

namespace ltddm {

// Throws BadValue unless the network can run the sequence.
void check(const Network& network, const Sequence& sequence);

// Takes the index of a circuit, its trials and its share of the control.
using CircuitTask = std::function<void(std::size_t, std::span<const Sequence>, const Control&)>;

// Checks that the trials fit the network, then gives each circuit its own streams of them.
void for_each_circuit(const Network& network, std::span<const Sequence> trials,
                      const Control& control, const CircuitTask& task);

// The same for one sequence, which goes on from `state`. A task is also given its circuit's state,
// which it must move on to the end of the passage.
void for_each_circuit(const Network& network, const Sequence& sequence, State& state,
                      const Control& control,
                      const std::function<void(const Passage&, CircuitState&)>& task);

}  // namespace ltddm
