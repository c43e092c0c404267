// A network's cues, its size and its base rates, which a user can read and edit.

#include <numeric>
#include <utility>

#include "base/maths.hpp"
#include "base/order.hpp"
#include "ltddm/timer_net.hpp"
#include "timer_net/run/circuit.hpp"

namespace ltddm::timer_net {
namespace {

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
