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

// Reading and making datetimes takes most of the time of `learn_one` and `predict_one`, so both are
// done here.

// Nanosecond datetimes reach the years 1678 to 2261. In seconds either side of 1970, the first
// limit is a little within those, and the second a little beyond.
constexpr double kLastRead = 9.2e9, kLastWritten = 9.22e9;
constexpr std::int64_t kNotATime = INT64_MIN;  // numpy's NaT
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

double from_nanoseconds(std::int64_t ticks) {
  using namespace std::chrono;
  const nanoseconds since(ticks);
  const auto whole = floor<microseconds>(since);
  return static_cast<double>(whole.count()) / kMicros +
         static_cast<double>((since - whole).count()) / kNanos;
}

std::int64_t to_microseconds(double seconds) {
  if (!(std::abs(seconds) < kLastWritten)) return kNotATime;
  const auto whole = static_cast<std::int64_t>(seconds);
  const double part = std::rint((seconds - static_cast<double>(whole)) * kMicros);
  return whole * static_cast<std::int64_t>(kMicros) + static_cast<std::int64_t>(part);
}

// One of those two for each value of a column, which may be strided.
template <class From, class To>
Array<To> each(To convert(From), const py::array_t<From, 0>& column) {
  const auto values = column.template unchecked<1>();
  Array<To> converted(values.size());
  To* to = converted.mutable_data();
  for (py::ssize_t i = 0; i < values.size(); ++i) to[i] = convert(values(i));
  return converted;
}

// A pandas Timestamp has its nanoseconds as `value`, unless they would overflow.
double timestamp_seconds(py::handle time) {
  static const py::handle kValue = PyUnicode_InternFromString("value");
  const py::object value = py::getattr(time, kValue, py::none());
  if (!PyLong_Check(value.ptr())) return kNone;
  const auto ticks = value.cast<std::int64_t>();
  return ticks == kNotATime ? kNone : from_nanoseconds(ticks);
}

// The seconds of an ordinary number, datetime or Timestamp. Any other time gives None, and is left
// to the parser and its messages.
std::optional<double> to_seconds(py::handle time) {
  PyObject* given = time.ptr();
  double seconds = kNone, limit = HUGE_VAL;
  if (PyDateTime_Check(given)) {
    seconds = PyDateTime_CheckExact(given) ? datetime_seconds(given) : timestamp_seconds(time);
    limit = kLastRead;
  } else if (PyFloat_Check(given) || PyLong_CheckExact(given)) {
    seconds = PyFloat_AsDouble(given);
    if (PyErr_Occurred()) PyErr_Clear(), seconds = kNone;  // a whole number that is too large
  }
  return std::abs(seconds) < limit ? std::optional(seconds) : std::nullopt;
}

