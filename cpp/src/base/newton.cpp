#include "base/newton.hpp"

#include <algorithm>
#include <cmath>

namespace ltddm {

void Cholesky::factor(const Symmetric& matrix, std::span<const std::size_t> rising) {
  constexpr double kDependent = 1e-15;  // what rounding may leave of a diagonal that should be zero
  lower_.resize(rising.size());
  for (std::size_t i = 0; i < rising.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      const double cell = matrix(rising[i], rising[j]);
      double rest = cell;
      for (std::size_t k = 0; k < j; ++k) rest -= lower_(i, k) * lower_(j, k);
      lower_(i, j) = j < i                      ? rest * lower_(j, j)
                     : rest > kDependent * cell ? 1 / std::sqrt(rest)
                                                : 0;
    }
  }
}

// Heads for the quadratic's minimum, and holds each variable that meets its bound on the way.
std::span<const double> BoundedNewton::step(const Symmetric& hessian,
                                            std::span<const double> gradient,
                                            std::span<const double> from) {
  const std::size_t size = from.size();
  step_.assign(size, 0);
  free_.clear();
  for (std::size_t i = 0; i < size; ++i) {
    if (from[i] > 0 || gradient[i] < 0) free_.push_back(i);
  }
  for (;;) {
    move_.clear();
    for (const std::size_t i : free_) {
      double slope = gradient[i];
      for (std::size_t j = 0; j < size; ++j) {
        slope += hessian(std::max(i, j), std::min(i, j)) * step_[j];
      }
      move_.push_back(-slope);
    }
    cholesky_.factor(hessian, free_);
    cholesky_.forward(std::span(move_));
    cholesky_.backward(std::span(move_));

    double share = 1;
    std::size_t blocked = free_.size();
    for (std::size_t k = 0; k < free_.size(); ++k) {
      const double room = std::max(from[free_[k]] + step_[free_[k]], 0.0);
      if (room + share * move_[k] < 0) {
        share = room / -move_[k];
        blocked = k;
      }
    }
    for (std::size_t k = 0; k < free_.size(); ++k) step_[free_[k]] += share * move_[k];
    if (blocked == free_.size()) return step_;
    step_[free_[blocked]] = -from[free_[blocked]];
    free_.erase(free_.begin() + static_cast<std::ptrdiff_t>(blocked));
  }
}

}  // namespace ltddm
