#include <iterator>

#include "circuits.hpp"
#include "pace.hpp"
#include "player.hpp"

namespace ltddm {
namespace {

// Thresholds of 1, or with noise, thresholds from an inverse Gaussian of that mean. The second is
// equal in law to diffusion within the span, and keeps the run event-driven.
class Performer final : public Player {
 public:
  Performer(const Circuit& circuit, const Sequence& sequence, const CircuitState& state, bool fresh,
            const Control& control, double cv = 0, Random random = {0, 0})
      : Player(circuit, sequence, state, fresh, control), cv_(cv), random_(random) {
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

// Endings that are drawn from the fitted laws.
class Simulator final : public Player {
 public:
  Simulator(const Network& network, std::size_t circuit, const Sequence& sequence,
            const CircuitState& state, bool fresh, const Control& control, std::uint64_t seed)
      : Player(network.circuits[circuit], sequence, state, fresh, control),
        laws_(network, circuit),
        random_(seed, circuit) {
    data_are_cues = false;
    for (std::size_t output = 0; output < outputs.size; ++output) {
      const Stream& data = sequence.streams[output];
      const bool given = !whole[output] && data.size() > starts_on(data);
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
Playback generate_at_varying_pace(const Circuit& circuit, Sequence sequence, CircuitState& state,
                                  bool fresh, const Control& control, double cv, Random random) {
  const Step length = sequence.length;
  const CircuitState start = state;
  for (sequence.length += length / 4;; sequence.length *= 2) {
    sequence.length = std::min(sequence.length, kMaxSteps);
    state = start;
    Playback played = Performer(circuit, sequence, state, fresh, control).generate(state);
    const bool filled = vary_pace(played, sequence.length, length, cv, random);
    if (filled || sequence.length == kMaxSteps) return played;
  }
}

// Joins what play(circuit's index, its sequence, its state, fresh, control) gives for each circuit.
Playback play_each(const Network& network, const Sequence& sequence, State& state,
                   const Control& control, auto play) {
  std::vector<Playback> parts(network.circuits.size());
  for_each_circuit(network, sequence, state, control,
                   [&](std::size_t i, auto&&... rest) { parts[i] = play(i, rest...); });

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
  return play_each(
      network, sequence, state, control,
      [&](std::size_t i, const Sequence& own, CircuitState& at, bool fresh, const Control& inner) {
        return Performer(network.circuits[i], own, at, fresh, inner).replay(at, probes);
      });
}

Playback generate(const Network& network, const Sequence& sequence, State& state, Noise noise,
                  const Control& control) {
  return play_each(
      network, sequence, state, control,
      [&](std::size_t i, const Sequence& own, CircuitState& at, bool fresh, const Control& inner) {
        const Circuit& circuit = network.circuits[i];
        const Random random(noise.seed, i);
        // Stimuli keep to the real clock, so a circuit that sees them cannot have its own.
        if (noise.cv > 0 && !circuit.hidden.empty() && circuit.stimuli == 0) {
          return generate_at_varying_pace(circuit, own, at, fresh, inner, noise.cv, random);
        }
        return Performer(circuit, own, at, fresh, inner, noise.cv, random).generate(at);
      });
}

Playback simulate(const Network& network, const Sequence& sequence, State& state,
                  std::uint64_t seed, const Control& control) {
  return play_each(
      network, sequence, state, control,
      [&](std::size_t i, const Sequence& own, CircuitState& at, bool fresh, const Control& inner) {
        Simulator simulator(network, i, own, at, fresh, inner, seed);
        simulator.run(at);
        return std::move(simulator.playback);
      });
}

}  // namespace ltddm
