#pragma once

#include "ltddm/network.hpp"

namespace ltddm::likelihood {

// Gives each output the evidence that makes its first switch fall where the sequence has it. The
// sequence must not have a known start. False if some output has no drift at that step.
bool set_head_starts(Circuit& circuit, const Sequence& sequence);

}  // namespace ltddm::likelihood
