#pragma once

#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "ltddm/sequence.hpp"
#include "ltddm/zone.hpp"
#include "timer_net/run/circuit.hpp"

namespace ltddm::timer_net {

// Finds, among very many sources, the few that may be cues of a stream. It asks of each whether the
// time since it switched tells the stream's events from decoys. The decoys come from the stream's
// own fitted circuit, so two streams that only keep like rhythms do not pass for cause and effect.
class Screen {
 public:
  // Only the sources from `first_source` on are tried.
  Screen(std::span<const Sequence> trials, const Calendar& calendar, std::size_t first_source);

  // In rising order. The circuit has one stream.
  std::vector<int> cues_of(const Circuit& circuit, std::uint64_t seed) const;

 private:
  struct Switches {
    int source;
    std::vector<double> steps;  // of one kind, with the trials laid end to end and far apart
  };

  double start_of(std::size_t trial) const;

  std::span<const Sequence> trials_;
  const Calendar& calendar_;
  double longest_;  // the steps of the longest trial
  std::vector<Switches> candidates_;
};

}  // namespace ltddm::timer_net
