#pragma once

#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "surface.hpp"

// The rates w of one output in one state, by maximum likelihood.
//
// The threshold is taken to be logistic, with mean 1 and scale 1/β. Let φ be the evidence, let
// u = β(φ - 1) at a span's last step, and let v be the same a step before. A finished span then has
// the likelihood σ(u) - σ(v), and an unfinished one 1 - σ(u). The loss is minus the log of that. It
// is convex in β and βw, so Newton's method finds its one minimum.
namespace ltddm::likelihood {

// A penalty for each channel that only prefers the fewer channels of two fits that are as good.
inline constexpr double kTieBreak = 0.01;
// A promise is only a guide, so a column is tried if it promises this share of the penalty.
inline constexpr double kLeastPromise = 0.25;

// The fall in loss that the best of so many choices must bring. The best of n useless ones brings
// about log n.
inline double penalty_for(std::size_t choices) {
  return 2 + maths::log(static_cast<double>(choices));
}

// Rates for some of a problem's columns.
struct Fit {
  std::vector<const Column*> columns;  // the threshold's, then those that have a rate
  std::vector<double> coefficients;    // β, then βw
  double loss = 0;
  double separator = 0;  // if positive, a β that makes every span end on its very step

  bool exact() const { return separator > 0; }
  // The drift rate of the fit's column k.
  double rate(std::size_t k) const;
  // The loss, plus a penalty for each channel but the bias.
  double cost(double penalty) const;
};

class RateSolver {
 public:
  RateSolver(const Problem& problem, const Control& control)
      : problem_(problem), control_(control) {}

  // A timer on the problem's first column, which must be ON at every switch.
  Fit start();

  // The better of the fit, and the fit with one more column.
  Fit extend(const Fit& fit, const Column& column, double penalty);

  // Adds the problem's most promising columns for as long as each pays the penalty.
  Fit select(Fit fit, double penalty);

  // The search stops as soon as a fit is exact. This goes on to the optimum.
  Fit polish(const Fit& fit);

  // The loss around a fit. The result is valid until the next call of any of these.
  const Surface& surface(const Fit& fit);

 private:
  void minimize(Fit& fit, bool stop_when_exact);
  template <int W>
  void evaluate(Fit& fit);
  template <int W>
  void differentiate(const Fit& fit);

  const Problem& problem_;
  const Control& control_;
  Surface surface_;
  BoundedNewton newton_;
  std::vector<double> gradient_;
};

}  // namespace ltddm::likelihood
