#include "training_error.hpp"

#include <cmath>

#include "network/predict.hpp"

namespace ltddm::likelihood {

std::vector<Tally> training_error(const Circuit& circuit, std::span<const Sequence> trials,
                                  const Control& control) {
  std::vector<std::vector<Span>> groups(2 * circuit.outputs.size());
  for (const Sequence& trial : trials) {
    CircuitState state = first_state(circuit, trial);
    const auto outputs = predict(circuit, trial, state, true, control);
    for (std::size_t output = 0; output < outputs.size(); ++output) {
      for (const Span& span : outputs[output]) {
        if (!std::isnan(span.actual)) groups[2 * output + span.on].push_back(span);
      }
    }
  }
  std::vector<Tally> tallies(circuit.outputs.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    double mean = 0;
    for (const Span& span : groups[group])
      mean += (span.actual - span.begin) / std::ssize(groups[group]);
    for (const Span& span : groups[group]) {
      tallies[group / 2].steps += std::min(std::abs(span.predicted - span.actual),
                                           std::max(span.actual - span.begin, mean));
      tallies[group / 2].spans += 1;
    }
  }
  return tallies;
}

}  // namespace ltddm::likelihood
