#include "feed.hpp"

namespace ltddm {

std::vector<Change> schedule(const Passage& passage) {
  const Sequence& sequence = passage.sequence;
  std::vector<Change> changes;
  std::size_t source = 0;
  for (const Stream& stream : sequence.streams) {
    if (sequence.length > 0 && starts_on(stream) != (passage.start.streams[source] != 0)) {
      changes.push_back({0, source});
    }
    for (const Step step : switches_of(stream)) changes.push_back({step, source});
    ++source;
  }
  // A stimulus is seen in its own step, and a cue in the next.
  for (const Stream& stimulus : sequence.stimuli) {
    for (const Step step : stimulus) changes.push_back({step - 1, source});
    ++source;
  }
  for (std::size_t s = 0; s < sequence.stimuli.size(); ++s, ++source) {
    if (!passage.circuit.held[s]) continue;
    const auto hold = [&](Step stop) {
      changes.insert(changes.end(), {{stop - 1, source}, {stop, source}});
    };
    const Stream& stimulus = sequence.stimuli[s];
    if (passage.start.stimuli[s] && !starts_on(stimulus)) hold(0);
    for (std::size_t i = 1; i < stimulus.size(); i += 2) hold(stimulus[i]);
  }
  if (source > 1) std::ranges::stable_sort(changes, {}, &Change::step);
  changes.push_back({kMaxSteps + 1, 0});
  return changes;
}

Feed::Feed(const Passage& passage, std::span<const Change> changes, bool with_complements)
    : now(passage.fresh ? 0 : -1),
      seen(with_complements ? passage.circuit.channels() : passage.circuit.inputs()),
      streams(passage.start.streams.begin(), passage.start.streams.end()),
      circuit_(passage.circuit),
      with_complements_(with_complements),
      last_(passage.sequence.length - 1),
      first_(changes.data()),
      next_(first_) {
  seen.toggle(0);  // the bias
  for (std::size_t input = 1; input < circuit_.inputs(); ++input) {
    if (with_complements) seen.toggle(circuit_.complement(input));
    if (input <= circuit_.cues && streams[input - 1]) toggle_input(input);
  }
}

}  // namespace ltddm
