#include "ltddm/likelihood.hpp"
#include "ltddm/paper.hpp"
#include "ltddm/run.hpp"
#include "packing.hpp"
#include "runs.hpp"

// Python never sees a network or a state change: each function works on copies, and returns them.
// So a failure leaves a model as it was, and threads can share one.
namespace ltddm::bindings {
namespace {

using Doubles = std::map<std::string, Array<double>>;
using Trials = std::vector<Sequence>;

// Keeps pybind11 from turning a State into a list.
struct Held {
  State state;
};

Doubles to_doubles(const Packed& packed) {
  Doubles arrays;
  for (const auto& [name, values] : packed) arrays.emplace(name, to_array(values));
  return arrays;
}

Packed to_packed(const Doubles& arrays) {
  Packed packed;
  for (const auto& [name, values] : arrays) packed.emplace(name, to_vector(values));
  return packed;
}

template <class Work>
auto released(Work work) {
  py::gil_scoped_release release;
  return work();
}

template <class Rule>
std::pair<Network, Held> learned(Network network, const Sequence& data, Held at, const Rule& rule,
                                 Control control) {
  learn(network, data, at.state, rule, control);
  return {std::move(network), std::move(at)};
}

void bind_values(py::module_& module) {
  py::enum_<Cues>(module, "Cues")
      .value("all", Cues::all)
      .value("own", Cues::own)
      .value("none", Cues::none);
  py::class_<Control>(module, "Control").def(py::init(&python_control), py::keep_alive<1, 3>());
  py::class_<Sequence>(module, "Sequence")
      .def(py::init([](py::handle streams, py::handle stimuli, bool known_start) {
        const RunsView runs(streams);
        return Sequence{runs.length, runs.changes(), RunsView(stimuli).changes(), known_start};
      }));
  py::class_<Network>(module, "Network")
      .def(py::init<Cues, std::size_t, std::size_t>())
      .def(py::init([](Cues cues, std::size_t streams, std::size_t stimuli, const Doubles& arrays) {
        return unpack(cues, streams, stimuli, to_packed(arrays));
      }))
      .def("arrays", [](const Network& network) { return to_doubles(pack(network)); });
  py::class_<Held>(module, "State")
      .def(py::init())
      .def(py::init([](const Network& network, const Doubles& arrays) {
        return Held{unpack(network, to_packed(arrays))};
      }))
      .def("arrays", [](const Held& held) { return to_doubles(pack(held.state)); });
}

void bind_verbs(py::module_& module) {
  PYBIND11_NUMPY_DTYPE(Span, stream, on, begin, actual, predicted);
  module.def("predict", [](const Network& network, const Sequence& data, Held at, Control control) {
    const auto spans = released([&] { return predict(network, data, at.state, control); });
    return std::pair(to_array(spans), std::move(at));
  });
  module.def("replay", [](const Network& network, const Sequence& data, Held at,
                          const Array<Step>& probes, Control control) {
    const auto played =
        released([&] { return replay(network, data, at.state, view(probes), control); });
    py::list evidence;
    for (const std::vector<double>& unit : played.evidence) {
      if (probes.size() > 0) evidence.append(to_array(unit));
    }
    return py::make_tuple(to_runs(played.outputs, data.length), to_runs(played.hidden, data.length),
                          evidence, std::move(at));
  });
  module.def("generate", [](const Network& network, const Sequence& data, Held at, double noise,
                            std::uint64_t seed, Control control) {
    const auto played =
        released([&] { return generate(network, data, at.state, {noise, seed}, control); });
    return to_runs(played.outputs, data.length);
  });
}

void bind_solvers(py::module_& module) {
  const auto no_gil = py::call_guard<py::gil_scoped_release>();
  module.def("mean_span", [](const Trials& trials) { return paper::mean_span(trials); });
  module.def("randomized",
             [](Network network, std::size_t hidden, double bound, std::uint64_t seed) {
               paper::randomize(network, hidden, bound, seed);
               return network;
             });
  py::class_<paper::Rule>(module, "PaperRule").def(py::init<double, double, bool>());
  py::class_<likelihood::Rule>(module, "OnlineRule").def(py::init<double, bool>());
  module.def(
      "fit_paper",
      [](Network network, const Trials& trials, std::size_t epochs, const paper::Rule& rule,
         Control control) {
        auto history = paper::fit(network, trials, epochs, rule, control).overall;
        return std::pair(std::move(network), std::move(history));
      },
      no_gil);
  module.def(
      "fit_likelihood",
      [](Network network, const Trials& trials, std::optional<std::size_t> hidden,
         bool learn_unfinished, std::uint64_t seed, Control control) {
        auto history =
            likelihood::fit(network, trials, {hidden, learn_unfinished, seed}, control).overall;
        return std::pair(std::move(network), std::move(history));
      },
      no_gil);
  module.def("learn", learned<paper::Rule>, no_gil);
  module.def("learn", learned<likelihood::Rule>, no_gil);
}

}  // namespace

void bind_network(py::module_& module) {
  bind_values(module);
  bind_verbs(module);
  bind_solvers(module);
}

}  // namespace ltddm::bindings
