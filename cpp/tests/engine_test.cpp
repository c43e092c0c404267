// The event-driven engine, against the network's definition taken one step at a time.
#include "check.hpp"
#include "ltddm/run.hpp"
#include "rhythms.hpp"

using namespace ltddm;

namespace {

struct SlowUnit {
  const Unit& unit;
  Stream changes;
  double evidence = unit.head_start;

  bool on() const { return changes.size() % 2; }

  void take(const std::vector<double>& seen, Step step) {
    for (std::size_t c = 0; c < seen.size(); ++c) evidence += unit.rates[on()][c] * seen[c];
    if (evidence >= kThreshold) changes.push_back(step), evidence = 0;
  }
};

Playback step_by_step(const Circuit& circuit, const Sequence& data, bool own_cues) {
  std::vector<SlowUnit> hidden, outputs;
  for (const Unit& unit : circuit.hidden) hidden.push_back({unit, {}});
  for (const Stream& stream : data.streams) {
    outputs.push_back({circuit.outputs[outputs.size()], Stream(starts_on(stream), 0)});
  }
  for (Step step = 1; step < data.length; ++step) {
    std::vector<double> seen{1};
    for (std::size_t s = 0; s < circuit.cues; ++s) {
      seen.push_back(own_cues ? outputs[s].on() : on_at(data.streams[s], step - 1));
    }
    for (const Stream& stimulus : data.stimuli) seen.push_back(on_at(stimulus, step));
    const std::vector<double> present = seen;
    for (std::size_t s = 0; s < circuit.stimuli; ++s) {
      if (circuit.held[s] && on_at(data.stimuli[s], step - 1)) seen[1 + circuit.cues + s] = 1;
    }
    for (SlowUnit& unit : hidden) unit.take(seen, step);
    for (const SlowUnit& unit : hidden) seen.push_back(unit.on());
    for (std::size_t input = 1; input < circuit.inputs(); ++input) {
      seen.push_back(1 - present[input]);
    }
    for (SlowUnit& unit : outputs) unit.take(seen, step);
  }
  Playback played;
  for (const SlowUnit& unit : hidden) played.hidden.push_back(unit.changes);
  for (const SlowUnit& unit : outputs) played.outputs.push_back(unit.changes);
  return played;
}

void replay_and_generate_follow_the_definition() {
  constexpr Step kLength = 200;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed, 0);
    Sequence data{kLength, std::vector<Stream>(1 + random.below(10)),
                  std::vector<Stream>(seed % 3)};
    for (auto* sources : {&data.streams, &data.stimuli}) {
      for (Stream& source : *sources) source = flicker(kLength, 0.05, random);
    }
    Network network(Cues::all, data.streams.size(), data.stimuli.size());
    scramble(network, random.below(10), seed % 2 ? 0.02 : 0.3, random);
    for (const bool own_cues : {false, true}) {
      State state;
      const Playback fast =
          own_cues ? generate(network, data, state) : replay(network, data, state);
      const Playback slow = step_by_step(network.circuits[0], data, own_cues);
      CHECK(fast.outputs == slow.outputs && fast.hidden == slow.hidden);
    }
  }
}

void predict_gives_the_first_crossing_or_else_extrapolates() {
  Network network(Cues::none, 1, 0);
  network.circuits[0].outputs[0].rates = {{{0.1}, {0}}};
  State state;
  const std::vector<Span> spans = predict(network, {30, {{4, 6, 21}}, {}}, state);
  CHECK(spans.size() == 4 && spans[0].predicted == 10 && spans[2].predicted == 16);
  CHECK(std::isinf(spans[1].predicted) && std::isnan(spans[3].actual));
}

}  // namespace

int main() {
  replay_and_generate_follow_the_definition();
  predict_gives_the_first_crossing_or_else_extrapolates();
}
