#pragma once

#include <algorithm>
#include <stdexcept>

#include "bindings.hpp"
#include "ltddm/metrics.hpp"

// To and from Python's Runs, which has the sorted arrays `stream`, `on` and `off`.
namespace ltddm::bindings {

// Views each stream's runs, for as long as this lives.
class RunsView {
 public:
  explicit RunsView(py::handle runs)
      : length(runs.attr("n_steps").cast<Step>()), on_(runs.attr("on")), off_(runs.attr("off")) {
    const Array<Step> array(runs.attr("stream"));
    const std::span stream = view(array);
    if (array.size() != on_.size() || array.size() != off_.size()) {
      throw std::invalid_argument("the arrays of runs differ in length");
    }
    streams.resize(runs.attr("n_streams").cast<std::size_t>());
    auto first = stream.begin();
    for (Step i = 0; Runs& each : streams) {
      const auto last = std::upper_bound(first, stream.end(), i++);
      const auto from = static_cast<std::size_t>(first - stream.begin());
      const auto count = static_cast<std::size_t>(last - first);
      each = {view(on_).subspan(from, count), view(off_).subspan(from, count)};
      first = last;
    }
  }

  std::vector<Stream> changes() const {
    std::vector<Stream> all;
    for (const Runs& runs : streams) {
      Stream& stream = all.emplace_back();
      stream.reserve(2 * runs.on.size());
      for (std::size_t i = 0; i < runs.on.size(); ++i) {
        stream.push_back(runs.on[i]);
        if (runs.off[i] < length) stream.push_back(runs.off[i]);
      }
    }
    return all;
  }

  Step length;
  std::vector<Runs> streams;

 private:
  Array<Step> on_, off_;
};

// The arguments of Runs.
inline py::tuple to_runs(const std::vector<Stream>& streams, Step length) {
  std::vector<Step> number, on, off;
  for (Step i = 0; const Stream& stream : streams) {
    for (std::size_t k = 0; k < stream.size(); k += 2) {
      number.push_back(i);
      on.push_back(stream[k]);
      off.push_back(k + 1 < stream.size() ? stream[k + 1] : length);
    }
    ++i;
  }
  return py::make_tuple(length, streams.size(), to_array(number), to_array(on), to_array(off));
}

}  // namespace ltddm::bindings
