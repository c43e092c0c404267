#pragma once

#include "base/maths.hpp"
#include "base/random.hpp"

// The distribution of an output's threshold. It is exponential, so that a step of hazard r has a
// switch with chance 1 - exp(-r), until the cumulative hazard is improbably high. From there it has
// a Pareto tail: the stream may have stopped, and a silence costs only the log of its length.
namespace ltddm::timer_net::threshold {

inline constexpr double kOverdue = 6;  // the evidence at which the tail begins
inline constexpr double kTail = 2;     // the nats that each further factor of e costs
inline constexpr double kMedian = maths::kLn2;

// Minus the log of the survival function: the chance that the threshold is above this evidence.
inline double nats(double evidence) {
  if (evidence <= kOverdue) return evidence;
  return kOverdue + kTail * maths::log(1 + (evidence - kOverdue) / kTail);
}

// The inverse of `nats`.
inline double evidence(double nats) {
  if (nats <= kOverdue) return nats;
  return kOverdue + kTail * (maths::exp((nats - kOverdue) / kTail) - 1);
}

// nats(evidence + more) - nats(evidence), with no cancellation when `more` is tiny.
inline double more_nats(double evidence, double more) {
  constexpr double kTiny = 1e-7;
  if (evidence + more <= kOverdue) return more;
  if (more > kTiny * evidence) return nats(evidence + more) - nats(evidence);
  return more / (1 + (evidence - kOverdue) / kTail);
}

// The quantile `share` of the threshold, given that it is above `passed`.
inline double quantile(double share, double passed = 0) {
  return evidence(nats(passed) - maths::log(1 - share));
}

// The chance that `more` evidence reaches the threshold, given that it is above `passed`.
inline double chance(double more, double passed = 0) {
  return maths::decay(more_nats(passed, more)).lost;
}

}  // namespace ltddm::timer_net::threshold
