#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <vector>

#ifdef __x86_64__
#include <immintrin.h>
#endif

// A kernel is written once, for lanes of any width W, and `dispatch` runs it at the widest that
// the CPU has. Lanes only add, multiply, divide and compare, and a sum across lanes has one fixed
// order, so every width gives the same bits.
namespace ltddm::simd {

// Arrays that kernels walk are padded to a multiple of the widest register.
inline constexpr std::size_t kWidest = 8;

constexpr std::size_t padded(std::size_t count) {
  return (count + kWidest - 1) / kWidest * kWidest;
}

// Where a unit's value for a state and channel is, so that a walk over channels is one through
// memory, with neighbouring units side by side.
constexpr std::size_t tile(std::size_t unit, bool state, std::size_t channel,
                           std::size_t channels) {
  return ((unit / kWidest * channels + channel) * 2 + state) * kWidest + unit % kWidest;
}

// An allocator whose arrays begin at the start of a cache line.
template <class T>
struct Aligned : std::allocator<T> {
  template <class U>
  struct rebind {
    using other = Aligned<U>;
  };
  static constexpr std::size_t kLine = kWidest * sizeof(double);

  // The aligned `operator new` misses the allocator's caches, and is several times as slow. So this
  // asks for a line too many, and notes in the byte before the array how many it skipped.
  T* allocate(std::size_t n) {
    auto* block = static_cast<unsigned char*>(::operator new(n * sizeof(T) + kLine));
    const std::size_t skipped = kLine - reinterpret_cast<std::uintptr_t>(block) % kLine;
    block[skipped - 1] = static_cast<unsigned char>(skipped);
    return reinterpret_cast<T*>(block + skipped);
  }

  void deallocate(T* memory, std::size_t) {
    auto* start = reinterpret_cast<unsigned char*>(memory);
    ::operator delete(start - start[-1]);
  }
};

// No register of a Buffer straddles two cache lines.
using Buffer = std::vector<double, Aligned<double>>;

// N values in one register. `anywhere` is the same with no demand on alignment.
template <class T, int N>
struct Vector {
  typedef T type __attribute__((vector_size(N * sizeof(T))));
  typedef T anywhere __attribute__((vector_size(N * sizeof(T)), aligned(sizeof(T))));
};

template <int W, class T = double>
using Lanes = typename Vector<T, W>::type;

template <int W, class T>
[[gnu::always_inline]] inline Lanes<W, T> load(const T* from) {
  return *reinterpret_cast<const typename Vector<T, W>::anywhere*>(from);
}

template <class T, class V>
[[gnu::always_inline]] inline void store(T* to, const V& lanes) {
  *reinterpret_cast<typename Vector<T, sizeof(V) / sizeof(T)>::anywhere*>(to) = lanes;
}

// Rounds up lanes from 0 to 2^52. Adding 2^52 leaves no bits for a fraction.
template <class V>
[[gnu::always_inline]] inline V ceil(const V& x) {
  const V nearest = (x + 0x1p52) - 0x1p52;
  return nearest < x ? nearest + 1 : nearest;
}

template <class V>
[[gnu::always_inline]] inline V min(const V& a, const V& b) {
  return a < b ? a : b;
}

template <class V>
[[gnu::always_inline]] inline V max(const V& a, const V& b) {
  return a > b ? a : b;
}

template <class V>
[[gnu::always_inline]] inline V sqrt(V x) {
  for (std::size_t lane = 0; lane < sizeof(V) / sizeof(double); ++lane) {
    x[lane] = __builtin_sqrt(x[lane]);
  }
  return x;
}

// The start of a buffer, as `count` registers.
template <int W>
std::span<Lanes<W>> as_lanes(Buffer& buffer, std::size_t count) {
  return {reinterpret_cast<Lanes<W>*>(buffer.data()), count};
}

// A bit for each lane in which a >= b.
inline unsigned at_least(const Lanes<2>& a, const Lanes<2>& b) {
  return unsigned{a[0] >= b[0]} | unsigned{a[1] >= b[1]} << 1;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] inline unsigned at_least(const Lanes<4>& a, const Lanes<4>& b) {
  return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_GE_OQ));
}

