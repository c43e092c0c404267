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

// The sum over rows of by_total·total + by_last·last.
template <int W>
double dot(const simd::Buffer& by_total, const simd::Buffer& by_last, const Column& column) {
  simd::Sum<W> sum;
  simd::each<W>(column.total.size(), [&](std::size_t r, std::size_t part) {
    sum.parts[part] += load<W>(&by_total[r]) * load<W>(&column.total[r]) +
                       load<W>(&by_last[r]) * load<W>(&column.last[r]);
  });
  return sum.total();
}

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

double Surface::gain(const Column& column) const {
  if (column.ridge == 0) return 0;
  thread_local simd::Buffer scratch;  // whole cache lines, which no other thread reads
  scratch.resize(simd::padded(coefficients_.size()));
  const std::span cross(scratch.data(), coefficients_.size());
  double slope = 0, bend = 0;
  simd::dispatch([&]<int W>() {
    slope = dot<W>(du_, dd_, column);
    if (slope >= 0) return;
    simd::Sum<W> sum;
    simd::each<W>(column.total.size(), [&](std::size_t r, std::size_t part) {
      const Lanes<W> a = load<W>(&column.total[r]), x = load<W>(&column.last[r]);
      sum.parts[part] +=
          a * (a * load<W>(&duu_[r]) + 2 * x * load<W>(&dud_[r])) + x * load<W>(&ddd_[r]);
    });
    bend = sum.total();
    for (std::size_t k = 0; k < cross.size(); ++k)
      cross[k] = dot<W>(pull_u_[k], pull_d_[k], column);
  });
  if (slope >= 0) return 0;

  // Take out of both what the fit's own columns account for. This gives one Newton step.
  cholesky_.forward(cross);
  const double rest = bend - std::inner_product(cross.begin(), cross.end(), cross.begin(), 0.0);
  const double fall = std::inner_product(cross.begin(), cross.end(), slack_.begin(), -slope);
  if (fall <= 0 || rest <= 1e-13 * bend) return 0;
  const double coefficient = fall / (rest + column.ridge), statistic = fall * coefficient;

  // A column that explains a share of the misfit lets β grow, which pays as a logarithm, and so
  // for many more steps than one. They end when another rate reaches zero, and never within half.
  const double share = std::clamp(statistic / finished_, 1e-6, 0.999);
  double steps = 2 / (1 - share + std::sqrt((1 - share) * (1 + 3 * share)));
  cholesky_.backward(cross);
  for (std::size_t k = 0; k < cross.size(); ++k) {
    const double loses = cross[k] * coefficient;
    if (steps * loses > coefficients_[k]) steps = std::max(coefficients_[k] / loses, 0.5);
  }
  const double pays = maths::log(1 + share * steps) / share - (1 - share) * steps * steps / 2;
  return std::min(statistic * pays, total_loss_);
}

