// `predict`, and `replay`, which plays its predictions.

#include <algorithm>

#include "gains/follower.hpp"
#include "gains/outlook.hpp"

namespace ltddm::gains {
namespace {

constexpr double kOpen = std::numeric_limits<double>::quiet_NaN();

// Finds the spans of one circuit's streams. An open span's prediction is where it has passed its
// median, or never.
class Predictor {
 public:
  Predictor(Follower& follower, bool whole, std::span<std::vector<Span>> spans)
      : follower_(follower),
        circuit_(follower.circuit),
        spans_(spans),
        first_(static_cast<double>(follower.track.begin)),
        whole_(whole),
        spare_(follower.engine) {
    for (int output = 0; output < static_cast<int>(circuit_.outputs); ++output) {
      began_.push_back(follower.memory.last(output));
      alone_.push_back(circuit_.is_alone(output, spans.size()));
    }
  }

  void run_to(Step last) {
    follower_.run_to(last, [&](int output, double step) {
      const int partner = circuit_.marks[output].partner;
      if (partner < 0 && !end_instant(output, step)) return;
      const double crossing = follower_.crossings[output];
      add(output, step, crossing < kNever ? crossing : run_on(output, step));
      began_[output] = step;
    });
  }

  void finish() {
    run_to(follower_.track.end);
    const auto end = static_cast<double>(follower_.track.end);
    for (int output = 0; output < static_cast<int>(circuit_.outputs); ++output) {
      if (circuit_.marks[output].partner < 0 && !end_instant(output, end + 1)) {
        spans_[circuit_.marks[output].source].push_back({circuit_.marks[output].source, true,
                                                         began_[output] - first_, kOpen,
                                                         end + 1 - first_});
      } else if (follower_.memory.awaits(output)) {
        add(output, kOpen, follower_.crossings[output]);
      }
    }
  }

 private:
  // When an output would have crossed, had its switch not come at this step. The timers run on
  // without events. But other streams would not stay silent for long, so after one mean wait an
  // output that depends on them gathers the rest of its evidence at its mean rate.
  double run_on(int output, double step) {
    spare_ = follower_.engine;
    if (alone_[output]) return spare_.reach(output, threshold::kMedian);
    const double wait = circuit_.mean_wait(output), last = step + std::ceil(wait);
    const double crossing = spare_.reach(output, threshold::kMedian, last);
    if (crossing <= last) return crossing;
    spare_ = follower_.engine;
    return last + std::ceil(wait * (threshold::kMedian - spare_.evidence_by(output, last)));
  }

  // Adds the ON span of a stream of instants, if that has ended before this step.
  bool end_instant(int output, double step) {
    const double off = follower_.memory.last(output) + 1;
    if (off == step) return false;
    const int source = circuit_.marks[output].source;
    if (off >= first_ && (whole_ || began_[output] > 0)) {
      spans_[source].push_back(
          {source, true, began_[output] - first_, off - first_, began_[output] + 1 - first_});
    }
    return true;
  }

  void add(int output, double actual, double predicted) {
    const Mark& mark = circuit_.marks[output];
    const double before = follower_.memory.last(mark.partner < 0 ? output : mark.partner);
    const double begin = std::max(before + (mark.partner < 0), 0.0);
    if (!whole_ && begin == 0 && actual == actual) return;
    spans_[mark.source].push_back({mark.source, mark.ends, begin - first_, actual - first_,
                                   std::max(predicted, begin + 1) - first_});
  }

  Follower& follower_;
  const Circuit& circuit_;
  std::span<std::vector<Span>> spans_;
  const double first_;
  const bool whole_;           // whether the spans that begin with the data count
  std::vector<double> began_;  // the step of each output's last switch
  std::vector<bool> alone_;
  Engine spare_;
};

// In a list of trials every wait counts from the first step, whether or not a start was given.
bool counts_first_spans(const Network& network, const Sequence& sequence, const State& state) {
  return network.from_trials || (state.circuits.empty() ? sequence.known_start : state.known_start);
}

// Notes each output's evidence, and each learned table as a hidden unit.
class Tracer {
 public:
  Tracer(const Follower& follower, Playback& all, std::size_t first_unit)
      : follower_(follower), circuit_(follower.circuit), all_(all), first_unit_(first_unit) {
    for (std::size_t table = 0; table < circuit_.tables.size(); ++table) {
      if (!circuit_.is_learned(table)) continue;
      const std::span worths(&circuit_.worths[table * circuit_.width()], circuit_.outputs);
      units_.emplace_back(table, std::ranges::max_element(worths) - worths.begin());
    }
  }

