#include "ltddm/sorting.hpp"

#include "bindings.hpp"

namespace ltddm::bindings {
namespace {

// An array for results, which is cut to their number once that is known.
template <class T>
struct Room {
  Array<T> array;

  explicit Room(const Array<std::int64_t>& lanes) : array(lanes.size()) {}
  std::span<T> all() { return {array.mutable_data(), static_cast<std::size_t>(array.size())}; }
  Array<T> first(std::size_t count) {
    array.resize({count});
    return array;
  }
};

template <class Time>
void bind_for_times(py::module_& module) {
  module.def(
      "changes",
      [](const Array<std::int64_t>& lanes, const Array<Time>& times,
         const Array<std::int8_t>& states) {
        auto [rises, falls, firsts, lasts, repeats] =
            sorting::changes(view(lanes), view(times), view(states));
        return std::tuple(release(std::move(rises)), release(std::move(falls)), to_array(firsts),
                          to_array(lasts), repeats);
      },
      py::arg("lanes"), py::arg("times"), py::arg("states"));
  module.def(
      "merged",
      [](const Array<std::int64_t>& lanes, const Array<Time>& on, const Array<Time>& off) {
        Room<std::int64_t> whose(lanes);
        Room<Time> starts(lanes), ends(lanes);
        const auto count = sorting::merge(view(lanes), view(on), view(off),
                                          {whose.all(), starts.all(), ends.all()});
        return std::tuple(whose.first(count), starts.first(count), ends.first(count));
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
        Room<double> waits(lanes);
        return waits.first(sorting::gaps(view(lanes), view(times), shortest, waits.all()));
      },
      py::arg("lanes"), py::arg("times"), py::arg("shortest"));
}

}  // namespace ltddm::bindings
