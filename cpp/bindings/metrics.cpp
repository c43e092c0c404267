#include "runs.hpp"

namespace ltddm::bindings {
namespace {

// Takes two Runs of the same shape, and gives a number for each stream.
template <class Metric>
auto by_stream(Metric metric) {
  return [metric](py::handle truth_runs, py::handle prediction_runs) {
    const RunsView truth(truth_runs), prediction(prediction_runs);
    std::vector<decltype(metric({}, {}, 0))> values;
    {
      py::gil_scoped_release released;
      for (std::size_t i = 0; i < truth.streams.size(); ++i) {
        values.push_back(metric(truth.streams[i], prediction.streams.at(i), truth.length));
      }
    }
    return to_array(values);
  };
}

}  // namespace

void bind_metrics(py::module_& module) {
  module.def("ste", by_stream(ste));
  module.def("overlap", by_stream([](Runs a, Runs b, Step) { return overlap(a, b); }));
}

}  // namespace ltddm::bindings
