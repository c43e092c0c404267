#pragma once

#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

#include "bindings.hpp"
#include "ltddm/metrics.hpp"
#include "ltddm/trial.hpp"

// To and from Python's Spans, which has the sorted arrays `stream`, `on` and `off`.
namespace ltddm::bindings {

// A string literal as a template's argument.
template <std::size_t kSize>
struct Name {
  constexpr Name(const char (&given)[kSize]) { std::copy_n(given, kSize, text); }
  char text[kSize];
};

// An attribute that is read of every trial. Its name is made only once, which is quicker.
template <Name kName>
py::object get(py::handle object) {
  static const py::handle name = PyUnicode_InternFromString(kName.text);
  return object.attr(name);
}

// Views each stream's spans, for as long as this lives.
class SpansView {
 public:
  explicit SpansView(py::handle spans)
      : length(get<"n_steps">(spans).cast<Step>()),
        streams(get<"n_streams">(spans).cast<std::size_t>()),
        on_(get<"on">(spans)),
        off_(get<"off">(spans)) {
    const Array<Step> array(get<"stream">(spans));
    const std::span stream = view(array);
    if (array.size() != on_.size() || array.size() != off_.size()) {
      throw std::logic_error("the arrays of spans differ in length");
    }
    auto first = stream.begin();
    for (Step i = 0; OnSpans& each : streams) {
      const auto last = std::upper_bound(first, stream.end(), i++);
      const auto from = static_cast<std::size_t>(first - stream.begin());
      const auto count = static_cast<std::size_t>(last - first);
      each = {view(on_).subspan(from, count), view(off_).subspan(from, count)};
      first = last;
    }
  }

  Stretch stretch(Step first) const {
    Stretch found{first, length, {}};
    found.streams.reserve(streams.size());
    for (const auto& [on, off] : streams) {
      Stream& changes = found.streams.emplace_back();
      changes.reserve(2 * on.size());
      for (std::size_t i = 0; i < on.size(); ++i) {
        changes.push_back(on[i]);
        if (off[i] < length) changes.push_back(off[i]);
      }
    }
    return found;
  }

  Step length;
  std::vector<OnSpans> streams;

 private:
  Array<Step> on_, off_;
};

// The arguments of Spans: n_steps, n_streams, stream, on and off.
using SpansArguments = std::tuple<Step, std::size_t, Array<Step>, Array<Step>, Array<Step>>;

// With those go the stream, step and count of each step that has several events, row by row.
using Played = std::pair<SpansArguments, Array<Step>>;

inline std::vector<Played> to_spans(const std::vector<Stretch>& trials) {
  std::vector<Played> all;
  all.reserve(trials.size());
  for (const Stretch& trial : trials) {
    py::ssize_t count = 0;
    for (const Stream& stream : trial.streams) count += (std::ssize(stream) + 1) / 2;
    Array<Step> streams(count), ons(count), offs(count);
    Step *number = streams.mutable_data(), *on = ons.mutable_data(), *off = offs.mutable_data();
    for (Step s = 0; const Stream& stream : trial.streams) {
      for (std::size_t k = 0; k < stream.size(); k += 2) {
        *number++ = s, *on++ = stream[k];
        *off++ = k + 1 < stream.size() ? stream[k + 1] : trial.length;
      }
      ++s;
    }
    std::vector<Step> sizes;
    for (const auto [step, stream, size] : trial.details.rows)
      sizes.insert(sizes.end(), {stream, step, size});
    all.emplace_back(SpansArguments(trial.length, trial.streams.size(), streams, ons, offs),
                     release(std::move(sizes)));
  }
  return all;
}

}  // namespace ltddm::bindings
