#include "ltddm/paper.hpp"

#include <utility>

#include "network/circuits.hpp"
#include "network/engine.hpp"
#include "parallel.hpp"
#include "project.hpp"
#include "random.hpp"

namespace ltddm::paper {
namespace {

using simd::Lanes;
using simd::load;
using simd::store;

struct Error {
  double sum = 0, spans = 0;
};

// One pass of the rule over one circuit. Outputs are clamped and corrected one at a time, so their
// channels lie across the lanes. Hidden units are corrected together, with units across the lanes.
class Pass {
 public:
  Pass(Circuit& circuit, CircuitState& state, bool fresh, Step length,
       std::span<const Change> changes, const Rule& rule, const Control& control)
      : circuit_(circuit),
        state_(state),
        rule_(rule),
        engine_(circuit, state, fresh, length, changes, control),
        seen_(circuit.inputs() + circuit.hidden.size()),
        stride_(engine_.stimulus.count.size()),
        is_seen_(stride_),
        rates_(circuit.outputs.size() * 2 * stride_),
        marks_(circuit.outputs.size() * stride_),
        move_last_(engine_.hidden.on.size()),
        move_next_(move_last_) {
    std::fill_n(is_seen_.begin(), seen_, 1);
    for (std::size_t u = 0; u < circuit.outputs.size(); ++u) {
      for (const bool on : {false, true}) {
        std::copy_n(circuit.outputs[u].rates[on].begin(), seen_, rates(u, on));
      }
      std::ranges::transform(state.outputs[u].running, marks(u), std::negate{});
    }
  }

  void run(Error& error) {
    simd::dispatch([&]<int W>() {
      for (;;) {
        engine_.take_changes(true, [&](std::size_t output) { switched<W>(output, error); });
        if (std::exchange(requested_, false)) correct_hidden<W>();
        if (engine_.finished()) break;
        engine_.advance<W>(engine_.stretch<W>(kMaxSteps, [](std::size_t) {}));
      }
    });
    for (std::size_t u = 0; u < circuit_.outputs.size(); ++u) {
      if (rule_.learn_unfinished && state_.outputs[u].whole) {
        if (const Evidence at_end = weigh<2>(u); at_end.phi > 1) correct<2>(u, at_end);
      }
    }
    save();
  }

 private:
  struct Evidence {
    double phi, accumulator_norm, rate_norm;
  };

  double* rates(std::size_t output, bool on) { return &rates_[(2 * output + on) * stride_]; }
  double* rates(std::size_t output) { return rates(output, state_.outputs[output].on); }
  double* marks(std::size_t output) { return &marks_[output * stride_]; }

  template <int W>
  [[gnu::always_inline]] Lanes<W> accumulators(std::size_t output, std::size_t c) {
    return load<W>(&engine_.stimulus.count[c]) - load<W>(marks(output) + c);
  }

  template <int W>
  void switched(std::size_t output, Error& error) {
    UnitState& unit = state_.outputs[output];
    if (unit.whole) {
      const Evidence evidence = weigh<W>(output);
      const double length = engine_.stimulus.count[0] - marks(output)[0];
      const double miss = std::abs(evidence.phi - 1);
      error.sum += length * miss / std::max(evidence.phi, miss);
      error.spans += 1;
      // Rounding alone is no reason to move a hidden unit.
      if (miss > 1 - kThreshold) request<W>(output, evidence, length);
      correct<W>(output, evidence);
    }
    unit.whole = true;
    unit.on = !unit.on;
    simd::each<W>(circuit_.channels(), [&](std::size_t c, std::size_t) {
      store(marks(output) + c, load<W>(&engine_.stimulus.count[c]));
    });
  }

  template <int W>
  Evidence weigh(std::size_t output) {
    const double* w = rates(output);
    simd::Sum<W> phi, accumulator_norm, rate_norm;
    simd::each<W>(seen_, [&](std::size_t c, std::size_t part) {
      const Lanes<W> rate = load<W>(w + c), a = accumulators<W>(output, c) * load<W>(&is_seen_[c]);
      phi.parts[part] += rate * a;
      accumulator_norm.parts[part] += a * a;
      rate_norm.parts[part] += rate * rate;
    });
    return {phi.total(), accumulator_norm.total(), rate_norm.total()};
  }

  template <int W>
  void correct(std::size_t output, const Evidence& evidence) {
    double* w = rates(output);
    const double learning_rate = rule_.learning_rate;
    simd::each<W>(seen_, [&, evidence](std::size_t c, std::size_t) {
      const Lanes<W> rate = project(load<W>(w + c), accumulators<W>(output, c), evidence.phi - 1,
                                    evidence.accumulator_norm, learning_rate);
      store(w + c, rate * load<W>(&is_seen_[c]));
    });
  }

