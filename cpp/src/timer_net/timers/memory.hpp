#pragma once

#include <span>
#include <tuple>
#include <vector>

#include "timer_net/timers/ahead.hpp"
#include "timer_net/timers/clock.hpp"
#include "timer_net/timers/counter.hpp"
#include "timer_net/timers/cycle.hpp"
#include "timer_net/timers/due.hpp"
#include "timer_net/timers/echo.hpp"
#include "timer_net/timers/feature.hpp"
#include "timer_net/timers/latest.hpp"
#include "timer_net/timers/length.hpp"
#include "timer_net/timers/wall.hpp"

namespace ltddm::timer_net {

// The primitives, in the order of their `kNumber`. That and a form's number are saved, so a new one
// goes at the end. A primitive is a class with these members:
//
//   kKinds                           each form's name, words, unit and traits
//   search(past, found)              adds the timers to try; any without edges get them from data
//   can_read(dial, hearing)          whether a saved dial makes sense
//   add(dial, hearing)               makes the state that a dial needs, and returns its index
//   note(heard, recent)              updates that state with an event
//   read(dial, part, recent, step)   the reading, at or after the last step that was noted
//   fields(io)                       lists its state
using Primitives =
    std::tuple<Clock, Latest, Length, Counter, Due, Echo, Cycle, Wall, Feature, Ahead>;

// What every primitive's search finds.
std::vector<Timer> search(const Past& past);

bool can_read(const Dial& dial, const Hearing& hearing);

// For each mark, the timers whose readings it can change.
std::vector<std::vector<int>> affected_by_marks(const Hearing& hearing,
                                                std::span<const Timer> timers);

// All that some timers remember of a sequence.
class Memory : public Recent {
 public:
  // It has seen nothing yet, and keeps only the state that these timers read.
  Memory(const Hearing& hearing, std::span<const Timer> timers);

  // Says where step 0 is on a calendar, which must outlive the reading of any dial.
  void place(const Calendar& own, Step step) { calendar = &own, first = static_cast<double>(step); }
  void place(const Calendar& own, const Track& track) {
    place(own, track.first), supply = track.supply;
  }

  void note(double step, int mark);

  // Of the timer at this place among those that it was made for.
  Reading read(std::size_t timer, const Dial& dial, double step) const;

  template <class Io>
  void fields(Io& io);

 private:
  Primitives primitives_;
  std::vector<int> parts_;  // of each timer
};

}  // namespace ltddm::timer_net
