#pragma once

#include <algorithm>
#include <limits>

#include "intervals/lanes.hpp"

namespace ltddm::intervals {

// Up to N positive numbers, kept in ascending order without a branch. Its owner remembers the order
// in which they came, and says which one leaves.
template <int N>
class Window {
 public:
  static constexpr float kNone = std::numeric_limits<float>::infinity();

  Window() { std::fill_n(sorted_ + 1, kRoom + 1, kNone); }

  float operator[](int rank) const { return sorted_[rank + 1]; }

  // `leaving` is kNone until the window is full. With `leaving` taken out, each rank lies between
  // two neighbours, and it takes `entering` clamped to those. So [1, 3, 5] with 3 leaving and 6
  // entering has the neighbours (0, 1), (1, 5) and (5, infinity), and becomes [1, 5, 6].
  template <int W>
  void replace(float leaving, float entering) {
    constexpr int kStep = kLanes<W, float>;
    constexpr int kUsed = (N + kStep - 1) / kStep * kStep;
    const auto in = Register<W, float>{} + entering;
    auto before = load<W>(sorted_);
    for (int i = 1; i <= kUsed; i += kStep) {
      const auto here = load<W>(sorted_ + i), after = load<W>(sorted_ + i + 1);
      const auto floor = before < leaving ? before : here, ceiling = here < leaving ? here : after;
      if (i + kStep <= kUsed) before = load<W>(sorted_ + i + kStep - 1);
      simd::store(sorted_ + i, greater(floor, lesser(ceiling, in)));
    }
  }

  void assign(const float* values, int count) {
    std::sort(sorted_ + 1, std::copy_n(values, count, sorted_ + 1));
  }

  float median(int count) const { return 0.5f * ((*this)[(count - 1) / 2] + (*this)[count / 2]); }

 private:
  static constexpr int kWidest = 16;  // floats in a register
  static constexpr int kRoom = (N + kWidest - 1) / kWidest * kWidest;
  float sorted_[kRoom + 2] = {};  // between a zero and an infinity
};

}  // namespace ltddm::intervals
