#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <utility>

#include "base/maths.hpp"
#include "base/simd.hpp"

// Small operations on the timers' numbers and registers.
namespace ltddm::intervals {

// An array that starts on a cache line has no register that straddles two.
inline constexpr std::size_t kCacheLine = 64;

// The nearest whole number, or for numbers in the millions a near one. The sum leaves no bits for
// a fraction, so the addition does the rounding.
inline float whole(float x) { return (x + 0x1.8p23f) - 0x1.8p23f; }

// The median of three.
inline float middle(float a, float b, float c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

// A register of T, for a kernel that was dispatched at W doubles.
template <int W, class T>
inline constexpr int kLanes = W * static_cast<int>(sizeof(double) / sizeof(T));

template <int W, class T>
using Register = simd::Lanes<kLanes<W, T>, T>;

template <int W, class T>
Register<W, T> load(const T* from) {
  return simd::load<kLanes<W, T>>(from);
}

// 0, 1, 2 and so on, from which a register loads the numbers of its lanes.
template <class T>
inline constexpr auto kCounting = [] {
  std::array<T, 256> numbers{};
  std::iota(numbers.begin(), numbers.end(), T{});
  return numbers;
}();

inline constexpr auto lesser = [](auto a, auto b) { return a < b ? a : b; };
inline constexpr auto greater = [](auto a, auto b) { return a > b ? a : b; };
inline constexpr auto plus = [](auto a, auto b) { return a + b; };

// Combines N values pairwise, the first half with the second, in one order at every width.
template <int W, int N, class T>
T fold(const T* values, auto combine) {
  if constexpr (N == 2) {
    return static_cast<T>(combine(values[0], values[1]));
  } else {
    constexpr int kStep = std::min(N / 2, kLanes<W, T>);
    T halved[N / 2];
    for (int i = 0; i < N / 2; i += kStep) {
      simd::store(halved + i,
                  combine(simd::load<kStep>(values + i), simd::load<kStep>(values + N / 2 + i)));
    }
    return fold<W, N / 2>(halved, combine);
  }
}

// Moves N values one place on, dropping the last, and puts `value` first.
template <int W, int N, class T>
void push_front(T* values, T value) {
  constexpr int kStep = kLanes<W, T>;
  const auto first = load<W>(values);
  for (int i = N - kStep; i > 0; i -= kStep) simd::store(values + i, load<W>(values + i - 1));
  Register<W, T> moved;
  [&]<int... I>(std::integer_sequence<int, I...>) {
    moved = __builtin_shufflevector(Register<W, T>{} + value, first, (I ? kStep + I - 1 : 0)...);
  }(std::make_integer_sequence<int, kStep>{});
  simd::store(values, moved);
}

}  // namespace ltddm::intervals
