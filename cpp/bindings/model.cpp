#include "ltddm/model.hpp"

#include <pybind11/native_enum.h>

#include "rates.hpp"
#include "spans.hpp"

namespace ltddm::bindings {
namespace {

using namespace py::literals;
using Seeds = std::vector<std::uint64_t>;

// A table as its named columns.
using Columns = std::map<std::string, py::array>;

// Gathers columns from the rows of all trials. The first says which trial each row is of.
template <class Row>
class Gather {
 public:
  explicit Gather(Model::Rows<Row> trials) : trials_(std::move(trials)) {
    std::vector<std::int64_t> trial;
    for (std::int64_t t = 0; const auto& rows : trials_)
      trial.insert(trial.end(), rows.size(), t++);
    count_ = std::ssize(trial);
    columns.emplace("trial", release(std::move(trial)));
  }

  template <class T, class Base>
  Gather& operator()(const char* name, T Base::* member) {
    Array<T> column(count_);
    T* next = column.mutable_data();
    for (const auto& rows : trials_) next = std::ranges::transform(rows, next, member).out;
    columns.emplace(name, std::move(column));
    return *this;
  }

  Columns columns;

 private:
  Model::Rows<Row> trials_;
  py::ssize_t count_;
};

// The first step and the length of each trial of a block.
using Extents = std::vector<std::pair<Step, Step>>;

Trials to_trials(py::object data, const Extents& extents, py::object stimuli,
                 const Extents& stimuli_extents, const std::vector<bool>& timed,
                 const std::vector<bool>& known_start, const std::vector<bool>& ended,
                 const std::vector<Step>& untold, bool afresh) {
  const std::size_t count = extents.size();
  Trials trials{std::vector<Trial>(count), afresh};
  const auto fill = [&](const SpansView& spans, const Extents& steps, Stretch Trial::* part) {
    for (std::size_t t = 0; t < count; ++t) {
      trials.all[t].*part = spans.stretch(t, count, steps.at(t).first, steps.at(t).second);
    }
  };
  fill(SpansView(data), extents, &Trial::data);
  if (!stimuli.is_none()) fill(SpansView(stimuli), stimuli_extents, &Trial::stimuli);
  for (std::size_t t = 0; t < count; ++t) {
    Trial& trial = trials.all[t];
    trial.timed = timed.at(t), trial.known_start = known_start.at(t), trial.ended = ended.at(t);
  }
  trials.all.at(0).untold = untold;
  return trials;
}

void bind_inputs(py::module_& module) {
  py::native_enum<Cues>(module, "Cues", "enum.Enum")
      .value("all", Cues::all)
      .value("own", Cues::own)
      .value("none", Cues::none)
      .finalize();
  py::native_enum<Solver>(module, "Solver", "enum.Enum")
      .value("likelihood", Solver::likelihood)
      .value("paper", Solver::paper)
      .finalize();
  py::class_<Control>(module, "Control")
      .def(py::init(
               [](int threads, py::object progress) { return python_control(threads, progress); }),
           "threads"_a, "progress"_a, py::keep_alive<1, 3>());
  py::class_<Settings>(module, "Settings")
      .def(py::init<Cues, Solver, std::optional<std::size_t>, double, std::size_t,
                    std::optional<double>, std::optional<bool>, std::uint64_t, bool>(),
           "cues"_a, "solver"_a, "hidden"_a, "learning_rate"_a, "epochs"_a, "initial_rate"_a,
           "learn_unfinished"_a, "seed"_a, "clamped"_a);
  py::class_<Calendar>(module, "Calendar")
      .def(py::init())
      .def(py::init([](const Array<double>& changes, const Array<double>& offsets, double origin,
                       double step) {
             return Calendar{{true, to_vector(changes), to_vector(offsets)}, origin, step};
           }),
           "changes"_a, "offsets"_a, "origin"_a, "step"_a);
  py::class_<Trials>(module, "Trials")
      .def(py::init(&to_trials), "data"_a, "extents"_a, "stimuli"_a, "stimuli_extents"_a, "timed"_a,
           "known_start"_a, "ended"_a, "untold"_a, "afresh"_a);
}

void bind_learning(py::class_<Model>& model) {
  const auto no_gil = py::call_guard<py::gil_scoped_release>();
  model.def_static("fit", &Model::fit, "settings"_a, "trials"_a, "calendar"_a, "control"_a, no_gil)
      .def_static("blank", &Model::blank, "settings"_a, "trials"_a, "calendar"_a, no_gil)
      .def("learned", &Model::learned, "settings"_a, "trials"_a, "control"_a, no_gil)
      .def(
          "after",
          [](const Model& self, const Trials& trials, const Control& control) {
            return self.after(trials.all.at(0), control);
          },
          "trials"_a, "control"_a, no_gil)
      .def("save", [](const Model& self) { return to_arrays(self.save()); })
      .def_static(
          "load", [](const Arrays& arrays) { return Model::load(to_fields(arrays)); }, "arrays"_a);
}

Columns predict_columns(const Model& self, const Trials& trials, const Control& control) {
  Gather<Span> gather(without_gil([&] { return self.predict(trials, control); }));
  gather("stream", &Span::stream)("on", &Span::on)("begin", &Span::begin);
  return gather("actual", &Span::actual)("predicted", &Span::predicted).columns;
}

Columns forecast_columns(const Model& self, const Trials& trials, const Array<Step>& at,
                         double within, double horizon, double coverage, const Control& control) {
  const Questions questions{to_vector(at), within, horizon, coverage};
  Gather<Answer> gather(without_gil([&] { return self.forecast(trials, questions, control); }));
  gather("moment", &Answer::moment)("at", &Answer::at)("stream", &Answer::stream);
  gather("on", &Answer::on)("predicted", &Answer::predicted)("earliest", &Answer::earliest);
  return gather("latest", &Answer::latest)("chance", &Answer::chance)("next", &Answer::next)
      .columns;
}

// The log-likelihood and its number of events, over all trials.
std::pair<double, std::size_t> log_likelihood(const Model& self, const Trials& trials,
                                              const Control& control) {
  std::pair<double, std::size_t> total;
  for (const Judgement& trial : without_gil([&] { return self.assess(trials, control); })) {
    total.first += trial.log_likelihood, total.second += trial.events;
  }
  return total;
}

// Of the switches, or else of the spans that are open at the end.
Columns surprise_columns(const Model& self, const Trials& trials, bool open,
                         const Control& control) {
  Model::Rows<Surprise> rows;
  for (Judgement& trial : without_gil([&] { return self.assess(trials, control); })) {
    rows.push_back(std::move(open ? trial.open : trial.switches));
  }
  Gather<Surprise> gather(std::move(rows));
  gather("stream", &Surprise::stream)("on", &Surprise::on)("time", &Surprise::step);
  return gather("surprise", &Surprise::nats)("quantile", &Surprise::quantile).columns;
}

// For each trial: its steps, and each unit's states and evidence at them.
auto trace_arrays(const Model& self, const Trials& trials, const Control& control) {
  std::vector<std::tuple<Array<Step>, Array<std::uint8_t>, Array<double>>> arrays;
  for (Trace& trace : without_gil([&] { return self.trace(trials, control); })) {
    arrays.emplace_back(release(std::move(trace.steps)), release(std::move(trace.states)),
                        release(std::move(trace.evidence)));
  }
  return arrays;
}

void bind_verbs(py::class_<Model>& model) {
  model.def("predict", predict_columns, "trials"_a, "control"_a)
      .def("forecast", forecast_columns, "trials"_a, "at"_a, "within"_a, "horizon"_a, "coverage"_a,
           "control"_a)
      .def("log_likelihood", log_likelihood, "trials"_a, "control"_a)
      .def("surprise", surprise_columns, "trials"_a, "open"_a, "control"_a)
      .def("trace", trace_arrays, "trials"_a, "control"_a)
      .def(
          "replay",
          [](const Model& self, const Trials& trials, const Control& control) {
            return to_spans(without_gil([&] { return self.replay(trials, control); }));
          },
          "trials"_a, "control"_a)
      .def(
          "generate",
          [](const Model& self, const Trials& trials, double noise, const Seeds& seeds,
             const Control& control) {
            return to_spans(
                without_gil([&] { return self.generate(trials, noise, seeds, control); }));
          },
          "trials"_a, "noise"_a, "seeds"_a, "control"_a)
      .def(
          "simulate",
          [](const Model& self, const Trials& trials, const Seeds& seeds, const Control& control) {
            return to_spans(without_gil([&] { return self.simulate(trials, seeds, control); }));
          },
          "trials"_a, "seeds"_a, "control"_a);
}

void bind_effects(py::module_& module) {
  using gains::Effect, gains::TimerView;
  py::class_<TimerView>(module, "TimerView")
      .def_readonly("reads", &TimerView::reads)
      .def_readonly("of", &TimerView::of)
      .def_readonly("period", &TimerView::period)
      .def_readonly("marks", &TimerView::marks)
      .def_readonly("edges", &TimerView::edges);
  py::class_<Effect>(module, "Effect")
      .def_readonly("unit", &Effect::unit)
      .def_readonly("stream", &Effect::stream)
      .def_readonly("on", &Effect::on)
      .def_readonly("worth", &Effect::worth)
      .def_readonly("along", &Effect::along)
      .def_readonly("across", &Effect::across)
      .def_readonly("gains", &Effect::gains)
      .def_readonly("events", &Effect::events);
}

// Every switch of the streams and stimuli that a network of hidden timers remembers, and the first
// step and length of each trial. An instant has no end.
std::tuple<Columns, Extents> remembered(const Model& model) {
  struct Row {
    std::int64_t source;
    bool ends;
    Step step;
  };
  Model::Rows<Row> trials;
  Extents extents;
  if (const auto* network = std::get_if<gains::Network>(&model.network())) {
    for (const auto& trial : network->remembered) {
      extents.emplace_back(trial->first, trial->length);
      auto& rows = trials.emplace_back();
      std::int64_t source = 0;
      for (const auto* sources : {&trial->streams, &trial->stimuli}) {
        for (const Stream& changes : *sources) {
          const std::size_t stride = network->lasting[source] == gains::Lasting::kAnyTime ? 1 : 2;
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

void bind_facts(py::class_<Model>& model) {
  model.def_property_readonly("cues", &Model::cues)
      .def_property_readonly("solver", &Model::solver)
      .def_property_readonly("history", [](const Model& self) { return self.history().overall; })
      .def_property_readonly("stream_history",
                             [](const Model& self) { return self.history().streams; })
      .def_property_readonly("first", [](const Model& self) { return self.opening().first; })
      .def_property_readonly("end", [](const Model& self) { return self.position().end; })
      .def_property_readonly("timed", [](const Model& self) { return self.position().timed; })
      .def_property_readonly("primed", [](const Model& self) { return self.position().primed; })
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
      .def("rates", rate_table)
      .def(
          "with_rates",
          [](const Model& self, const Array<double>& table) {
            return with_rates(self, to_vector(table));
          },
          "table"_a)
      .def("effects",
           [](const Model& self) {
             const auto* network = std::get_if<gains::Network>(&self.network());
             return network ? gains::effects(*network) : std::vector<gains::Effect>();
           })
      .def("remembered", remembered)
      .def("unit_starts", unit_starts)
      .def("weber_fractions", weber_fractions);
}

}  // namespace

void bind_model(py::module_& module) {
  module.attr("THRESHOLD") = kThreshold;
  bind_inputs(module);
  bind_effects(module);
  py::class_<Model> model(module, "Model");
  bind_learning(model);
  bind_verbs(model);
  bind_facts(model);
}

}  // namespace ltddm::bindings
