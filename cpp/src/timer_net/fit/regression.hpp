#pragma once

#include <cstdint>
#include <vector>

#include "timer_net/fit/prior.hpp"
#include "timer_net/fit/survey.hpp"

namespace ltddm::timer_net {

// For each row of a table and each output: the events in it, and how many the gains expect there.
struct Totals {
  Floats events, expected;
};

// A table, as the columns of its two timers.
struct Candidate {
  const Column *along, *across;
  // For each output, and for the gains in common: the variance of the prior, or 0 if it is not to
  // be driven, and the evidence for that after its toll.
  Floats variances{}, evidences{};

  std::size_t rows() const { return along->timer.phases() * across->timer.phases(); }
  double evidence() const { return std::accumulate(evidences.begin(), evidences.end(), 0.0); }
  std::size_t row(std::size_t place) const {
    return along->phases[place] + across->phases[place] * along->timer.phases();
  }
};

// Poisson regression on a sample, one table at a time. A table is judged and fitted from its totals
// alone.
class Regression {
 public:
  // It starts from the circuit's base rates and gates, and keeps the base rates up to date.
  Regression(Circuit& circuit, const Sample& sample, const Survey& survey);

  // Several candidates at once are quicker, up to this many. With a stride, it looks at only one in
  // so many blocks of the sample.
  static constexpr std::size_t kMostTogether = 8;
  std::vector<Totals> total(std::span<const Candidate* const> candidates,
                            std::size_t stride = 1) const;
  Totals total(const Candidate& candidate) const;

  // Sets a candidate's variances and evidences, given the toll that each lane must pay.
  void weigh(Candidate& candidate, const Totals& totals, const Floats& tolls) const;

  // Moves a table's log gains from those that the totals have to the most probable ones, of which
  // each output takes a share. It returns their curvatures.
  Floats fit(const Candidate& candidate, Totals totals, Floats& gains,
             std::span<const float> taken);

  // Changes a table's log gains by so much.
  void move(const Candidate& candidate, Floats changes);

  // The events that an output's gains expect at a point.
  float expected(std::size_t point, std::size_t output) const {
    return exposures_[point * lanes_ + output];
  }

  struct Hit {
    float weight;
    float expected;  // of its own output, in its own step
  };
  std::vector<Hit> hits;  // for each event
  std::vector<std::uint16_t> outputs;
  std::vector<double> counts;       // for each output: its events in the sample,
  std::vector<float> shares;        // and the share of them all that those are
  std::vector<float> batches;       // as in the sample
  std::vector<double> dispersions;  // likewise

 private:
  double weigh(const Prior& prior, const Totals& totals, const Floats& tolls,
               Candidate& candidate) const;
  double step(const Prior& prior, const Floats& variances, bool common, Totals& totals,
              Floats& gains) const;
  void balance(Totals& totals, Floats& levels) const;
  void apply_gates(const Circuit& circuit);
  void balance_base_rates();
  void apply(const Candidate& candidate, const Floats& factors);

  Circuit& circuit_;
  const Survey& survey_;
  const std::size_t width_, lanes_;
  Floats exposures_;                                         // a row of `lanes_` for each point
  std::vector<std::pair<std::size_t, std::size_t>> blocks_;  // the first point and event of each
};

}  // namespace ltddm::timer_net
