#include "ltddm/timing.hpp"
#include "spans.hpp"

namespace ltddm::bindings {
namespace {

// Takes two blocks of the same shape, and gives a number for each stream of each trial.
template <class Metric>
auto by_stream(Metric metric) {
  return [metric](py::object true_spans, py::object predicted_spans,
                  const std::vector<Step>& n_steps) {
    const SpansView truth(true_spans), prediction(predicted_spans);
    return release(without_gil([&] {
      std::vector<double> values;
      for (std::size_t i = 0; i < truth.streams.size(); ++i) {
        const Step length = n_steps.at(i * n_steps.size() / truth.streams.size());
        values.push_back(metric(truth.streams[i], prediction.streams.at(i), length));
      }
      return values;
    }));
  };
}

}  // namespace

void bind_metrics(py::module_& module) {
  using namespace py::literals;
  module.def("ste", by_stream([](OnSpans a, OnSpans b, Step length) { return ste(a, b, length); }),
             "truth"_a, "prediction"_a, "n_steps"_a);
  module.def("one_term_ste", by_stream(one_term_ste), "truth"_a, "prediction"_a, "n_steps"_a);
  module.def("overlap", by_stream([](OnSpans a, OnSpans b, Step) {
               return static_cast<double>(overlap(a, b));
             }),
             "truth"_a, "prediction"_a, "n_steps"_a);
  module.def(
      "timing_errors",
      [](const Array<std::int64_t>& group, const Array<double>& waited,
         const Array<double>& predicted) {
        TimingErrors errors = timing_errors(view(group), view(waited), view(predicted));
        return std::pair(release(std::move(errors.error)), release(std::move(errors.plain_error)));
      },
      "group"_a, "waited"_a, "predicted"_a);
}

}  // namespace ltddm::bindings
