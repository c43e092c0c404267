#pragma once

#include <span>

#include "ltddm/paper.hpp"
#include "network/feed.hpp"
#include "network/law_fit.hpp"

namespace ltddm::paper {

// Timing errors in steps, each capped at its span.
struct Error {
  double sum = 0, spans = 0;
};

// One pass of the rule over one circuit, which adds to `error`. It tells `laws` of each span,
// unless that is null.
void pass(Circuit& circuit, CircuitState& state, bool fresh, Step length,
          std::span<const Change> changes, const Rule& rule, Error& error, LawFit* laws,
          const Control& control);

}  // namespace ltddm::paper
