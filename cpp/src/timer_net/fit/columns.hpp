#pragma once

#include <deque>

#include "timer_net/fit/regression.hpp"

namespace ltddm::timer_net {

// The design matrix of the regression: for each timer that a search tries, its bins, and the bin of
// each place in the sample.
class Columns {
 public:
  // A timer that comes with no edges gets them from the data. Coarse ones are only for `pairs`.
  Columns(std::span<const Timer> timers, const Survey& survey, const Regression& regression,
          const Tuning& tuning, bool pairs, int threads);

  // Bins a dial's readings anew, `finer` times as finely, for the outputs with these weights. It
  // uses all their events if `exactly`, and gives null if nothing would change.
  const Column* recut(const Dial& dial, std::span<const float> weights, double finer, bool exactly);

  // A column for a timer that has some of another's edges. `phases` gets its phase for each of
  // those.
  const Column& coarsened(const Column& fine, Timer timer, std::vector<std::uint8_t>& phases);

  Column nothing;              // which has one phase
  std::vector<Column> fine;    // for tables along each timer
  std::vector<Column> coarse;  // and across it

 private:
  std::vector<std::uint32_t> picks(std::span<const float> weights, double most) const;
  std::vector<float> only(int output) const;

  const Survey& survey_;
  const Regression& regression_;
  const Tuning& tuning_;
  std::deque<Column> later_;
};

}  // namespace ltddm::timer_net
