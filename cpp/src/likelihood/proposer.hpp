#pragma once

#include <optional>
#include <span>

#include "base/random.hpp"
#include "candidate.hpp"
#include "period.hpp"

namespace ltddm::likelihood {

// Draws candidates that switch near the data's switches, most often around spans that fit badly.
class Proposer {
 public:
  Proposer(const Timeline& timeline, std::optional<Period> period)
      : timeline_(timeline), period_(period) {}

  void aim_at(std::span<const Row> rows, std::span<const double> losses);

  std::optional<Candidate> draw(Random& random) const;

 private:
  struct Target {
    Interval span;
    Interval cycle;  // from a switch of its stream to the next like it
  };

  Interval draw_window(Interval span, Random& random) const;
  Step near(Step change, Random& random) const;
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
