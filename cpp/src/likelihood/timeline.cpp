#include "timeline.hpp"

#include "ltddm/error.hpp"

namespace ltddm::likelihood {
namespace {

// `lead` is how many steps sooner than a cue the source is seen.
void append(Signal& signal, const Stream& source, Interval trial, Step lead) {
  for (const Step step : source) signal.add(trial.begin + std::max<Step>(step - lead, 0));
  if (source.size() % 2) signal.add(trial.end);
}

}  // namespace

Timeline::Timeline(const Circuit& circuit, std::span<const Sequence> all)
    : sequences(all), inputs(circuit.inputs()) {
  Step begin = 0;
  for (const Sequence& sequence : sequences) {
    const Interval trial{begin, begin + std::max<Step>(sequence.length - 1, 0)};
    if (trial.end > kMaxSteps) throw BadValue("together the trials have too many steps");
    trials.push_back(trial);
    begin = trial.end + 1;

    append(inputs[0], {0}, trial, 0);
    for (std::size_t i = 0; i < circuit.cues; ++i) {
      append(inputs[1 + i], sequence.streams[i], trial, 0);
    }
    for (std::size_t i = 0; i < circuit.stimuli; ++i) {
      append(inputs[1 + circuit.cues + i], sequence.stimuli[i], trial, 1);
    }
    for (const auto* sources : {&sequence.streams, &sequence.stimuli}) {
      for (const Stream& source : *sources) {
        for (const Step step : source) changes.push_back(trial.begin + step);
      }
    }
  }
  if (!std::ranges::is_sorted(changes)) std::ranges::stable_sort(changes);
  changes.erase(std::unique(changes.begin(), changes.end()), changes.end());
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
