#include "ltddm/timing.hpp"
#include "spans.hpp"

namespace ltddm::bindings {
namespace {

// Each trial's true spans and its predicted ones, on one clock.
using Pairs = std::vector<std::pair<py::handle, py::handle>>;

// For each metric in turn, its sum over the trials for each stream.
template <class... Metrics>
auto by_stream(const Pairs& pairs, Metrics... metrics) {
  const std::vector<std::pair<SpansView, SpansView>> trials(pairs.begin(), pairs.end());
  const auto sums = [&](auto metric) {
    std::vector<double> totals(trials.at(0).first.streams.size());
    for (const auto& [truth, prediction] : trials) {
      for (std::size_t s = 0; s < totals.size(); ++s) {
        totals[s] += metric(truth.streams.at(s), prediction.streams.at(s), truth.length);
      }
    }
    return totals;
  };
  return without_gil([&] { return std::array{sums(metrics)...}; });
}

double in_both(OnSpans a, OnSpans b, Step) { return static_cast<double>(overlap(a, b)); }
double in_truth(OnSpans a, OnSpans, Step length) { return in_both(a, a, length); }
double in_prediction(OnSpans, OnSpans b, Step length) { return in_both(b, b, length); }

template <class T>
using Converted = py::array_t<T, py::array::c_style | py::array::forcecast>;

}  // namespace

void bind_metrics(py::module_& module) {
  using namespace py::literals;
  module.def(
      "ste",
      [](const Pairs& pairs, bool one_term) {
        return by_stream(pairs, one_term ? one_term_ste : ste)[0];
      },
      "pairs"_a, "one_term"_a);
  // The STE, and the steps that are ON in both, in the truth and in the prediction.
  module.def(
      "agreement",
      [](const Pairs& pairs) { return by_stream(pairs, ste, in_both, in_truth, in_prediction); },
      "pairs"_a);
  module.def(
      "timing_errors",
      [](const Converted<std::int64_t>& group, const Converted<double>& waited,
         const Converted<double>& predicted) {
        TimingErrors errors = timing_errors(view(group), view(waited), view(predicted));
        return std::pair(release(std::move(errors.error)), release(std::move(errors.plain_error)));
      },
      "group"_a, "waited"_a, "predicted"_a);
}

}  // namespace ltddm::bindings
