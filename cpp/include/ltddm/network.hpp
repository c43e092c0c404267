#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "ltddm/sequence.hpp"
#include "ltddm/threshold.hpp"

namespace ltddm {

// A unit switches when its evidence reaches this. At exactly 1, (1/49) * 49 would fire late.
inline constexpr double kThreshold = 1 - 1e-13;

// Which streams each stream sees: all of them, only itself, or none.
enum class Cues { all, own, none };

struct Unit {
  std::array<std::vector<double>, 2> rates;  // while OFF and while ON, one for each channel
  bool starts_on = false;  // for a hidden unit: an output starts in the state of its stream
  double head_start = 0;   // evidence that its first span begins with

  bool hears(std::size_t channel) const { return rates[0][channel] > 0 || rates[1][channel] > 0; }
};

// Units that see one another. Channels are in the order: bias, cues, external stimuli, hidden
// units, then the complements of the cues and stimuli. Hidden units see the first `inputs()`.
struct Circuit {
  std::size_t cues = 0, stimuli = 0;
  std::vector<Unit> hidden, outputs;
  // For each stimulus, whether it is held: its channel is then still 1 at the step at which it
  // stops, so that it can time a switch at that very step. Its complement is never held back.
  std::vector<char> held;

  std::size_t inputs() const { return 1 + cues + stimuli; }
  std::size_t channels() const { return inputs() + hidden.size() + cues + stimuli; }
  std::size_t complement(std::size_t input) const { return inputs() + hidden.size() + input - 1; }
  // Gives it this many hidden units, and every unit zero rates.
  void reset(std::size_t hidden_units);
};

// One circuit under Cues::all, and otherwise one for each stream.
struct Network {
  Network(Cues cues, std::size_t streams, std::size_t stimuli);

  // For ltddm/fields.hpp. A reader needs a network that was made with the same three arguments.
  void fields(auto& io);

  std::vector<Circuit> circuits;
  // For each stream, while OFF and then while ON. Empty until a solver has fitted them.
  std::vector<ThresholdLaw> laws;
};

// The law of one stream's threshold in one state. If the network has no fitted laws, it is one
// with the usual Weber fraction, on the timescale that the rates imply.
ThresholdLaw law_of(const Network& network, std::size_t stream, bool on);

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
  std::vector<char> streams, stimuli;  // the data at the last step
};

// Where a network stands after a sequence. A function that takes one goes on from it, or starts
// afresh if it is empty, and leaves there the state at the end.
using State = std::vector<CircuitState>;

// The state at the first step of a sequence for this circuit's streams.
CircuitState first_state(const Circuit& circuit, const Sequence& sequence);

// The limits past which a saved network is taken to be damaged.
inline constexpr double kMostHidden = 1e6, kMostRate = 1e100, kMostCount = 2 * kMaxSteps;

void Network::fields(auto& io) {
  for (Circuit& circuit : circuits) {
    std::size_t hidden = circuit.hidden.size();
    io("hidden", hidden, 0, kMostHidden);
    if (io.kReads) circuit.reset(hidden);
    io("held", circuit.held, 0, 1);
    for (Unit& unit : circuit.hidden) io("starts_on", unit.starts_on, 0, 1);
    for (auto* layer : {&circuit.hidden, &circuit.outputs}) {
      for (Unit& unit : *layer) {
        io("head_start", unit.head_start, -kMostCount, kThreshold);
        for (std::vector<double>& rates : unit.rates) io("rates", rates, 0, kMostRate);
      }
    }
  }
  const std::size_t fitted = 2 * circuits.size() * circuits.front().outputs.size();
  io.size("laws.size", laws, static_cast<double>(fitted));
  io.require(laws.empty() || laws.size() == fitted);
  for (ThresholdLaw& law : laws) law.fields(io);
}

// The fields of a state of this network.
void state_fields(auto& io, const Network& network, State& state) {
  bool started = !state.empty();
  io("started", started, 0, 1);
  if (io.kReads) state.clear();
  for (std::size_t i = 0; started && i < network.circuits.size(); ++i) {
    const Circuit& circuit = network.circuits[i];
    if (io.kReads) {
      state.push_back(first_state(circuit, {0, std::vector<Stream>(circuit.outputs.size()), {}}));
    }
    io("streams", state[i].streams, 0, 1);
    io("stimuli", state[i].stimuli, 0, 1);
    for (auto* layer : {&state[i].hidden, &state[i].outputs}) {
      for (UnitState& unit : *layer) {
        io("on", unit.on, 0, 1);
        io("whole", unit.whole, 0, 1);
        io("lead", unit.lead, -kMostCount, kThreshold);
        io("running", unit.running, 0, kMostCount);
        io("kept", unit.kept, 0, kMostCount);
      }
    }
  }
}

}  // namespace ltddm
