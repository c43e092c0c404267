#pragma once

#include "ltddm/gains.hpp"

namespace ltddm::gains {

// How many futures a forecast plays. They are odd, so that one of them is the median. The cost of
// one grows quickly with the streams, while half as many forecast about as well.
inline std::size_t futures_of(const Network& network) {
  constexpr std::size_t kFewStreams = 3, kFutures = 127;
  return network.streams <= kFewStreams ? kFutures : kFutures / 2;
}

// For the open spans of `predict` in a list of trials, which may be thousands.
inline constexpr std::size_t kFewFutures = 7;

// `forecast_switches`, with so many futures. A moment of -1 is the step at which the state stands.
std::vector<Outlook> look_ahead(const Network& network, const Sequence& sequence,
                                const State& state, const Questions& questions, std::size_t futures,
                                const Control& control);

}  // namespace ltddm::gains
