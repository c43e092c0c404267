#include "errors.hpp"

#include <cmath>

#include "network/predict.hpp"

namespace ltddm::likelihood {
namespace {

struct Outcome {
  double length, miss;
};

Error summarize(std::vector<Outcome>& outcomes) {
  Error error{static_cast<double>(outcomes.size())};
  double steps = 0;
  for (const Outcome& outcome : outcomes) steps += outcome.length;
  for (const Outcome& outcome : outcomes) {
    error.sum += std::min(outcome.miss, std::max(outcome.length, steps / error.spans));
  }
  const auto median = outcomes.begin() + std::ssize(outcomes) / 2;
  std::ranges::nth_element(outcomes, median, {}, &Outcome::length);
  for (const Outcome& outcome : outcomes) error.spread += std::abs(outcome.length - median->length);
  return error;
}

}  // namespace

std::vector<Error> errors(const Circuit& circuit, const Timeline& timeline, Interval steps,
                          const Control& control) {
  std::vector<std::vector<Outcome>> problems(2 * circuit.outputs.size());
  for (std::size_t t = 0; t < timeline.trials.size(); ++t) {
    CircuitState state = first_state(circuit, timeline.sequences[t]);
    const auto outputs = predict(circuit, timeline.sequences[t], state, true, control);
    for (std::size_t u = 0; u < outputs.size(); ++u) {
      for (const Span& span : outputs[u]) {
        const double end = static_cast<double>(timeline.trials[t].begin) + span.actual;
        if (end > static_cast<double>(steps.begin) && end <= static_cast<double>(steps.end)) {
          problems[2 * u + span.on].push_back(
              {span.actual - span.begin, std::abs(span.predicted - span.actual)});
        }
      }
    }
  }
  std::vector<Error> found(problems.size());
  std::ranges::transform(problems, found.begin(), summarize);
  return found;
}

Error total(std::span<const Error> parts) {
  Error all;
  for (const Error& part : parts) {
    all = {all.spans + part.spans, all.sum + part.sum, all.spread + part.spread};
  }
  return all;
}

}  // namespace ltddm::likelihood
