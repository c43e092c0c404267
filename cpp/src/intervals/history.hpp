#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "intervals/lanes.hpp"

namespace ltddm::intervals {

// The caller clamps each interval to these bounds, within which its square fits a float.
inline constexpr float kShortest = 0x1p-58f, kLongest = 0x1p58f;

// The largest count that a saved double holds exactly.
inline constexpr double kMostEvents = 9e15;

// The last intervals of a series, newest first, and zero beyond those that it has seen.
struct History {
  static constexpr int kLength = 256;
  static constexpr int kTicks = 1024;  // to one unit of log

  alignas(kCacheLine) float gaps[kLength] = {};
  std::uint16_t ticks[kLength] = {};  // their logs, which wrap around: only differences matter
  std::int64_t count = 0;             // of all time
  double log = 0;                     // of the newest
  float longest = 0;

  int size() const { return static_cast<int>(std::min<std::int64_t>(count, kLength)); }

  // The ratio of two intervals whose logs are this many ticks apart. One table for the low byte and
  // one for the high byte are quicker than `exp`.
  static float ratio(int apart) {
    static constexpr auto kPowers = [] {
      std::array<std::array<float, 256>, 2> powers{};
      for (int i = 0; i < 256; ++i) {
        powers[0][i] = static_cast<float>(maths::exp(1. * i / kTicks));
        powers[1][i] = static_cast<float>(maths::exp(256. * (i - 128) / kTicks));
      }
      return powers;
    }();
    return kPowers[0][apart & 255] * kPowers[1][(apart >> 8) + 128];
  }

  // W is the width at which `simd::dispatch` runs the caller. Every width gives one result.
  template <int W>
  void push(float gap) {
    const bool lost_longest = gaps[kLength - 1] == longest;
    log = maths::log<double>(gap);
    push_front<W, kLength>(gaps, gap);
    push_front<W, kLength>(ticks, to_ticks(log));
    longest = lost_longest ? fold<W, kLength>(gaps, greater) : std::max(longest, gap);
    ++count;
  }

  template <class Io>
  void fields(Io& io) {
    io("history.count", count, 0, kMostEvents);
    io("history.gaps", std::span(gaps, size()), kShortest, kLongest);
    if constexpr (Io::kReads) {
      for (int i = size() - 1; i >= 0; --i) ticks[i] = to_ticks(log = maths::log<double>(gaps[i]));
      longest = fold<2, kLength>(gaps, greater);
    }
  }

 private:
  static std::uint16_t to_ticks(double x) {
    constexpr double kTurn = 65536;  // makes the sum positive, so that the cast rounds it down
    return static_cast<std::uint16_t>(static_cast<int>(x * kTicks + (kTurn + 0.5)));
  }
};

}  // namespace ltddm::intervals
