#include <chrono>
#include <cmath>
#include <stdexcept>

#include "bindings.hpp"
#include "ltddm/forecaster.hpp"

// It needs Python.h, which pybind11 includes.
#include <datetime.h>

namespace ltddm::forecast {
namespace {

using namespace bindings;
using namespace pybind11::literals;

// Python's lock keeps other threads out while a batch runs without the GIL, but not a signal
// handler on the same thread. That may read, since a batch that can be stopped works on copies.
class Guarded {
 public:
  const Forecaster& read() const { return forecaster_; }

  Forecaster& change() {
    if (busy_) throw std::runtime_error("the forecaster is in the middle of a batch");
    return forecaster_;
  }

  auto without_gil(auto work) {
    Forecaster& forecaster = change();
    busy_ = true;
    const std::unique_ptr<bool, void (*)(bool*)> done(&busy_, [](bool* busy) { *busy = false; });
    py::gil_scoped_release released;
    return work(forecaster);
  }

 private:
  Forecaster forecaster_;
  bool busy_ = false;
};

Kind to_kind(int kind) {
  require(kind >= 0 && kind <= static_cast<int>(Kind::kFailed), "unknown state");
  return static_cast<Kind>(kind);
}

// Copies, which no other thread can change once they have been checked.
struct Rows {
  std::vector<std::int64_t> streams;
  std::vector<double> times;
  std::vector<Kind> kinds;

