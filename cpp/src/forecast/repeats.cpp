#include "forecast/repeats.hpp"

#include <array>
#include <cmath>

namespace ltddm::forecast {
namespace {

// What a discounted sum of ones comes to, for each length of run.
constexpr auto kWeights = [] {
  std::array<float, Repeats::kLongestRun + 1> weights{1e-9f};
  for (std::size_t i = 1; i < weights.size(); ++i) weights[i] = weights[i - 1] * Repeats::kKept + 1;
  return weights;
}();

// Of a cycle that grows by one interval at a time.
struct Shape {
  double length = 0, sum = 0, steps = 0, first = 0, last = 0;

  void add(double gap) {
    if (length++ == 0) first = last = gap;
    sum += gap;
    steps += (gap - last) * (gap - last);
    last = gap;
  }

  // The variance that is allowed, times the square of the length.
  double allowed() const {
    const double all_steps = steps + (first - last) * (first - last);
    return std::max(4e-4 * sum * sum, 1e-2 * all_steps * length);
  }
};

}  // namespace

float allowance(const float* gaps, int length) {
  Shape shape;
  for (int i = 0; i < length; ++i) shape.add(gaps[i]);
  return static_cast<float>(std::sqrt(shape.allowed()) / length);
}

float Repeats::variance(int length) const { return squares_[length - 1] / kWeights[run(length)]; }

bool Repeats::beats(int length, int other) const {
  return run(length) > run(other) || 4 * variance(length) < variance(other);
}

int Repeats::best(const History& history) const {
  const int most = std::min(history.size(), fold<2, History::kLength>(runs_, greater) / 2);
  int found = 0;
  Shape shape;
  for (int length = 1; length <= most; ++length) {
    shape.add(history.gaps[length - 1]);
    // Three rounds in all: any two missed events look like two rounds of a cycle.
    if (run(length) < std::max(2 * length, 4)) continue;
    const double luck = run(length) < 8 ? 16 : 1;  // so few repeats must be far closer
    if (luck * squares_[length - 1] * length * length > shape.allowed() * kWeights[run(length)])
      continue;
    if (!found || beats(length, found)) found = length;
  }
  return found;
}

}  // namespace ltddm::forecast
