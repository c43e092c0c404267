#include "circuits.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "ltddm/error.hpp"

namespace ltddm {
namespace {

bool fits(const std::vector<UnitState>& states, const std::vector<Unit>& units) {
  return std::ranges::equal(states, units, [](const UnitState& state, const Unit& unit) {
    return state.running.size() == unit.rates[0].size() &&
           state.kept.size() == unit.rates[0].size();
  });
}

bool fits_circuit(const CircuitState& state, const Circuit& circuit) {
  return fits(state.hidden, circuit.hidden) && fits(state.outputs, circuit.outputs) &&
         state.streams.size() == circuit.outputs.size() && state.stimuli.size() == circuit.stimuli;
}

}  // namespace

void check(const Network& network, const Sequence& sequence) {
  require(sequence.length >= 0 && sequence.length <= kMaxSteps,
          "the sequence has too many steps: use a coarser step");
  const Circuit& first = network.circuits.front();
  require(sequence.streams.size() == network.circuits.size() * first.outputs.size() &&
              sequence.stimuli.size() == first.stimuli,
          "the sequence and the network differ in their numbers of streams or stimuli");
  for (const Stream& stream : sequence.streams) check_steps(stream, sequence.length);
  for (const Stream& stimulus : sequence.stimuli) check_steps(stimulus, sequence.length);
}

void for_each_circuit(const Network& network, std::span<const Sequence> trials,
                      const Control& control, const CircuitTask& task) {
  for (const Sequence& trial : trials) check(network, trial);
  if (network.circuits.size() == 1) return task(0, trials, control);
  parallel_for(network.circuits.size(), control, [&](std::size_t i, const Control& inner) {
    std::vector<Sequence> own;
    for (const Sequence& trial : trials) {
      own.push_back({trial.length, {trial.streams[i]}, trial.stimuli, trial.known_start});
    }
    task(i, own, inner);
  });
}

void for_each_circuit(const Network& network, const Sequence& sequence, State& state,
                      const Control& control,
                      const std::function<void(const Passage&, CircuitState&)>& task) {
  const bool fresh = state.empty();
  if (fresh && sequence.length == 0) return check(network, sequence);
  require(fresh || std::ranges::equal(state, network.circuits, fits_circuit),
          "the state is that of another network");
  // The caller's state is replaced only once every circuit has got to the end.
  State next(network.circuits.size());
  for_each_circuit(network, {&sequence, 1}, control,
                   [&](std::size_t i, std::span<const Sequence> own, const Control& inner) {
                     const Circuit& circuit = network.circuits[i];
                     next[i] = fresh ? first_state(circuit, own[0]) : state[i];
                     task({circuit, own[0], next[i], fresh, inner, i}, next[i]);
                     for (std::size_t s = 0; sequence.length > 0 && s < circuit.stimuli; ++s) {
                       next[i].stimuli[s] = sequence.stimuli[s].size() % 2;
                     }
                   });
  state = std::move(next);
}

}  // namespace ltddm
