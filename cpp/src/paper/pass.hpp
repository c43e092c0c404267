#pragma once

#include <span>

#include "ltddm/paper.hpp"
#include "network/error_sums.hpp"
#include "network/feed.hpp"
#include "network/law_fit.hpp"

namespace ltddm::paper {

// What a pass reports of the spans that it learns from.
struct Record {
  std::span<ErrorSum> errors;  // for each output; each error is capped at the length of its span
  LawFit* laws;                // may be null
};

// One pass of the rule over one circuit.
void pass(Circuit& circuit, CircuitState& state, bool fresh, Step length,
          std::span<const Change> changes, const Rule& rule, Record record, const Control& control);

}  // namespace ltddm::paper