[[gnu::target("avx512f")]] inline unsigned at_least(const Lanes<8>& a, const Lanes<8>& b) {
  return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ);
}
#endif

// So many floats, as doubles. GCC would convert each half of a wide register by itself.
inline void widen(const float* from, Lanes<1>& to) { to = Lanes<1>{from[0]}; }
inline void widen(const float* from, Lanes<2>& to) { to = Lanes<2>{from[0], from[1]}; }

#ifdef __x86_64__
[[gnu::target("avx2")]] inline void widen(const float* from, Lanes<4>& to) {
  to = _mm256_cvtps_pd(_mm_loadu_ps(from));
}

[[gnu::target("avx512f")]] inline void widen(const float* from, Lanes<8>& to) {
  to = _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(from));
}
#endif

// The least of the lanes.
template <class V>
[[gnu::always_inline]] inline double least(const V& x) {
  const auto lesser = [](auto a, auto b) { return a < b ? a : b; };
  if constexpr (sizeof(V) == sizeof(Lanes<8>)) {
    return least(lesser(__builtin_shufflevector(x, x, 0, 1, 2, 3),
                        __builtin_shufflevector(x, x, 4, 5, 6, 7)));
  } else if constexpr (sizeof(V) == sizeof(Lanes<4>)) {
    return least(lesser(__builtin_shufflevector(x, x, 0, 1), __builtin_shufflevector(x, x, 2, 3)));
  } else {
    return lesser(x[0], x[1]);
  }
}

// A sum over a padded array, in the same order at every width: term i goes to partial sum i % 8.
template <int W>
struct Sum {
  Lanes<W> parts[kWidest / W] = {};

  [[gnu::always_inline]] double total() {
    for (std::size_t half = kWidest / W / 2; half > 0; half /= 2) {
      for (std::size_t i = 0; i < half; ++i) parts[i] += parts[i + half];
    }
    const Lanes<W> all = parts[0];
    if constexpr (W == 8) {
      const Lanes<4> four = __builtin_shufflevector(all, all, 0, 1, 2, 3) +
                            __builtin_shufflevector(all, all, 4, 5, 6, 7);
      return (four[0] + four[2]) + (four[1] + four[3]);
    } else if constexpr (W == 4) {
      return (all[0] + all[2]) + (all[1] + all[3]);
    } else {
      return all[0] + all[1];
    }
  }
};

// Calls body(i, part) for each register of a padded array; `part` indexes a Sum's parts.
template <int W, class Body>
[[gnu::always_inline]] inline void each(std::size_t count, Body body) {
  for (std::size_t i = 0; i < count; i += kWidest) {
#pragma GCC unroll 4
    for (std::size_t part = 0; part < kWidest / W; ++part) {
      if (i + part * W < count) body(i + part * W, part);
    }
  }
}

// Doubles in a register: 8, 4 or 2. LTDDM_SIMD=avx2 or LTDDM_SIMD=portable lowers it.
int width();

#ifdef __x86_64__
template <class Kernel>
[[gnu::target("avx512f,avx512dq,avx512vl,avx512bw"), gnu::flatten]] auto avx512(Kernel& kernel) {
  return kernel.template operator()<8>();
}

template <class Kernel>
[[gnu::target("avx2"), gnu::flatten]] auto avx2(Kernel& kernel) {
  return kernel.template operator()<4>();
}
#endif

template <class Kernel>
[[gnu::flatten]] auto portable(Kernel& kernel) {
  return kernel.template operator()<2>();
}

// Takes `[&]<int W>() { ... }`. All that it calls is inlined, unless marked noinline.
// Clang inlines less, so a function that takes or returns lanes by value must be always_inline:
// otherwise it is compiled for the portable path, which passes them in other registers.
template <class Kernel>
auto dispatch(Kernel kernel) {
#ifdef __x86_64__
  if (width() == 8) return avx512(kernel);
  if (width() == 4) return avx2(kernel);
#endif
  return portable(kernel);
}

}  // namespace ltddm::simd
