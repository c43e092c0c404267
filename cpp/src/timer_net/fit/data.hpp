#pragma once

#include <span>
#include <vector>

#include "timer_net/run/track.hpp"

namespace ltddm::timer_net {

// The training data, and where it is on the calendar.
struct Data {
  std::span<const Track> tracks;
  const Calendar& calendar;

  std::size_t events() const;

  // Neighbouring tracks in lots of a few thousand events, for threads to share out.
  std::vector<std::span<const Track>> lots() const;

  // As many of the first tracks as it takes to show a cycle, a delay or a total.
  std::span<const Track> enough() const;

  // Of those tracks.
  StepsByMark steps_by_mark(std::size_t marks) const;
};

// A memory for these timers that has taken in the events of a track's first step, which is given.
Memory starting_memory(const Circuit& circuit, std::span<const Timer> timers, const Track& track,
                       const Calendar& calendar);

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
