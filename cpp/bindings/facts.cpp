// What a Model has learned, as tables. Units are in one order: the outputs, and then the hidden
// units of one circuit after another.

#include <algorithm>
#include <limits>
#include <vector>

#include "columns.hpp"

namespace ltddm::bindings {
namespace {

// A hidden unit that is to stay put is given 10^12 steps to switch in, so its rate is below this.
constexpr double kIdleRate = 1.001e-12;

const Network& rate_network(const Model& model) {
  const Network* network = std::get_if<Network>(&model.network());
  require(network, "this model's drift is not a sum of rates");
  return *network;
}

template <class AnyRates, class Visit>
void for_each_unit(AnyRates& network, Visit visit) {
  for (const auto layer : {&Circuit::outputs, &Circuit::hidden}) {
    for (auto& circuit : network.circuits) {
      for (auto& unit : circuit.*layer) visit(circuit, unit);
    }
  }
}

// The table has a column for each channel of the circuit with the most hidden units.
std::size_t rate_columns(const Network& network) {
  return std::ranges::max_element(network.circuits, {}, &Circuit::channels)->channels();
}

// Calls visit(rate, cell) with each rate's place in a table that has a row for each unit and state.
template <class AnyRates, class Visit>
void for_each_rate(AnyRates& network, Visit visit) {
  const std::size_t columns = rate_columns(network);
  std::size_t row = 0;
  for_each_unit(network, [&](const Circuit& circuit, auto& unit) {
    const std::size_t complements = circuit.complement(1), unseen = columns - circuit.channels();
    for (auto& rates : unit.rates) {
      for (std::size_t c = 0; c < rates.size(); ++c) {
        visit(rates[c], row * columns + c + (c < complements ? 0 : unseen));
      }
      ++row;
    }
  });
}

// Row by row, with NaN where a unit does not see a channel.
// A gain network has one column, of base rates.
std::vector<double> rate_table(const Model& model) {
  if (const auto* timed = std::get_if<timer_net::Network>(&model.network()))
    return base_rates(*timed);
  const Network& network = rate_network(model);
  std::size_t units = 0;
  for_each_unit(network, [&](auto&, auto&) { ++units; });
  std::vector table(2 * units * rate_columns(network), std::numeric_limits<double>::quiet_NaN());
  for_each_rate(network, [&](double rate, std::size_t cell) { table[cell] = rate; });
  return table;
}

Model with_rates(const Model& model, const std::vector<double>& table) {
  if (const auto* timed = std::get_if<timer_net::Network>(&model.network())) {
    timer_net::Network edited = *timed;
    set_base_rates(edited, table);
    return model.with_network(std::move(edited));
  }
  Network network = rate_network(model);
  for_each_rate(network, [&](double& rate, std::size_t cell) {
    rate = table.at(cell);
    require(rate >= 0 && rate <= kMostRate, "drift rates must be finite, and not negative");
  });
  return model.with_network(std::move(network));
}

// For each unit: whether it starts ON, and the evidence that it starts with.
std::vector<std::pair<bool, double>> unit_starts(const Model& model) {
  std::vector<std::pair<bool, double>> starts;
  for_each_unit(rate_network(model), [&](auto&, const Unit& unit) {
    starts.emplace_back(unit.starts_on, unit.head_start);
  });
  return starts;
}

// For each stream, while OFF and then while ON. Events of one step have no spread.
std::vector<double> weber_fractions(const Model& model) {
  std::vector<double> fractions;
  for (std::size_t i = 0; i < model.tally().spans.size(); ++i) {
    const ThresholdLaw law = law_of(rate_network(model), i / 2, i % 2);
    fractions.push_back(law.one_step ? 0 : law.cv);
  }
  return fractions;
}

// The rates in use, and either the free gains or two numbers for each law: its Weber fraction and
// its share of strays. Events of one step have no length to learn.
std::size_t n_parameters(const Model& model) {
  std::vector<double> rates = rate_table(model);
  const auto* timed = std::get_if<timer_net::Network>(&model.network());
  const std::size_t columns = timed ? 1 : rate_columns(rate_network(model));
  for (std::size_t stream = 0; 2 * stream < model.tally().spans.size(); ++stream) {
    if (model.is_instant(stream)) {
      std::fill_n(&rates[(2 * stream + 1) * columns], columns, 0);
    }
  }
  const auto above = [](const std::vector<double>& values, double least) {
    return std::ranges::count_if(values, [&](double value) { return value > least; });
  };
  return above(rates, kIdleRate) +
         (timed ? std::llround(free_gains(*timed)) : 2 * above(weber_fractions(model), 0));
}

// The number of hidden units in each circuit.
std::vector<std::size_t> hidden_counts(const Network& network) {
  std::vector<std::size_t> counts;
  for (const Circuit& circuit : network.circuits) counts.push_back(circuit.hidden.size());
  return counts;
}

std::vector<std::size_t> hidden_counts(const timer_net::Network& network) {
  return {hidden_units(network)};
}

// The first step and the length of each trial.
using Extents = std::vector<std::pair<Step, Step>>;

// Every switch of the streams and stimuli that a network of hidden timers remembers, and the
// extents of its trials. An instant has no end.
std::tuple<Columns, Extents> remembered(const Model& model) {
  struct Row {
    std::int64_t source;
    bool ends;
    Step step;
  };
  Model::Rows<Row> trials;
  Extents extents;
  if (const auto* network = std::get_if<timer_net::Network>(&model.network())) {
    for (const auto& trial : network->remembered) {
      extents.emplace_back(trial->first, trial->length);
      auto& rows = trials.emplace_back();
      std::int64_t source = 0;
      for (const auto* sources : {&trial->streams, &trial->stimuli}) {
        for (const Stream& changes : *sources) {
          const std::size_t stride =
              network->lasting[source] == timer_net::Lasting::kAnyTime ? 1 : 2;
          for (std::size_t i = 0; i < changes.size(); i += stride) {
            rows.push_back({source, i % 2 == 1, changes[i]});
          }
          ++source;
        }
      }
    }
  }
  Gather<Row> rows(std::move(trials));
  return {rows("source", &Row::source)("ends", &Row::ends)("step", &Row::step).columns, extents};
}

}  // namespace

void bind_facts(py::module_& module, py::class_<Model>& model) {
  using namespace py::literals;
  module.attr("THRESHOLD") = kThreshold;
  module.attr("IDLE_RATE") = kIdleRate;
  model.def_property_readonly("cues", &Model::cues)
      .def_property_readonly("solver", &Model::solver)
      .def_property_readonly("history", [](const Model& self) { return self.history().overall; })
      .def_property_readonly("stream_history",
                             [](const Model& self) { return self.history().streams; })
      .def_property_readonly("first", [](const Model& self) { return self.opening().first; })
      .def_property_readonly("end", [](const Model& self) { return self.position().end; })
      .def_property_readonly("timed", [](const Model& self) { return self.position().timed; })
      .def_property_readonly(
          "has_rates",
          [](const Model& self) { return std::holds_alternative<Network>(self.network()); })
      .def_property_readonly("hidden",
                             [](const Model& self) {
                               return std::visit([](auto& own) { return hidden_counts(own); },
                                                 self.network());
                             })
      .def(
          "mean_span",
          [](const Model& self, std::size_t stream, bool on) {
            return self.tally().mean_span(stream, on);
          },
          "stream"_a, "on"_a)
      .def(
          "is_instant",
          [](const Model& self, std::size_t stream) { return self.is_instant(stream); }, "stream"_a)
      .def("rates", [](const Model& self) { return release(rate_table(self)); })
      .def(
          "with_rates",
          [](const Model& self, const Array<double>& table) {
            return with_rates(self, to_vector(table));
          },
          "table"_a)
      .def("named_cues",
           [](const Model& self) {
             std::vector<std::pair<std::vector<std::pair<int, bool>>, bool>> all;
             for (auto& own : named_cues(std::get<timer_net::Network>(self.network()))) {
               all.emplace_back(std::move(own.marks), own.any);
             }
             return all;
           })
      .def_property_readonly("known_end",
                             [](const Model& self) -> std::optional<Step> {
                               const auto* network =
                                   std::get_if<timer_net::Network>(&self.network());
                               if (!network || network->calendar->known.steps.empty()) return {};
                               return network->calendar->known.steps.back();
                             })
      .def("last_counts",
           [](const Model& self) {
             const auto* network = std::get_if<timer_net::Network>(&self.network());
             return network && network->ending ? network->last_counts : std::vector<double>();
           })
      .def("remembered", remembered)
      .def("unit_starts", unit_starts)
      .def("n_parameters", n_parameters)
      .def("weber_fractions", weber_fractions);
}

}  // namespace ltddm::bindings
