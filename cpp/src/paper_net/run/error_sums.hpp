#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "ltddm/history.hpp"
#include "ltddm/run.hpp"

namespace ltddm {

// The timing errors of one output in one round of training.
struct ErrorSum {
  double steps = 0, spans = 0;

  void add(double error) {
    steps += error;
    spans += 1;
  }
  double mean() const { return steps / std::max(spans, 1.0); }
};

// For each round of one circuit's training, the errors of each of its outputs.
using Rounds = std::vector<std::vector<ErrorSum>>;

// The capped errors of the finished spans that `predict` gave, for each of so many streams.
std::vector<ErrorSum> error_sums(std::span<const Span> spans, std::size_t streams);

// A circuit that had fewer rounds than the others keeps its last errors.
History history_of(std::span<const Rounds> circuits);

}  // namespace ltddm
