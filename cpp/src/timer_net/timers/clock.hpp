#pragma once

#include "base/maths.hpp"
#include "timer_net/timers/past.hpp"
#include "timer_net/timers/recent.hpp"

namespace ltddm::timer_net {

// The steps since something happened.
class Clock {
 public:
  static constexpr int kNumber = 0;
  enum Form {
    kNothing,       // it always reads 0, for the table of base rates
    kSince,         // the mark `of`
    kSinceAny,      // mark
    kSinceEarlier,  // the step with marks that came `of` before the latest
    kSinceCrowd,    // any mark, but set back in a burst: see `Crowd`
    kAge,           // the sequence began
    kRest,          // the mark `of`, with one edge, which ends a refractory period
    // The age over the marks since the first, with a prior of kPriorMarks in `period` steps. If
    // each trial is a Poisson process whose rate has a gamma prior, this is 1 over its posterior
    // mean.
    kMeanGap,
  };
  static constexpr double kPriorMarks = 0.5;  // as Jeffreys has it for a Poisson rate
  static constexpr Kind kKinds[] = {
      {"nothing", {"nothing"}, Unit::number, kHearsNone},
      {"since",
       {"the time since {}", "{range} after {}"},
       Unit::steps,
       kRuns | kOfMark | kHearsNamed | kHearsOne},
      {"since any",
       {"the time since any switch", "{range} after the last switch of any stream"},
       Unit::steps,
       kRuns | kListsAll},
      {"since earlier",
       {"the time that the last {of_and_one} switches have taken",
        "when the last {of_and_one} switches have taken {range}"},
       Unit::steps,
       kRuns},
      {"since crowd",
       {"the time since any switch, which a burst sets back below 0"},
       Unit::offset,
       kRuns},
      {"age",
       {"the time since the sequence began", "{range} after the sequence begins"},
       Unit::steps,
       kRuns | kHearsNone},
      {"rest", {"the time since {}"}, Unit::steps, kRuns | kOfMark | kHearsNamed | kRests},
      {"mean gap",
       {"the mean time between switches so far, where 2 is usual",
        "when the mean time between switches so far is {degree}"},
       Unit::number,
       kRuns},
  };

  static Dial since(int mark) { return {kNumber, kSince, mark}; }

  static void search(const Past& past, std::vector<Timer>& found) {
    constexpr double kCrowdFading = 0.5;  // of the typical gap
    constexpr int kIntervalsTried = 100, kSeldom = 8, kRestsInInterval = 6;
    for (int mark = 0; mark < past.named; ++mark) {
      found.push_back({since(mark)});
      if (!past.hearing.is_output(mark) || past.hearing.marks[mark].partner >= 0) continue;
      const double edge = std::floor(past.hearing.marks[mark].interval / kRestsInInterval) + 1.5;
      const std::vector<double> intervals = past.waits(mark, kIntervalsTried);
      const auto soon = std::ranges::count_if(intervals, [&](double one) { return one < edge; });
      if (kSeldom * soon < std::ssize(intervals))
        found.push_back({{kNumber, kRest, mark}, {static_cast<float>(edge)}});
    }
    if (past.hearing.marks.size() > 1) found.push_back({{kNumber, kSinceAny}});
    for (int back = 1; back < Recent::kStepsKept; back *= 2) {
      found.push_back({{kNumber, kSinceEarlier, back}});
    }
    found.push_back(
        {{kNumber, kSinceCrowd, 0, static_cast<float>(kCrowdFading * past.hearing.gap)}});
    // In one long sequence the age only grows, so it would say nothing of what comes later.
    if (past.tracks.size() < 2) return;
    found.push_back({{kNumber, kAge}});
    // The prior has the mean rate of all the trials.
    const double later = static_cast<double>(past.events) - static_cast<double>(past.tracks.size());
    const double gap = past.steps / std::max(later, 1.0);
    found.push_back({{kNumber, kMeanGap, 0, static_cast<float>(kPriorMarks * std::max(gap, 1.0))}});
  }

  static bool can_read(const Dial& dial, const Hearing&) {
    return dial.form == kSinceCrowd || dial.form == kMeanGap
               ? dial.period > 0
               : dial.has(kOfMark) || dial.of < Recent::kStepsKept;
  }

  explicit Clock(const Hearing&) {}

  int add(const Dial& dial, const Hearing&) {
    return dial.form == kSinceCrowd ? part_for(crowds_, dial) : 0;
  }

  void note(const Heard& heard, const Recent&) {
    constexpr double kFaded = -40;  // a log that is lost in rounding beside that of 1
    for (auto& [dial, origin] : crowds_) {
      const double left = maths::exp(std::max((origin - heard.step) / dial.period, kFaded));
      origin = heard.step + dial.period * maths::log(1 + left);
    }
  }

  Reading read(const Dial& dial, int part, const Recent& recent, double) const {
    switch (dial.form) {
      case kSince:
      case kRest:
        return {recent.last(dial.of), 1};
      case kSinceAny:
      case kSinceEarlier:
        return {recent.steps[dial.of], 1};
      case kSinceCrowd:
        return {crowds_[part].origin, 1};
      case kMeanGap:
        return {-dial.period, dial.period * (std::max(recent.count() - 1, 0.0) + kPriorMarks)};
      default:
        return {0, dial.form == kAge ? 1. : 0.};
    }
  }

  void fields(auto& io) {
    for (Crowd& crowd : crowds_) io("memory.crowd", crowd.origin, -kNever, kNever);
  }

 private:
  // The excitation of a Hawkes process: each mark adds 1, which decays over `period`. The clock
  // reads -period * log(excitation), so it is the time since a lone event, and less after a burst.
  struct Crowd {
    Dial dial;
    double origin = -kNever;
  };

  std::vector<Crowd> crowds_;
};

}  // namespace ltddm::timer_net
