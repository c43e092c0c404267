#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "intervals/lanes.hpp"

namespace ltddm::intervals {

// A cycle that grows by one interval at a time, and the most by which its rounds may differ: a
// small share either of its mean interval or of the steps between its intervals.
class Shape {
 public:
  void add(double gap) {
    if (length_++ == 0) first_ = last_ = gap;
    sum_ += gap;
    steps_ += square(gap - last_);
    last_ = gap;
  }

  double period() const { return sum_; }

  double allowed() const { return std::sqrt(allowance()) / length_; }
  bool allows(double mismatch) const { return square(mismatch * length_) <= allowance(); }

 private:
  static constexpr double kOfMean = 0.04, kOfSteps = 0.25;

  static double square(double x) { return x * x; }

  // The square of what a whole round is allowed, which takes no root and no division.
  double allowance() const {
    const double steps = steps_ + square(first_ - last_);
    return std::max(square(kOfMean * sum_), square(kOfSteps) * steps * length_);
  }

  double length_ = 0, sum_ = 0, steps_ = 0, first_ = 0, last_ = 0;
};

// Finds cycles of up to N intervals. For each length it keeps for how long, and how closely, the
// intervals have equalled those that far back. So it needs one round in memory, and not three.
template <int N>
class Repeats {
 public:
  static constexpr std::uint16_t kLongestRun = 8 * N;
  // Two intervals are alike within a share of either themselves or the longest.
  static constexpr float kAlike = 0.25f, kOfLongest = 1.f / 64;

  struct Found {
    int length = 0;  // none
    int run = 0;     // the intervals that have repeated
    double period = 0;
    double mismatch = 0, worst = 0;  // lately, and in the whole run
  };

  // `gaps` has the N intervals before `gap`, newest first, of which `count` have been seen and the
  // rest are zero.
  template <int W>
  void learn(float gap, const float* gaps, std::int64_t count, float longest) {
    constexpr int kStep = kLanes<W, Short>;
    using Shorts = simd::Lanes<kStep, Short>;
    using Bytes = simd::Lanes<kStep, std::uint8_t>;
    const float slack = std::max(kAlike * gap, kOfLongest * longest);
    const float least = kRounding * slack;  // so that rounding favours no length
    const auto unlike = static_cast<Short>(std::bit_cast<std::int32_t>(slack) >> kHalf);
    const auto known = static_cast<Short>(std::min<std::int64_t>(count, N));
    const Short faded = count % kFading == 0;
    for (int first = 0; first < known; first += kStep) {
      const auto early = load<W>(gaps + first) - gap;
      const auto late = load<W>(gaps + first + kStep / 2) - gap;
      // The upper half of a positive float keeps its order, and twice as many fit a register.
      Shorts mismatch;
      [&]<int... I>(std::integer_sequence<int, I...>) {
        mismatch = __builtin_shufflevector(Shorts(greater(early, -early) + least),
                                           Shorts(greater(late, -late) + least), 2 * I + 1 ...);
      }(std::make_integer_sequence<int, kStep>{});
      if (known < N) {
        mismatch = load<W>(kCounting<Short>.data() + first) < known ? mismatch : unlike;
      }

      const Shorts code = (mismatch >> (kDropped - kHalf)) - kBias;
      const auto before = __builtin_convertvector(simd::load<kStep>(worst_ + first), Shorts);
      const Shorts worst = lesser(greater(code, before - faded), Shorts{} + UINT8_MAX);
      const Shorts run = lesser(Shorts(load<W>(runs_ + first)) + 1, Shorts{} + kLongestRun);
      const auto alike = mismatch < unlike;
      simd::store(worst_ + first, __builtin_convertvector(alike & greater(worst, Shorts{}), Bytes));
      simd::store(runs_ + first, Register<W, std::uint16_t>(alike & run));
    }
  }

  // The cycle that the intervals, newest first, follow best.
  Found best(std::span<const float> gaps) const {
    const int most = std::min<int>(std::ssize(gaps), fold<2, N>(runs_, greater) / 2);
    Found found;
    Shape shape;
    for (int length = 1; length <= most; ++length) {
      shape.add(gaps[length - 1]);
      // Three rounds in all: any two missed events look like two rounds of a cycle.
      const int run = runs_[length - 1];
      if (run < std::max(2 * length, kLeastRun)) continue;
      // A longer cycle must have held through something that broke the shorter, or fit far closer.
      if (found.length && run <= found.run &&
          worst_[length - 1] + kCloser > worst_[found.length - 1]) {
        continue;
      }
      const double mismatch = recent_mismatch(length, gaps);
      if (!shape.allows(mismatch * (run < 2 * kLeastRun ? kLuck : 1))) continue;
      found = {length, run, shape.period(), mismatch, worst(length)};
    }
    return found;
  }

  template <class Io>
  void fields(Io& io, int known) {
    io("repeats.runs", std::span(runs_, known), 0, kLongestRun);
    std::uint16_t codes[N];  // which is the smallest type of column
    std::copy_n(worst_, known, codes);
    io("repeats.worst", std::span(codes, known), 0, UINT8_MAX);
    if constexpr (Io::kReads) std::copy_n(codes, known, worst_);
  }

 private:
  using Short = std::int16_t;

  static constexpr float kRounding = 1e-6f;
  static constexpr int kLeastRun = 4;
  static constexpr double kLuck = 4;  // a run of under twice the least must be this much closer
  static constexpr int kRecent = 16;  // intervals, by which a short cycle is judged

  // A mismatch is kept in a byte, in quarters of an octave: a float's exponent and two more bits.
  static constexpr int kDropped = 21, kBias = (127 - 32) * 4, kHalf = 16;
  static constexpr int kCloser = 6;   // quarters
  static constexpr int kFading = 64;  // intervals, after which the worst is a quarter less

  double worst(int length) const {
    return std::bit_cast<float>((worst_[length - 1] + kBias) << kDropped);
  }

  // One late run long ago should not hide a short cycle, whose last rounds are all in memory.
  double recent_mismatch(int length, std::span<const float> gaps) const {
    if (2 * length > kRecent) return worst(length);
    const int count =
        std::min({kRecent, +runs_[length - 1], static_cast<int>(gaps.size()) - length});
    float most = 0;
    for (int i = 0; i < count; ++i) most = std::max(most, std::abs(gaps[i] - gaps[i + length]));
    return most;
  }

  // Since the last interval that was not alike: how many have been, and their worst mismatch.
  std::uint16_t runs_[N] = {};
  std::uint8_t worst_[N] = {};
};

}  // namespace ltddm::intervals
