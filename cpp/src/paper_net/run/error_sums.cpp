#include "error_sums.hpp"

#include <cmath>

#include "ltddm/timing.hpp"

namespace ltddm {

std::vector<ErrorSum> error_sums(std::span<const Span> spans, std::size_t streams) {
  std::vector<std::int64_t> groups;  // one for each stream and state
  std::vector<double> waited, predicted;
  for (const Span& span : spans) {
    if (std::isnan(span.actual)) continue;
    groups.push_back(2 * span.stream + span.on);
    waited.push_back(span.actual - span.begin);
    predicted.push_back(span.predicted - span.begin);
  }
  std::vector<ErrorSum> sums(streams);
  const std::vector<double> errors = timing_errors(groups, waited, predicted).error;
  for (std::size_t i = 0; i < errors.size(); ++i) sums[groups[i] / 2].add(errors[i]);
  return sums;
}

History history_of(std::span<const Rounds> circuits) {
  std::vector<ErrorSum> overall(std::ranges::max_element(circuits, {}, &Rounds::size)->size());
  History history;
  for (const Rounds& rounds : circuits) {
    for (std::size_t output = 0; !rounds.empty() && output < rounds[0].size(); ++output) {
      std::vector<double>& own = history.streams.emplace_back();
      for (std::size_t round = 0; round < overall.size(); ++round) {
        const ErrorSum& sum = rounds[std::min(round, rounds.size() - 1)][output];
        own.push_back(sum.mean());
        overall[round].steps += sum.steps;
        overall[round].spans += sum.spans;
      }
    }
  }
  for (const ErrorSum& sum : overall) history.overall.push_back(sum.mean());
  return history;
}

}  // namespace ltddm
