#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "ltddm/error.hpp"
#include "ltddm/values.hpp"

namespace ltddm {

// Steps are counted in doubles, which are exact well past this.
inline constexpr Step kMaxSteps = 2'000'000'000'000'000;

// A stream whose events last at most so many steps on average is one of instants. A clock may have
// merged a few neighbours among those.
inline constexpr double kLongestMeanInstant = 1.1;

// The rising steps at which a stream changes, starting from OFF: {0, 3} is ON for steps 0 to 2.
using Stream = std::vector<Step>;

// Streams to learn or predict, and external stimuli, on one clock.
struct Sequence {
  Step length = 0;
  std::vector<Stream> streams, stimuli;
  bool known_start = true;  // whether each stream's first span is whole
  Step first = 0;           // where its step 0 is on the network's Calendar
  bool instants = false;    // whether each ON step is an event of its own, however many touch

  // For a trial: the steps after its own through which it was watched, and was silent. That is for
  // ever if it is known to be complete.
  static constexpr Step kForEver = kMaxSteps;
  Step silence = 0;
  bool stops = false;   // whether its steps go only as far as its last event
  bool window = false;  // whether it was given both a start and an end

  Details details{};
  // Its first and last steps that lie outside the data. They are run through as silent, but are no
  // sign that a stream has become less busy.
  Step unwatched_before = 0, unwatched_after = 0;
};

inline bool starts_on(const Stream& stream) { return !stream.empty() && stream.front() == 0; }

// Throws BadValue unless the steps rise, and lie within a sequence of this length.
inline void check_steps(std::span<const Step> steps, Step length) {
  require(std::ranges::adjacent_find(steps, std::greater_equal{}) == steps.end() &&
              (steps.empty() || (steps.front() >= 0 && steps.back() < length)),
          "steps must rise, and lie within their sequence");
}

// The steps from `begin` up to `end`, as a sequence that goes on from those before.
inline Sequence part_of(const Sequence& sequence, Step begin, Step end) {
  const auto cut = [&](const std::vector<Stream>& sources) {
    std::vector<Stream> parts;
    for (const Stream& source : sources) {
      auto change = std::ranges::upper_bound(source, begin);
      Stream& part = parts.emplace_back(begin < end ? (change - source.begin()) % 2 : 0, 0);
      for (; change != source.end() && *change < end; ++change) part.push_back(*change - begin);
    }
    return parts;
  };
  Sequence part = {end - begin,          cut(sequence.streams),  cut(sequence.stimuli),
                   sequence.known_start, sequence.first + begin, sequence.instants};
  part.window = sequence.window;
  part.details.add(sequence.details, begin, end, -begin);
  part.unwatched_before = std::clamp<Step>(sequence.unwatched_before - begin, 0, part.length);
  part.unwatched_after =
      std::clamp<Step>(sequence.unwatched_after - (sequence.length - end), 0, part.length);
  if (end == sequence.length) part.silence = sequence.silence, part.stops = sequence.stops;
  return part;
}

}  // namespace ltddm
