#pragma once

#include <span>
#include <vector>

#include "ltddm/sequence.hpp"
#include "timer_net/timers/memory.hpp"

namespace ltddm::timer_net {

inline const Stream& source_of(const Sequence& sequence, std::size_t source) {
  const std::size_t streams = sequence.streams.size();
  static const Stream kSilent;  // the outputs of an ending are in no sequence
  if (source >= streams + sequence.stimuli.size()) return kSilent;
  return source < streams ? sequence.streams[source] : sequence.stimuli[source - streams];
}

// The track of a sequence that follows the `elapsed` steps in `past`. With no past it starts
// afresh.
Track make_track(const Hearing& hearing, const Sequence& sequence, const Memory* past = nullptr,
                 Step elapsed = 0);

// A blank memory, once it has taken in the events that a track gives: those up to its `begin`.
inline void take_given(Memory& memory, const Track& track, const Calendar& calendar) {
  memory.place(calendar, track);
  for (const auto [step, mark] : track.events) {
    if (step > track.begin) break;
    memory.note(static_cast<double>(step), mark);
  }
}

// Calls `visit(step, events)` at each later step that has events, and at the track's last.
void each_step(const Track& track, auto visit) {
  const auto end = track.events.end();
  auto first = std::ranges::upper_bound(track.events, track.begin, {}, &Event::step);
  for (Step step = track.begin; step < track.end;) {
    step = first == end ? track.end : first->step;
    auto last = first;
    while (last != end && last->step == step) ++last;
    visit(static_cast<double>(step), std::span(first, last));
    first = last;
  }
}

}  // namespace ltddm::timer_net
