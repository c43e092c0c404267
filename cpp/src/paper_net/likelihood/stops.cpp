#include "stops.hpp"

#include <functional>
#include <optional>

namespace ltddm::likelihood {

const Stop* Stops::find(std::size_t output, bool on) const {
  const auto found = std::ranges::find(outputs, output, &Stop::output);
  return found != outputs.end() && found->on == on ? &*found : nullptr;
}

namespace {

struct Silence {
  Stop stop;
  Step last_switch;  // the end of its last finished span in this state
  Step grace;        // a gate that closes by then cannot make it switch again
};

// The silence at the end of a stream, if it is too long to be a wait like the stream's others.
std::optional<Silence> final_silence(const Timeline& timeline, std::size_t output) {
  constexpr std::size_t kFewSpans = 3;  // fewer than this say little about how spans vary
  const bool on = timeline.sequences[0].streams[output].size() % 2;
  const std::vector<Row> rows = timeline.rows(output, on, true);
  if (rows.size() < 2 || rows.back().finished) return {};
  const Row& tail = rows.back();
  std::span spans = std::span(rows).first(rows.size() - 1);
  // After only a few spans, the silence must also be at least half of the data.
  if (spans.size() < kFewSpans && 2 * tail.length() < tail.end) return {};
  if (spans.size() > 1 && spans[0].begin == 0) spans = spans.subspan(1);  // it may start late
  const auto [shortest, longest] = std::ranges::minmax(spans, {}, &Row::length);
  // A silence must outlast the longest wait: by a quarter if the stream is perfectly regular, and
  // by up to as much again the more that its waits vary.
  const Step most = longest.length();
  const Step range = spans.size() < kFewSpans ? most : most - shortest.length();
  if (tail.length() <= most + std::min(most, most / 4 + 2 * range)) return {};
  return Silence{{output, on, 0}, spans.back().end, tail.begin + shortest.length()};
}

}  // namespace

Stops find_stops(const Timeline& timeline, std::size_t budget) {
  if (timeline.trials.size() != 1 || budget == 0) return {};
  std::vector<Silence> silences;
  for (std::size_t output = 0; output < timeline.sequences[0].streams.size(); ++output) {
    if (const auto silence = final_silence(timeline, output)) silences.push_back(*silence);
  }

  // From the latest silence back, a stream shares the last gate unless that closes too late for it.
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
