#include "course.hpp"

#include <algorithm>

#include "base/joiner.hpp"

namespace ltddm {
namespace {

const Position kFresh;

std::vector<Stream> cut(std::span<const Stream> streams, Step origin, Step length, Step first,
                        Step end) {
  std::vector<Stream> parts;
  parts.reserve(streams.size());
  for (const Stream& stream : streams) {
    Joiner joiner(first, end);
    joiner.add(stream, origin, origin + length);
    parts.push_back(joiner.finish());
  }
  return parts;
}

}  // namespace

std::optional<Step> gap_between(const Position& position, const Trial& trial) {
  if (!position.end || position.timed != trial.timed || trial.data.first < *position.end) return {};
  return trial.data.first - *position.end;
}

Stretch window(const Stretch& stretch, Step first, Step end) {
  return {first, end - first, cut(stretch.streams, stretch.first, stretch.length, first, end)};
}

Course::Course(const Position& position, const Trial& trial, bool continues)
    : trial_(trial),
      start_(continues || gap_between(position, trial) ? position : kFresh),
      gap_(gap_between(position, trial).value_or(0)) {}

Sequence Course::sequence(Step extra, std::span<const char> lasting) const {
  const Stretch& data = trial_.data;
  const Step end = data.end() + extra;
  require(end - first() <= kMaxSteps,
          "the data, or the time asked about, is too far past the end of training for this step: "
          "check the times, or fit with a coarser step");
  Sequence sequence{end - first(),
                    {},
                    window(trial_.stimuli, first(), end).streams,
                    trial_.known_start,
                    start_.end.value_or(data.first)};
  sequence.instants = trial_.instants, sequence.window = trial_.window;
  sequence.stops = trial_.ended;
  sequence.details.add(data.details, 0, data.length, gap_);
  sequence.unwatched_before = gap_;
  sequence.unwatched_after = std::max<Step>(extra - trial_.silence(), 0);
  sequence.silence = trial_.ended && !trial_.watched ? Sequence::kForEver
                                                     : std::max<Step>(trial_.silence() - extra, 0);
  sequence.streams.reserve(data.streams.size());
  for (std::size_t s = 0; s < data.streams.size(); ++s) {
    const bool lasts = !lasting.empty() && lasting[s];
    Joiner joiner(first(), end);
    if (start_.end && start_.on[s]) {
      if (!trial_.untold.empty()) joiner.add(first(), data.first + trial_.untold[s]);
      if (lasts && data.length == 0) joiner.add(first(), end);
    }
    joiner.add(data.streams[s], data.first, lasts ? end : data.end());
    sequence.streams.push_back(joiner.finish());
  }
  return sequence;
}

std::vector<char> last_states(const Sequence& sequence) {
  std::vector<char> on(sequence.streams.size());
  std::ranges::transform(sequence.streams, on.begin(), ends_on);
  return on;
}

}  // namespace ltddm