py::object to_datetime(double time, py::handle zone, py::handle missing) {
  using namespace std::chrono;
  const std::int64_t ticks = to_microseconds(time);
  if (ticks == kNotATime) return py::reinterpret_borrow<py::object>(missing);
  const sys_time<microseconds> utc{microseconds(ticks)};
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

// How the times of one zone go back to Python.
struct Form {
  py::object forecast;  // the class of tuple that its forecasts are, which holds plain datetimes
  py::object convert;   // makes its own type of time from a datetime, and is None for numbers
  py::object tzinfo;
  py::object missing;  // stands for a datetime that is out of range

  py::object plain(double time) const {
    return convert.is_none() ? py::float_(time) : to_datetime(time, tzinfo, missing);
  }

  py::object one(double time) const {
    if (!std::isfinite(time)) return py::none();
    return convert.is_none() ? plain(time) : convert(plain(time));
  }
};

using GivenForm = std::tuple<py::object, py::object, py::object>;  // the first three of those

// Python's lock keeps other threads out while a batch runs without the GIL, but not a signal
// handler on the same thread. That may read, since a batch that can be stopped works on copies.
class Guarded {
 public:
  Guarded(const GivenForm& of_numbers, py::object missing) : missing_(std::move(missing)) {
    add_form(of_numbers);
  }

  void add_zone(const Array<double>& changes, const Array<double>& offsets, double second,
                const GivenForm& form) {
    change().add_zone({true, to_vector(changes), to_vector(offsets), second});
    add_form(form);
  }

  const Form& form(std::size_t zone) const { return forms_.at(zone); }
  const Form& form_of(std::size_t stream) const { return form(forecaster_.zone(stream)); }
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
  void add_form(const GivenForm& form) {
    const auto& [forecast, convert, tzinfo] = form;
    forms_.push_back({forecast, convert, tzinfo, missing_});
  }

  Forecaster forecaster_;
  std::vector<Form> forms_;  // by zone
  py::object missing_;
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
using Changes = std::vector<std::tuple<std::size_t, int, py::object, py::object, py::object>>;

Changes listed(const Guarded& self, const std::vector<Change>& changes) {
  Changes rows;
  for (const Change& c : changes) {
    const Form& form = self.form_of(c.stream);
    rows.emplace_back(c.stream, static_cast<int>(c.status), form.one(c.time), form.one(c.predicted),
                      form.one(c.deadline));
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
  return {listed(self, changes), codes_of(outcomes)};
}

// The event's Outcome, or None if `to_seconds` cannot read its time.
std::optional<int> learn(Guarded& self, std::size_t stream, py::handle time, int kind,
                         std::size_t zone) {
  const auto seconds = to_seconds(time);
  if (!seconds) return {};
  return static_cast<int>(self.change().learn(stream, *seconds, to_kind(kind), zone));
}

py::object predict(const Guarded& self, std::size_t stream) {
  const auto next = self.read().predict(stream);
  if (!next) return py::none();
  const Form& form = self.form_of(stream);
  auto* type = reinterpret_cast<PyTypeObject*>(form.forecast.ptr());
  require(PyType_Check(type) && PyType_FastSubclass(type, Py_TPFLAGS_TUPLE_SUBCLASS),
          "a forecast must be a tuple");
  // Filling the tuple here is far quicker than calling a NamedTuple's constructor.
  const double times[] = {next->time, next->earliest, next->latest, next->deadline};
  const py::object forecast = checked(type->tp_alloc(type, std::ssize(times)));
  for (py::ssize_t i = 0; i < std::ssize(times); ++i) {
    PyTuple_SET_ITEM(forecast.ptr(), i, form.plain(times[i]).release().ptr());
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

// The columns of `status`, with codes for labels and seconds for times.
py::dict summaries(const Guarded& self, const Array<std::int64_t>& streams, double now) {
  std::vector<Summary> rows;
  for (const auto stream : view(streams)) rows.push_back(self.read().summary(stream, now));
  const auto column = [&](auto field) {
    std::vector<decltype(field(rows[0]))> values(rows.size());
    std::ranges::transform(rows, values.begin(), field);
    return release(std::move(values));
  };
  const auto forecast = [&](double Forecast::* time) {
    return column([&](const Summary& row) { return row.forecast.value_or(kNoForecast).*time; });
  };
  return py::dict(
      "status"_a = column([](auto& row) { return static_cast<int>(row.status); }),
      "state"_a = column([](auto& row) { return static_cast<int>(row.kind); }),
      "last"_a = column([](auto& row) { return row.last; }),
      "predicted"_a = forecast(&Forecast::time), "earliest"_a = forecast(&Forecast::earliest),
      "latest"_a = forecast(&Forecast::latest), "deadline"_a = forecast(&Forecast::deadline),
      "events"_a = column([](auto& row) { return row.events; }),
      "duplicates"_a = column([](auto& row) { return row.duplicates; }),
      "out_of_order"_a = column([](auto& row) { return row.out_of_order; }));
}

}  // namespace

void bind(py::module_& module) {
  PyDateTime_IMPORT;
  if (!PyDateTimeAPI) throw py::error_already_set();
  module.attr("MOST_STREAMS") = kMostStreams;
  module.def("from_nanoseconds", [](const py::array_t<std::int64_t, 0>& ticks) {
    return each(from_nanoseconds, ticks);
  });
  module.def("to_microseconds",
             [](const py::array_t<double, 0>& seconds) { return each(to_microseconds, seconds); });
  module.def("to_seconds", to_seconds, "time"_a);
  py::class_<Guarded>(module, "Forecaster")
      .def(py::init<const GivenForm&, py::object>(), "of_numbers"_a, "missing"_a)
      .def(
          "configure",
          [](Guarded& self, double coverage, double min_gap, double grace, unsigned muted,
             double min_grace) {
            self.change().configure({coverage, min_gap, grace, muted, min_grace});
          },
          "coverage"_a, "min_gap"_a, "grace"_a, "muted"_a = 0, "min_grace"_a = 0)
      .def(
          "set_holidays",
          [](Guarded& self, const Array<std::int64_t>& days) {
            self.change().set_holidays(to_vector(days));
          },
          "days"_a)
      .def("add_zone", &Guarded::add_zone, "changes"_a, "offsets"_a, "second"_a, "form"_a)
      .def("learn", learn)
      .def("learn_many", learn_many, "streams"_a, "times"_a, "kinds"_a, "zone"_a, "threads"_a,
           "progress"_a)
      .def("follow", follow, "streams"_a, "times"_a, "kinds"_a, "zone"_a)
      .def(
          "changes",
          [](Guarded& self, double now) { return listed(self, self.change().changes(now)); },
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
      .def(
          "latest",
          [](const Guarded& self, std::size_t zone) {
            return self.form(zone).one(self.read().latest().value_or(kNone));
          },
          "zone"_a)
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
