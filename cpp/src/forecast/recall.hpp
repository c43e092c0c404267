#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "forecast/history.hpp"

namespace ltddm::forecast {

// Finds the moments that the last few intervals most resemble, and proposes the median of what
// followed them, weighted by rank. Resemblance is judged over about 2^kMemory intervals.
template <int kMemory, int kNeighbours>
struct Recall {
  using Short = std::int16_t;
  // Shifts compete in columns, and only the winners are ranked. A prime number of columns spreads
  // the multiples of a bar's length over all of them.
  static constexpr int kColumns = 31, kRows = 8, kShifts = kColumns * kRows, kRoom = 32;
  static constexpr Short kFarthest = 2046, kNever = INT16_MAX;

  // For each shift, the discounted sum of the differences between logs that far apart.
  Short distances[kMemory ? kRows * kRoom : 1] = {};

  template <int W>
  float next(const History& history) {
    const int known = shifts(history);
    if (known == 0) return history.gaps[0];
    if (kMemory && known > 1 && history.count <= kShifts + 1) {
      distance(known - 1) = distance(known / 2 - 1);  // a new shift starts as an ordinary one
    }
    Short nearest[kRoom], changes[kRoom], weights[kRoom];
    if (known == kShifts) {
      compete<W, true>(history, nearest, changes);
    } else {
      compete<W, false>(history, nearest, changes);
    }
    weigh<W>(nearest, static_cast<Short>(std::min(kNeighbours, known + 1)), weights);
    const double change = median<W>(changes, weights) * (1. / History::kTicks);
    return static_cast<float>(history.gaps[0] * exponential(change));
  }

  void fields(auto& io, const History& history) {
    for (int i = 0; kMemory && i < shifts(history); ++i) io(distance(i), 0, kFarthest << 4);
  }

 private:
  static int shifts(const History& history) { return std::min(history.size() - 1, kShifts); }

  Short& distance(int shift) { return distances[shift / kColumns * kRoom + shift % kColumns]; }

  // Each column's least distance, and how far the log that followed is from the present one.
  template <int W, bool kFull>
  void compete(const History& history, Short* nearest, Short* changes) {
    using Shorts = Register<W, Short>;
    const auto from_now = [&](const std::uint16_t* ticks) {
      return std::bit_cast<Shorts>(load<W>(ticks) - history.ticks[0]);
    };
    for (int column = 0; column < kRoom; column += kLanes<W, Short>) {
      const Shorts place = load<W>(kCounting<Short>.data() + column);
      Shorts best = Shorts{} + kNever, change = {};
      for (int row = 0; row < kRows; ++row) {
        const std::uint16_t* follower = history.ticks + row * kColumns + column;
        const Shorts apart =
            lesser(greater(from_now(follower + 1), Shorts{} - kFarthest), Shorts{} + kFarthest);
        Shorts far = (apart < 0 ? -apart : apart) << (4 - kMemory);
        if constexpr (kMemory > 0) {
          Short* kept = distances + row * kRoom + column;
          far += load<W>(kept) - (load<W>(kept) >> kMemory);
          simd::store(kept, far);
        }
        if constexpr (!kFull) {
          far = place < static_cast<Short>(shifts(history) - row * kColumns) ? far : kNever;
        }
        change = far < best ? from_now(follower) : change;
        best = lesser(far, best);
      }
      simd::store(nearest + column, place < kColumns ? best : kNever);
      simd::store(changes + column, change);
    }
  }

  // The nearest weighs `most`, the next one less, and so on down to nothing.
  template <int W>
  static void weigh(const Short* nearest, Short most, Short* weights) {
    using Shorts = Register<W, Short>;
    constexpr int kStep = kLanes<W, Short>;
    Shorts behind[kRoom / kStep] = {};  // comparisons give -1
    for (int j = 0; j < kColumns; ++j) {
      for (int i = 0; i < kRoom; i += kStep) behind[i / kStep] += nearest[j] < load<W>(nearest + i);
    }
    for (int i = 0; i < kRoom; i += kStep) {
      const Shorts weight = greater(behind[i / kStep] + most, Shorts{});
      simd::store(weights + i, load<W>(nearest + i) < kNever ? weight : 0);
    }
  }

  template <int W>
  static Short median(const Short* values, const Short* weights) {
    using Shorts = Register<W, Short>;
    constexpr int kStep = kLanes<W, Short>;
    Shorts below[kRoom / kStep] = {};
    for (int j = 0; j < kColumns; ++j) {
      for (int i = 0; i < kRoom; i += kStep) {
        below[i / kStep] += (values[j] < load<W>(values + i)) & weights[j];
      }
    }
    const auto half = static_cast<Short>(fold<W, kRoom>(weights, plus) / 2);
    Short lower[kRoom];
    for (int i = 0; i < kRoom; i += kStep) {
      simd::store(lower + i, below[i / kStep] <= half ? load<W>(values + i) : INT16_MIN);
    }
    return fold<W, kRoom>(lower, greater);
  }
};

}  // namespace ltddm::forecast
