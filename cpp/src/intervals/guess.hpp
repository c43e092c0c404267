#pragma once

#include <limits>

#include "ltddm/zone.hpp"

namespace ltddm::intervals {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

// What one timer expects of the next event. Every number is a wait, counted from the last event.
struct Guess {
  double time = 0, earliest = 0, latest = 0;  // the event, and the band around it
  double soonest = 0, deadline = 0;           // outside these it would be a surprise
  double scale = 0;                           // the interval of which its misses are a share
  double spread = 0;                          // the size of its usual miss

  // A timer that expects a silence, such as a night, says when that can begin and how long it is.
  double from = 0, silence = 0;
  double period = 0;  // of its schedule, which knows of every silence that is shorter
  bool firm = false;  // whether its deadline stands even beside a schedule that knows its silence
  bool leads = true;  // false if it only says that a silence may come, and not that it will

  // The same guess in units that are `factor` times smaller, seen `passed` of them later.
  Guess seen(double factor, double passed = 0) const {
    Guess other = *this;
    for (double* wait : {&other.time, &other.earliest, &other.latest, &other.soonest,
                         &other.deadline, &other.from}) {
      *wait = *wait * factor - passed;
    }
    for (double* length : {&other.scale, &other.spread, &other.silence, &other.period}) {
      *length *= factor;
    }
    return other;
  }
};

}  // namespace ltddm::intervals
