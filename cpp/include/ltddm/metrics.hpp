#pragma once

#include <span>

#include "ltddm/sequence.hpp"

namespace ltddm {

// One stream: ON from on[i] up to off[i]. The spans rise, and do not overlap.
struct OnSpans {
  std::span<const Step> on, off;
};

// The squared timing error, on a clock of `length` steps.
double ste(OnSpans truth, OnSpans prediction, Step length);

// Its first term alone, which charges each ON step of the truth but no false alarm.
double one_term_ste(OnSpans truth, OnSpans prediction, Step length);

// The number of steps at which both are ON.
Step overlap(OnSpans truth, OnSpans prediction);

}  // namespace ltddm
