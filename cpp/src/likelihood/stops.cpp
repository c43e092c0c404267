#include "stops.hpp"

#include <functional>

namespace ltddm::likelihood {

const Stop* Stops::find(std::size_t output, bool on) const {
  const auto found = std::ranges::find(outputs, output, &Stop::output);
  return found != outputs.end() && found->on == on ? &*found : nullptr;
}

Stops find_stops(const Timeline& timeline, std::size_t budget) {
  struct Silence {
    Stop stop;
    Step last_switch;  // the end of its last finished span in this state
    Step grace;        // a gate that closes by then cannot make it switch again
  };
  std::vector<Silence> silences;
  if (timeline.trials.size() != 1 || budget == 0) return {};
  const std::vector<Stream>& streams = timeline.sequences[0].streams;
  for (std::size_t output = 0; output < streams.size(); ++output) {
    const bool on = streams[output].size() % 2;
    const std::vector<Row> rows = timeline.rows(output, on, true);
    if (rows.size() < 2 || rows.back().finished) continue;
    const Row& tail = rows.back();
    std::span spans = std::span(rows).first(rows.size() - 1);
    if (spans.size() < 3 && 2 * tail.length() < tail.end) continue;
    if (spans.size() > 1 && spans[0].begin == 0) spans = spans.subspan(1);  // it may start late
    const auto [shortest, longest] = std::ranges::minmax(spans, {}, &Row::length);
    // The more regular a stream, the sooner a silence means that it has stopped.
    const Step most = longest.length(), range = spans.size() < 3 ? most : most - shortest.length();
    if (tail.length() <= most + std::min(most, most / 4 + 2 * range)) continue;
    silences.push_back({{output, on, 0}, spans.back().end, tail.begin + shortest.length()});
  }

  Stops stops;
  std::ranges::stable_sort(silences, std::greater{}, &Silence::last_switch);
  for (Silence& silence : silences) {
    if (stops.gates.empty() ||
        (stops.gates.size() < budget && stops.gates.back().first > silence.grace)) {
      const Step closes = silence.last_switch + 1;
      stops.gates.push_back({true, {}, {0, closes}, closes});
    }
    silence.stop.gate = stops.gates.size() - 1;
    stops.outputs.push_back(silence.stop);
  }
  return stops;
}

}  // namespace ltddm::likelihood
