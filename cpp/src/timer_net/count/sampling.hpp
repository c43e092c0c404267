#pragma once

#include "timer_net/count/arrivals.hpp"
#include "timer_net/fit/sample.hpp"

// The sample on which the baseline of a busy stream is learned.
namespace ltddm::timer_net {

using Onsets = std::vector<std::vector<Onset>>;  // of each trial

// A stream's level in hindsight, up to and including the step `last`.
struct Plateau {
  double last, level = 1;
};

// Those of one trial, in order. They are the offset of the baseline's regression, without which it
// would put growth, or a launch, down to the dates on which the busy days happened to fall.
using Trend = std::vector<Plateau>;

// For each of some bins that follow the step `begin`: the events that came over those that were
// expected, in it and in the `reach` bins on either side.
Trend trend_of(std::vector<Bin> bins, double begin, std::span<const Onset> onsets,
               std::size_t reach);

// Every so many-th event, and points that are spread over the daily measure as the trends are. Such
// a sample has each day's share of both all but exactly.
Sample sample_of(const Past& past, const Onsets& onsets, std::span<const Trend> trends,
                 const Tuning& tuning);

}  // namespace ltddm::timer_net
