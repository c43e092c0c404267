#include "solver.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "base/maths.hpp"

namespace ltddm::likelihood {
namespace {

using simd::Lanes;
using simd::load;
using simd::store;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kLeastDrift = 1e-100;  // keeps the loss of a span with no drift free of NaN
constexpr double kMostFirstBeta = 1e5;
constexpr double kLeastSpread = 0.25;  // in steps, for the first guess at β

constexpr int kMostNewtonSteps = 100;
// A fall in loss too small to go on for, while columns are being chosen, and at the end.
constexpr double kRoughTolerance = 1e-3, kFineTolerance = 1e-9;
// A step is cut to a quarter until it brings this share of the fall that it promised.
constexpr double kEnoughFall = 1e-4, kShortestStep = 1e-12;
constexpr std::size_t kRowsWorthAReport = 1000;

template <class V>
struct Softplus {
  V linear, factor;  // log(1 + eˣ) = linear + log(factor)
  V slope, bend;
};

template <class V>
[[gnu::always_inline]] inline Softplus<V> softplus(V x) {
  const V small = maths::decay(x < 0 ? -x : x).left, inverse = 1 / (1 + small);
  return {x < 0 ? V{} : x, 1 + small, x < 0 ? small * inverse : inverse, small * inverse * inverse};
}

}  // namespace

double Fit::rate(std::size_t k) const {
  return coefficients[k] / (exact() ? separator : coefficients[0]);
}

double Fit::cost(double penalty) const {
  const auto channels = std::ranges::count_if(columns, &Column::channel);
  return (exact() ? 0 : loss) + penalty * static_cast<double>(channels);
}

// Sets the fit's loss and separator, and the derivatives in each row.
template <int W>
void RateSolver::evaluate(Fit& fit) {
  Surface& s = surface_;
  const std::size_t rows = problem_.is_row.size();
  for (simd::Buffer* buffer : {&s.loss, &s.du, &s.dd, &s.duu, &s.dud, &s.ddd}) {
    buffer->resize(rows);
  }
  const double beta = fit.coefficients[0];
  const Lanes<W> none{};
  Lanes<W> least = none + kInfinity, most = none;  // βφ at the switches, and before them
  simd::Sum<W> loss;
  for (std::size_t r = 0; r < rows; r += W) {
    Lanes<W> evidence{}, d{};  // βφ at the last step, and the part of it that this step added
    for (std::size_t k = 1; k < fit.columns.size(); ++k) {
      evidence += fit.coefficients[k] * load<W>(&fit.columns[k]->total[r]);
      d += fit.coefficients[k] * load<W>(&fit.columns[k]->last[r]);
    }
    // `real` is 0 in the padding, and `ends` is 0 there and in unfinished spans.
    const Lanes<W> real = load<W>(&problem_.is_row[r]), ends = load<W>(&problem_.is_finished[r]);
    const Lanes<W> at_switch = ends > 0 ? evidence : none + kInfinity;
    least = simd::min(at_switch, least);
    most = simd::max(evidence - d, most);

    // -log(σ(u) - σ(v)) = softplus(-u) + softplus(v) - log(1 - exp(-d))
    const auto late = softplus(beta - evidence), early = softplus(evidence - d - beta);
    const auto step = maths::decay(simd::max(d, none + kLeastDrift));
    const Lanes<W> inverse = 1 / step.lost, odds = ends * step.left * inverse;
    const Lanes<W> factor = early.factor * (ends > 0 ? late.factor * inverse : none + 1);
    const Lanes<W> row_loss = real * (ends * late.linear + early.linear + maths::log(factor));
    // A span cannot end at a step with no drift.
    loss.parts[r / W % (simd::kWidest / W)] += d + (1 - ends) > 0 ? row_loss : none + kInfinity;
    store(&s.loss[r], row_loss);
    store(&s.du[r], real * early.slope - ends * late.slope);
    store(&s.dd[r], -ends * early.slope - odds);
    store(&s.duu[r], real * early.bend + ends * late.bend);
    store(&s.dud[r], -ends * early.bend);
    store(&s.ddd[r], ends * early.bend + odds * inverse);
  }
  fit.loss = loss.total();
  for (std::size_t k = 0; k < fit.columns.size(); ++k) {
    fit.loss += fit.columns[k]->ridge * fit.coefficients[k] * fit.coefficients[k] / 2;
  }
  double low = 0, high = kInfinity;
  for (int lane = 0; lane < W; ++lane) {
    low = std::max(low, most[lane]);
    high = std::min(high, least[lane]);
  }
  // The fit is exact if some threshold lies between the two, with room for rounding.
  fit.separator = high > low * (1 + 4 * (1 - kThreshold)) ? (low + high) / 2 : 0;
}

// Sets the gradient and the Hessian, for the fit that was last evaluated.
template <int W>
void RateSolver::differentiate(const Fit& fit) {
  Surface& s = surface_;
  const std::size_t size = fit.columns.size(), rows = problem_.is_row.size();
  while (s.pull_u.size() < size) {
    s.pull_u.emplace_back(rows);
    s.pull_d.emplace_back(rows);
  }
  s.hessian.resize(size);
  gradient_.resize(size);
  for (std::size_t k = 0; k < size; ++k) {
    const Column& column = *fit.columns[k];
    for (std::size_t r = 0; r < rows; r += W) {
      const Lanes<W> a = load<W>(&column.total[r]), x = load<W>(&column.last[r]);
      store(&s.pull_u[k][r], load<W>(&s.duu[r]) * a + load<W>(&s.dud[r]) * x);
      store(&s.pull_d[k][r], load<W>(&s.dud[r]) * a + load<W>(&s.ddd[r]) * x);
    }
    gradient_[k] = dot<W>(s.du, s.dd, column) + column.ridge * fit.coefficients[k];
    for (std::size_t j = 0; j <= k; ++j) {
      s.hessian(k, j) = dot<W>(s.pull_u[k], s.pull_d[k], *fit.columns[j]);
    }
    s.hessian(k, k) += column.ridge;
  }
}

// Newton's method, after which the columns whose rates have reached zero are dropped.
void RateSolver::minimize(Fit& fit, bool stop_when_exact) {
  const double tolerance = stop_when_exact ? kRoughTolerance : kFineTolerance;
  const auto evaluated = [&](Fit& at) { simd::dispatch([&]<int W>() { evaluate<W>(at); }); };
  evaluated(fit);
  Fit next = fit;
  for (int i = 0; i < kMostNewtonSteps && !(stop_when_exact && fit.exact()); ++i) {
    if (problem_.rows.size() > kRowsWorthAReport) control_.report(0);
    simd::dispatch([&]<int W>() { differentiate<W>(fit); });
    const auto step = newton_.step(surface_.hessian, gradient_, fit.coefficients);
    const double promise = -std::inner_product(step.begin(), step.end(), gradient_.begin(), 0.0);
    if (!(promise > tolerance)) break;
    double share = 1;
    for (; share > kShortestStep; share /= 4) {
      for (std::size_t k = 0; k < step.size(); ++k) {
        next.coefficients[k] = std::max(fit.coefficients[k] + share * step[k], 0.0);
      }
      evaluated(next);
      if (next.coefficients[0] > 0 && next.loss < fit.loss - kEnoughFall * share * promise) break;
    }
    if (share <= kShortestStep) break;
    std::swap(fit, next);
  }
  for (std::size_t k = fit.columns.size(); --k > 0;) {
    if (fit.coefficients[k] > 0) continue;
    fit.columns.erase(fit.columns.begin() + static_cast<std::ptrdiff_t>(k));
    fit.coefficients.erase(fit.coefficients.begin() + static_cast<std::ptrdiff_t>(k));
  }
}

Fit RateSolver::start() {
  const Column& column = *problem_.columns.front();
  const double count = static_cast<double>(problem_.rows.size());
  const double mean = std::accumulate(column.total.begin(), column.total.end(), 0.0) / count;
  double spread = 0;
  for (std::size_t r = 0; r < problem_.rows.size(); ++r) {
    spread += std::abs(column.total[r] - mean) / count;
  }
  const double beta = std::min(mean / (spread + kLeastSpread), kMostFirstBeta);
  Fit fit{{problem_.threshold.get(), &column}, {beta, beta / mean}};
  minimize(fit, true);
  return fit;
}

Fit RateSolver::extend(const Fit& fit, const Column& column, double penalty) {
  Fit next = fit;
  next.columns.push_back(&column);
  next.coefficients.push_back(0);
  minimize(next, true);
  return next.cost(penalty) < fit.cost(penalty) - kRoughTolerance ? next : fit;
}

Fit RateSolver::select(Fit fit, double penalty) {
  while (!fit.exact()) {
    std::vector<const Column*> others;
    for (const auto& column : problem_.columns) {
      if (std::ranges::count(fit.columns, column.get()) == 0) others.push_back(column.get());
    }
    if (others.empty()) break;
    const std::vector<double> promises = surface(fit).promises(others);
    const auto best = std::ranges::max_element(promises);
    if (!(*best > kLeastPromise * penalty)) break;
    Fit next = extend(fit, *others[static_cast<std::size_t>(best - promises.begin())], penalty);
    if (next.columns == fit.columns) break;
    fit = std::move(next);
  }
  return fit;
}

Fit RateSolver::polish(const Fit& fit) {
  Fit next = fit;
  minimize(next, false);
  return fit.exact() && !next.exact() ? fit : next;
}

const Surface& RateSolver::surface(const Fit& fit) {
  Fit at = fit;
  simd::dispatch([&]<int W>() {
    evaluate<W>(at);
    differentiate<W>(at);
  });
  std::vector<std::size_t> all(fit.columns.size());
  std::iota(all.begin(), all.end(), 0);
  surface_.cholesky.factor(surface_.hessian, all);
  surface_.slack = gradient_;
  surface_.cholesky.forward(std::span(surface_.slack));
  surface_.coefficients = fit.coefficients;
  surface_.total_loss = fit.loss;
  surface_.finished_rows =
      static_cast<double>(std::ranges::count(problem_.rows, true, &Row::finished));
  return surface_;
}

}  // namespace ltddm::likelihood
