#pragma once

#include <vector>

#include "ltddm/run.hpp"

namespace ltddm {

// `predict` for one circuit: the spans of each of its outputs.
std::vector<std::vector<Span>> predict(const Circuit& circuit, const Sequence& sequence,
                                       CircuitState& state, bool fresh, const Control& control);

}  // namespace ltddm
