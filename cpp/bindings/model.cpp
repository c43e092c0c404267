// The calls of a Model that take data.

#include "ltddm/model.hpp"

#include <pybind11/native_enum.h>

#include "columns.hpp"
#include "spans.hpp"
#include "values.hpp"

namespace ltddm::bindings {
namespace {

using namespace py::literals;
using Targets = decltype(Questions::targets);
using Seeds = std::vector<std::uint64_t>;

constexpr double kFarthest = kMaxSteps / 2;  // a forecast looks this far past the longest clock

Stretch to_stretch(py::handle events) {
  return SpansView(get<"spans">(events)).stretch(get<"first">(get<"clock">(events)).cast<Step>());
}

// From Python's Events, which must be on the model's clock. There are stimuli for all or for none.
Trials to_trials(const std::vector<py::handle>& data, const std::vector<py::handle>& stimuli,
                 bool afresh, std::optional<const EventRows*> rows) {
  Trials trials{std::vector<Trial>(data.size()), afresh};
  for (std::size_t t = 0; t < data.size(); ++t) {
    const py::handle events = data[t];
    Trial& trial = trials.all[t];
    trial.data = to_stretch(events);
    if (!stimuli.empty()) trial.stimuli = to_stretch(stimuli.at(t));
    trial.timed = get<"timed">(get<"clock">(events)).cast<bool>();
    trial.known_start = get<"known_start">(events).cast<bool>();
    trial.ended = get<"ended">(events).cast<bool>();
    trial.watched = get<"watched">(events).cast<std::optional<Step>>();
    trial.instants = get<"instants">(events).cast<bool>();
    trial.window = get<"framed">(events).cast<bool>();
    if (!afresh && get<"sampled">(events).cast<bool>()) {
      trial.untold = to_vector(Array<Step>(get<"untold">(events)()));
    }
  }
  if (rows) (*rows)->hand_to(trials.all);
  return trials;
}

// The lengths are in steps, which need not be whole. `at` may have a row for each trial.
Questions to_questions(const std::optional<Array<Step>>& at, double within, double horizon,
                       double coverage, const Targets& targets) {
  const auto whole = [](double steps) { return std::min<double>(std::floor(steps), kFarthest); };
  Questions questions{{}, whole(within), whole(horizon), coverage, targets};
  if (at) questions.at.assign(at->data(), at->data() + at->size());
  if (at && at->ndim() == 2) questions.each = static_cast<std::size_t>(at->shape(1));
  return questions;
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
  py::class_<timer_net::Tuning> tuning(module, "Tuning");
  tuning.def(py::init()).def_readwrite("without", &timer_net::Tuning::without);
#define LTDDM_BIND(name, value) tuning.def_readwrite(#name, &timer_net::Tuning::name);
  LTDDM_TUNING(LTDDM_BIND)
#undef LTDDM_BIND
  py::class_<Settings>(module, "Settings")
      .def(py::init<Cues, Solver, std::optional<std::size_t>, double, std::size_t,
                    std::optional<double>, std::optional<bool>, std::uint64_t, bool,
                    timer_net::Tuning>(),
           "cues"_a, "solver"_a, "hidden"_a, "learning_rate"_a, "epochs"_a, "initial_rate"_a,
           "learn_unfinished"_a, "seed"_a, "clamped"_a, "tuning"_a)
      .def_readonly("learning_rate", &Settings::learning_rate)
      .def_readonly("learn_unfinished", &Settings::learn_unfinished)
      .def_property_readonly("leaves_choice", &Settings::leaves_choice);
  py::class_<Known>(module, "Known")
      .def(py::init([](const Array<Step>& steps, const std::vector<bool>& nominal,
                       const Array<double>& cells) {
             return Known{to_vector(steps), to_values(nominal, cells)};
           }),
           "steps"_a, "nominal"_a, "cells"_a)
      .def_property_readonly("end", [](const Known& self) { return self.steps.back(); });
  py::class_<Calendar>(module, "Calendar")
      .def(py::init())
      .def(py::init([](const Array<double>& changes, const Array<double>& offsets, double origin,
                       double step, const Array<double>& holidays) {
             return Calendar{
                 {true, to_vector(changes), to_vector(offsets)}, origin, step, to_vector(holidays)};
           }),
           "changes"_a, "offsets"_a, "origin"_a, "step"_a, "holidays"_a)
      .def_readwrite("known", &Calendar::known);
  py::class_<EventRows>(module, "EventRows")
      .def(py::init([](const Array<Step>& trials, const Array<Step>& steps,
                       const Array<Step>& streams, const std::vector<bool>& nominal,
                       const Array<double>& cells) {
             return EventRows{to_vector(trials), to_vector(steps), to_vector(streams),
                              to_values(nominal, cells)};
           }),
           "trials"_a, "steps"_a, "streams"_a, "nominal"_a, "cells"_a);
  py::class_<Questions>(module, "Questions")
      .def(py::init(&to_questions), "at"_a, "within"_a, "horizon"_a, "coverage"_a, "targets"_a);
  py::class_<Trials>(module, "Trials")
      .def(py::init(&to_trials), "data"_a, "stimuli"_a, "afresh"_a, "events"_a);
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
      .def("with_known", &Model::with_known, "known"_a)
      .def("save", [](const Model& self) { return to_arrays(self.save()); })
      .def_static(
          "load", [](const Arrays& arrays) { return Model::load(to_fields(arrays)); }, "arrays"_a);
}

Columns predict_columns(const Model& self, const Trials& trials, const Control& control) {
  Gather<Span> gather(without_gil([&] { return self.predict(trials, control); }));
  gather("stream", &Span::stream)("kind", &Span::on);
  return gather("actual", &Span::actual)("predicted", &Span::predicted).columns;
}

Columns evaluate_columns(const Model& self, const Trials& trials, const Control& control) {
  Gather<Evaluation> gather(
      without_gil([&] { return evaluate(self.spans(trials, false, control)); }));
  gather("stream", &Evaluation::stream)("kind", &Evaluation::on)("spans", &Evaluation::spans);
  return gather("error", &Evaluation::error)("plain_error", &Evaluation::plain_error).columns;
}

Columns outlook_columns(const Model& self, const Trials& trials, const Questions& questions,
                        const Control& control) {
  using Row = CaseAnswer;
  Gather<Row> gather(without_gil([&] { return self.outlook(trials, questions, control); }));
  gather("moment", &Row::moment)("at", &Row::at)("ended", &Row::ended);
  gather("next_stream", &Row::next_stream)("next_time", &Row::next_step)("chance", &Row::chance);
  return gather("remaining", &Row::remaining)("remaining_low", &Row::least)("remaining_high",
                                                                            &Row::most)
      .columns;
}

Columns forecast_columns(const Model& self, const Trials& trials, const Questions& questions,
                         const Control& control) {
  Gather<Answer> gather(without_gil([&] { return self.forecast(trials, questions, control); }));
  gather("moment", &Answer::moment)("at", &Answer::at)("stream", &Answer::stream);
  gather("kind", &Answer::on)("predicted", &Answer::predicted)("earliest", &Answer::earliest);
  return gather("latest", &Answer::latest)("chance", &Answer::chance)("next", &Answer::next)
      .columns;
}

Columns count_columns(const Model& self, const Trials& trials, const Questions& questions,
                      const Control& control) {
  using Row = CountAnswer;
  Gather<Row> gather(without_gil([&] { return self.count(trials, questions, control); }));
  gather("moment", &Row::moment)("at", &Row::at)("stream", &Row::stream);
  return gather("expected", &Row::expected)("low", &Row::low)("high", &Row::high).columns;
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

// A surprise, with its span's prediction and beginning.
struct Miss : Surprise {
  double expected = std::numeric_limits<double>::quiet_NaN(), since = expected;
};

// `spans` are in order of stream, and then of step, with the open one last.
Miss miss_of(const Surprise& row, std::span<const Span> spans, bool open) {
  const auto own = std::ranges::equal_range(spans, row.stream, {}, &Span::stream);
  const auto span = std::ranges::partition_point(
      own, [&](const Span& one) { return open ? !std::isnan(one.actual) : one.actual < row.step; });
  if (span == own.end() || span->on != row.on || (!open && span->actual != row.step)) return {row};
  return {row, open ? span->due : span->predicted, span->begin};
}

// Of the switches, or else of the spans that are open at the end.
Columns surprise_columns(const Model& self, const Trials& trials, bool open,
                         const Control& control) {
  Gather<Miss> gather(without_gil([&] {
    const Model::Rows<Span> spans = self.spans(trials, false, control);
    Model::Rows<Miss> rows;
    for (const Judgement& trial : self.assess(trials, control)) {
      const std::vector<Span>& own = spans[rows.size()];
      auto& misses = rows.emplace_back();
      for (const Surprise& row : open ? trial.open : trial.switches) {
        misses.push_back(miss_of(row, own, open));
      }
    }
    return rows;
  }));
  gather("stream", &Miss::stream)("kind", &Miss::on)("time", &Miss::step);
  gather("surprise", &Miss::nats)("quantile", &Miss::quantile);
  return gather("expected", &Miss::expected)("since", &Miss::since).columns;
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
      .def("evaluate", evaluate_columns, "trials"_a, "control"_a)
      .def("forecast", forecast_columns, "trials"_a, "questions"_a, "control"_a)
      .def("count", count_columns, "trials"_a, "questions"_a, "control"_a)
      .def("outlook", outlook_columns, "trials"_a, "questions"_a, "control"_a)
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

}  // namespace

void bind_model(py::module_& module) {
  bind_inputs(module);
  py::class_<Model> model(module, "Model");
  bind_learning(model);
  bind_verbs(model);
  bind_facts(module, model);
  bind_explanation(module, model);
}

}  // namespace ltddm::bindings
