#pragma once

#include "ltddm/timer_net.hpp"

// Fits a discrete-time point process, in which each output's hazard is a base rate times a gain for
// each timer's present phase. A phase is a bin of a timer's readings, and the code calls the hazard
// a drift. The stages are:
//
// - `screen` divides the streams among circuits.
// - `Sample` draws events and points of exposure, and `Survey` reads the timers there.
// - `recruit` chooses tables of gains by forward selection, in a Poisson regression on the sample.
// - `optimise`, the finish, takes the gains to the mode of their posterior on all the data.
// - `rehearse` simulates the network, and mends its rates.
//
// A table's evidence is its log Bayes factor, and its worth is that for each event. These are the
// two halves of `fit`, which `learn` uses too.
namespace ltddm::timer_net {

// Divides the streams among circuits, and trains those.
void fit_circuits(Network& network, std::span<const Sequence> trials, const Control& control);

// Keeps as much of the end of the trials as a network may remember.
void remember(Network& network, std::span<const Sequence> trials);

// Whether the trials hold far more events than the network would remember of them.
bool outgrows_memory(const Network& network, std::span<const Sequence> trials);

}  // namespace ltddm::timer_net
