// What a network has learned, in a form that can be shown and edited.

#include <numeric>
#include <utility>

#include "base/maths.hpp"
#include "base/order.hpp"
#include "ltddm/timer_net.hpp"
#include "timer_net/run/circuit.hpp"

namespace ltddm::timer_net {
namespace {

TimerView view(const Network& network, const Circuit& circuit, const Timer& timer) {
  const Dial& dial = timer.dial;
  const Kind& kind = dial.kind();
  TimerView found{kind.name, kind.words, kind.unit, dial.of, dial.period, {}, {}, {}, dial.offset};
  for (const float edge : timer.edges) found.edges.push_back(edge == kNoReading ? kNever : edge);
  const auto add = [&](const Mark& mark) { found.marks.emplace_back(mark.source, mark.ends); };
  if (dial.has(kListsAll)) std::ranges::for_each(circuit.marks, add);
  for (const int mark : dial.marks()) add(circuit.marks[mark]);
  for (const auto [mark, counted, weight] : dial.terms) {
    if (weight > 0) found.terms.emplace_back(counted, weight);
  }
  if (!found.terms.empty()) found.marks.pop_back();  // the one that it is for
  if (!found.terms.empty() && !found.terms[0].first) found.unit = Unit::steps;
  if (kind.unit == Unit::wall && dial.period > kDay) found.unit = Unit::week;
  // A stimulus acts on its own step, so it is noted on the one before.
  const bool delayed = kind.unit == Unit::offset && dial.has(kCued);
  if (delayed && std::cmp_greater_equal(found.marks[0].first, network.streams)) --found.period;
  return found;
}

// Calls visit(circuit, cell, index) with the place of each output's base rate among the circuit's
// gains, and among all base rates.
void each_base(const Network& network, auto visit) {
  for (std::size_t index = 0; index < network.circuits.size(); ++index) {
    const Circuit& circuit = *network.circuits[index];
    for (std::size_t output = 0; output < circuit.outputs; ++output) {
      const Mark& mark = circuit.marks[output];
      visit(index, circuit.tables[0].first_row * circuit.width() + output,
            2 * mark.source + mark.ends);
    }
  }
}

}  // namespace

std::vector<Effect> effects(const Network& network) {
  std::vector<Effect> found;
  std::size_t unit = 0;
  for (const auto& circuit : network.circuits) {
    for (std::size_t index = 0; index < circuit->tables.size(); ++index) {
      const Table& table = circuit->tables[index];
      if (!circuit->is_learned(index)) continue;
      for (std::size_t output = 0; output < circuit->outputs; ++output) {
        if (!circuit->drives(table, output)) continue;
        const Mark& mark = circuit->marks[output];
        Effect& effect =
            found.emplace_back(Effect{unit,
                                      mark.source,
                                      mark.ends,
                                      circuit->worth(index, output),
                                      view(network, *circuit, circuit->timers[table.along]),
                                      view(network, *circuit, circuit->timers[table.across]),
                                      {},
                                      {}});
        for (std::size_t row = table.first_row; row < table.first_row + circuit->rows(table);
             ++row) {
          effect.gains.push_back(maths::exp(circuit->gains[row * circuit->width() + output]));
          effect.events.push_back(circuit->counts[row * circuit->width() + output]);
        }
      }
      ++unit;
    }
  }
  return found;
}

std::vector<NamedCues> named_cues(const Network& network) {
  std::vector<NamedCues> all(network.streams);
  for (const auto& circuit : network.circuits) {
    for (int output = 0; circuit->is_output(output); ++output) {
      if (circuit->marks[output].ends) continue;
      NamedCues& own = all[circuit->marks[output].source];
      for (std::size_t index = 0; const Table& table : circuit->tables) {
        if (!circuit->is_learned(index++) || !circuit->drives(table, output)) continue;
        for (const int timer : {table.along, table.across}) {
          const Dial& dial = circuit->timers[timer].dial;
          own.any |= !dial.has(kOfMark | kHearsNone) && !circuit->is_alone(output);
          for (const int mark : dial.marks()) {
            if (circuit->same_source(mark, output)) continue;
            own.marks.emplace_back(circuit->marks[mark].source, circuit->marks[mark].ends);
          }
        }
      }
      keep_distinct(own.marks);
    }
  }
  return all;
}

std::size_t hidden_units(const Network& network) {
  std::size_t count = 0;
  for (const auto& circuit : network.circuits) count += circuit->learned_tables();
  return count;
}

double free_gains(const Network& network) {
  double count = 0;
  for (const auto& circuit : network.circuits) {
    count = std::accumulate(circuit->freedoms.data(), &circuit->freedoms[circuit->outputs], count);
  }
  return count;
}

std::vector<double> base_rates(const Network& network) {
  std::vector<double> rates(2 * network.streams, 1);
  each_base(network, [&](std::size_t circuit, std::size_t cell, std::size_t index) {
    rates[index] = maths::exp(network.circuits[circuit]->gains[cell]);
  });
  return rates;
}

void set_base_rates(Network& network, std::span<const double> rates) {
  require(rates.size() == 2 * network.streams, "there must be two base rates for each stream");
  std::vector<Circuit> circuits;
  for (const auto& circuit : network.circuits) circuits.push_back(*circuit);
  each_base(network, [&](std::size_t circuit, std::size_t cell, std::size_t index) {
    require(rates[index] >= 0 && rates[index] < kNever,
            "drift rates must be finite, and not negative");
    const double log = rates[index] > 1e-300 ? maths::log(rates[index]) : -kNever;
    circuits[circuit].gains[cell] =
        quantized(static_cast<float>(std::clamp<double>(log, kLeastLogDrift, -kLeastLogDrift)));
  });
  for (std::size_t index = 0; index < circuits.size(); ++index) {
    network.circuits[index] = std::make_shared<Circuit>(std::move(circuits[index]));
  }
}

}  // namespace ltddm::timer_net
