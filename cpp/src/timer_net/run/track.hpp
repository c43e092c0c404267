#pragma once

#include <span>
#include <vector>

#include "ltddm/sequence.hpp"
#include "timer_net/run/circuit.hpp"
#include "timer_net/timers/memory.hpp"

namespace ltddm::timer_net {

struct Event {
  Step step;
  int mark;
};

// A sequence as one circuit sees it.
struct Track {
  Step first = 0;           // where step 0 is on the calendar
  Step begin = 0, end = 0;  // it covers the steps from `begin` up to and including `end`
  // In order of step, and then of mark. A stimulus acts in its own step, and a stream in the step
  // after, so the events of a stimulus are put one step early.
  std::vector<Event> events;
};

// The steps of one mark in each track, and those of each mark and then of all marks together.
using StepsByTrack = std::vector<std::vector<Step>>;
using StepsByMark = std::vector<StepsByTrack>;

inline const Stream& source_of(const Sequence& sequence, std::size_t source) {
  const std::size_t streams = sequence.streams.size();
  return source < streams ? sequence.streams[source] : sequence.stimuli[source - streams];
}

// The track of a sequence that follows the `elapsed` steps in `past`. With no past it starts
// afresh.
Track make_track(const Circuit& circuit, const Sequence& sequence, const Memory* past = nullptr,
                 Step elapsed = 0);

}  // namespace ltddm::timer_net
