#pragma once

#include "timer_net/timers/past.hpp"
#include "timer_net/timers/recent.hpp"

namespace ltddm::timer_net {

// What has added up: a count of marks, which may fade, go down again, or start afresh.
class Counter {
 public:
  static constexpr int kNumber = 3;
  enum Form {
    kCount,    // of all marks so far
    kCountOf,  // of the mark `of`
    kShare,    // that the mark `of` has of the recent marks
    kSlowShare,
    // Of the stream that the mark `of` starts: 1 if it is ON, 0 if OFF, and -1 in the step in which
    // it stops.
    kState,
    // The times that the mark `cue` has come and `of` has yet to answer, one each and after any
    // delay, up to `period`. A cue whose answer was lost would stay for ever, so one is given up
    // each time that there have been some for `slack` steps.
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
      {"count", "the number of switches so far", Unit::count, 0},
      {"count of", "how many times {}", Unit::count, kOfMark | kHearsNamed},
      {"share", "how often {} of late", Unit::number, kOfMark},
      {"slow share", "how often {} over a longer time", Unit::number, kOfMark},
      {"state", "whether it is ON since {}", Unit::state, kOfMark | kHearsNamed | kNominal},
      {"backlog", "how many more times {} than {}", Unit::count, kOfMark | kCued | kHearsNamed,
       kSurvivesPace},
      {"total", "{sum}", Unit::count, kOfMark | kCued | kRuns | kForetells},
      {"excluding", "whether it is ON since {}, with no rival since", Unit::state,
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
