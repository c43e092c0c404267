#pragma once

#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "timeline.hpp"

namespace ltddm::likelihood {

struct Error {
  double spans = 0;
  double sum = 0;     // of absolute errors, each capped at the larger of its span and the mean span
  double spread = 0;  // the error of the best fixed interval for these very spans
};

// The errors of `predict`, for each output and state, on the spans that end within `steps`.
std::vector<Error> errors(const Circuit& circuit, const Timeline& timeline, Interval steps,
                          const Control& control);

Error total(std::span<const Error> parts);

}  // namespace ltddm::likelihood
