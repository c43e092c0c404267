#pragma once

#include <cmath>
#include <vector>

#include "inverse_gaussian.hpp"
#include "layer.hpp"
#include "ltddm/network.hpp"

namespace ltddm {

// What will end a span: its evidence reaching `evidence`, or else its length reaching `steps`.
struct Ending {
  double evidence = kNever, steps = kNever;
};

// The chances that a ThresholdLaw gives to one span.
class SpanLaw {
 public:
  explicit SpanLaw(const ThresholdLaw& law)
      : threshold_{law.mean, law.cv},
        strays_(law.strays),
        typical_(law.typical_span),
        one_step_(law.one_step) {}

  bool one_step() const { return one_step_; }
  double typical_span() const { return typical_; }

  // The law of a span that began before the data. Its evidence is unknown, so it is a stray.
  SpanLaw partial() const {
    SpanLaw law = *this;
    if (!one_step_) law.strays_ = 1;
    return law;
  }

  // The chance that the span goes on after this step.
  double outlasts(const Reading& at) const { return timed_outlasts(at) + stray_outlasts(at); }

  double stray_outlasts(const Reading& at) const {
    return strays_ * typical_ / (typical_ + at.steps);
  }

  // The chance that the span ends at this very step.
  double ends(const Reading& at) const {
    const double timed = one_step_ ? at.steps == 1 : threshold_.between(at.evidence, at.drift);
    return (1 - strays_) * timed + stray_ends(at);
  }

  double stray_ends(const Reading& at) const {
    return stray_outlasts(at) / (typical_ + at.steps - 1);
  }

  // The ending of a span that has outlasted `at`, for a uniform number between 0 and 1.
  Ending draw(const Reading& at, double uniform) const {
    const double timed = timed_outlasts(at), stray = stray_outlasts(at);
    const double drawn = uniform * (timed + stray);
    if (drawn > timed) {
      const double wait = (typical_ + at.steps) * (stray / (drawn - timed) - 1);
      return {kNever, at.steps + std::max(std::ceil(wait), 1.0)};
    }
    if (one_step_) return {kNever, 1};
    return {threshold_.exceeded_by(drawn / (1 - strays_)), kNever};
  }

 private:
  double timed_outlasts(const Reading& at) const {
    return (1 - strays_) * (one_step_ ? at.steps == 0 : threshold_.above(at.evidence));
  }

  InverseGaussian threshold_;
  double strays_, typical_;
  bool one_step_;
};

// The laws of one circuit's outputs.
class CircuitLaws {
 public:
  // A fitted law is read in place, since `law_of` would copy all its examples.
  CircuitLaws(const Network& network, std::size_t circuit) {
    for (std::size_t k = 0; k < 2 * network.circuits[circuit].outputs.size(); ++k) {
      network.laws.empty() ? laws_.emplace_back(law_of(network, circuit + k / 2, k % 2))
                           : laws_.emplace_back(network.laws[2 * circuit + k].fitted());
    }
  }

  SpanLaw of(std::size_t output, bool on, bool whole = true) const {
    const SpanLaw& law = laws_[2 * output + on];
    return whole ? law : law.partial();
  }

 private:
  std::vector<SpanLaw> laws_;
};

}  // namespace ltddm
