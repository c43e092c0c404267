#pragma once

#include <algorithm>
#include <span>

namespace ltddm {

// The middle value, or the larger of the middle two. It moves the smaller values in front of that.
inline double upper_median(std::span<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace ltddm
