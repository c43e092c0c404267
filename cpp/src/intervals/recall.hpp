#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "intervals/history.hpp"

namespace ltddm::intervals {

// Three nearest-neighbour forecasts. Each finds the past moments whose last few intervals most
// resemble the present ones, and proposes the median of what followed them, weighted by rank. They
// differ in how many intervals they compare, and share one pass over the history.
//
// A shift is how many intervals ago a moment was. After 1, 1, 4, 1, 1, 4, 1, 1 the shifts 3 and 6
// resemble the present most, and both were followed by 4.
class Recalls {
 public:
  static constexpr int kCount = 3;

  template <int W>
  void next(const History& history, float* proposals) {
    const int known = shifts(history);
    if (known == 0) return void(std::fill_n(proposals, kCount, history.gaps[0]));
    if (known > 1 && history.count <= kShifts + 1) {  // a new shift starts as an ordinary one
      for (auto& kept : distances_) kept[place(known - 1)] = kept[place(known / 2 - 1)];
    }
    Winners winners[kCount];
    known == kShifts ? compete<W, true>(history, winners) : compete<W, false>(history, winners);
    for (int k = 0; k < kCount; ++k) winners[k].template merge<W>();
    for (int k = 0; k < kCount; ++k) {
      winners[k].template weigh<W>(static_cast<Short>(std::min(kNeighbours[k], known + 1)));
    }
    for (int k = 0; k < kCount; ++k) {
      proposals[k] = history.gaps[0] * History::ratio(winners[k].template median<W>());
    }
  }

  void fields(auto& io, const History& history) {
    const int known = shifts(history);
    for (auto& kept : distances_) {
      for (int shift = 0; shift < known; shift += kColumns) {
        // None is negative, and unsigned ones are saved in two bytes.
        auto* row = reinterpret_cast<std::uint16_t*>(kept + place(shift));
        io("recall.distances", std::span(row, std::min(kColumns, known - shift)), 0,
           kFarthest << kFraction);
      }
    }
  }

 private:
  using Short = std::int16_t;

  // Timer k compares about 2^kMemory[k] intervals, and uses so many neighbours.
  static constexpr int kMemory[kCount] = {0, 1, 3}, kNeighbours[kCount] = {18, 12, 7};

  // Shifts fill a table row by row, and only the best of each column is ranked. An odd number of
  // columns spreads the multiples of a bar's length over all of them. A row has room for one more,
  // and the table's lower half is kept beside its upper half, so that a line fills a wide register.
  static constexpr int kColumns = 15, kRows = 16, kShifts = kColumns * kRows;
  static constexpr int kRoom = 16, kLine = 2 * kRoom, kLines = kRows / 2;
  static constexpr int kHalf = kLines * kColumns;  // shifts

  // A difference counts up to kFarthest ticks, with kFraction bits after the point, which is as
  // much as a Short holds.
  static constexpr Short kFarthest = 2046, kNever = INT16_MAX;
  static constexpr int kFraction = 4;

  // The best shift of each column. `compete` finds one in each half of the table. After `merge`,
  // each array has its columns twice, so that a load from its j-th place turns them by j.
  struct alignas(kCacheLine) Winners {
    Short distances[kLine];
    Short changes[kLine];  // from the present log to the one that followed, in ticks
    Short weights[kLine];

    template <int W>
    static constexpr int kStep = std::min(kRoom, kLanes<W, Short>);

    template <int W>
    void merge() {
      constexpr int N = kStep<W>;
      for (int i = 0; i < kRoom; i += N) {
        const auto upper = simd::load<N>(distances + i);
        const auto lower = simd::load<N>(distances + kRoom + i);
        const auto real = simd::load<N>(kCounting<Short>.data() + i) < kColumns;
        store_twice(changes + i, lower < upper ? simd::load<N>(changes + kRoom + i)
                                               : simd::load<N>(changes + i));
        store_twice(distances + i, real ? lesser(lower, upper) : kNever);
      }
    }

    // The nearest weighs `most`, the next one less, and so on down to nothing.
    template <int W>
    void weigh(Short most) {
      constexpr int N = kStep<W>;
      for (int i = 0; i < kRoom; i += N) {
        const auto own = simd::load<N>(distances + i);
        auto weight = simd::Lanes<N, Short>{} + most;
        for (int j = 1; j < kRoom; ++j) {
          weight = simd::load<N>(distances + i + j) < own ? weight - 1 : weight;
        }
        store_twice(weights + i, (own < kNever) & (weight > 0) & weight);
      }
    }

