#pragma once

#include <algorithm>
#include <limits>

#include "timers/lanes.hpp"

namespace ltddm::forecast {

// Up to N positive numbers, kept in ascending order without a branch.
template <int N>
class Window {
 public:
  static constexpr float kNone = std::numeric_limits<float>::infinity();

  Window() { std::fill_n(sorted_ + 1, kRoom + 1, kNone); }

  float operator[](int rank) const { return sorted_[rank + 1]; }

  // `leaving` is kNone until the window is full.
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
  static constexpr int kRoom = (N + 15) / 16 * 16;
  float sorted_[kRoom + 2] = {};  // between a zero and an infinity
};

}  // namespace ltddm::forecast
