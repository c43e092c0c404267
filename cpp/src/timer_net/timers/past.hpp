#pragma once

#include <span>
#include <vector>

#include "timer_net/timers/dial.hpp"

namespace ltddm::timer_net {

struct Event {
  Step step;
  int mark;
};

// A sequence as one circuit hears it.
struct Track {
  Step first = 0;           // where step 0 is on the calendar
  Step begin = 0, end = 0;  // it covers the steps from `begin` up to and including `end`
  // In order of step, and then of mark. A stimulus acts in its own step, and a stream in the step
  // after, so the events of a stimulus are put one step early.
  std::vector<Event> events;
  Supply supply{};
};

// The training data of a circuit, in which the primitives search for dials that are worth trying.
// The first step of each track is given, and not predicted.
//
// The tracks also lie end to end on one line, so far apart that a length of time from one to
// another is longer than any within one.
struct Past {
  // It sets what is typical in `hearing`.
  Past(Hearing& hearing, std::span<const Track> tracks, const Calendar& calendar);

  double on_line(std::size_t track, double step) const {
    return 2 * longest * static_cast<double>(track) + step;
  }

  // Where on the line the track of a place there has its step 0.
  double track_start(double place) const;

  // The step of the calendar at a place on the line.
  double on_calendar(double place) const;

  // The steps that a mark came after the latest `since` in its track: up to so many, from its event
  // `first` on.
  std::vector<double> lengths(int since, int mark, std::size_t most, std::size_t first = 0) const;

  // Likewise the first whole waits that a mark ended: its spans, or for instants its intervals.
  std::vector<double> waits(int mark, std::size_t most) const {
    return lengths(hearing.following(mark), mark, most);
  }

  // The marks of other sources that may be tried as an output's cues.
  std::vector<int> cues_for(int output) const;

  Hearing& hearing;
  std::span<const Track> tracks;
  const Calendar& calendar;
  // Dials are made for only so many of the first marks. The rest count only as "any mark".
  int named;
  double longest = 1, steps = 0;  // of the longest track, and of all of them
  std::size_t events = 0;
  double ties = 0;  // the outputs' events that came after another in the same step
  std::vector<std::vector<double>> line;  // the places of each mark, and then of all together
  std::vector<double> counts, open;       // each mark's events, and its exposure in steps
};

}  // namespace ltddm::timer_net
