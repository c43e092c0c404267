#pragma once

#include <cmath>
#include <span>

#include "ltddm/paper.hpp"
#include "paper_net/run/error_sums.hpp"
#include "paper_net/run/feed.hpp"
#include "paper_net/run/law_fit.hpp"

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

// One pass of the rule, which changes the passage's circuit and moves its state on. The outputs are
// clamped to the data, and `changes` is the passage's schedule.
void clamped_pass(const Passage& passage, std::span<const Change> changes, const Rule& rule,
                  Record record, Circuit& circuit, CircuitState& state);

// The same for outputs whose firing is not suppressed. One that fires before the data's switch is
// corrected by its accumulators at that moment, scaled by λ to the length that the span then had.
void unclamped_pass(const Passage& passage, const Rule& rule, Record record, Circuit& circuit,
                    CircuitState& state);

}  // namespace ltddm::paper
