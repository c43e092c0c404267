#pragma once

#include "timer_net/timers/past.hpp"
#include "timer_net/timers/recent.hpp"

namespace ltddm::timer_net {

// Counts of marks, which may decay, go down again, or start afresh.
class Counter {
 public:
  static constexpr int kNumber = 3;
  enum Form {
    kCount,      // of all marks so far
    kCountOf,    // of the mark `of`
    kShare,      // the moving average of whether a mark was `of`
    kSlowShare,  // the same, with a longer memory
    // Of the stream that the mark `of` starts: 1 if it is ON, 0 if OFF, and -1 in the step in which
    // it stops.
    kState,
    // The length of a queue, up to `period`, that the mark `cue` adds to and `of` takes from. A cue
    // whose answer was lost would stay for ever, so one is dropped after each `slack` steps in
    // which the queue was never empty.
    kBacklog,
    // The sum of `terms` since the wait for the mark `of` began, which usually comes to `period`.
    // This is the evidence of the paper's own unit.
    kTotal,
    // 1 from the start `of` while its stream is ON, until a rival starts all the same. So a sensor
    // that sticks holds nothing shut for long.
    kExcluding,
  };
  static constexpr float kSurvivesPace = 1.35f;
  static constexpr Kind kKinds[] = {
      {"count",
       {"the number of switches so far", "when the number of switches so far is {range}",
        "before any other switch"},
       Unit::count,
       0},
      {"count of",
       {"the count of {noun[0]} so far", "when the count of {noun[0]} so far is {range}",
        "when there has been no {noun[0]} yet"},
       Unit::count,
       kOfMark | kHearsNamed},
      {"share", {"the share of {noun[0]} in the last few switches"}, Unit::share, kOfMark},
      {"slow share", {"the share of {noun[0]} in the recent switches"}, Unit::share, kOfMark},
      {"state",
       {"whether {noun[0]} is ON", "while {noun[0]} is ON", "while {noun[0]} is OFF"},
       Unit::state,
       kOfMark | kHearsNamed | kNominal},
      {"backlog",
       {"the backlog of {noun[0]} that {noun[1]} has yet to answer",
        "between {noun[0]} and the next {noun[1]}", "between {noun[1]} and the next {noun[0]}",
        "while it has yet to answer {noun[0]}"},
       Unit::backlog,
       kOfMark | kCued | kHearsNamed,
       kSurvivesPace},
      {"total",
       {"{sum}", "once {sum} comes to {range} since {wait}"},
       Unit::count,
       kOfMark | kCued | kRuns | kForetells},
      {"excluding",
       {"whether {noun[0]} is ON, and none that it excludes has started since"},
       Unit::state,
       kOfMark | kHearsNamed | kHearsRivals | kNominal},
  };

  static Dial state(int start) { return {kNumber, kState, start}; }
  static Dial excluding(int start) { return {kNumber, kExcluding, start}; }

  static void search(const Past& past, std::vector<Timer>& found);
  static bool can_read(const Dial& dial, const Hearing& hearing) {
    return (dial.form != kState && dial.form != kExcluding) || hearing.marks[dial.of].partner >= 0;
  }

  explicit Counter(const Hearing&) {}
  int add(const Dial& dial, const Hearing& hearing);
  void note(const Heard& heard, const Recent& recent);
  Reading read(const Dial& dial, int part, const Recent& recent, double step) const;

  void fields(auto& io) {
    io("memory.shares", shares_, 0, 2);
    for (Total& total : totals_) io("memory.total", total.before, -kNever, kNever);
    for (Backlog& backlog : backlogs_) {
      io("backlog.cues", backlog.cues, 0, backlog.dial.period);
      io("backlog.until", backlog.until, -1, kNever);
    }
  }

  struct Backlog {
    Dial dial;
    double cues = 0, until = 0;  // the second is when the next is given up

    void note(double step, int mark);
    Reading read(double step) const;
  };

 private:
  struct Total {
    Dial dial;
    double before = 0;  // what its terms had come to when the present wait began
  };

  std::vector<float> shares_;  // the quick one of each mark, and then the slow ones
  std::vector<Total> totals_;
  std::vector<Backlog> backlogs_;
  std::vector<std::uint64_t> rivals_;  // of each dial that excludes
};

// The search for one output's total, of which there may be none.
void find_total(const Past& past, int output, std::vector<Timer>& found);

}  // namespace ltddm::timer_net
