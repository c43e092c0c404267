#pragma once

#include <cstdint>
#include <vector>

#include "ltddm/control.hpp"
#include "timer_net/run/circuit.hpp"
#include "timer_net/timers/past.hpp"

namespace ltddm::timer_net {

struct SampleSize {
  double events;  // about the most
  double points;  // about the least
};

// The moments at which timers are tried: some of the events, and points that each stand for many
// steps of exposure. Sums over them, with their weights, estimate those over every step of the
// data. That makes the choice of timers a Poisson regression, with no need to run any through the
// data.
//
// A rare output has all its events here, whatever is busy beside it.
struct Sample {
  Sample() = default;

  // With a guide, which is a trained circuit for the same marks, there are more points where that
  // expects events. They show narrow windows that others would miss.
  Sample(const Circuit& circuit, const Past& past, const Tuning& tuning, SampleSize size,
         const Circuit* guide, std::uint64_t seed, const Control& control);

  struct Moment {
    double step;
    std::uint32_t track;
    std::uint32_t heard;  // how many of the track's events came before it
    float weight;
    // A point is exposure for the outputs from `first` up to `last`. An event is of the output
    // `first`, and has no `last`.
    std::int16_t first, last;

    bool is_event() const { return last < 0; }
  };

  std::vector<Moment> moments;  // in order of time
  std::size_t points = 0, events = 0;
  // For each output, the share of its events that is in the sample. Its weights are scaled by that,
  // so that the evidence is that of the events which were really seen.
  std::vector<float> shares;
  // For each output: how many events of other trials share a day with one of its own, on average.
  std::vector<float> batches;
  std::vector<double> dispersions;  // for each output: those of its daily counts
};

}  // namespace ltddm::timer_net
