#include "ltddm/paper.hpp"

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "network/circuits.hpp"
#include "pass.hpp"

namespace ltddm::paper {

double mean_span(std::span<const Sequence> trials) {
  double steps = 0, spans = 0, lengths = 0;
  for (const Sequence& trial : trials) {
    lengths += static_cast<double>(trial.length) / static_cast<double>(trials.size());
    for (const Stream& stream : trial.streams) {
      const std::span switches = std::span(stream).subspan(starts_on(stream));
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
          std::generate_n(rates.begin(), std::min(rates.size(), circuit.inputs() + hidden),
                          [&] { return bound * random.uniform(); });
        }
      }
    }
  }
}

std::vector<double> fit(Network& network, std::span<const Sequence> trials, std::size_t epochs,
                        const Rule& rule, const Control& control) {
  std::vector<std::vector<Error>> errors(network.circuits.size());
  network.laws.clear();
  assume_laws(network);
  for_each_circuit(network, trials, control,
                   [&](std::size_t i, std::span<const Sequence> own, const Control& inner) {
                     Circuit& circuit = network.circuits[i];
                     std::vector<std::vector<Change>> changes;
                     for (const Sequence& trial : own) {
                       changes.push_back(schedule(trial, first_state(circuit, trial).streams));
                     }
                     const double passes = static_cast<double>(epochs * own.size());
                     double done = 0;
                     LawFit laws(network, i);
                     for (std::size_t epoch = 0; epoch < epochs; ++epoch) {
                       Error& error = errors[i].emplace_back();
                       for (std::size_t t = 0; t < own.size(); ++t, ++done) {
                         const Control part = stage(inner, done / passes, (done + 1) / passes);
                         part.report(0);
                         CircuitState state = first_state(circuit, own[t]);
                         pass(circuit, state, true, own[t].length, changes[t], rule, error,
                              epoch + 1 == epochs ? &laws : nullptr, part);
                       }
                     }
                     laws.refit();
                   });

  std::vector<double> history;
  for (std::size_t epoch = 0; epoch < epochs; ++epoch) {
    Error all;
    for (const auto& circuit : errors) {
      all.sum += circuit[epoch].sum;
      all.spans += circuit[epoch].spans;
    }
    history.push_back(all.sum / std::max(all.spans, 1.0));
  }
  return history;
}

void learn(Network& network, const Sequence& sequence, State& state, const Rule& rule,
           const Control& control) {
  assume_laws(network);
  for_each_circuit(
      network, sequence, state, control,
      [&](std::size_t i, const Sequence& own, CircuitState& at, bool fresh, const Control& inner) {
        const std::vector<Change> changes = schedule(own, at.streams);
        Error error;
        LawFit laws(network, i);
        pass(network.circuits[i], at, fresh, own.length, changes, rule, error, &laws, inner);
        laws.update();
      });
}

}  // namespace ltddm::paper
