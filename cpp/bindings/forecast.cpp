#include <limits>
#include <stdexcept>

#include "bindings.hpp"
#include "ltddm/forecaster.hpp"

namespace ltddm::forecast {
namespace {

using namespace bindings;

// Python's lock keeps other threads out while a batch runs without the GIL, but not a signal
// handler on the same thread. That may read, since a batch that can be stopped works on copies.
class Guarded {
 public:
  Guarded(double coverage, double min_gap) : forecaster_(coverage, min_gap) {}

  const Forecaster& read() const { return forecaster_; }

  Forecaster& change() {
    if (busy_) throw std::runtime_error("the forecaster is in the middle of learn_many");
    return forecaster_;
  }

  std::size_t learn(const Batch& batch, std::span<Forecast> before, const Control& control) {
    Forecaster& forecaster = change();
    busy_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> done(&busy_, [](bool* busy) { *busy = false; });
    py::gil_scoped_release released;
    return forecaster.learn(batch, before, control);
  }

 private:
  Forecaster forecaster_;
  bool busy_ = false;
};

Array<double> table(py::ssize_t rows, py::ssize_t columns) {
  return Array<double>({rows, columns});
}

Kind to_kind(int kind) {
  if (kind < 0 || kind > 2) throw std::invalid_argument("unknown state");
  return static_cast<Kind>(kind);
}

py::tuple learn_many(Guarded& self, const Array<std::int64_t>& streams, const Array<double>& times,
                     const Array<std::int8_t>& kinds, std::size_t zone, int threads,
                     py::object progress) {
  // Copies, which no other thread can change once they have been checked.
  const auto own_streams = to_vector(streams);
  const auto own_times = to_vector(times);
  std::vector<Kind> own_kinds;
  for (const auto kind : view(kinds)) own_kinds.push_back(to_kind(kind));
  auto before = table(times.size(), 4);
  const auto out_of_order =
      self.learn({own_streams, own_times, own_kinds, zone},
                 {reinterpret_cast<Forecast*>(before.mutable_data()), own_times.size()},
                 python_control(threads, progress));
  return py::make_tuple(before, out_of_order);
}

py::object predict(const Guarded& self, std::size_t stream) {
  const auto next = self.read().predict(stream);
  if (!next) return py::none();
  return py::make_tuple(next->time, next->earliest, next->latest, next->deadline);
}

py::tuple summaries(const Guarded& self, const Array<std::int64_t>& streams, double now) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  auto times = table(streams.size(), 5);
  Array<std::int64_t> counts({streams.size(), py::ssize_t{5}});
  double* time = times.mutable_data();
  std::int64_t* count = counts.mutable_data();
  for (const auto stream : view(streams)) {
    const Summary row = self.read().summary(static_cast<std::size_t>(stream), now);
    const Forecast next = row.forecast.value_or(Forecast{kNan, kNan, kNan, kNan});
    time = std::ranges::copy(
               std::array{row.last, next.time, next.earliest, next.latest, next.deadline}, time)
               .out;
    count = std::ranges::copy(std::array{static_cast<std::int64_t>(row.status),
                                         static_cast<std::int64_t>(row.kind), row.events,
                                         row.duplicates, row.out_of_order},
                              count)
                .out;
  }
  return py::make_tuple(times, counts);
}

}  // namespace

void bind(py::module_& module) {
  module.attr("MOST_STREAMS") = kMostStreams;
  py::class_<Guarded>(module, "Forecaster")
      .def(py::init<double, double>())
      .def("add_zone",
           [](Guarded& self, const Array<double>& changes, const Array<double>& offsets) {
             return self.change().add_zone({true, to_vector(changes), to_vector(offsets)});
           })
      .def("learn",
           [](Guarded& self, std::size_t stream, double time, int kind, std::size_t zone) {
             return self.change().learn(stream, time, to_kind(kind), zone);
           })
      .def("learn_many", learn_many)
      .def("holds",
           [](const Guarded& self, std::size_t stream) { return self.read().holds(stream); })
      .def("predict", predict)
      .def("summaries", summaries)
      .def("zone", [](const Guarded& self,
                      std::size_t stream) { return self.read().summary(stream, 0).zone; })
      .def("pause", [](Guarded& self, std::size_t stream) { self.change().pause(stream); })
      .def("forget", [](Guarded& self, std::size_t stream) { self.change().forget(stream); })
      .def("state",
           [](const Guarded& self, const Array<std::int64_t>& streams) {
             State state = self.read().state(view(streams));
             return py::make_tuple(release(std::move(state.doubles)),
                                   release(std::move(state.floats)),
                                   release(std::move(state.shorts)));
           })
      .def("restore", [](Guarded& self, const Array<double>& doubles, const Array<float>& floats,
                         const Array<std::uint16_t>& shorts) {
        return self.change().restore({to_vector(doubles), to_vector(floats), to_vector(shorts)});
      });
}

}  // namespace ltddm::forecast
