#pragma once

namespace ltddm {

// Keeps a corrected rate positive. Far below any real rate, yet its square is no denormal.
inline constexpr double kTinyRate = 1e-30;

// The paper's correction of a drift rate, or of lanes of them: excess = w·a - 1, norm = |a|².
template <class Rate, class Scalar>
[[gnu::always_inline]] inline Rate project(Rate rate, Rate accumulator, Scalar excess, Scalar norm,
                                           double learning_rate) {
  const Rate moved = rate - learning_rate * excess / norm * accumulator;
  return moved > kTinyRate ? moved : Rate{} + kTinyRate;
}

}  // namespace ltddm
