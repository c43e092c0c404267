#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "ltddm/network.hpp"

// Output rates by maximum likelihood, and hidden units by recruitment.
namespace ltddm::likelihood {

struct Settings {
  // Up to this many for each circuit, to fit these sequences. Unset: those that help on spans
  // that are held back.
  std::optional<std::size_t> hidden;
  bool learn_unfinished = true;
  std::uint64_t seed = 0;
};

// Returns the mean timing error in steps on the training spans, at first and after each recruit.
std::vector<double> fit(Network& network, std::span<const Sequence> trials,
                        const Settings& settings, const Control& control = {});

struct Rule {
  double learning_rate = 0.1;
  bool learn_unfinished = false;  // slow an output that crossed in the span that is open at the end
};

// One pass that corrects the outputs whose timing was wrong, and leaves the hidden units.
void learn(Network& network, const Sequence& sequence, State& state, const Rule& rule,
           const Control& control = {});

}  // namespace ltddm::likelihood
