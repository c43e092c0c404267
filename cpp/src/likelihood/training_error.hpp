#pragma once

#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "ltddm/network.hpp"
#include "network/error_sums.hpp"

namespace ltddm::likelihood {

// The capped errors of `predict` on the finished spans of the trials, for each output.
std::vector<ErrorSum> training_error(const Circuit& circuit, std::span<const Sequence> trials,
                                     const Control& control);

}  // namespace ltddm::likelihood
