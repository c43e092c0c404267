#pragma once

#include <span>

#include "ltddm/sequence.hpp"

namespace ltddm {

// One stream: ON from on[i] up to off[i]. Runs rise, and do not overlap.
struct Runs {
  std::span<const Step> on, off;
};

// The squared timing error, on a clock of `length` steps.
double ste(Runs truth, Runs prediction, Step length);

// The number of steps at which both are ON.
Step overlap(Runs truth, Runs prediction);

}  // namespace ltddm
