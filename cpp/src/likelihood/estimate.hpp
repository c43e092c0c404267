#pragma once

#include <cstdint>

#include "design.hpp"

namespace ltddm::likelihood {

// Fits one problem of the design, with its first `hidden_units`, and adds the rates to `circuit`.
void estimate(const Design& design, std::size_t index, std::size_t hidden_units, std::uint64_t seed,
              Circuit& circuit, const Control& control);

}  // namespace ltddm::likelihood
