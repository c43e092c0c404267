#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "ltddm/sequence.hpp"

namespace ltddm {

// A unit switches when its evidence reaches this. At exactly 1, (1/49) * 49 would fire late.
inline constexpr double kThreshold = 1 - 1e-13;

enum class Cues { all, own, none };

struct Unit {
  std::array<std::vector<double>, 2> rates;  // while OFF and while ON, one for each channel
  bool starts_on = false;  // for a hidden unit: an output starts in the state of its stream
  double head_start = 0;   // evidence that its first span begins with
};

// Units that see one another. Channels are in the order: bias, cues, external stimuli, hidden
// units, then the complements of the cues and stimuli. Hidden units see the first `inputs()`.
struct Circuit {
  std::size_t cues = 0, stimuli = 0;
  std::vector<Unit> hidden, outputs;

  std::size_t inputs() const { return 1 + cues + stimuli; }
  std::size_t channels() const { return inputs() + hidden.size() + cues + stimuli; }
  std::size_t complement(std::size_t input) const { return inputs() + hidden.size() + input - 1; }
  // Gives it this many hidden units, and every unit zero rates.
  void reset(std::size_t hidden_units);
};

// One circuit under Cues::all, and otherwise one for each stream.
struct Network {
  Network(Cues cues, std::size_t streams, std::size_t stimuli);
  std::vector<Circuit> circuits;
};

struct UnitState {
  bool on = false;
  bool whole = true;            // whether the start of this span is known
  double lead = 0;              // evidence that this span began with
  std::vector<double> running;  // accumulators
  // A hidden unit's accumulators at its last switch; an output's at this span's crossing, if any.
  std::vector<double> kept;
};

struct CircuitState {
  std::vector<UnitState> hidden, outputs;
  std::vector<char> streams;  // the data at the last step
};

// Where a network stands after a sequence. A function that takes one goes on from it, or starts
// afresh if it is empty, and leaves there the state at the end.
using State = std::vector<CircuitState>;

// The state at the first step of a sequence for this circuit's streams.
CircuitState first_state(const Circuit& circuit, const Sequence& sequence);

}  // namespace ltddm
