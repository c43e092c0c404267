#pragma once

namespace ltddm {

// Keeps a corrected rate positive. Far below any real rate, yet its square is no denormal.
inline constexpr double kTinyRate = 1e-30;

// The paper's correction of one drift rate, where excess = w·a - 1 and norm = |a|².
inline double project(double rate, double accumulator, double excess, double norm,
                      double learning_rate) {
  const double moved = rate - learning_rate * excess / norm * accumulator;
  return moved > kTinyRate ? moved : kTinyRate;
}

}  // namespace ltddm
