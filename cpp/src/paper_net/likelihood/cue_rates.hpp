#pragma once

#include <cstdint>

#include "channels.hpp"

namespace ltddm::likelihood {

// Fits one problem of a circuit with no hidden units, and adds the rates to `circuit`. They are
// meant for unseen spans, so a cue or stimulus gets a rate only if it helps by more than chance.
void fit_cue_rates(const Channels& channels, std::size_t index, std::uint64_t seed,
                   Circuit& circuit, const Control& control);

}  // namespace ltddm::likelihood
