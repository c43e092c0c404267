#pragma once

#include <optional>

#include "timers/committee.hpp"
#include "timers/law.hpp"

namespace ltddm::timers {

// The timer that never abstains: the committee's proposal, with the law of its misses.
class Pace {
 public:
  // `history` has just been given the interval. One that another timer accounts for, such as a
  // night, is `excused`, and says nothing of how late this timer's events can be.
  template <int W>
  void learn(const History& history, bool excused) {
    const float gap = history.gaps[0];
    if (history.count > 1 && !excused) law_.learn<W>(gap / proposal_);
    proposal_ = committee_.next<W>(history);
    const float now = usual(history);
    if (history.count <= kFirstHabit) habit_ = now;
    habit_ += (now - habit_) * std::min(gap / habit_, 1.f) / kHabitMemory;
    habit_ = std::clamp(habit_, kShortest, kLongest);
  }

  float usual(const History& history) const { return committee_.median(history); }
  bool tight() const { return law_.tight(); }

  Guess guess(const History& history, double coverage) const {
    Guess next = law_.around(proposal_, proposal_, coverage);
    // A proposal that is short by chance must not bring the deadline in with it.
    const double slack = (next.deadline - next.time) * std::max(usual(history) / proposal_, 1.f);
    next.deadline = std::min(next.time + slack, kFarthest * std::max(proposal_, history.longest));
    return next;
  }

  // The committee counts intervals, so a flurry of short ones wins it over in no time. The habit is
  // the usual interval as time passes. After a flurry, it says that the stream may go back to
  // that.
  std::optional<Guess> habit(const History& history, const Guess& pace) const {
    if (std::ranges::min(std::span(history.gaps, std::min(history.size(), kLately))) >
        kFlurry * habit_)
      return {};
    Guess next = pace.seen(habit_ / proposal_);
    next.silence = habit_;
    next.deadline =
        std::clamp<double>(next.deadline, (1 + kFlurry) * habit_, kLatestHabit * habit_);
    next.latest = std::min(next.latest, next.deadline);
    next.leads = false;
    return next;
  }

  void fields(auto& io, const History& history) {
    committee_.fields(io, history);
    io("pace.proposal", proposal_, kShortest, kLongest);
    io("pace.habit", habit_, kShortest, kLongest);
    law_.fields(io);
  }

 private:
  static constexpr int kMisses = 128;
  static constexpr double kFarthest = 3;    // of a deadline, in longest intervals
  static constexpr float kFlurry = 0.5f;    // of the habit
  static constexpr float kLatestHabit = 2;  // of the habit, to its deadline
  static constexpr float kHabitMemory = 8;  // of its own intervals
  static constexpr int kLately = 4;         // intervals, for which a flurry misleads the committee
  static constexpr int kFirstHabit = 5;     // intervals

  Committee committee_;
  float proposal_ = 1, habit_ = 1;
  Law<kMisses> law_;
};

}  // namespace ltddm::timers
