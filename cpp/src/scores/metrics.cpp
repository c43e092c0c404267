#include "ltddm/metrics.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace ltddm {
namespace {

// The sum of the squares of `count` distances that rise by one from `nearest`. Nothing cancels in
// this form, so it stays accurate.
double squares(Step nearest, Step count) {
  if (count <= 0) return 0;
  const double d = static_cast<double>(nearest), n = static_cast<double>(count);
  return n * d * d + d * n * (n - 1) + (n - 1) * n * (2 * n - 1) / 6;
}

// Against silence, each ON step is as far as it can be from a step just outside the clock.
double against_silence(OnSpans spans, Step length) {
  double sum = 0;
  for (std::size_t i = 0; i < spans.on.size(); ++i) {
    const Step on = spans.on[i], off = spans.off[i], middle = std::clamp(length / 2, on, off);
    sum += squares(length - middle + 1, middle - on) + squares(middle + 1, off - middle);
  }
  return sum;
}

// Walks the spans of `from` through the gaps between those of `to`.
double one_way(OnSpans from, OnSpans to) {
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

bool instants(OnSpans spans) {
  Step longer = 0;
  for (std::size_t i = 0; i < spans.on.size(); ++i) longer |= spans.off[i] - spans.on[i] - 1;
  return longer == 0;
}

// Merges two lists of one-step events, charging each the distance to the nearest of the other.
struct Merge {
  std::size_t i, j, i_end, j_end;
  double sum = 0;

  // Charges the earlier of a[i] and b[j], both of which must have an event before them. It picks by
  // a mask, since the processor could not foresee a branch.
  void step(const Step* a, const Step* b) {
    const Step gap = b[j] - a[i], take_a = ~(gap >> 63);
    const Step behind = ((a[i] - b[j - 1]) & take_a) | ((b[j] - a[i - 1]) & ~take_a);
    const auto nearest = static_cast<double>(std::min(std::abs(gap), behind));
    sum += nearest * nearest;
    i += static_cast<std::size_t>(-take_a);
    j += static_cast<std::size_t>(1 + take_a);
  }

  std::size_t safe_steps() const { return std::min(i_end - i, j_end - j); }
};

// Each step of a merge waits for the one before, so several run side by side on parts of the data.
double both_ways(std::span<const Step> a, std::span<const Step> b) {
  constexpr std::size_t kParts = 4;
  const auto place = [](std::span<const Step> events, Step step) {
    return static_cast<std::size_t>(std::ranges::lower_bound(events, step) - events.begin());
  };
  // Charges the events at the ends of each part, where a merge lacks a neighbour.
  const auto one_by_one = [&](std::span<const Step> from, std::span<const Step> to) {
    double sum = 0;
    for (std::size_t k = from.empty() ? 0 : place(to, from[0]); const Step step : from) {
      while (k < to.size() && to[k] < step) ++k;
      const Step before = to[k - (k > 0)], after = to[k - (k == to.size())];
      sum += squares(std::min(std::abs(step - before), std::abs(after - step)), 1);
    }
    return sum;
  };

  const Step first = std::max(a.front(), b.front()) + 1;
  std::array<Merge, kParts> parts;
  std::size_t i = place(a, first), j = place(b, first);
  double sum = one_by_one(a.first(i), b) + one_by_one(b.first(j), a);
  for (std::size_t p = 0; p < kParts; ++p) {
    const Step end =
        p + 1 < kParts ? std::max(a[a.size() * (p + 1) / kParts], first) : 2 * kMaxSteps;
    parts[p] = {i, j, place(a, end), place(b, end)};
    i = parts[p].i_end;
    j = parts[p].j_end;
  }
  while (std::size_t steps = std::ranges::min(parts, {}, &Merge::safe_steps).safe_steps()) {
    while (steps-- > 0) {
      for (Merge& part : parts) part.step(a.data(), b.data());
    }
  }
  for (Merge& part : parts) {
    while (part.safe_steps() > 0) part.step(a.data(), b.data());
    sum += part.sum + one_by_one(a.first(part.i_end).subspan(part.i), b) +
           one_by_one(b.first(part.j_end).subspan(part.j), a);
  }
  return sum;
}

}  // namespace

double ste(OnSpans truth, OnSpans prediction, Step length) {
  if (truth.on.empty() || prediction.on.empty()) {
    return (against_silence(truth, length) + against_silence(prediction, length)) / 2;
  }
  if (instants(truth) && instants(prediction)) return both_ways(truth.on, prediction.on) / 2;
  return (one_way(truth, prediction) + one_way(prediction, truth)) / 2;
}

double one_term_ste(OnSpans truth, OnSpans prediction, Step length) {
  return (prediction.on.empty() ? against_silence(truth, length) : one_way(truth, prediction)) / 2;
}

Step overlap(OnSpans truth, OnSpans prediction) {
  Step both = 0;
  for (std::size_t i = 0, j = 0; i < truth.on.size() && j < prediction.on.size();) {
    const Step off = std::min(truth.off[i], prediction.off[j]);
    both += std::max<Step>(off - std::max(truth.on[i], prediction.on[j]), 0);
    truth.off[i] == off ? ++i : ++j;
  }
  return both;
}

}  // namespace ltddm
