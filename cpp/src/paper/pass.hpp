#pragma once

#include <cmath>
#include <span>

#include "ltddm/paper.hpp"
#include "network/error_sums.hpp"
#include "network/feed.hpp"
#include "network/law_fit.hpp"

namespace ltddm::paper {

// What a pass reports of the spans that it learns from.
struct Record {
  std::span<ErrorSum> errors;  // for each output; each error is capped at the length of its span
  LawFit* laws;                // null in `fit`, which fits the laws once the rates are final
};

// The timing error of a span that had this evidence at its end, had its drift been constant.
inline double implied_error(double length, double evidence) {
  const double miss = std::abs(evidence - 1);
  return length * miss / std::max(evidence, miss);
}

// One pass of the rule over one circuit, with its outputs clamped to the data.
void pass(Circuit& circuit, CircuitState& state, bool fresh, Step length,
          std::span<const Change> changes, const Rule& rule, Record record, const Control& control);

}  // namespace ltddm::paper
