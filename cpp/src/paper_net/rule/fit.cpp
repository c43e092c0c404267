#include "ltddm/paper.hpp"

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "paper_net/run/circuits.hpp"
#include "pass.hpp"

namespace ltddm::paper {
namespace {

Rounds train(Circuit& circuit, std::span<const Sequence> trials, std::size_t epochs,
             const Rule& rule, const Control& control) {
  std::vector<std::vector<Change>> changes;  // sorted once, for all epochs
  for (const Sequence& trial : trials) {
    changes.push_back(schedule({circuit, trial, first_state(circuit, trial), true, control}));
  }
  Rounds errors;
  const double passes = static_cast<double>(epochs * trials.size());
  double done = 0;
  for (std::size_t epoch = 0; epoch < epochs; ++epoch) {
    const Record record{errors.emplace_back(circuit.outputs.size()), nullptr};
    for (std::size_t t = 0; t < trials.size(); ++t, ++done) {
      const Control part = stage(control, done / passes, (done + 1) / passes);
      part.report(0);
      CircuitState state = first_state(circuit, trials[t]);
      const Passage passage{circuit, trials[t], state, true, part};
      rule.clamped ? clamped_pass(passage, changes[t], rule, record, circuit, state)
                   : unclamped_pass(passage, rule, record, circuit, state);
    }
  }
  return errors;
}

}  // namespace

double mean_span(std::span<const Sequence> trials) {
  double steps = 0, spans = 0, lengths = 0;
  for (const Sequence& trial : trials) {
    lengths += static_cast<double>(trial.length) / static_cast<double>(trials.size());
    for (const Stream& stream : trial.streams) {
      const std::span<const Step> switches = switches_of(stream);
      if (switches.empty()) continue;
      steps += static_cast<double>(switches.back() - (trial.known_start ? 0 : switches.front()));
      spans += static_cast<double>(switches.size() - !trial.known_start);
    }
  }
  return std::max(spans > 0 ? steps / spans : lengths, 1.0);
}

void randomize(Network& network, std::size_t hidden, double bound, std::uint64_t seed) {
  Random random(seed, 0);
  for (Circuit& circuit : network.circuits) {
    circuit.reset(hidden);
    for (auto* layer : {&circuit.hidden, &circuit.outputs}) {
      for (Unit& unit : *layer) {
        for (std::vector<double>& rates : unit.rates) {
          // The complements come last, and keep their rates of zero.
          std::generate_n(rates.begin(), std::min(rates.size(), circuit.inputs() + hidden),
                          [&] { return bound * random.uniform(); });
        }
      }
    }
  }
}

History fit(Network& network, std::span<const Sequence> trials, std::size_t epochs,
            const Rule& rule, const Control& control) {
  std::vector<Rounds> errors(network.circuits.size());
  for_each_circuit(network, trials, control,
                   [&](std::size_t i, std::span<const Sequence> own, const Control& inner) {
                     errors[i] = train(network.circuits[i], own, epochs, rule, inner);
                   });
  fit_laws(network, trials, stage(control, 1, 1));
  return history_of(errors);
}

void learn(Network& network, const Sequence& sequence, State& state, const Rule& rule,
           const Control& control) {
  assume_laws(network);
  for_each_circuit(
      network, sequence, state, control, [&](const Passage& passage, CircuitState& at) {
        Circuit& circuit = network.circuits[passage.index];
        std::vector<ErrorSum> errors(circuit.outputs.size());
        LawFit laws(network, passage.index);
        const Record record{errors, &laws};
        rule.clamped ? clamped_pass(passage, schedule(passage), rule, record, circuit, at)
                     : unclamped_pass(passage, rule, record, circuit, at);
        laws.update();
      });
}

}  // namespace ltddm::paper
