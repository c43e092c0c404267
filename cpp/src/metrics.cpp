#include "ltddm/metrics.hpp"

#include <algorithm>

namespace ltddm {
namespace {

// The sum of squares of `count` rising distances, in a form where nothing cancels.
double squares(Step nearest, Step count) {
  if (count <= 0) return 0;
  const double d = static_cast<double>(nearest), n = static_cast<double>(count);
  return n * d * d + d * n * (n - 1) + (n - 1) * n * (2 * n - 1) / 6;
}

// Against silence, each ON step is as far as it can be from a step just outside the clock.
double against_silence(Runs runs, Step length) {
  double sum = 0;
  for (std::size_t i = 0; i < runs.on.size(); ++i) {
    const Step on = runs.on[i], off = runs.off[i], middle = std::clamp(length / 2, on, off);
    sum += squares(length - middle + 1, middle - on) + squares(middle + 1, off - middle);
  }
  return sum;
}

// Walks the runs of `from` through the gaps between those of `to`.
double one_way(Runs from, Runs to) {
  constexpr Step kFar = 4 * kMaxSteps;
  double sum = 0;
  for (std::size_t i = 0, gap = 0; i < from.on.size();) {
    const Step left = gap > 0 ? to.off[gap - 1] - 1 : -kFar;
    const Step right = gap < to.on.size() ? to.on[gap] : kFar;
    const Step first = std::max(from.on[i], left + 1), last = std::min(from.off[i], right);
    if (first < last) {
      const Step middle = std::clamp(left + (right - left) / 2 + 1, first, last);
      sum += squares(first - left, middle - first) + squares(right - last + 1, last - middle);
    }
    from.off[i] <= right ? ++i : ++gap;
  }
  return sum;
}

}  // namespace

double ste(Runs truth, Runs prediction, Step length) {
  if (truth.on.empty() || prediction.on.empty()) {
    return (against_silence(truth, length) + against_silence(prediction, length)) / 2;
  }
  return (one_way(truth, prediction) + one_way(prediction, truth)) / 2;
}

Step overlap(Runs truth, Runs prediction) {
  Step both = 0;
  for (std::size_t i = 0, j = 0; i < truth.on.size() && j < prediction.on.size();) {
    const Step off = std::min(truth.off[i], prediction.off[j]);
    both += std::max<Step>(off - std::max(truth.on[i], prediction.on[j]), 0);
    truth.off[i] == off ? ++i : ++j;
  }
  return both;
}

}  // namespace ltddm
