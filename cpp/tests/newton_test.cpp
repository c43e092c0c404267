#include "base/newton.hpp"

#include <cmath>

#include "base/random.hpp"
#include "check.hpp"

using namespace ltddm;

namespace {

// AᵀA for a random A with this many rows.
Symmetric gram(std::size_t size, std::size_t rows, Random& random) {
  Symmetric matrix;
  matrix.resize(size);
  std::vector<double> row(size);
  while (rows-- > 0) {
    for (double& cell : row) cell = random.uniform() - 0.5;
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j <= i; ++j) matrix(i, j) += row[i] * row[j];
    }
  }
  return matrix;
}

double at(const Symmetric& matrix, std::size_t i, std::size_t j) {
  return matrix(std::max(i, j), std::min(i, j));
}

std::vector<double> solved(const Symmetric& matrix, const std::vector<std::size_t>& chosen,
                           std::vector<double> values) {
  Cholesky cholesky;
  cholesky.factor(matrix, chosen);
  cholesky.forward(std::span(values));
  cholesky.backward(std::span(values));
  return values;
}

void cholesky_solves_for_the_chosen_rows_and_columns() {
  Random random(0, 0);
  const Symmetric matrix = gram(6, 20, random);
  const std::vector<std::size_t> chosen{0, 2, 3, 5};
  const std::vector<double> aim{1, -2, 3, 0.5}, x = solved(matrix, chosen, aim);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    double sum = 0;
    for (std::size_t j = 0; j < chosen.size(); ++j) sum += at(matrix, chosen[i], chosen[j]) * x[j];
    CHECK(std::abs(sum - aim[i]) < 1e-12);
  }
}

void a_dependent_variable_solves_to_zero() {
  Symmetric matrix;
  matrix.resize(2);
  matrix(0, 0) = 4, matrix(1, 0) = 8, matrix(1, 1) = 16;
  CHECK(solved(matrix, {0, 1}, {4, 8}) == std::vector<double>{1, 0});
}

// After the step, a variable is either at its bound or at the bottom of the quadratic.
void a_newton_step_keeps_its_bounds_and_goes_downhill() {
  constexpr std::size_t kSize = 5;
  BoundedNewton newton;
  int held = 0, free = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed, 1);
    const Symmetric hessian = gram(kSize, 12, random);
    std::vector<double> gradient(kSize), from(kSize);
    for (double& slope : gradient) slope = 2 * random.uniform() - 1;
    for (double& value : from) value = random.chance(0.3) ? 0 : random.uniform();
    const auto step = newton.step(hessian, gradient, from);
    double change = 0;
    for (std::size_t i = 0; i < kSize; ++i) {
      double slope = gradient[i];
      for (std::size_t j = 0; j < kSize; ++j) slope += at(hessian, i, j) * step[j];
      change += step[i] * (gradient[i] + slope) / 2;
      const bool at_bound = from[i] + step[i] == 0;
      CHECK(at_bound || (from[i] + step[i] > 0 && std::abs(slope) < 1e-10));
      ++(at_bound ? held : free);
    }
    CHECK(change <= 0);
  }
  CHECK(held > 50 && free > 50);
}

}  // namespace

int main() {
  cholesky_solves_for_the_chosen_rows_and_columns();
  a_dependent_variable_solves_to_zero();
  a_newton_step_keeps_its_bounds_and_goes_downhill();
}
