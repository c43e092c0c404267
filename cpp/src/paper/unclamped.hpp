#pragma once

#include "pass.hpp"

namespace ltddm::paper {

// As `pass`, for outputs whose firing is not suppressed. One that fires before the data's switch is
// corrected by its accumulators at that moment, scaled by λ to the length that the span then had.
void unclamped_pass(Circuit& circuit, CircuitState& state, bool fresh, const Sequence& sequence,
                    const Rule& rule, Record record, const Control& control);

}  // namespace ltddm::paper
