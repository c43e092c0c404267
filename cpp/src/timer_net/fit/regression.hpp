#pragma once

#include <cstdint>
#include <vector>

#include "timer_net/fit/prior.hpp"
#include "timer_net/fit/sample.hpp"

namespace ltddm::timer_net {

// A timer, and its phase at each moment of a sample.
struct Coded {
  Coded() = default;
  Coded(Timer own, std::span<const float> readings);

  Timer timer;
  std::vector<std::uint8_t> phases;
};

// A table that might be recruited.
struct Candidate {
  const Coded *along, *across;
  // For each output, and for the gains in common: the variance of the prior, or 0 if it is not to
  // be driven, and the evidence for that after its toll.
  Floats variances{}, evidences{};
  double merit = 0;
  std::size_t judged_at = 0;  // how many tables the circuit had then

  std::size_t rows() const { return along->timer.phases() * across->timer.phases(); }
};

// Logistic regression on a sample, one table at a time.
class Regression {
 public:
  Regression(const Circuit& circuit, Sample& sample)
      : circuit_(circuit), sample_(sample), width_(circuit.width()) {}

  // For each row of a table, the slope and curvature of the log-likelihood.
  struct Totals {
    Floats slope, curve;
  };

  // Several candidates at once are quicker, up to this many.
  static constexpr std::size_t kMostTogether = 8;
  std::vector<Totals> total(std::span<const Candidate> candidates) const;

  // Sets a candidate's variances and evidences, given the toll that each lane must pay. Returns the
  // sum of the evidences.
  double weigh(Candidate& candidate, Totals totals, const Floats& tolls) const;

  // Gives the candidate's most probable log gains and their curvatures, and applies those gains.
  std::pair<Floats, Floats> fit(const Candidate& candidate);

  // Changes the odds of every moment by these log gains.
  void apply(const Candidate& candidate, Floats gains);

 private:
  double weigh(const Prior& prior, const Totals& totals, const Floats& tolls,
               Candidate& candidate) const;
  Floats common_step(const Prior& prior, Totals& totals, const Floats& gains,
                     const Floats& variances) const;

  const Circuit& circuit_;
  Sample& sample_;
  const std::size_t width_;
};

}  // namespace ltddm::timer_net
