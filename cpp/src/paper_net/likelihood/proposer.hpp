#pragma once

#include <optional>
#include <span>

#include "base/random.hpp"
#include "candidate.hpp"
#include "period.hpp"

namespace ltddm::likelihood {

// Draws candidates that switch near the data's switches, most often around spans that fit badly.
//
// A candidate is built around a window of steps. It is "home" until the window begins, "away"
// during it, and home again afterwards, for a time that is drawn in one of several ways.
class Proposer {
 public:
  Proposer(const Timeline& timeline, std::optional<Period> period)
      : timeline_(timeline), period_(period) {}

  // Adds the rows of one problem as targets, each as likely as its loss is large.
  void aim_at(std::span<const Row> rows, std::span<const double> losses);

  // The candidate is unset if its window or its stay at home came out empty.
  std::optional<Candidate> draw(Random& random) const;

 private:
  struct Target {
    Interval span;
    Interval cycle;  // from a switch of its stream to the next like it
  };

  Interval draw_window(Interval span, Random& random) const;
  void draw_stay(Candidate& unit, Interval window, Interval cycle, Random& random) const;
  Step change_after(Step step, Random& random) const;
  Step change_before(Step step, Random& random) const;
  std::size_t input_at(Step step, Random& random) const;
  const Interval& trial_at(Step step) const;

  const Timeline& timeline_;
  std::optional<Period> period_;
  std::vector<Target> targets_;
  std::vector<double> weights_;  // cumulative
};

}  // namespace ltddm::likelihood
