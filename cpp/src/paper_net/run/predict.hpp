#pragma once

#include <vector>

#include "ltddm/run.hpp"
#include "passage.hpp"

namespace ltddm {

// `predict` for one circuit, whose streams it numbers from the circuit's index.
std::vector<Span> predict(const Passage& passage, CircuitState& state);

}  // namespace ltddm
