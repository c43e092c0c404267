#include "ltddm/sorting.hpp"

#include "bindings.hpp"

namespace ltddm::bindings {
namespace {

template <class Time>
void bind_for_times(py::module_& module) {
  module.def(
      "ordered",
      [](const Array<std::int64_t>& lanes, const Array<Time>& times) {
        return release(sorting::order(view(lanes), view(times)));
      },
      py::arg("lanes"), py::arg("times"));
  module.def(
      "merged",
      [](const Array<std::int64_t>& lanes, const Array<Time>& on, const Array<Time>& off) {
        auto spans = sorting::merge(view(lanes), view(on), view(off));
        return std::tuple(release(std::move(spans.lanes)), release(std::move(spans.on)),
                          release(std::move(spans.off)));
      },
      py::arg("lanes"), py::arg("on"), py::arg("off"));
}

}  // namespace

void bind_sorting(py::module_& module) {
  bind_for_times<std::int64_t>(module);
  bind_for_times<double>(module);
  module.def(
      "gaps",
      [](const Array<std::int64_t>& lanes, const Array<double>& times, double shortest) {
        return release(sorting::gaps(view(lanes), view(times), shortest));
      },
      py::arg("lanes"), py::arg("times"), py::arg("shortest"));
}

}  // namespace ltddm::bindings
