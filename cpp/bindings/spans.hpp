#pragma once

#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

#include "bindings.hpp"
#include "ltddm/metrics.hpp"
#include "ltddm/trial.hpp"

// To and from Python's Spans, which has the sorted arrays `stream`, `on` and `off`. A block of
// trials is one Spans, with the streams of one trial after those of another.
namespace ltddm::bindings {

// Views each stream's spans, for as long as this lives.
class SpansView {
 public:
  explicit SpansView(py::handle spans) : on_(spans.attr("on")), off_(spans.attr("off")) {
    const Array<Step> array(spans.attr("stream"));
    const std::span stream = view(array);
    if (array.size() != on_.size() || array.size() != off_.size()) {
      throw std::logic_error("the arrays of spans differ in length");
    }
    streams.resize(spans.attr("n_streams").cast<std::size_t>());
    auto first = stream.begin();
    for (Step i = 0; OnSpans& each : streams) {
      const auto last = std::upper_bound(first, stream.end(), i++);
      const auto from = static_cast<std::size_t>(first - stream.begin());
      const auto count = static_cast<std::size_t>(last - first);
      each = {view(on_).subspan(from, count), view(off_).subspan(from, count)};
      first = last;
    }
  }

  // One of `count` trials.
  Stretch stretch(std::size_t trial, std::size_t count, Step first, Step length) const {
    const std::size_t each = streams.size() / count;
    Stretch found{first, length, std::vector<Stream>(each)};
    for (std::size_t s = 0; s < each; ++s) {
      const auto [on, off] = streams[trial * each + s];
      found.streams[s].reserve(2 * on.size());
      for (std::size_t i = 0; i < on.size(); ++i) {
        found.streams[s].push_back(on[i]);
        if (off[i] < length) found.streams[s].push_back(off[i]);
      }
    }
    return found;
  }

  std::vector<OnSpans> streams;

 private:
  Array<Step> on_, off_;
};

// The arguments of Spans: n_steps, n_streams, stream, on and off.
using SpansArguments = std::tuple<Step, Step, Array<Step>, Array<Step>, Array<Step>>;

inline SpansArguments to_spans(const std::vector<Stretch>& trials) {
  std::vector<Step> number, on, off;
  Step streams = 0, longest = 0;
  for (const Stretch& trial : trials) {
    longest = std::max(longest, trial.length);
    for (const Stream& stream : trial.streams) {
      for (std::size_t k = 0; k < stream.size(); k += 2) {
        number.push_back(streams);
        on.push_back(stream[k]);
        off.push_back(k + 1 < stream.size() ? stream[k + 1] : trial.length);
      }
      ++streams;
    }
  }
  return {longest, streams, release(std::move(number)), release(std::move(on)),
          release(std::move(off))};
}

}  // namespace ltddm::bindings
