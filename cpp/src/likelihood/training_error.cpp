#include "training_error.hpp"

#include <cmath>

#include "ltddm/timing.hpp"
#include "network/predict.hpp"

namespace ltddm::likelihood {

std::vector<ErrorSum> training_error(const Circuit& circuit, std::span<const Sequence> trials,
                                     const Control& control) {
  std::vector<std::int64_t> groups;  // one for each output and state
  std::vector<double> waited, predicted;
  for (const Sequence& trial : trials) {
    CircuitState state = first_state(circuit, trial);
    for (std::int64_t output = 0;
         const auto& spans : predict(circuit, trial, state, true, control)) {
      for (const Span& span : spans) {
        if (std::isnan(span.actual)) continue;
        groups.push_back(2 * output + span.on);
        waited.push_back(span.actual - span.begin);
        predicted.push_back(span.predicted - span.begin);
      }
      ++output;
    }
  }
  std::vector<ErrorSum> sums(circuit.outputs.size());
  const std::vector<double> errors = timing_errors(groups, waited, predicted).error;
  for (std::size_t i = 0; i < errors.size(); ++i) sums[groups[i] / 2].add(errors[i]);
  return sums;
}

}  // namespace ltddm::likelihood
