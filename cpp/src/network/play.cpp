#include <iterator>

#include "base/random.hpp"
#include "circuits.hpp"
#include "ltddm/run.hpp"
#include "runner.hpp"

namespace ltddm {
namespace {

// A unit's changes, from the state that it had before step 0.
void record(Stream& stream, Step step) {
  stream.size() == 1 && stream[0] == step ? stream.clear() : stream.push_back(step);
}

struct Play {
  bool own_cues;
  Noise noise;
  std::span<const Step> probes;
};

// Outputs that switch at their own crossings.
class Player final : public Runner {
 public:
  Player(const Circuit& circuit, const Sequence& sequence, const CircuitState& state, bool fresh,
         const Control& control, const Play& play, std::size_t index)
      : Runner(circuit, sequence, state, fresh, control),
        cv_(play.noise.cv),
        random_(play.noise.seed, index) {
    data_are_cues = !play.own_cues;
    probes = play.probes;
    const auto start = [&](const UnitState& unit) { return Stream(unit.on && sequence.length, 0); };
    std::ranges::transform(state.outputs, std::back_inserter(playback.outputs), start);
    std::ranges::transform(state.hidden, std::back_inserter(playback.hidden), start);
    for (std::size_t output = 0; output < outputs.size; ++output) {
      whole[output] ? draw_threshold(output) : void(outputs.need[output] = kNever);
    }
  }

  Playback playback;

 private:
  void crossed(std::size_t output) override {
    outputs.flip(output, feed.stimulus, 0);
    draw_threshold(output);
    record(playback.outputs[output], feed.now);
    if (!data_are_cues) feed.toggle_cue(output);
  }

  void switched(std::size_t output) override {
    if (!whole[output]) crossed(output);
    whole[output] = true;
  }

  void hidden_switched(std::size_t unit) override { record(playback.hidden[unit], feed.now + 1); }

  void finish() override { playback.evidence = std::move(probed); }

  // Equal in law to diffusion within the span, and it keeps the run event-driven.
  void draw_threshold(std::size_t output) {
    if (cv_ > 0) outputs.need[output] *= random_.inverse_gaussian(cv_);
  }

  double cv_;
  Random random_;
};

Playback play(const Network& network, const Sequence& sequence, State& state, const Play& how,
              const Control& control) {
  std::vector<Playback> parts(network.circuits.size());
  for_each_circuit(
      network, sequence, state, control,
      [&](std::size_t i, const Sequence& own, CircuitState& at, bool fresh, const Control& inner) {
        Player player(network.circuits[i], own, at, fresh, inner, how, i);
        player.run(at);
        parts[i] = std::move(player.playback);
      });

  Playback all;
  std::vector<std::vector<double>> hidden_evidence;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    Playback& part = parts[i];
    const Circuit& circuit = network.circuits[i];
    part.outputs.resize(circuit.outputs.size());  // an empty sequence is not run
    part.hidden.resize(circuit.hidden.size());
    part.evidence.resize(circuit.outputs.size() + circuit.hidden.size());
    std::ranges::move(part.outputs, std::back_inserter(all.outputs));
    std::ranges::move(part.hidden, std::back_inserter(all.hidden));
    const auto middle = part.evidence.begin() + std::ssize(circuit.outputs);
    std::move(part.evidence.begin(), middle, std::back_inserter(all.evidence));
    std::move(middle, part.evidence.end(), std::back_inserter(hidden_evidence));
  }
  std::ranges::move(hidden_evidence, std::back_inserter(all.evidence));
  return all;
}

}  // namespace

Playback replay(const Network& network, const Sequence& sequence, State& state,
                std::span<const Step> probes, const Control& control) {
  check_steps(probes, sequence.length);
  return play(network, sequence, state, {false, {}, probes}, control);
}

Playback generate(const Network& network, const Sequence& sequence, State& state, Noise noise,
                  const Control& control) {
  return play(network, sequence, state, {true, noise, {}}, control);
}

}  // namespace ltddm
