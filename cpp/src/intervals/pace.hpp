#pragma once

#include <optional>

#include "intervals/committee.hpp"
#include "intervals/law.hpp"

namespace ltddm::intervals {

// The timer that never abstains: the committee's proposal, with the law of its misses.
class Pace {
 public:
  // `history` has just been given the interval. One that another timer accounts for, such as a
  // night, is `excused`, and says nothing of how late this timer's events can be.
  template <int W>
  void learn(const History& history, bool excused) {
    const float gap = history.gaps[0];
    // Nor does a return to the habit, when a flurry had misled the committee.
    excused |=
        proposal_ < kMisled * habit_ && gap > kFlurry * habit_ && gap < kLatestHabit * habit_;
    if (history.count > 1 && !excused) law_.learn<W>(gap / proposal_);
    proposal_ = committee_.next<W>(history);
    const float now = usual(history);
    if (history.count <= kFirstHabit) habit_ = now;
    // Retries can outnumber the runs, so the habit moves only as far as this interval agrees.
    habit_ += (middle(now, gap, habit_) - habit_) * std::min(gap / habit_, 1.f) / kHabitMemory;
    habit_ = std::clamp(habit_, kShortest, kLongest);
  }

  float usual(const History& history) const { return committee_.median(history); }

  // The same, unless that is the interval of retries between runs which still keep to the habit.
  float between_runs(const History& history) const {
    const float median = usual(history);
    if (median > kMisled * habit_) return median;
    const auto recent = std::span(history.gaps, std::min(history.size(), kMostRetries));
    return std::ranges::max(recent) > kFlurry * habit_ ? habit_ : median;
  }

  bool tight() const { return law_.tight(); }

  Guess guess(const History& history, double coverage) const {
    Guess next = law_.around(proposal_, proposal_, coverage);
    // A proposal that is short by chance must not bring the deadline in with it.
    const double slack = (next.deadline - next.time) * std::max(usual(history) / proposal_, 1.f);
    next.deadline = std::min(next.time + slack, kFarthest * std::max(proposal_, history.longest));
    return next;
  }

  // The committee weighs each interval alike, so a flurry of short ones soon wins it over. The
  // habit is the typical interval when each is weighted by its length. After a flurry, it says that
  // the stream may go back to that.
  std::optional<Guess> habit(const History& history, const Guess& pace) const {
    const auto lately = std::span(history.gaps, std::min(history.size(), kLately));
    if (std::min(proposal_, std::ranges::min(lately)) > kFlurry * habit_) return {};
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
  static constexpr double kFarthest = 3;       // of a deadline, in longest intervals
  static constexpr float kFlurry = 0.5f;       // of the habit
  static constexpr float kMisled = 0.1f;       // of the habit: a shorter interval is a retry's
  static constexpr float kLatestHabit = 1.6f;  // of the habit, to its deadline
  static constexpr float kHabitMemory = 8;     // of its own intervals
  static constexpr int kLately = 4;        // intervals, for which a flurry misleads the committee
  static constexpr int kMostRetries = 16;  // in a row
  static constexpr int kFirstHabit = 5;    // intervals

  Committee committee_;
  float proposal_ = 1, habit_ = 1;
  Law<kMisses> law_;
};

}  // namespace ltddm::intervals