  // The output asks each hidden unit for g fewer ON steps; Figure 4 says which switch that moves.
  template <int W>
  void request(std::size_t output, const Evidence& evidence, double length) {
    const double scale = evidence.rate_norm > 0 ? (evidence.phi - 1) / evidence.rate_norm : 0;
    const Lanes<W> none{};
    for (std::size_t h = 0; h < engine_.hidden.size; h += W) {
      const std::size_t c = circuit_.inputs() + h;
      const Lanes<W> g = scale * load<W>(rates(output) + c), a = accumulators<W>(output, c);
      const Lanes<W> sooner_on = g < 0 ? g : none, sooner_off = g > 0 ? -g : none;
      const Lanes<W> last = load<W>(&engine_.hidden.on[h]) != 0 ? g : -g;
      store(&move_last_[h], load<W>(&move_last_[h]) + (a * (length - a) != 0 ? last : none));
      store(&move_next_[h], load<W>(&move_next_[h]) + (a == 0        ? sooner_on
                                                       : a == length ? sooner_off
                                                                     : none));
      requested_ = true;
    }
  }

  template <int W>
  void correct_hidden() {
    Layer& hidden = engine_.hidden;
    const double* count = engine_.stimulus.count.data();
    const double shortest = rule_.shortest, learning_rate = rule_.learning_rate;
    const Lanes<W> none{};
    for (std::size_t h = 0; h < hidden.size; h += W) {
      for (const bool state : {false, true}) {
        const auto running = load<W>(&hidden.on[h]) == (state ? 1.0 : 0.0);
        const auto b = [&](std::size_t c) {
          return (running ? none + count[c] : load<W>(&hidden.mark(h, !state, c))) -
                 load<W>(&hidden.mark(h, state, c));
        };
        const Lanes<W> length = b(0);
        const Lanes<W> asked = running ? load<W>(&move_next_[h]) : load<W>(&move_last_[h]);
        const Lanes<W> move = length > 0 ? asked : none;

        Lanes<W> phi{}, norm{};
        for (std::size_t c = 0; c < hidden.channels; ++c) {
          phi += load<W>(&hidden.rate(h, state, c)) * b(c);
          norm += b(c) * b(c);
        }
        // Projecting onto λb is projecting onto b with a threshold of 1 / λ.
        const Lanes<W> aim = length + move > shortest ? length + move : none + shortest;
        const Lanes<W> excess = phi - length / aim;
        norm = norm > 0 ? norm : none + 1;
        phi = none;
        for (std::size_t c = 0; c < hidden.channels; ++c) {
          double* w = &hidden.rate(h, state, c);
          const Lanes<W> a = b(c);
          const Lanes<W> rate =
              move != 0 ? project(load<W>(w), a, excess, norm, learning_rate) : load<W>(w);
          store(w, rate);
          phi += rate * a;
        }
        store(&hidden.evidence[h], running ? phi : load<W>(&hidden.evidence[h]));
      }
      store(&move_last_[h], none);
      store(&move_next_[h], none);
    }
  }

  void save() {
    engine_.hidden.save(circuit_.hidden);
    engine_.save(state_);
    for (std::size_t u = 0; u < circuit_.outputs.size(); ++u) {
      for (const bool on : {false, true}) {
        std::copy_n(rates(u, on), seen_, circuit_.outputs[u].rates[on].begin());
      }
      UnitState& unit = state_.outputs[u];
      for (std::size_t c = 0; c < circuit_.channels(); ++c) {
        unit.running[c] = engine_.stimulus.count[c] - marks(u)[c];
        unit.kept[c] = 0;
      }
    }
  }

  Circuit& circuit_;
  CircuitState& state_;
  const Rule rule_;
  Engine engine_;
  const std::size_t seen_, stride_;  // the rule does not see the complements
  simd::Buffer is_seen_, rates_, marks_;
  simd::Buffer move_last_, move_next_;  // steps by which each hidden switch is asked to be later
  bool requested_ = false;
};

}  // namespace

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
  for_each_circuit(
      network, trials, control,
      [&](std::size_t i, std::span<const Sequence> own, const Control& inner) {
        Circuit& circuit = network.circuits[i];
        std::vector<std::vector<Change>> changes;
        for (const Sequence& trial : own) {
          changes.push_back(schedule(trial, first_state(circuit, trial).streams));
        }
        const double passes = static_cast<double>(epochs * own.size());
        double done = 0;
        for (std::size_t epoch = 0; epoch < epochs; ++epoch) {
          Error& error = errors[i].emplace_back();
          for (std::size_t t = 0; t < own.size(); ++t, ++done) {
            const Control pass = stage(inner, done / passes, (done + 1) / passes);
            pass.report(0);
            CircuitState state = first_state(circuit, own[t]);
            Pass(circuit, state, true, own[t].length, changes[t], rule, pass).run(error);
          }
        }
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
  for_each_circuit(
      network, sequence, state, control,
      [&](std::size_t i, const Sequence& own, CircuitState& at, bool fresh, const Control& inner) {
        const std::vector<Change> changes = schedule(own, at.streams);
        Error error;
        Pass(network.circuits[i], at, fresh, own.length, changes, rule, inner).run(error);
      });
}

}  // namespace ltddm::paper
