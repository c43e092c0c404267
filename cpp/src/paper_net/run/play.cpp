#include <iterator>

#include "circuits.hpp"
#include "pace.hpp"
#include "player.hpp"

namespace ltddm {
namespace {

// Plays with thresholds of 1. With noise, it draws them from an inverse Gaussian of that mean,
// which gives spans the same law as diffusion would, and keeps the run event-driven.
class Performer final : public Player {
 public:
  explicit Performer(const Passage& passage, double cv = 0, Random random = {0, 0})
      : Player(passage), cv_(cv), random_(random) {
    for (std::size_t output = 0; output < outputs.size; ++output) {
      outputs.need[output] = whole[output] ? outputs.need[output] * noise() : kNever;
    }
  }

  Playback replay(CircuitState& state, std::span<const Step> steps) {
    probes = steps;
    run(state);
    return std::move(playback);
  }

  Playback generate(CircuitState& state) {
    data_are_cues = false;
    return replay(state, {});
  }

 private:
  Ending next_ending(std::size_t) override { return {kThreshold * noise()}; }
  double noise() { return cv_ > 0 ? random_.inverse_gaussian(cv_) : 1; }

  const double cv_;
  Random random_;
};

// Plays with endings that are drawn from the fitted laws.
class Simulator final : public Player {
 public:
  Simulator(const Network& network, const Passage& passage, std::uint64_t seed)
      : Player(passage), laws_(network, passage.index), random_(seed, passage.index) {
    data_are_cues = false;
    for (std::size_t output = 0; output < outputs.size; ++output) {
      const bool given = !whole[output] && !switches_of(passage.sequence.streams[output]).empty();
      const SpanLaw law = laws_.of(output, outputs.is_on(output), whole[output]);
      aim(output, given ? Ending{} : law.draw(reading(output), random_.uniform()));
    }
  }

 private:
  Ending next_ending(std::size_t output) override {
    return laws_.of(output, outputs.is_on(output)).draw({}, random_.uniform());
  }

  const CircuitLaws laws_;
  Random random_;
};

// Noise in the outputs alone would leave the hidden units behind, and the pattern would be lost.
// So the whole circuit plays without noise, on a clock whose pace varies.
Playback generate_at_varying_pace(const Passage& passage, CircuitState& state, double cv,
                                  Random random) {
  const Step length = passage.sequence.length;
  const CircuitState start = state;
  // A quick pace uses up more steps than were asked for, so play extra, and more if that is too
  // few.
  Sequence longer = passage.sequence;
  for (longer.length += length / 4;; longer.length *= 2) {
    longer.length = std::min(longer.length, kMaxSteps);
    Playback played =
        Performer({passage.circuit, longer, start, passage.fresh, passage.control}).generate(state);
    const bool filled = vary_pace(played, longer.length, length, cv, random);
    if (filled || longer.length == kMaxSteps) return played;
  }
}

// Joins what play(passage, its state) gives for each circuit.
Playback play_each(const Network& network, const Sequence& sequence, State& state,
                   const Control& control, auto play) {
  std::vector<Playback> parts(network.circuits.size());
  for_each_circuit(
      network, sequence, state, control,
      [&](const Passage& passage, CircuitState& at) { parts[passage.index] = play(passage, at); });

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
  return play_each(network, sequence, state, control,
                   [&](const Passage& passage, CircuitState& at) {
                     return Performer(passage).replay(at, probes);
                   });
}

Playback generate(const Network& network, const Sequence& sequence, State& state, Noise noise,
                  const Control& control) {
  return play_each(
      network, sequence, state, control, [&](const Passage& passage, CircuitState& at) {
        const Random random(noise.seed, passage.index);
        // Stimuli keep to the real clock, so a circuit that sees them cannot have its own.
        if (noise.cv > 0 && !passage.circuit.hidden.empty() && passage.circuit.stimuli == 0) {
          return generate_at_varying_pace(passage, at, noise.cv, random);
        }
        return Performer(passage, noise.cv, random).generate(at);
      });
}

Playback simulate(const Network& network, const Sequence& sequence, State& state,
                  std::uint64_t seed, const Control& control) {
  return play_each(network, sequence, state, control,
                   [&](const Passage& passage, CircuitState& at) {
                     Simulator simulator(network, passage, seed);
                     simulator.run(at);
                     return std::move(simulator.playback);
                   });
}

}  // namespace ltddm
