#pragma once

#include <vector>

#include "timer_net/fit/regression.hpp"

namespace ltddm::timer_net {

// A candidate table, with its score.
struct Contender : Candidate {
  std::vector<float> favours{};  // for each output
  double merit = 0;              // its rank; it is worth recruiting if this is positive
};

// What the search weighs besides a table's evidence, which is its log Bayes factor.
//
// - A toll is the prior log odds against the table's driving an output.
// - A favour is a factor on the evidence. Of tables that explain the same events, it prefers the
//   one that is most robust to a change in the data.
// - A price is a penalty for the table's running time.
class Preferences {
 public:
  Preferences(const Circuit& circuit, const Regression& regression, const Tuning& tuning);

  // Scores a contender, from its totals over every `stride`th block of the sample.
  void judge(Contender& contender, const Totals& totals, std::size_t stride) const;

  // For each output, a candidate's evidence for each of its events.
  std::vector<float> worths(const Candidate& candidate) const;

  // Whether a contender reads the time since another source's event, and an output mostly comes
  // soon after that. It is then more likely a cause than a coincidence of two rhythms.
  bool is_near_cue(const Contender& contender, std::size_t output) const;

  // Notes a recruit, and gives the share of its best gains that each lane is to take.
  Floats admit(const Contender& recruit);

  bool has_timer(std::size_t output) const { return best_[output].worth > 0; }

  std::vector<bool> excused;  // the outputs that no table may drive for now

  // Whether chance could give a table on the calendar its evidence, if events come in bursts.
  bool may_be_bursts(const Candidate& candidate) const;

 private:
  Floats tolls(const Candidate& candidate) const;
  double frail_toll(const Timer& timer, std::size_t output) const;
  bool comes_soon(const Timer& timer, const Totals& totals, std::size_t output) const;
  bool is_foreign(const Dial& dial, std::size_t output) const;
  double wariness(double events) const;

  const Circuit& circuit_;
  const Regression& regression_;
  const Tuning& tuning_;
  const double all_events_;
  struct Best {
    float worth = 0, favour = 0;
  };
  std::vector<Best> best_;  // each output's strongest recruit
};

}  // namespace ltddm::timer_net
