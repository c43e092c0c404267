#include "candidate.hpp"

namespace ltddm::likelihood {

bool Candidate::play(const Timeline& timeline, std::size_t most, Signal& states) const {
  states.clear();
  std::array cursors{Signal::Cursor(timeline.inputs[input[0]]),
                     Signal::Cursor(timeline.inputs[input[1]])};
  for (const Interval& trial : timeline.trials) {
    bool on = starts_on;
    if (on) states.add(trial.begin);
    for (Step step = trial.begin, needed = first; needed > 0; needed = count[on]) {
      Signal::Cursor& cursor = cursors[on];
      if (needed > trial.end - step) break;
      step = cursor.reach(cursor.count(step) + needed);
      if (step > trial.end) break;
      if (most-- == 0) return false;
      states.add(step - 1);
      on = !on;
    }
    if (on) states.add(trial.end);
  }
  return true;
}

void Candidate::quieten(const Timeline& timeline, const Signal& states) {
  std::size_t most = 0;  // switches in any one trial
  std::size_t i = 0;
  for (const Interval& trial : timeline.trials) {
    std::size_t switches = 0;
    for (i += starts_on; states.edge(i) < trial.end; ++i) ++switches;
    i += i % 2;  // the edge that closes the trial
    most = std::max(most, switches);
  }
  if (most == 1) {
    count[starts_on] = first;
    count[!starts_on] = 0;
  }
  if (most == 2) count[starts_on] = std::max(count[starts_on], kAges);
}

Unit Candidate::unit(std::size_t inputs) const {
  Unit made{{std::vector<double>(inputs), std::vector<double>(inputs)}, starts_on};
  for (const bool state : {false, true}) {
    // Half a step short, so that rounding cannot move the switch.
    const double steps = static_cast<double>(count[state]) - 0.5;
    made.rates[state][input[state]] = count[state] > 0 ? kThreshold / steps : 0;
  }
  made.head_start =
      static_cast<double>(count[starts_on] - first) * made.rates[starts_on][input[starts_on]];
  return made;
}

}  // namespace ltddm::likelihood
