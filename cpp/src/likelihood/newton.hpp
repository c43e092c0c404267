#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ltddm::likelihood {

// The lower triangle of a small symmetric matrix.
class Symmetric {
 public:
  void resize(std::size_t size) { cells_.resize(size * (size + 1) / 2); }
  double& operator()(std::size_t i, std::size_t j) { return cells_[i * (i + 1) / 2 + j]; }
  double operator()(std::size_t i, std::size_t j) const { return cells_[i * (i + 1) / 2 + j]; }

 private:
  std::vector<double> cells_;
};

// The factor L of LLᵀ, for some rows and columns of a positive semi-definite matrix. One that
// depends on those before it is left out, and solves to zero.
class Cholesky {
 public:
  void factor(const Symmetric& matrix, std::span<const std::size_t> rising);
  void forward(std::span<double> values) const;   // by L⁻¹
  void backward(std::span<double> values) const;  // by L⁻ᵀ

 private:
  Symmetric lower_;  // with the diagonal inverted
};

// Finds Newton steps that keep every variable at or above zero.
class BoundedNewton {
 public:
  // Valid until the next call.
  std::span<const double> step(const Symmetric& hessian, std::span<const double> gradient,
                               std::span<const double> from);

 private:
  Cholesky cholesky_;
  std::vector<std::size_t> free_;
  std::vector<double> step_, move_;
};

}  // namespace ltddm::likelihood
