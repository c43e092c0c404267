#pragma once

#include "timer_net/timers/past.hpp"
#include "timer_net/timers/recent.hpp"

namespace ltddm::timer_net {

// The place in a cycle of `period` steps, whose phase is drawn towards the events that it hears and
// coasts in between. It reads 0 on the beat, and turns over halfway between beats.
class Cycle {
 public:
  static constexpr int kNumber = 6;
  enum Form {
    kCycle,  // in phase with the mark `of`
    kBeat,   // in phase with all marks
    kBar,    // which of `of` such beats is nearest, or one past the last if the beat is lost
  };
  static constexpr float kSurvivesStrays = 1.14f;
  static constexpr Kind kKinds[] = {
      {"cycle",
       {.reading = "the place in a cycle of {length}, in step with when {}",
        .gist = "{stream} keeps to a cycle of {length}"},
       Unit::offset,
       kRuns | kOfMark | kHearsNamed | kHearsOne,
       kSurvivesStrays},
      {"beat",
       {.reading = "the place in a cycle of {length}, in step with all switches",
        .gist = "{stream} keeps to a common beat of {length}"},
       Unit::offset,
       kRuns | kShared,
       kSurvivesStrays},
      {"bar",
       {"the beat in a bar of {of} beats of {length}", "on {count} of the {of} beats of a bar"},
       Unit::count,
       kNominal},
  };

  static void search(const Past& past, std::vector<Timer>& found);
  static bool can_read(const Dial& dial, const Hearing& hearing);

  explicit Cycle(const Hearing&) {}
  int add(const Dial& dial, const Hearing& hearing);
  void note(const Heard& heard, const Recent&);

  Reading read(const Dial& dial, int part, const Recent&, double step) const {
    return dial.form == kBar ? bars_[part].read(step) : locks_[part].read(step);
  }

  void fields(auto& io) {
    for (Lock& lock : locks_) lock.fields(io);
    for (Bar& bar : bars_) {
      bar.beat.fields(io);
      io("bar.fits", std::span(bar.fits).first(bar.dial.of), -1e9, 1e9);
      io("bar.shift", bar.shift, 0, bar.dial.of - 1);
    }
  }

  // A phase-locked loop, with a robust weight on each event's error.
  struct Lock {
    static constexpr double kCoasted = 64;  // after so many cycles with no event, it is lost

    Dial dial;
    double origin = -kNever, turns = 0;  // the step of the latest beat, and its number
    double heard = 0, usual = 0;         // the events since it was lost, and their usual error

    void hear(double step);
    double turns_to(double step) const;
    Reading read(double step) const;

    void fields(auto& io) {
      io("cycle.origin", origin, -kNever, 4. * kMaxSteps);
      io("cycle.heard", heard, 0, kNever);
      io("cycle.usual", usual, 0, kNever);
      io("cycle.turns", turns, -kMaxSteps, kMaxSteps);
    }
  };

  // A count of beats does not say where a bar begins, and one slip would put it out for good. So
  // the place is the one at which the recent marks best fit the pattern of training.
  struct Bar {
    static constexpr int kMostBeats = 64;

    Dial dial;
    Lock beat{dial};
    std::array<float, kMostBeats> fits{};  // of each shift from the count to the place
    int shift = 0;

    // `pattern` has the log of how often this mark comes at each place.
    void hear(double step, std::span<const float> pattern);
    int count(double step) const;
    Reading read(double step) const;
  };

 private:
  std::vector<Lock> locks_;
  std::vector<Bar> bars_;
  std::shared_ptr<const std::vector<float>> pattern_;
};

}  // namespace ltddm::timer_net
