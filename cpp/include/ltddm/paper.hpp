#pragma once

#include <cstdint>
#include <span>

#include "ltddm/control.hpp"
#include "ltddm/history.hpp"
#include "ltddm/network.hpp"

// The online rule of Cimolino and Rivest.
namespace ltddm::paper {

struct Rule {
  double learning_rate = 0.1;
  double shortest = 1;            // no correction aims a hidden span at fewer steps
  bool learn_unfinished = false;  // slow an output that is past its threshold when a trial ends
  bool clamped = true;            // whether outputs are kept from firing before the data does
};

// The mean length of the whole, finished spans, or of the trials if they have none. It is at
// least 1.
double mean_span(std::span<const Sequence> trials);

// Gives each circuit `hidden` units, and all units rates that are uniform up to `bound`.
void randomize(Network& network, std::size_t hidden, double bound, std::uint64_t seed);

// Each trial of each epoch starts afresh. The history has each epoch's timing error, as the
// evidence at each switch implies it.
History fit(Network& network, std::span<const Sequence> trials, std::size_t epochs,
            const Rule& rule, const Control& control = {});

// One pass that goes on from `state`.
void learn(Network& network, const Sequence& sequence, State& state, const Rule& rule,
           const Control& control = {});

}  // namespace ltddm::paper
