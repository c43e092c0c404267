// `replay`: the predictions of `predict` as streams, and traces of the evidence.

#include <algorithm>

#include "base/joiner.hpp"
#include "timer_net/run/predictor.hpp"

namespace ltddm::timer_net {
namespace {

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
    for (int output = 0; circuit_.is_output(output); ++output) {
      if (!follower_.memory.awaits(output)) continue;
      all_.evidence[circuit_.marks[output].source].push_back(engine.evidence_at(output, step) /
                                                             threshold::kMedian);
    }
    for (std::size_t unit = first_unit_; const auto& [table, output] : units_) {
      const float gain = circuit_.gains[engine.row_at(table, step) * circuit_.width() + output];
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
  if (!spans.empty() && spans[0].on) {
    runs.emplace_back(spans[0].begin, last);
  } else if (!spans.empty() && spans[0].begin > 0 && starts_on(data)) {
    runs.emplace_back(0, spans[0].begin);
  }
  for (const Span& span : spans) {
    if (!span.on) {
      const bool brief = instants || std::isnan(span.actual);  // no end will be predicted for it
      runs.emplace_back(span.predicted, brief ? span.predicted + 1 : last);
    } else {
      auto& [from, to] = runs.back();
      to = instants ? from + 1 : std::max(span.predicted, from + 1);
    }
  }
  std::ranges::sort(runs);
  const auto step = [&](double at) { return static_cast<Step>(std::clamp(at, 0.0, last)); };
  Joiner joiner(0, length);
  for (const auto& [from, to] : runs) joiner.add(step(from), step(to));
  return joiner.finish();
}

}  // namespace

Playback replay(const Network& network, const Sequence& sequence, State& state,
                std::span<const Step> probes, const Control& control) {
  std::vector<std::size_t> first_units{0};
  for (const auto& circuit : network.circuits) {
    first_units.push_back(first_units.back() + circuit->learned_tables());
  }
  Playback all{std::vector<Stream>(network.streams), std::vector<Stream>(first_units.back()), {}};
  all.evidence.resize(all.outputs.size() + all.hidden.size());
  for (std::vector<double>& trace : all.evidence) trace.reserve(probes.size());
  std::vector<std::vector<Span>> streams(network.streams);
  follow_each(network, sequence, state, control, [&](std::size_t index, Follower& follower) {
    Predictor predictor(network, sequence, state, follower, streams);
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

}  // namespace ltddm::timer_net
