#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "ltddm/error.hpp"

namespace ltddm {

using Step = std::int64_t;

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
};

inline bool starts_on(const Stream& stream) { return !stream.empty() && stream.front() == 0; }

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
  return {end - begin, cut(sequence.streams), cut(sequence.stimuli), sequence.known_start,
          sequence.first + begin};
}

}  // namespace ltddm
