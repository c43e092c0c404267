#include "engine.hpp"

#include <stdexcept>

namespace ltddm {

std::vector<Change> schedule(const Sequence& sequence, std::span<const char> before) {
  std::vector<Change> changes;
  std::size_t source = 0;
  for (const Stream& stream : sequence.streams) {
    if (sequence.length > 0 && starts_on(stream) != (before[source] != 0)) {
      changes.push_back({0, source});
    }
    for (const Step step : stream) {
      if (step > 0) changes.push_back({step, source});
    }
    ++source;
  }
  // A stimulus is seen in its own step, and a cue in the next.
  for (const Stream& stimulus : sequence.stimuli) {
    for (const Step step : stimulus) changes.push_back({step - 1, source});
    ++source;
  }
  if (source > 1) std::ranges::stable_sort(changes, {}, &Change::step);
  changes.push_back({kMaxSteps + 1, 0});
  return changes;
}

Engine::Engine(const Circuit& circuit, const CircuitState& state, bool fresh, Step length,
               std::span<const Change> changes, const Control& control)
    : now(fresh ? 0 : -1),
      stimulus(circuit.channels()),
      hidden(circuit.hidden, state.hidden, circuit.inputs()),
      circuit_(circuit),
      control_(control),
      last_(length - 1),
      first_(changes.data()),
      next_(first_),
      streams_(state.streams.begin(), state.streams.end()) {
  stimulus.toggle(0);
  for (std::size_t input = 1; input < circuit.inputs(); ++input) {
    const bool on = input <= circuit.cues && streams_[input - 1];
    stimulus.toggle(on ? input : circuit.complement(input));
  }
  for (std::size_t unit = 0; unit < hidden.size; ++unit) {
    if (hidden.is_on(unit)) stimulus.toggle(circuit.inputs() + unit);
  }
}

void Engine::save(CircuitState& state) const {
  hidden.save(state.hidden, stimulus);
  state.streams.assign(streams_.begin(), streams_.end());
}

void Engine::report() const {
  constexpr double kSample = 2e6, kMostSwitches = 2e8;
  const double share = static_cast<double>(now + 2) / static_cast<double>(last_ + 2);
  const double allowed = static_cast<double>((next_ - first_) * (8 + 4 * hidden.size));
  const double unprompted = static_cast<double>(stretches_) - allowed;
  if (unprompted > kSample && unprompted > kMostSwitches * share) {
    throw std::length_error(
        "the network's units would switch more than 200,000,000 times in this many steps: use "
        "fewer steps, or leave out the long silence");
  }
  control_.report(share);
}

}  // namespace ltddm