// Sets the fit's loss and separator, and the derivatives in each row.
template <int W>
void Solver::evaluate(Fit& fit) {
  Surface& s = surface_;
  const std::size_t rows = problem_.is_row.size();
  for (simd::Buffer* buffer : {&s.loss_, &s.du_, &s.dd_, &s.duu_, &s.dud_, &s.ddd_}) {
    buffer->resize(rows);
  }
  const double beta = fit.coefficients[0];
  const Lanes<W> none{};
  Lanes<W> least = none + kInfinity, most = none;  // βφ at the switches, and before them
  simd::Sum<W> loss;
  for (std::size_t r = 0; r < rows; r += W) {
    Lanes<W> evidence{}, d{};
    for (std::size_t k = 1; k < fit.columns.size(); ++k) {
      evidence += fit.coefficients[k] * load<W>(&fit.columns[k]->total[r]);
      d += fit.coefficients[k] * load<W>(&fit.columns[k]->last[r]);
    }
    const Lanes<W> real = load<W>(&problem_.is_row[r]), ends = load<W>(&problem_.is_finished[r]);
    const Lanes<W> at_switch = ends > 0 ? evidence : none + kInfinity;
    least = at_switch < least ? at_switch : least;
    most = evidence - d > most ? evidence - d : most;

    // -log(σ(u) - σ(v)) = softplus(-u) + softplus(v) - log(1 - exp(-d))
    const auto late = softplus(beta - evidence), early = softplus(evidence - d - beta);
    const auto step = maths::decay(d > 1e-100 ? d : none + 1e-100);
    const Lanes<W> inverse = 1 / step.lost, odds = ends * step.left * inverse;
    const Lanes<W> factor = early.factor * (ends > 0 ? late.factor * inverse : none + 1);
    const Lanes<W> row_loss = real * (ends * late.linear + early.linear + maths::log(factor));
    // A span cannot end at a step with no drift.
    loss.parts[r / W % (simd::kWidest / W)] += d + (1 - ends) > 0 ? row_loss : none + kInfinity;
    store(&s.loss_[r], row_loss);
    store(&s.du_[r], real * early.slope - ends * late.slope);
    store(&s.dd_[r], -ends * early.slope - odds);
    store(&s.duu_[r], real * early.bend + ends * late.bend);
    store(&s.dud_[r], -ends * early.bend);
    store(&s.ddd_[r], ends * early.bend + odds * inverse);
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
  fit.separator = high > low * (1 + 4 * (1 - kThreshold)) ? (low + high) / 2 : 0;
}

// For the fit that was last evaluated.
template <int W>
void Solver::differentiate(const Fit& fit) {
  Surface& s = surface_;
  const std::size_t size = fit.columns.size(), rows = problem_.is_row.size();
  while (s.pull_u_.size() < size) s.pull_u_.emplace_back(rows), s.pull_d_.emplace_back(rows);
  s.hessian_.resize(size);
  gradient_.resize(size);
  for (std::size_t k = 0; k < size; ++k) {
    const Column& column = *fit.columns[k];
    for (std::size_t r = 0; r < rows; r += W) {
      const Lanes<W> a = load<W>(&column.total[r]), x = load<W>(&column.last[r]);
      store(&s.pull_u_[k][r], load<W>(&s.duu_[r]) * a + load<W>(&s.dud_[r]) * x);
      store(&s.pull_d_[k][r], load<W>(&s.dud_[r]) * a + load<W>(&s.ddd_[r]) * x);
    }
    gradient_[k] = dot<W>(s.du_, s.dd_, column) + column.ridge * fit.coefficients[k];
    for (std::size_t j = 0; j <= k; ++j) {
      s.hessian_(k, j) = dot<W>(s.pull_u_[k], s.pull_d_[k], *fit.columns[j]);
    }
    s.hessian_(k, k) += column.ridge;
  }
}

void Solver::minimize(Fit& fit, bool stop_when_exact) {
  constexpr int kMostSteps = 100;
  const double tolerance = stop_when_exact ? 1e-3 : 1e-9;
  const auto evaluated = [&](Fit& at) { simd::dispatch([&]<int W>() { evaluate<W>(at); }); };
  evaluated(fit);
  Fit next = fit;
  for (int i = 0; i < kMostSteps && !(stop_when_exact && fit.exact()); ++i) {
    if (problem_.rows.size() > 1000) control_.report(0);
    simd::dispatch([&]<int W>() { differentiate<W>(fit); });
    const auto step = newton_.step(surface_.hessian_, gradient_, fit.coefficients);
    const double promise = -std::inner_product(step.begin(), step.end(), gradient_.begin(), 0.0);
    if (!(promise > tolerance)) break;
    double share = 1;
    for (; share > 1e-12; share /= 4) {
      for (std::size_t k = 0; k < step.size(); ++k) {
        next.coefficients[k] = std::max(fit.coefficients[k] + share * step[k], 0.0);
      }
      evaluated(next);
      if (next.coefficients[0] > 0 && next.loss < fit.loss - 1e-4 * share * promise) break;
    }
    if (share <= 1e-12) break;
    std::swap(fit, next);
  }
  for (std::size_t k = fit.columns.size(); --k > 0;) {
    if (fit.coefficients[k] > 0) continue;
    fit.columns.erase(fit.columns.begin() + static_cast<std::ptrdiff_t>(k));
    fit.coefficients.erase(fit.coefficients.begin() + static_cast<std::ptrdiff_t>(k));
  }
}

Fit Solver::start() {
  const Column& column = *problem_.columns.front();
  const double count = static_cast<double>(problem_.rows.size());
  const double mean = std::accumulate(column.total.begin(), column.total.end(), 0.0) / count;
  double spread = 0;
  for (std::size_t r = 0; r < problem_.rows.size(); ++r) {
    spread += std::abs(column.total[r] - mean) / count;
  }
  const double beta = std::min(mean / (spread + 0.25), 1e5);
  Fit fit{{problem_.threshold.get(), &column}, {beta, beta / mean}};
  minimize(fit, true);
  return fit;
}

Fit Solver::extend(const Fit& fit, const Column& column, double penalty) {
  Fit next = fit;
  next.columns.push_back(&column);
  next.coefficients.push_back(0);
  minimize(next, true);
  return next.cost(penalty) < fit.cost(penalty) - 1e-3 ? next : fit;
}

Fit Solver::select(Fit fit, double penalty) {
  while (!fit.exact()) {
    const Surface& around = surface(fit);
    const Column* best = nullptr;
    double most = penalty / 4;  // the promise is only a guide
    for (const auto& column : problem_.columns) {
      if (std::ranges::find(fit.columns, column.get()) != fit.columns.end()) continue;
      if (const double gain = around.gain(*column); gain > most) best = column.get(), most = gain;
    }
    if (!best) break;
    Fit next = extend(fit, *best, penalty);
    if (next.columns == fit.columns) break;
    fit = std::move(next);
  }
  return fit;
}

Fit Solver::polish(const Fit& fit) {
  Fit next = fit;
  minimize(next, false);
  return fit.exact() && !next.exact() ? fit : next;
}

const Surface& Solver::surface(const Fit& fit) {
  Fit at = fit;
  simd::dispatch([&]<int W>() {
    evaluate<W>(at);
    differentiate<W>(at);
  });
  std::vector<std::size_t> all(fit.columns.size());
  std::iota(all.begin(), all.end(), 0);
  surface_.cholesky_.factor(surface_.hessian_, all);
  surface_.slack_ = gradient_;
  surface_.cholesky_.forward(surface_.slack_);
  surface_.coefficients_ = fit.coefficients;
  surface_.total_loss_ = fit.loss;
  surface_.finished_ = static_cast<double>(std::ranges::count(problem_.rows, true, &Row::finished));
  return surface_;
}

}  // namespace ltddm::likelihood
