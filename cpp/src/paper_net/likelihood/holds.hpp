#pragma once

#include <span>
#include <vector>

#include "ltddm/network.hpp"

namespace ltddm::likelihood {

// Which stimuli a circuit should hold: those whose stops fall on the switches of one of its streams
// more often than chance explains, as when a tone ends with the food that it announces.
std::vector<char> stimuli_to_hold(const Circuit& circuit, std::span<const Sequence> trials);

}  // namespace ltddm::likelihood
