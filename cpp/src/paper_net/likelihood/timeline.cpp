#include "timeline.hpp"

#include "ltddm/error.hpp"

namespace ltddm::likelihood {

Timeline::Timeline(const Circuit& circuit, std::span<const Sequence> all)
    : sequences(all), cues_(circuit.cues) {
  Step begin = 0;
  for (const Sequence& sequence : sequences) {
    const Interval trial{begin, begin + std::max<Step>(sequence.length - 1, 0)};
    if (trial.end > kMaxSteps)
      throw BadValue(
          "together the trials have too many steps: use a coarser step, or fewer trials");
    trials.push_back(trial);
    begin = trial.end + 1;
    for (const auto* sources : {&sequence.streams, &sequence.stimuli}) {
      for (const Stream& source : *sources) {
        for (const Step step : source) changes.push_back(trial.begin + step);
      }
    }
  }
  if (!std::ranges::is_sorted(changes)) std::ranges::stable_sort(changes);
  changes.erase(std::unique(changes.begin(), changes.end()), changes.end());
  for (std::size_t input = 0; input < circuit.inputs(); ++input) {
    inputs.push_back(signal_of(input, input > cues_ && circuit.held[input - 1 - cues_]));
  }
}

Signal Timeline::signal_of(std::size_t input, bool held) const {
  const Stream always{0};
  // A stimulus is seen a step sooner than a cue, except for the stops of one that is held.
  const bool is_stimulus = input > cues_;
  const Step sooner[] = {is_stimulus, is_stimulus && !held};
  Signal signal;
  for (std::size_t t = 0; t < trials.size(); ++t) {
    const Stream& source = input == 0    ? always
                           : is_stimulus ? sequences[t].stimuli[input - 1 - cues_]
                                         : sequences[t].streams[input - 1];
    for (std::size_t i = 0; i < source.size(); ++i) {
      signal.add(trials[t].begin + std::max<Step>(source[i] - sooner[i % 2], 0));
    }
    if (source.size() % 2) signal.add(trials[t].end);
  }
  return signal;
}

Signal Timeline::complement(std::size_t input) const {
  const Signal signal = signal_of(input, false);
  Signal other;
  other.add(0);
  for (std::size_t i = 0; i < signal.size(); ++i) other.add(signal.edge(i));
  other.add(last_step());
  return other;
}

std::vector<Row> Timeline::rows(std::size_t stream, bool on, bool unfinished) const {
  std::vector<Row> found;
  for (std::size_t t = 0; t < trials.size(); ++t) {
    bool state = false, whole = sequences[t].known_start;
    Step begin = trials[t].begin;
    for (const Step step : sequences[t].streams[stream]) {
      if (step > 0) {
        if (whole && state == on) found.push_back({{begin, trials[t].begin + step}, true});
        begin = trials[t].begin + step;
        whole = true;
      }
      state = !state;
    }
    if (unfinished && whole && state == on && begin < trials[t].end) {
      found.push_back({{begin, trials[t].end}, false});
    }
  }
  return found;
}

std::size_t Timeline::switches(Step last) const {
  std::ptrdiff_t count = 0;
  for (std::size_t t = 0; t < trials.size(); ++t) {
    for (const Stream& stream : sequences[t].streams) {
      count += std::ranges::upper_bound(stream, last - trials[t].begin) - stream.begin();
    }
  }
  return static_cast<std::size_t>(count);
}

std::vector<Sequence> Timeline::head(Step last) const {
  std::vector<Sequence> kept;
  for (std::size_t t = 0; t < trials.size() && trials[t].begin <= last; ++t) {
    const Step length = std::min(sequences[t].length, last - trials[t].begin + 1);
    kept.push_back(part_of(sequences[t], 0, length));
  }
  return kept;
}

}  // namespace ltddm::likelihood
