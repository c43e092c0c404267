#pragma once

#include <optional>

#include "ltddm/sequence.hpp"

namespace ltddm::likelihood {

// After step `from`, a sequence repeats exactly every `length` steps.
struct Period {
  Step from, length;
};

// The shortest period, if the sequence shows it twice. What comes before its first change may
// differ, and so may a whole cycle if three more follow.
std::optional<Period> find_period(const Sequence& sequence);

// The sequence, cut or continued to so many cycles.
Sequence repeat(const Sequence& sequence, Period period, Step cycles);

}  // namespace ltddm::likelihood
