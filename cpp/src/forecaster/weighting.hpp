#pragma once

#include <array>
#include <optional>

#include "intervals/guess.hpp"
#include "ltddm/forecaster.hpp"

namespace ltddm::forecast {

using intervals::Guess;

// By Timer. One that abstains has none, and the pace never does.
using Guesses = std::array<std::optional<Guess>, kTimers>;

// What the user asked for, and what is known of the stream, in the unit of the guesses.
struct Terms {
  double coverage = 0.9;
  double grace = 0;   // none
  double second = 0;  // the length of one, or 0 for plain numbers
  double usual = 1;   // interval
  unsigned muted = 0;
};

// By how much an event may be late, however steady its stream has been.
double leeway(const Guess& guess, const Terms& terms);

struct Verdict {
  Guess next;                 // the leader's, with the deadline of them all
  std::optional<Guess> then;  // what is to be expected once that has not come
  double due = 0, scale = 0;  // the time and scale of the latest guess that had a say
};

// The one place where timers are compared. Each has a standing: the evidence, in nats, that it
// forecasts better than the pace does.
//
// The forecast is that of the timer that stands highest. A silence is a surprise only when it is
// one to every timer that accounts for it, so the deadline is the latest of theirs. That keeps a
// schedule through a burst of retries: the pace takes the lead, but the schedule still expects its
// next slot.
class Weighting {
 public:
  // Also notes the guesses, by which `learn` will judge the timers.
  Verdict decide(Guesses& guesses, const Terms& terms);

  // Judges the timers by the interval that came.
  void learn(double gap);

  // Leaves a timer out of the next judgement.
  void spare(Timer timer) { proposals_[timer] = 0; }

  // A timer has a new schedule, which so many intervals prove.
  void enter(Timer timer, int proof);

  // Whether a timer expected a silence, such as a night, at the last decision.
  bool expects_silence() const { return expects_silence_; }

  // Whether a timer that does better than the pace proposed `gap`, give or take `slack`.
  bool proposes(double gap, double slack) const;

  bool scheduled() const { return leader_ != kPace; }

  void fields(auto& io) {
    io("weighting.standings", standings_, -kMostStanding, kMostStanding);
    io("weighting.leader", leader_, kPace, kTimers - 1);
  }

 private:
  // Standings are bounded, so that one clear success against one clear failure changes the lead.
  static constexpr float kMostStanding = 3;
  static constexpr float kSure = 1.5;  // a leader that stands this high needs no second opinion

  static constexpr float kIncumbent = 1.25;  // the pace's own, which a timer must pass to lead

  void yield_to_schedules(Guesses& guesses) const;

  // The months and the openings speak only once they have proof, and so they begin as sure.
  std::array<float, kTimers> standings_ = {kIncumbent, 0, kSure, kSure, 0, 0};
  std::array<double, kTimers> proposals_ = {};  // 0 for none
  std::array<float, kTimers> scales_ = {}, periods_ = {};
  double fineness_ = 0;  // misses below this are all alike
  int leader_ = kPace;
  bool expects_silence_ = false;
};

}  // namespace ltddm::forecast
