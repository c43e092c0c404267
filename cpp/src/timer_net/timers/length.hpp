#pragma once

#include "intervals/committee.hpp"
#include "timer_net/timers/past.hpp"
#include "timer_net/timers/recent.hpp"

namespace ltddm::timer_net {

// How long things have taken of late, either as a level or as the scale of a clock. Such a clock
// reads about 1 when its event is due, at whatever pace the data now runs.
class Length {
 public:
  static constexpr int kNumber = 2;
  enum Form {
    kGap,              // the log of a moving average of the gaps between marks, at the speed `of`
    kEarlierGap,       // the log of the gap before the last
    kHabitGap,         // how far the log of the gap after the latest mark has been from typical
    kInterval,         // between the last two times of the mark `of`
    kEarlierInterval,  // the one before that
    kSpan,             // the last that the mark `of` ended
    kBurst,            // the time since any mark, over that moving average
    kHabit,            // the same, over the recent gaps after the latest mark
    kPace,             // the time since the mark `of`, over the interval that is proposed for it
    kSpanPace,         // the same for the span that it ends
    kLag,              // the same for its delay after the mark `cue`, until it has answered that
  };
  static constexpr unsigned kOwn = kOfMark | kHearsNamed, kOwnClock = kOwn | kRuns | kForetells;
  static constexpr float kSurvivesDrift = 1.2f;
  static constexpr Kind kKinds[] = {
      {"gap",
       {"the typical recent gap between switches",
        "when the typical recent gap between switches is {range}"},
       Unit::log_steps,
       0},
      {"earlier gap", {"the gap before last"}, Unit::log_steps, 0},
      {"habit gap", {"the recent gaps after the latest switch"}, Unit::number, 0},
      {"interval", {"the last interval at which {}"}, Unit::steps, kOwn},
      {"earlier interval", {"the interval before last at which {}"}, Unit::steps, kOwn},
      {"span", {"the last span before {}"}, Unit::steps, kOwn},
      {"burst",
       {"the time since any switch, against the recent gaps"},
       Unit::ratio,
       kRuns | kListsAll},
      {"habit",
       {"the time since any switch, against the usual gap after it"},
       Unit::ratio,
       kRuns | kListsAll},
      {"pace",
       {.reading = "the time since {}, against its recent pace",
        .gist = "{stream} keeps to its own recent pace"},
       Unit::ratio,
       kOwnClock,
       kSurvivesDrift},
      {"span pace",
       {.reading = "the span until {}, against its recent spans",
        .gist = "{switch} after about as long as it has of late"},
       Unit::ratio,
       kOwnClock,
       kSurvivesDrift},
      {"lag",
       {.reading = "the time since {}, against the recent delays after it",
        .gist = "{switch} after {}, with a delay that drifts"},
       Unit::ratio,
       kOwnClock | kCued,
       kSurvivesDrift},
  };

  // The clock of a mark's waits, which are its spans or else its intervals.
  static Dial pace(const Hearing& hearing, int mark) {
    return {kNumber, hearing.marks[mark].partner < 0 ? kPace : kSpanPace, mark};
  }

  static void search(const Past& past, std::vector<Timer>& found);
  static bool can_read(const Dial& dial, const Hearing& hearing);

  explicit Length(const Hearing& hearing);
  int add(const Dial& dial, const Hearing& hearing);
  void note(const Heard& heard, const Recent& recent);
  Reading read(const Dial& dial, int part, const Recent& recent, double step) const;

  void fields(auto& io) {
    for (Lengths& own : marks_) {
      io("memory.habit", own.habit, -100, 100);
      for (double* length : {&own.interval, &own.earlier_interval, &own.span}) {
        io("memory.lengths", *length, 0, 2. * kMaxSteps);
      }
    }
    io("memory.log_gaps", log_gaps_, -1, 100);
    io("memory.earlier_gap", earlier_gap_, -1, 100);
    for (auto* some : {&paces_, &lags_}) {
      for (Pace& own : *some) {
        io("memory.proposal", own.proposal, intervals::kShortest, intervals::kLongest);
        io("memory.pauses", own.pauses, 0, kMostPauses + 1);
        own.history.fields(io);
        own.committee.fields(io, own.history);
      }
    }
  }

  // The forecaster's committee, proposing the next of a series of lengths.
  //
  // A length above a dial's `slack`, if it has one, is a pause such as a night. It is left out,
  // unless more than kMostPauses come in a row. Otherwise one stray event in a night would make two
  // long intervals, and a pace of hours that a play would then keep to for ever.
  //
  // Lengths that were steady in training have their jitter as the dial's `offset`. A proposal that
  // is within about that of the usual length is drawn back to it, or a play would wander off.
  static constexpr int kMostPauses = 4;
  struct Pace {
    Dial dial;
    float proposal = 1;
    intervals::History history{};
    intervals::Committee committee{};
    float pause = 0, jitter = 0;  // its dials' `slack` and `offset`
    float usual = 0;
    int pauses = 0;  // in a row, up to now

    void learn(double length);
  };

 private:
  // The moving averages of the gaps move by these shares at each gap.
  static constexpr std::array kGapSpeeds = {1.0, 0.3, 0.08, 0.02};

  struct Lengths {
    double interval, earlier_interval, span;
    double log_gap;  // the typical one that follows the mark
    double habit = 0;
    int pace = -1, span_pace = -1;  // places in `paces_`, if any timer reads them
  };

  std::vector<Lengths> marks_;
  std::array<double, kGapSpeeds.size()> log_gaps_;
  double earlier_gap_;
  bool averages_ = false;  // whether any timer reads the gaps
  std::vector<Pace> paces_, lags_;
};

}  // namespace ltddm::timer_net
