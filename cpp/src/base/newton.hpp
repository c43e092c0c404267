#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ltddm {

// The lower triangle of a small symmetric matrix.
class Symmetric {
 public:
  void resize(std::size_t size) { cells_.resize(size * (size + 1) / 2); }
  double& operator()(std::size_t i, std::size_t j) { return cells_[i * (i + 1) / 2 + j]; }
  double operator()(std::size_t i, std::size_t j) const { return cells_[i * (i + 1) / 2 + j]; }

 private:
  std::vector<double> cells_;
};

// The factor L of LLᵀ, for some rows and columns of a positive semi-definite matrix. A variable
// that depends on those before it is left out, and solves to zero.
class Cholesky {
 public:
  void factor(const Symmetric& matrix, std::span<const std::size_t> rising);

  // Multiplies doubles, or lanes of them, by L⁻¹.
  template <class V>
  void forward(std::span<V> values) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      V rest = values[i];
      for (std::size_t k = 0; k < i; ++k) rest -= lower_(i, k) * values[k];
      values[i] = rest * lower_(i, i);
    }
  }

  // The same by L⁻ᵀ.
  template <class V>
  void backward(std::span<V> values) const {
    for (std::size_t i = values.size(); i-- > 0;) {
      const V value = values[i] *= lower_(i, i);
      for (std::size_t k = 0; k < i; ++k) values[k] -= lower_(i, k) * value;
    }
  }

 private:
  Symmetric lower_;  // with the diagonal inverted
};

// Finds Newton steps that keep every variable at or above zero.
class BoundedNewton {
 public:
  // The result is valid until the next call.
  std::span<const double> step(const Symmetric& hessian, std::span<const double> gradient,
                               std::span<const double> from);

 private:
  Cholesky cholesky_;
  std::vector<std::size_t> free_;
  std::vector<double> step_, move_;
};

}  // namespace ltddm
