#pragma once

#include <cstdint>
#include <iterator>
#include <type_traits>

#include "base/simd.hpp"

// The C library's exp and log differ between CPUs in the last bit. These are plain arithmetic on a
// double or on lanes of them, good to about 1e-14.
namespace ltddm::maths {

template <class V>
using Bits = std::conditional_t<std::is_same_v<V, double>, std::uint64_t,
                                simd::Lanes<sizeof(V) / sizeof(double), std::uint64_t>>;

inline constexpr double kLn2 = 0.6931471805599453;
inline constexpr int kMantissaBits = 52, kExponentBias = 1023;  // of a double
inline constexpr double kRounder = 0x1.8p52;  // adding it leaves a whole number in the low bits

// exp(x) = scale * (1 + grown), with scale a power of two.
template <class V>
struct Parts {
  V scale, grown;
};

// Takes the nearest multiple of log 2 out of x, and sums the Taylor series of what is left.
template <class V>
[[gnu::always_inline]] constexpr Parts<V> exp_parts(V x) {
  const V rounded = kRounder + x * (1 / kLn2);
  const V r = x - (rounded - kRounder) * kLn2, r2 = r * r, r4 = r2 * r2;
  const V low = (1 + r * (1. / 2)) + r2 * (1. / 6 + r * (1. / 24));
  const V middle = (1. / 120 + r * (1. / 720)) + r2 * (1. / 5040 + r * (1. / 40320));
  const V high = (1. / 362880 + r * (1. / 3628800)) + r2 * (1. / 39916800);
  return {__builtin_bit_cast(V, (__builtin_bit_cast(Bits<V>, rounded) + kExponentBias)
                                    << kMantissaBits),
          r * (low + r4 * (middle + r4 * high))};
}

// For |x| < 700.
constexpr double exp(double x) {
  const Parts<double> parts = exp_parts(x);
  return parts.scale + parts.scale * parts.grown;
}

template <class V>
struct Decay {
  V left, lost;  // exp(-x), and 1 - exp(-x) with no cancellation
};

// For x >= 0. It never quite reaches zero, so products of a few stay clear of denormals.
template <class V>
[[gnu::always_inline]] inline Decay<V> decay(V x) {
  constexpr double kMost = 150;
  const auto [scale, grown] = exp_parts(-(x < kMost ? x : V{} + kMost));
  return {scale + scale * grown, (1 - scale) - scale * grown};
}

// For positive x that is not denormal. It splits x into a power of two and a mantissa m between
// √½ and √2, and sums the series of log m = 2 atanh((m - 1) / (m + 1)).
template <class V>
[[gnu::always_inline]] inline V log(V x) {
  constexpr std::uint64_t kOne = 0x3ff0000000000000, kRootHalf = 0x3fe6a09e667f3bcd;
  const auto bits = __builtin_bit_cast(Bits<V>, x);
  const auto biased = (bits + (kOne - kRootHalf)) >> kMantissaBits;
  const V mantissa = __builtin_bit_cast(V, bits - (biased << kMantissaBits) + kOne);
  const V exponent = __builtin_bit_cast(V, biased + __builtin_bit_cast(std::uint64_t, kRounder)) -
                     (kRounder + kExponentBias);
  const V s = (mantissa - 1) / (mantissa + 1), z = s * s, z2 = z * z, z4 = z2 * z2;
  const V low = (1 + z * (1. / 3)) + z2 * (1. / 5 + z * (1. / 7));
  const V high = (1. / 9 + z * (1. / 11)) + z2 * (1. / 13 + z * (1. / 15));
  return exponent * kLn2 + 2 * s * (low + z4 * (high + z4 * (1. / 17)));
}

// The density of the standard normal distribution.
inline double normal_density(double x) {
  constexpr double kPeak = 0.3989422804014327;  // 1 / √(2π)
  return kPeak * decay(x * x / 2).left;
}

// Mills' ratio for x >= 0: the normal tail beyond x, over the density at x. The polynomial is the
// Chebyshev interpolant of (x + 5) times the ratio, as a function of (x - 5) / (x + 5).
inline double mills_ratio(double x) {
  constexpr double kTerms[] = {
      -6.332993507385254e-09,  -8.093193173408509e-08, 7.66944140195847e-08,
      9.190203854814176e-07,   -8.14672966953367e-07,  -6.7545614001574e-06,
      9.960474017134402e-06,   4.168496852798852e-05,  -0.00012472960074774164,
      -0.00014877755331781372, 0.0013658575628710428,  -0.001999976578071027,
      -0.007503282570343118,   0.05212550463150052,    -0.17325473410827608,
      0.4136447155608589,      -0.7859110755457569,    1.241547061579042,
      -1.6678665951889675,     1.9280810471531318};
  const double inverse = 1 / (x + 5), t = (x - 5) * inverse;
  double odd = 0, even = 0;  // the two halves of the sum, so that neither waits for the other
  for (std::size_t k = 0; k < std::size(kTerms); k += 2) {
    odd = odd * (t * t) + kTerms[k];
    even = even * (t * t) + kTerms[k + 1];
  }
  return (odd * t + even) * inverse;
}

}  // namespace ltddm::maths
