#include "feed.hpp"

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

Feed::Feed(const Circuit& circuit, const CircuitState& state, bool fresh, Step length,
           std::span<const Change> changes, bool with_complements)
    : now(fresh ? 0 : -1),
      seen(with_complements ? circuit.channels() : circuit.inputs()),
      streams(state.streams.begin(), state.streams.end()),
      circuit_(circuit),
      with_complements_(with_complements),
      last_(length - 1),
      first_(changes.data()),
      next_(first_) {
  seen.toggle(0);
  for (std::size_t input = 1; input < circuit.inputs(); ++input) {
    if (with_complements) seen.toggle(circuit.complement(input));
    if (input <= circuit.cues && streams[input - 1]) toggle_input(input);
  }
}

}  // namespace ltddm