  Rows(const Array<std::int64_t>& numbers, const Array<double>& seconds,
       const Array<std::int8_t>& codes)
      : streams(to_vector(numbers)), times(to_vector(seconds)) {
    for (const auto code : view(codes)) kinds.push_back(to_kind(code));
  }
};

Array<std::int8_t> codes_of(const std::vector<Outcome>& outcomes) {
  return Array<std::int8_t>(std::ssize(outcomes),
                            reinterpret_cast<const std::int8_t*>(outcomes.data()));
}

// Stream, status, time, predicted and deadline.
using Changes = std::vector<std::tuple<std::size_t, int, double, double, double>>;

Changes listed(const std::vector<Change>& changes) {
  Changes rows;
  for (const Change& c : changes) {
    rows.emplace_back(c.stream, static_cast<int>(c.status), c.time, c.predicted, c.deadline);
  }
  return rows;
}

std::pair<Array<double>, Array<std::int8_t>> learn_many(
    Guarded& self, const Array<std::int64_t>& streams, const Array<double>& times,
    const Array<std::int8_t>& kinds, std::size_t zone, int threads, py::object progress) {
  const Rows rows(streams, times, kinds);
  Array<double> before({times.size(), py::ssize_t{4}});
  const std::span forecasts(reinterpret_cast<Forecast*>(before.mutable_data()), rows.times.size());
  const Control control = python_control(threads, progress);
  const auto outcomes = self.without_gil([&](Forecaster& forecaster) {
    return forecaster.learn({rows.streams, rows.times, rows.kinds, zone}, forecasts, control);
  });
  return {before, codes_of(outcomes)};
}

std::pair<Changes, Array<std::int8_t>> follow(Guarded& self, const Array<std::int64_t>& streams,
                                              const Array<double>& times,
                                              const Array<std::int8_t>& kinds, std::size_t zone) {
  const Rows rows(streams, times, kinds);
  std::vector<Change> changes;
  const auto outcomes = self.without_gil([&](Forecaster& forecaster) {
    return forecaster.follow({rows.streams, rows.times, rows.kinds, zone}, changes);
  });
  return {listed(changes), codes_of(outcomes)};
}

// Reading and making datetimes takes most of the time of `learn_one` and `predict_one`, so both are
// done here.
constexpr double kLimit = 9.2e9;  // seconds either side of 1970 that nanosecond datetimes reach
constexpr double kMicros = 1e6, kNanos = 1e9;

py::object checked(PyObject* result) {
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

double datetime_seconds(PyObject* time) {
  using namespace std::chrono;
  const sys_days date =
      year(PyDateTime_GET_YEAR(time)) / PyDateTime_GET_MONTH(time) / PyDateTime_GET_DAY(time);
  auto since = date.time_since_epoch() + hours(PyDateTime_DATE_GET_HOUR(time)) +
               minutes(PyDateTime_DATE_GET_MINUTE(time)) +
               seconds(PyDateTime_DATE_GET_SECOND(time)) +
               microseconds(PyDateTime_DATE_GET_MICROSECOND(time));
  if (PyObject* zone = PyDateTime_DATE_GET_TZINFO(time); zone != Py_None) {
    static const py::handle kOffset = PyUnicode_InternFromString("utcoffset");
    const py::object offset = checked(PyObject_CallMethodOneArg(zone, kOffset.ptr(), time));
    if (!PyDelta_Check(offset.ptr())) return kNone;
    since -= days(PyDateTime_DELTA_GET_DAYS(offset.ptr())) +
             seconds(PyDateTime_DELTA_GET_SECONDS(offset.ptr()));
  }
  return static_cast<double>(since.count()) / kMicros;
}

// A pandas Timestamp has its nanoseconds as `value`, unless they would overflow.
double timestamp_seconds(py::handle time) {
  using namespace std::chrono;
  static const py::handle kValue = PyUnicode_InternFromString("value");
  const py::object value = py::getattr(time, kValue, py::none());
  if (!PyLong_Check(value.ptr())) return kNone;
  const nanoseconds since(value.cast<std::int64_t>());
  if (since == nanoseconds::min()) return kNone;  // NaT
  const auto whole = floor<microseconds>(since);
  return static_cast<double>(whole.count()) / kMicros +
         static_cast<double>((since - whole).count()) / kNanos;
}

// The seconds of an ordinary number, datetime or Timestamp, equal to those of `styles.to_seconds`.
// Any other time gives None, and is left to the parser and its messages.
std::optional<double> to_seconds(py::handle time) {
  PyObject* given = time.ptr();
  double seconds = kNone, limit = HUGE_VAL;
  if (PyDateTime_Check(given)) {
    seconds = PyDateTime_CheckExact(given) ? datetime_seconds(given) : timestamp_seconds(time);
    limit = kLimit;
  } else if (PyFloat_Check(given) || PyLong_CheckExact(given)) {
    seconds = PyFloat_AsDouble(given);
    if (PyErr_Occurred()) PyErr_Clear(), seconds = kNone;  // a whole number that is too large
  }
  return std::abs(seconds) < limit ? std::optional(seconds) : std::nullopt;
}

// This equals `Style.many`.
py::object to_datetime(double time, py::handle zone, py::handle missing) {
  using namespace std::chrono;
  if (!(std::abs(time) < kLimit)) return py::reinterpret_borrow<py::object>(missing);
  const auto whole = static_cast<std::int64_t>(time);
  const auto part =
      static_cast<std::int64_t>(std::rint((time - static_cast<double>(whole)) * kMicros));
  const sys_time<microseconds> utc{seconds(whole) + microseconds(part)};
  const year_month_day date(floor<days>(utc));
  const hh_mm_ss clock(utc - floor<days>(utc));
  const auto made = checked(PyDateTimeAPI->DateTime_FromDateAndTime(
      int(date.year()), static_cast<int>(unsigned(date.month())),
      static_cast<int>(unsigned(date.day())), static_cast<int>(clock.hours().count()),
      static_cast<int>(clock.minutes().count()), static_cast<int>(clock.seconds().count()),
      static_cast<int>(clock.subseconds().count()), zone.ptr(), PyDateTimeAPI->DateTimeType));
  static const py::handle kFromUtc = PyUnicode_InternFromString("fromutc");
  if (zone.is_none()) return made;
  return checked(PyObject_CallMethodOneArg(zone.ptr(), kFromUtc.ptr(), made.ptr()));
}

// The event's Outcome, or None if `to_seconds` cannot read its time.
std::optional<int> learn(Guarded& self, std::size_t stream, py::handle time, int kind,
                         std::size_t zone) {
  const auto seconds = to_seconds(time);
  if (!seconds) return {};
  return static_cast<int>(self.change().learn(stream, *seconds, to_kind(kind), zone));
}

// `forms` has, for each zone, its tzinfo and the class of tuple that its forecasts are.
py::object predict(const Guarded& self, std::size_t stream, const py::list& forms,
                   py::handle missing) {
  const auto next = self.read().predict(stream);
  if (!next) return py::none();
  const std::size_t zone = self.read().zone(stream);
  const py::tuple form = forms[zone];
  const py::object tzinfo = form[0], given = form[1];
  auto* type = reinterpret_cast<PyTypeObject*>(given.ptr());
  require(PyType_Check(type) && PyType_FastSubclass(type, Py_TPFLAGS_TUPLE_SUBCLASS),
          "a forecast must be a tuple");
  // Filling the tuple here is far quicker than calling a NamedTuple's constructor.
  const double times[] = {next->time, next->earliest, next->latest, next->deadline};
  const py::object forecast = checked(type->tp_alloc(type, std::ssize(times)));
  for (py::ssize_t i = 0; i < std::ssize(times); ++i) {
    py::object time = zone ? to_datetime(times[i], tzinfo, missing) : py::float_(times[i]);
    PyTuple_SET_ITEM(forecast.ptr(), i, time.release().ptr());
  }
  return forecast;
}

// A cue is its source, whether it is the end of a run, and its delays.
void teach(Guarded& self, std::size_t stream, std::tuple<double, double, double, double> first,
           const std::vector<std::tuple<std::size_t, bool, std::vector<double>>>& given,
           std::size_t zone) {
  std::vector<Cue> cues;
  for (const auto& [source, ends, delays] : given) cues.push_back({source, ends, delays});
  const auto forecast = std::apply([](auto... times) { return Forecast{times...}; }, first);
  self.change().teach(stream, forecast, cues, zone);
}

// For each stream: its last event and its forecast; and its status, state and three counts.
std::pair<Array<double>, Array<std::int64_t>> summaries(const Guarded& self,
                                                        const Array<std::int64_t>& streams,
                                                        double now) {
  constexpr py::ssize_t kColumns = 5;
  Array<double> times({streams.size(), kColumns});
  Array<std::int64_t> counts({streams.size(), kColumns});
  double* time = times.mutable_data();
  std::int64_t* count = counts.mutable_data();
  for (const auto stream : view(streams)) {
    const Summary row = self.read().summary(static_cast<std::size_t>(stream), now);
    const Forecast next = row.forecast.value_or(kNoForecast);
    for (const double value : {row.last, next.time, next.earliest, next.latest, next.deadline}) {
      *time++ = value;
    }
    for (const auto value :
         {static_cast<std::int64_t>(row.status), static_cast<std::int64_t>(row.kind), row.events,
          row.duplicates, row.out_of_order}) {
      *count++ = value;
    }
  }
  return {times, counts};
}

}  // namespace

void bind(py::module_& module) {
  PyDateTime_IMPORT;
  if (!PyDateTimeAPI) throw py::error_already_set();
  module.attr("MOST_STREAMS") = kMostStreams;
  module.def("to_seconds", to_seconds, "time"_a);
  module.def("to_datetime", to_datetime, "seconds"_a, "zone"_a, "missing"_a);
  py::class_<Guarded>(module, "Forecaster")
      .def(py::init<>())
      .def(
          "configure",
          [](Guarded& self, double coverage, double min_gap, double grace, unsigned muted) {
            self.change().configure({coverage, min_gap, grace, muted});
          },
          "coverage"_a, "min_gap"_a, "grace"_a, "muted"_a = 0)
      .def(
          "add_zone",
          [](Guarded& self, const Array<double>& changes, const Array<double>& offsets) {
            return self.change().add_zone({true, to_vector(changes), to_vector(offsets)});
          },
          "changes"_a, "offsets"_a)
      .def("learn", learn)
      .def("learn_many", learn_many, "streams"_a, "times"_a, "kinds"_a, "zone"_a, "threads"_a,
           "progress"_a)
      .def("follow", follow, "streams"_a, "times"_a, "kinds"_a, "zone"_a)
      .def(
          "changes", [](Guarded& self, double now) { return listed(self.change().changes(now)); },
          "now"_a)
      .def(
          "expect",
          [](Guarded& self, std::size_t stream, double every, double since, std::size_t zone) {
            self.change().expect(stream, every, since, zone);
          },
          "stream"_a, "every"_a, "since"_a, "zone"_a)
      .def("teach", teach, "stream"_a, "first"_a, "cues"_a, "zone"_a)
      .def("forget_lessons", [](Guarded& self) { self.change().forget_lessons(); })
      .def("holds",
           [](const Guarded& self, std::size_t stream) { return self.read().holds(stream); })
      .def("predict", predict)
      .def("summaries", summaries, "streams"_a, "now"_a)
      .def("latest", [](const Guarded& self) { return self.read().latest(); })
      .def("zone", [](const Guarded& self, std::size_t stream) { return self.read().zone(stream); })
      .def("pause", [](Guarded& self, std::size_t stream) { self.change().pause(stream); })
      .def("forget", [](Guarded& self, std::size_t stream) { self.change().forget(stream); })
      .def(
          "state",
          [](const Guarded& self, const Array<std::int64_t>& streams) {
            return to_arrays(self.read().state(view(streams)));
          },
          "streams"_a)
      .def(
          "restore",
          [](Guarded& self, const Arrays& arrays, std::size_t count) {
            self.change().restore(to_fields(arrays), count);
          },
          "arrays"_a, "count"_a)
      .def(
          "restore_format1",
          [](Guarded& self, const Array<double>& doubles, const Array<float>& floats,
             const Array<std::uint16_t>& shorts, const Array<std::int64_t>& overdue,
             std::size_t count) {
            self.change().restore(Format1{view(doubles), view(floats), view(shorts), view(overdue)},
                                  count);
          },
          "doubles"_a, "floats"_a, "shorts"_a, "overdue"_a, "count"_a);
}

}  // namespace ltddm::forecast
