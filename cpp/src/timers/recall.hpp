#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "timers/history.hpp"

namespace ltddm::timers {

// Finds the moments that the last few intervals most resemble, and proposes the median of what
// followed them, weighted by rank. Resemblance is judged over about 2^kMemory intervals.
//
// A shift is how many intervals ago a moment was. After 1, 1, 4, 1, 1, 4, 1, 1 the shifts 3 and 6
// resemble the present most, and both were followed by 4.
template <int kMemory, int kNeighbours>
struct Recall {
  using Short = std::int16_t;
  // Shifts compete in columns, and only the winners are ranked. An odd number of columns spreads
  // the multiples of a bar's length over all of them.
  static constexpr int kColumns = 15, kRows = 16, kShifts = kColumns * kRows, kRoom = 16;
  // A difference counts up to kFarthest ticks, with kFraction bits after the point: a Short's all.
  static constexpr Short kFarthest = 2046, kNever = INT16_MAX;
  static constexpr int kFraction = 4;

  // For each shift, the discounted sum of the differences between logs that far apart.
  Short distances[kMemory ? kRows * kRoom : 1] = {};

  template <int W>
  float next(const History& history) {
    constexpr int kStep = std::min(kRoom, kLanes<W, Short>);
    const int known = shifts(history);
    if (known == 0) return history.gaps[0];
    if (kMemory && known > 1 && history.count <= kShifts + 1) {
      distance(known - 1) = distance(known / 2 - 1);  // a new shift starts as an ordinary one
    }
    Short nearest[kRoom], changes[kRoom], weights[kRoom];
    if (known == kShifts) {
      compete<kStep, true>(history, nearest, changes);
    } else {
      compete<kStep, false>(history, nearest, changes);
    }
    weigh<kStep>(nearest, static_cast<Short>(std::min(kNeighbours, known + 1)), weights);
    return history.gaps[0] * History::ratio(median<W, kStep>(changes, weights));
  }

  void fields(auto& io, const History& history) {
    const int known = kMemory ? shifts(history) : 0;
    for (int shift = 0; shift < known; shift += kColumns) {
      // None is negative, and unsigned ones are saved in two bytes.
      auto* row = reinterpret_cast<std::uint16_t*>(&distance(shift));
      io("recall.distances", std::span(row, std::min(kColumns, known - shift)), 0,
         kFarthest << kFraction);
    }
  }

 private:
  static int shifts(const History& history) { return std::min(history.size() - 1, kShifts); }

  Short& distance(int shift) { return distances[shift / kColumns * kRoom + shift % kColumns]; }

  // Each column's least distance, and how far the log that followed is from the present one.
  template <int N, bool kFull>
  void compete(const History& history, Short* nearest, Short* changes) {
    using Shorts = simd::Lanes<N, Short>;
    using Ticks = simd::Lanes<N, std::uint16_t>;
    const Ticks now = Ticks{} + history.ticks[0];
    const int known = shifts(history), rows = kFull ? kRows : (known + kColumns - 1) / kColumns;
    for (int column = 0; column < kRoom; column += N) {
      const Shorts place = simd::load<N>(kCounting<Short>.data() + column);
      Shorts best = Shorts{} + kNever;
      Ticks followed = now;
      for (int row = 0; row < rows; ++row) {
        const std::uint16_t* follower = history.ticks + row * kColumns + column;
        const Ticks apart = simd::load<N>(follower + 1) - now;
        Shorts far = std::bit_cast<Shorts>(lesser(lesser(apart, -apart), Ticks{} + kFarthest));
        if constexpr (kMemory > 0) {
          Short* kept = distances + row * kRoom + column;
          far = simd::load<N>(kept) - (simd::load<N>(kept) >> kMemory) +
                (far << (kFraction - kMemory));
          simd::store(kept, far);
        }
        if (!kFull) far = place < static_cast<Short>(known - row * kColumns) ? far : kNever;
        followed = far < best ? simd::load<N>(follower) : followed;
        best = lesser(far, best);
      }
      simd::store(nearest + column, place < kColumns ? best : kNever);
      simd::store(changes + column, std::bit_cast<Shorts>(followed - now));
    }
  }

  // The nearest weighs `most`, the next one less, and so on down to nothing.
  template <int N>
  static void weigh(const Short* nearest, Short most, Short* weights) {
    for (int i = 0; i < kRoom; i += N) {
      const auto own = simd::load<N>(nearest + i);
      simd::Lanes<N, Short> weight = {};
      for (int j = 0; j < kColumns; ++j) weight += nearest[j] < own;  // which is -1 where true
      weight += most;
      simd::store(weights + i, (own < kNever) & (weight > 0) & weight);
    }
  }

  // The greatest value that has no more than half of the weight below it.
  template <int W, int N>
  static Short median(const Short* values, const Short* weights) {
    const auto half = static_cast<Short>(fold<W, kRoom>(weights, plus) / 2);
    Short lower[kRoom];
    for (int i = 0; i < kRoom; i += N) {
      const auto own = simd::load<N>(values + i);
      simd::Lanes<N, Short> below = {};
      for (int j = 0; j < kColumns; ++j) below += (values[j] < own) & weights[j];
      simd::store(lower + i, below <= half ? own : INT16_MIN);
    }
    return fold<W, kRoom>(lower, greater);
  }
};

}  // namespace ltddm::timers
