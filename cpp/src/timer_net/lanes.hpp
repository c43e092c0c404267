#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "base/simd.hpp"

// Outputs lie side by side in SIMD lanes of floats. Every operation here works lane by lane, so
// results do not depend on the width of a register.
namespace ltddm::timer_net {

// The floats in a register, for a kernel that was dispatched at W doubles.
template <int W>
inline constexpr std::size_t kFloats = 2 * W;

template <int W>
using Lanes = simd::Lanes<2 * W, float>;

using Floats = std::vector<float, simd::Aligned<float>>;

// A row has a float for each output, and is padded to whole registers of the widest kind.
constexpr std::size_t row_width(std::size_t outputs) {
  constexpr std::size_t kWidest = kFloats<simd::kWidest>;
  return (outputs + kWidest - 1) / kWidest * kWidest;
}

template <int W>
[[gnu::always_inline]] inline Lanes<W> load(const float* from) {
  return simd::load<2 * W>(from);
}

// W floats, as doubles.
template <int W>
[[gnu::always_inline]] inline simd::Lanes<W> widened(const float* from) {
  simd::Lanes<W> lanes;
  simd::widen(from, lanes);
  return lanes;
}

// The numbers of the outputs in a register, whose first has this one.
template <int W>
[[gnu::always_inline]] inline Lanes<W> numbered(std::size_t first) {
  static constexpr float kCounting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<W>(kCounting) + static_cast<float>(first);
}

template <class V>
[[gnu::always_inline]] inline void add_to(float* to, V lanes) {
  simd::store(to, simd::load<sizeof(V) / sizeof(float)>(to) + lanes);
}

template <class V>
[[gnu::always_inline]] inline V clamped(V x, float least, float most) {
  x = x > least ? x : V{} + least;
  return x < most ? x : V{} + most;
}

// 1 or 0, for lanes that are 0 or else not tiny.
template <class V>
[[gnu::always_inline]] inline V is_positive(V x) {
  return simd::min(x * 0x1p100f, V{} + 1);
}

template <class V>
using FloatBits = simd::Lanes<sizeof(V) / sizeof(float), std::int32_t>;

// The number of a positive value's bin, among bins that divide each doubling into so many equal
// parts. That must be a power of two, since the number is just the leading bits of the float.
template <unsigned kInDoubling>
int log_bin(float value) {
  return std::bit_cast<std::int32_t>(value) >> (23 - std::countr_zero(kInDoubling));
}

// The least value in such a bin.
template <unsigned kInDoubling>
float log_bin_start(int bin) {
  return std::bit_cast<float>(bin << (23 - std::countr_zero(kInDoubling)));
}

// Adding it to a float leaves a whole number in the low bits.
inline constexpr float kWholeRounder = 0x1.8p23f;

// Good to 1 part in 100,000, for |x| < 87.
template <class V>
[[gnu::always_inline]] inline V exp(V x) {
  const V twos = x * 1.44269504f, rounded = twos + kWholeRounder,
          f = twos - (rounded - kWholeRounder);
  const V f2 = f * f;
  const V power = (1 + f * 0.6931242f) + f2 * ((0.2402410f + f * 0.0559064f) + f2 * 0.0095828f);
  using Bits = simd::Lanes<sizeof(V) / sizeof(float), std::uint32_t>;
  return (V)((Bits)power + ((Bits)rounded << 23));
}

// Good to about 1e-5, for positive x that is not denormal.
template <class V>
[[gnu::always_inline]] inline V log(V x) {
  constexpr std::int32_t kRootHalf = 0x3f3504f3;
  const auto twos = ((FloatBits<V>)x - kRootHalf) >> 23;
  const V mantissa = (V)((FloatBits<V>)x - twos * (1 << 23));
  const V s = (mantissa - 1) / (mantissa + 1), z = s * s;
  return __builtin_convertvector(twos, V) * 0.69314718f + s * (2 + z * (0.6665f + z * 0.4125f));
}

}  // namespace ltddm::timer_net
