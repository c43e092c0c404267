// What a network of hidden timers says of itself.

#include "ltddm/explanation.hpp"

#include <pybind11/native_enum.h>

#include "bindings.hpp"
#include "ltddm/model.hpp"

namespace ltddm::bindings {

void bind_explanation(py::module_& module, py::class_<Model>& model) {
  using timer_net::Account, timer_net::Condition, timer_net::Effect, timer_net::Finding,
      timer_net::Rates, timer_net::TimerView, timer_net::Words;
  using enum timer_net::Unit;
  py::native_enum<timer_net::Unit>(module, "Unit", "enum.Enum")
      .value("number", number)
      .value("count", count)
      .value("backlog", backlog)
      .value("share", share)
      .value("ratio", ratio)
      .value("steps", steps)
      .value("log_steps", log_steps)
      .value("offset", offset)
      .value("hour", hour)
      .value("wall", wall)
      .value("week", week)
      .value("weekday", weekday)
      .value("month", month)
      .value("mark", mark)
      .value("state", state)
      .value("category", category)
      .value("flag", flag)
      .finalize();
  module.def("kinds_of_timer", timer_net::kinds_of_timer);
  py::class_<Words>(module, "Words")
      .def_readonly("reading", &Words::reading)
      .def_readonly("range", &Words::range)
      .def_readonly("zero", &Words::zero)
      .def_readonly("own", &Words::own)
      .def_readonly("gist", &Words::gist);
  py::class_<TimerView>(module, "TimerView")
      .def_readonly("reads", &TimerView::reads)
      .def_readonly("words", &TimerView::words)
      .def_readonly("unit", &TimerView::unit)
      .def_readonly("of", &TimerView::of)
      .def_readonly("period", &TimerView::period)
      .def_readonly("offset", &TimerView::offset)
      .def_readonly("given", &TimerView::given)
      .def_readonly("on_wall", &TimerView::on_wall)
      .def_readonly("marks", &TimerView::marks)
      .def_readonly("wait", &TimerView::wait)
      .def_readonly("terms", &TimerView::terms)
      .def_readonly("edges", &TimerView::edges);
  py::class_<Effect>(module, "Effect")
      .def_readonly("unit", &Effect::unit)
      .def_readonly("stream", &Effect::stream)
      .def_readonly("on", &Effect::on)
      .def_readonly("worth", &Effect::worth)
      .def_readonly("strength", &Effect::strength)
      .def_readonly("along", &Effect::along)
      .def_readonly("across", &Effect::across)
      .def_readonly("gains", &Effect::gains)
      .def_readonly("events", &Effect::events);
  py::class_<Condition>(module, "Condition")
      .def_readonly("timer", &Condition::timer)
      .def_readonly("ranges", &Condition::ranges)
      .def_readonly("below", &Condition::below)
      .def_readonly("above", &Condition::above);
  py::class_<Finding>(module, "Finding")
      .def_readonly("conditions", &Finding::conditions)
      .def_readonly("share", &Finding::share)
      .def_readonly("exposure", &Finding::exposure)
      .def_readonly("kept", &Finding::kept);
  py::class_<Rates>(module, "Rates")
      .def_readonly("timer", &Rates::timer)
      .def_readonly("events", &Rates::events)
      .def_readonly("exposures", &Rates::exposures);
  py::class_<Account>(module, "Account")
      .def_readonly("forgot", &Account::forgot)
      .def_readonly("known", &Account::known)
      .def_readonly("output", &Account::output)
      .def_readonly("events", &Account::events)
      .def_readonly("exposure", &Account::exposure)
      .def_readonly("findings", &Account::findings)
      .def_readonly("nats", &Account::nats)
      .def_readonly("excluded_by", &Account::excluded_by);
  model
      .def("effects",
           [](const Model& self) {
             const auto* network = std::get_if<timer_net::Network>(&self.network());
             return network ? timer_net::effects(*network) : std::vector<Effect>();
           })
      .def(
          "accounts",
          [](const Model& self) {
            return timer_net::accounts(std::get<timer_net::Network>(self.network()));
          },
          py::call_guard<py::gil_scoped_release>());
}

}  // namespace ltddm::bindings