  // At a step of the engine's segment, before any switch empties the evidence.
  void note(Step probe) {
    const Engine& engine = follower_.engine;
    const auto step = static_cast<double>(follower_.track.begin + probe);
    for (int output = 0; output < static_cast<int>(circuit_.outputs); ++output) {
      if (!follower_.memory.awaits(output)) continue;
      all_.evidence[circuit_.marks[output].source].push_back(engine.evidence_at(output, step) /
                                                             threshold::kMedian);
    }
    for (std::size_t unit = first_unit_; const auto& [table, output] : units_) {
      const float gain = circuit_.gains[engine.phases().rows()[table] * circuit_.width() + output];
      Stream& changes = all_.hidden[unit];
      if ((gain > 0) != (changes.size() % 2 == 1)) changes.push_back(probe);
      all_.evidence[all_.outputs.size() + unit++].push_back(gain);
    }
  }

 private:
  const Follower& follower_;
  const Circuit& circuit_;
  Playback& all_;
  const std::size_t first_unit_;
  std::vector<std::pair<std::size_t, std::size_t>> units_;  // a table and an output
};

// A stream that is ON from each predicted start to the predicted end that goes with it.
Stream play_predictions(std::span<const Span> spans, const Stream& data, bool instants,
                        Step length) {
  std::vector<std::pair<double, double>> runs;
  const auto last = static_cast<double>(length);
  // A span that began before the data has no prediction, and ends with the data's switch.
  if (!spans.empty() && spans[0].on) runs.emplace_back(spans[0].begin, last);
  if (!spans.empty() && !spans[0].on && spans[0].begin > 0 && starts_on(data))
    runs.emplace_back(0, spans[0].begin);
  for (const Span& span : spans) {
    if (!span.on)
      runs.emplace_back(span.predicted,
                        instants || span.actual != span.actual ? span.predicted + 1 : last);
    if (span.on)
      runs.back().second =
          instants ? runs.back().first + 1 : std::max(span.predicted, runs.back().first + 1);
  }
  std::ranges::sort(runs);
  Stream changes;
  for (const auto& [from, to] : runs) {
    const auto on = static_cast<Step>(std::clamp(from, 0.0, last)),
               off = static_cast<Step>(std::clamp(to, 0.0, last));
    if (on == off) continue;
    if (changes.empty() || on > changes.back()) changes.insert(changes.end(), {on, off});
    changes.back() = std::max(changes.back(), off);
  }
  if (!changes.empty() && changes.back() == length) changes.pop_back();
  return changes;
}

}  // namespace

std::vector<Span> predict(const Network& network, const Sequence& sequence, State& state,
                          const Control& control) {
  std::vector<std::vector<Span>> streams(network.streams);
  const bool whole = counts_first_spans(network, sequence, state);
  follow_each(network, sequence, state, control, [&](std::size_t, Follower& follower) {
    Predictor predictor(follower, whole, streams);
    predictor.finish();
  });
  if (state.circuits.empty()) return {};

  const Sequence nothing{0, std::vector<Stream>(network.streams),
                         std::vector<Stream>(sequence.stimuli.size()), true,
                         sequence.first + sequence.length};
  const std::size_t futures = network.from_trials ? kFewFutures : kFutures;
  for (const Outlook& row : look_ahead(network, nothing, state, {{-1}}, futures, control)) {
    Span& open = streams[row.stream].back();
    if (open.on == row.on) open.predicted = static_cast<double>(sequence.length) + row.predicted;
  }
  std::vector<Span> spans;
  for (const std::vector<Span>& own : streams) spans.insert(spans.end(), own.begin(), own.end());
  return spans;
}

Playback replay(const Network& network, const Sequence& sequence, State& state,
                std::span<const Step> probes, const Control& control) {
  std::vector<std::size_t> first_units{0};
  for (const auto& circuit : network.circuits)
    first_units.push_back(first_units.back() + circuit->learned_tables());
  Playback all{std::vector<Stream>(network.streams), std::vector<Stream>(first_units.back()), {}};
  all.evidence.resize(all.outputs.size() + all.hidden.size());
  std::vector<std::vector<Span>> streams(network.streams);
  const bool whole = counts_first_spans(network, sequence, state);
  follow_each(network, sequence, state, control, [&](std::size_t index, Follower& follower) {
    Predictor predictor(follower, whole, streams);
    Tracer tracer(follower, all, first_units[index]);
    for (const Step probe : probes) {
      predictor.run_to(follower.track.begin + probe - 1);
      follower.wait_until(static_cast<double>(follower.track.begin + probe));
      tracer.note(probe);
    }
    predictor.finish();
  });
  for (std::size_t s = 0; s < network.streams; ++s) {
    all.outputs[s] = play_predictions(streams[s], sequence.streams[s],
                                      network.lasting[s] != Lasting::kAnyTime, sequence.length);
  }
  return all;
}

}  // namespace ltddm::gains
