#pragma once

#include <optional>
#include <vector>

#include "ltddm/sequence.hpp"

// Data as a model takes it: placed on the model's clock, where step 0 is its Calendar's origin.
namespace ltddm {

// Streams over the steps from `first` up to `first + length`. Their changes count from `first`.
struct Stretch {
  Step first = 0, length = 0;
  std::vector<Stream> streams;
  Details details{};

  Step end() const { return first + length; }
};

struct Trial {
  Stretch data;
  Stretch stimuli;          // over any steps at all; they are OFF elsewhere
  bool timed = false;       // an array has no times, so its steps do not compare with a log's
  bool known_start = true;  // whether each stream's first span is whole
  bool ended = false;       // a log that ends with its last event has every stream OFF next
  // For samples, the steps before each stream's first one, through which it keeps the state that
  // it had in the data before. Empty for a log of events, in whose gaps every stream is OFF.
  std::vector<Step> untold;
  // For one of some trials that share a calendar: the steps from its first through which it was
  // watched. Any other that has `ended` is complete, and the rest were watched for their own steps.
  std::optional<Step> watched{};
  bool instants = false, window = false;  // as in a Sequence

  // The steps after its own through which it was watched.
  Step silence() const { return std::max<Step>(watched.value_or(0) - data.length, 0); }
};

// Either one sequence, which may go on from where a model stands, or any number that start afresh.
struct Trials {
  std::vector<Trial> all;
  bool afresh = false;
};

}  // namespace ltddm
