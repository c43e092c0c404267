#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "ltddm/history.hpp"

namespace ltddm {

// The timing errors of one output in one round of training.
struct ErrorSum {
  double steps = 0, spans = 0;

  void add(double error) { steps += error, spans += 1; }
  double mean() const { return steps / std::max(spans, 1.0); }
};

// For each round of one circuit's training, the errors of each of its outputs.
using Rounds = std::vector<std::vector<ErrorSum>>;

// A circuit that had fewer rounds than the others keeps its last errors.
inline History history_of(std::span<const Rounds> circuits) {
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
