#pragma once

#include <span>
#include <vector>

#include "timer_net/run/track.hpp"

namespace ltddm::timer_net {

// The lengths of time in some tracks.
struct Lengths {
  Lengths(const Circuit& circuit, std::span<const Track> tracks);

  // The whole waits that a mark ended: its spans, or for instants its intervals.
  const std::vector<double>& waits(const Circuit& circuit, std::size_t mark) const {
    return (circuit.marks[mark].partner < 0 ? intervals : spans)[mark];
  }

  // For each mark: the steps since itself, since its partner, and until the next mark of any kind.
  std::vector<std::vector<double>> intervals, spans, following;
  std::vector<double> counts, open;  // its events, and the steps at which it could have come
  std::vector<double> gaps;          // between any marks
};

}  // namespace ltddm::timer_net
