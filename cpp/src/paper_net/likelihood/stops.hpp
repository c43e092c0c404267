#pragma once

#include <vector>

#include "candidate.hpp"

// A censored span only shows that an output waited that long. To wait for ever it must have no rate
// on any channel that stays ON, so it gets a hidden unit, a gate, in place of the bias.
namespace ltddm::likelihood {

struct Stop {
  std::size_t output;
  bool on;           // the state in which it stays
  std::size_t gate;  // which of the gates is ON through its finished spans
};

struct Stops {
  std::vector<Stop> outputs;
  std::vector<Candidate> gates;

  const Stop* find(std::size_t output, bool on) const;
};

// The streams of a single sequence that have stopped for good, with at most `budget` gates.
Stops find_stops(const Timeline& timeline, std::size_t budget);

}  // namespace ltddm::likelihood
