#pragma once

#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "newton.hpp"
#include "problem.hpp"

// With a logistic threshold of scale 1/β, u = β(φ - 1) at a switch and v the same a step before,
// a finished span has likelihood σ(u) - σ(v), and an unfinished one 1 - σ(u). The loss, which is
// minus the log of that, is convex in β and βw.
namespace ltddm::likelihood {

// A penalty for each channel that only prefers the fewer channels of two fits that are as good.
inline constexpr double kTieBreak = 0.01;

struct Fit {
  std::vector<const Column*> columns;  // the threshold's, then those that have a rate
  std::vector<double> coefficients;    // β, then βw
  double loss = 0;
  double separator = 0;  // if positive, a β that makes every span end on its very step

  bool exact() const { return separator > 0; }
  double rate(std::size_t k) const;
  // The loss, plus a penalty for each channel but the bias.
  double cost(double penalty) const;
};

// How the loss slopes and bends around a fit.
class Surface {
 public:
  // The fall in loss that adding a column promises, from its score statistic.
  double gain(const Column& column) const;

  std::span<const double> losses() const { return loss_; }

 private:
  friend class Solver;

  // By u and by d = u - v, in each row.
  simd::Buffer loss_, du_, dd_, duu_, dud_, ddd_;
  // For each column of the fit, the row's second derivatives times its `total` and `last`.
  std::vector<simd::Buffer> pull_u_, pull_d_;
  Symmetric hessian_;
  Cholesky cholesky_;
  std::vector<double> coefficients_;
  std::vector<double> slack_;  // the gradient, times the factor's inverse
  double total_loss_ = 0, finished_ = 0;
};

class Solver {
 public:
  Solver(const Problem& problem, const Control& control) : problem_(problem), control_(control) {}

  // A timer on the problem's first column, which must be ON at every switch.
  Fit start();

  // The better of the fit, and the fit with one more column.
  Fit extend(const Fit& fit, const Column& column, double penalty);

  // Adds the problem's most promising columns for as long as each pays the penalty.
  Fit select(Fit fit, double penalty);

  // The search stops as soon as a fit is exact. This goes on to the optimum.
  Fit polish(const Fit& fit);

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
