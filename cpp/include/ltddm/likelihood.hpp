#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ltddm/control.hpp"
#include "ltddm/history.hpp"
#include "ltddm/network.hpp"

// Output rates by maximum likelihood, and hidden units by recruitment.
namespace ltddm::likelihood {

struct Settings {
  // Up to this many for each circuit, to fit these very sequences. If it is unset, only a circuit
  // whose data repeats exactly gets hidden units.
  std::optional<std::size_t> hidden;
  bool learn_unfinished = true;
  std::uint64_t seed = 0;
};

// Whether the data is one sequence that shows the same cycle at least twice, step for step. Where
// each stream has a circuit of its own, each may have its own cycle.
bool repeats_exactly(const Network& network, std::span<const Sequence> trials);

// The history has the error of `predict` at first, and after each recruit.
History fit(Network& network, std::span<const Sequence> trials, const Settings& settings,
            const Control& control = {});

struct Rule {
  double learning_rate = 0.1;
  bool learn_unfinished = false;  // slow an output that crossed in the span that is open at the end
};

// One pass that corrects the outputs whose timing was wrong, and leaves the hidden units.
void learn(Network& network, const Sequence& sequence, State& state, const Rule& rule,
           const Control& control = {});

}  // namespace ltddm::likelihood
