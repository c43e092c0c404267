#include "forecaster/weighting.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths.hpp"

namespace ltddm::forecast {
namespace {

// A schedule bears an upset better than the pace does, so it gains kBenefit with each event that it
// foresees exactly, and less with a miss of up to kPunctual of its scale. Half of that is as good
// as none.
constexpr double kBenefit = 0.2, kPunctual = 0.02;
constexpr double kCoarsest = 1. / 40;  // of an interval: the most that `fineness_` counts for
constexpr double kFinest = 1e-5;       // of an interval: a smaller spread is none
constexpr double kHolds = 1.1;         // a schedule holds silences up to this many times its period

// However steady a stream has been, it may be late by a share of its interval. With datetimes that
// is at most an hour, and at least two minutes or a quarter of the interval. Numbers that show no
// spread at all have been rounded to a tick of unknown size, so they get the quarter too.
constexpr double kLeastLate = 0.02, kRoundedLate = 0.25;
constexpr double kMostLeeway = kHour, kLeastLeeway = 120;
constexpr double kUsualCoverage = 0.9;

// A night excuses no silence that has run this share of its way to the deadline before it begins.
constexpr double kMostly = 0.7;

double deadline(const Guess& guess, const Terms& terms) {
  if (terms.grace > 0) return guess.time + terms.grace;
  // Runs that are often missed widen the band and must not become excused, so the band moves the
  // deadline only if a wider one than usual was asked for.
  const double band = terms.coverage > kUsualCoverage ? guess.latest : 0;
  return std::max({guess.deadline, guess.time + leeway(guess, terms), band});
}

}  // namespace

double leeway(const Guess& guess, const Terms& terms) {
  const double share = kLeastLate * guess.scale;
  const double rounded = kRoundedLate * std::min(guess.scale, terms.usual);
  if (terms.second == 0) {
    return guess.spread < kFinest * guess.scale ? std::max(share, rounded) : share;
  }
  return std::max(std::min(share, kMostLeeway * terms.second),
                  std::min(rounded, kLeastLeeway * terms.second));
}

// A schedule that has nights of its own knows better than a timer that knows only the nights, and
// the calendar better than a cycle that has lately been in step with it.
void Weighting::yield_to_schedules(Guesses& guesses) const {
  if (guesses[kMonths] && standings_[kMonths] >= kSure) guesses[kCycle].reset();
  for (const Timer timer : {kOpenings, kHabit, kWeek}) {
    auto& guess = guesses[timer];
    for (int other = kCycle; guess && other < timer; ++other) {
      if (!guesses[other] || kHolds * guesses[other]->period <= guess->silence) continue;
      guess->leads = false;
      if (!guess->firm) guess.reset();
    }
  }
}

Verdict Weighting::decide(Guesses& guesses, const Terms& terms) {
  for (int timer = kCycle; terms.muted && timer < kTimers; ++timer) {
    if (terms.muted >> timer & 1) guesses[timer].reset();
  }
  yield_to_schedules(guesses);

  leader_ = kPace;
  fineness_ = intervals::kNever;
  for (int timer = kPace; timer < kTimers; ++timer) {
    const auto& guess = guesses[timer];
    proposals_[timer] = guess && guess->leads ? guess->time : 0;
    if (proposals_[timer] == 0) continue;
    scales_[timer] = static_cast<float>(guess->scale);
    periods_[timer] = static_cast<float>(std::max(guess->period, guess->scale));
    fineness_ = std::min(fineness_, 2 * guess->spread);
    // A timer that says more, such as which events end a day, leads one that is as sure.
    if (standings_[timer] > standings_[leader_] || standings_[timer] >= kSure) leader_ = timer;
  }

  Verdict verdict{*guesses[leader_], std::nullopt};
  Guess& next = verdict.next;
  next.deadline = deadline(next, terms);
  verdict.due = next.time, verdict.scale = next.scale;
  expects_silence_ = next.silence > 0;
  for (int timer = kPace; timer < kTimers; ++timer) {
    const auto& guess = guesses[timer];
    if (!guess || timer == leader_ || guess->from > kMostly * next.deadline) continue;
    // Beside a sure leader, a second opinion on the same event is not needed.
    const bool later = timer != kPace && guess->earliest > next.latest;
    const bool heard = terms.grace == 0 && (standings_[leader_] < kSure || guess->silence > 0);
    if (later || heard) {
      next.deadline = std::max(next.deadline, deadline(*guess, terms));
      if (guess->time > verdict.due) verdict.due = guess->time, verdict.scale = guess->scale;
    }
    if (later && !verdict.then) verdict.then = guess;
    expects_silence_ = expects_silence_ || (guess->silence > 0 && timer != kHabit);
  }
  next.latest = std::min(next.latest, next.deadline);
  next.soonest = std::min({next.soonest, next.earliest, next.time - leeway(next, terms)});
  if (next.silence > 0) next.soonest = 0;  // one more event before the night is not early
  return verdict;
}

// The evidence is the log of the ratio of two misses. No miss counts as larger than the interval,
// so an extra event that nobody foresaw favours nobody. But to call the day over too soon is a
// mistake of its full size.
void Weighting::learn(double gap) {
  for (int timer = kCycle; timer < kTimers; ++timer) {
    if (proposals_[timer] == 0) continue;
    const double miss = std::abs(proposals_[timer] - gap), punctual = kPunctual * scales_[timer];
    const double fineness = std::max(std::min(fineness_, kCoarsest * gap), punctual / 2);
    const double ratio = (std::min(std::abs(proposals_[kPace] - gap), gap) + fineness) /
                         ((timer == kOpenings ? miss : std::min(miss, gap)) + fineness);
    double evidence = maths::log(ratio) + kBenefit * std::max(1 - miss / punctual, 0.);
    // A week's worth of small defeats must not outweigh knowing when the weekend comes.
    if (evidence < 0 && miss < 2 * punctual && timer == kCycle) {
      evidence *= std::min(gap / periods_[timer], 1.);
    }
    standings_[timer] =
        std::clamp(standings_[timer] + static_cast<float>(evidence), -kMostStanding, kMostStanding);
  }
}

void Weighting::enter(Timer timer, int proof) {
  standings_[timer] =
      proof ? std::min(kIncumbent + static_cast<float>(kBenefit * proof), kMostStanding) : 0;
}

bool Weighting::proposes(double gap, double slack) const {
  for (int timer = kCycle; timer < kTimers; ++timer) {
    const bool near = proposals_[timer] > 0 && std::abs(proposals_[timer] - gap) <= slack;
    if (near && standings_[timer] > 0) return true;
  }
  return false;
}

}  // namespace ltddm::forecast