    // The greatest change that has no more than half of the weight below it.
    template <int W>
    Short median() const {
      constexpr int N = kStep<W>;
      const auto half = static_cast<Short>(fold<W, kRoom>(weights, plus) / 2);
      Short lower[kRoom];
      for (int i = 0; i < kRoom; i += N) {
        const auto own = simd::load<N>(changes + i);
        simd::Lanes<N, Short> below = {};
        for (int j = 1; j < kRoom; ++j) {
          below += (simd::load<N>(changes + i + j) < own) & simd::load<N>(weights + i + j);
        }
        simd::store(lower + i, below <= half ? own : INT16_MIN);
      }
      return fold<W, kRoom>(lower, greater);
    }

    [[gnu::always_inline]] static void store_twice(Short* to, const auto& lanes) {
      simd::store(to, lanes);
      simd::store(to + kRoom, lanes);
    }
  };

  static int shifts(const History& history) { return std::min(history.size() - 1, kShifts); }

  static int place(int shift) {
    return shift % kHalf / kColumns * kLine + shift / kHalf * kRoom + shift % kColumns;
  }

  // Of values that are listed by shift, those of one line of the table, from its place `first` on.
  template <int N, class T>
  [[gnu::always_inline]] static simd::Lanes<N, T> line_of(const T* values, int line, int first) {
    values += line * kColumns + first / kRoom * kHalf + first % kRoom;
    if constexpr (N < kLine) {
      return simd::load<N>(values);
    } else {
      const auto upper = simd::load<N>(values), lower = simd::load<N>(values + kHalf - kRoom);
      simd::Lanes<N, T> both;
      [&]<int... I>(std::integer_sequence<int, I...>) {
        both = __builtin_shufflevector(upper, lower, (I < kRoom ? I : N + I)...);
      }(std::make_integer_sequence<int, N>{});
      return both;
    }
  }

  // Brings the distances up to date, and finds the least of each column in each half of the table.
  template <int W, bool kFull>
  void compete(const History& history, Winners* winners) {
    constexpr int N = kLanes<W, Short>;
    using Shorts = simd::Lanes<N, Short>;
    using Ticks = simd::Lanes<N, std::uint16_t>;
    const Ticks now = Ticks{} + history.ticks[0];
    const auto known = static_cast<Short>(shifts(history));
    const int lines = kFull ? kLines : std::min((known + kColumns - 1) / kColumns, kLines);
    for (int first = 0; first < kLine; first += N) {
      Shorts best[kCount];
      Ticks followed[kCount];
      for (int k = 0; k < kCount; ++k) best[k] = Shorts{} + kNever, followed[k] = now;
      for (int line = 0; line < lines; ++line) {
        const Ticks follower = line_of<N>(history.ticks, line, first);
        const Ticks apart = line_of<N>(history.ticks + 1, line, first) - now;
        const auto difference = Shorts(lesser(lesser(apart, -apart), Ticks{} + kFarthest));
#pragma GCC unroll 3
        for (int k = 0; k < kCount; ++k) {
          Shorts distance = difference;
          if (k > 0) {
            Short* kept = distances_[k - 1] + line * kLine + first;
            distance = simd::load<N>(kept) - (simd::load<N>(kept) >> kMemory[k]) +
                       (difference << (kFraction - kMemory[k]));
            simd::store(kept, distance);
          }
          if (!kFull) {
            distance = line_of<N>(kCounting<Short>.data(), line, first) < known ? distance : kNever;
          }
          followed[k] = distance < best[k] ? follower : followed[k];
          best[k] = lesser(distance, best[k]);
        }
      }
      for (int k = 0; k < kCount; ++k) {
        simd::store(winners[k].distances + first, best[k]);
        simd::store(winners[k].changes + first, Shorts(followed[k] - now));
      }
    }
  }

  // For each shift, the discounted sum of the differences between logs that far apart. The first
  // timer remembers none.
  alignas(kCacheLine) Short distances_[kCount - 1][kLines * kLine] = {};
};

}  // namespace ltddm::intervals
