#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/maths.hpp"
#include "base/newton.hpp"
#include "problem.hpp"

namespace ltddm::likelihood {

// The sum over a problem's rows of by_total·total + by_last·last.
template <int W>
double dot(const simd::Buffer& by_total, const simd::Buffer& by_last, const Column& column) {
  simd::Sum<W> sum;
  simd::each<W>(column.total.size(), [&](std::size_t r, std::size_t part) {
    sum.parts[part] += simd::load<W>(&by_total[r]) * simd::load<W>(&column.total[r]) +
                       simd::load<W>(&by_last[r]) * simd::load<W>(&column.last[r]);
  });
  return sum.total();
}

// The derivatives of the loss along columns that are not in the fit, one in each lane.
template <class V>
struct Tangent {
  V slope, bend;       // its first and second derivatives along the column
  V ridge;             // the column's own
  std::span<V> cross;  // its second derivatives along the column and each of the fit's
};

// The gradient and Hessian of the loss at a fit. From those alone, as in a score test, one can
// estimate how far a further column would lower the loss. That is called its promise.
struct Surface {
  // The fall in loss that each of these columns promises.
  std::vector<double> promises(std::span<const Column* const> columns) const;
  double promise(const Column& column) const { return promises(std::array{&column})[0]; }

  // The same from their tangent, whose `cross` is overwritten.
  template <class V>
  [[gnu::always_inline]] inline V promise(Tangent<V> tangent) const;

  // Each row's loss, and its derivatives by u and by d = u - v, which solver.hpp defines.
  simd::Buffer loss, du, dd, duu, dud, ddd;
  // For each column of the fit, each row's second derivatives times its `total` and `last`.
  std::vector<simd::Buffer> pull_u, pull_d;
  Symmetric hessian;
  Cholesky cholesky;
  std::vector<double> coefficients;
  std::vector<double> slack;  // the gradient, times the inverse of the Cholesky factor
  double total_loss = 0, finished_rows = 0;
};

template <class V>
V Surface::promise(Tangent<V> tangent) const {
  constexpr double kLeastNovelty = 1e-13;  // below this, the fit's columns already span the column
  constexpr double kLeastShare = 1e-6, kMostShare = 0.999, kLeastSteps = 0.5;
  const V zero{};
  const std::span<V> cross = tangent.cross;

  // Take out what the fit's own columns account for. That gives one Newton step for the new
  // coefficient, and the score statistic.
  cholesky.forward(cross);
  V novel = tangent.bend, fall = -tangent.slope;
  for (std::size_t k = 0; k < cross.size(); ++k) {
    novel -= cross[k] * cross[k];
    fall += cross[k] * slack[k];
  }
  fall = tangent.slope < 0 ? simd::max(fall, zero) : zero;
  const V coefficient =
      novel > kLeastNovelty * tangent.bend ? fall / (novel + tangent.ridge) : zero;
  const V statistic = fall * coefficient;

  // A column that explains a share of the misfit lets β grow, which pays as a logarithm, and so
  // for many more steps than one. They end when another rate reaches zero.
  const V share =
      simd::min(simd::max(statistic / finished_rows, zero + kLeastShare), zero + kMostShare);
  V steps = 2 / (1 - share + simd::sqrt((1 - share) * (1 + 3 * share)));
  cholesky.backward(cross);
  for (std::size_t k = 0; k < cross.size(); ++k) {
    const V loses = cross[k] * coefficient;
    steps = loses > 0 ? simd::min(steps, coefficients[k] / loses) : steps;
  }
  steps = simd::max(steps, zero + kLeastSteps);
  const V pays = maths::log(1 + share * steps) / share - (1 - share) * steps * steps / 2;
  return simd::min(statistic * pays, zero + total_loss);
}

}  // namespace ltddm::likelihood
