#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

// A kernel is written once, for lanes of any width W, and `dispatch` runs it at the widest that
// the CPU has. Lanes only add, multiply, divide and compare, and a sum across lanes has one fixed
// order, so every width gives the same bits.
namespace ltddm::simd {

// Arrays that kernels walk are padded to a multiple of the widest register.
inline constexpr std::size_t kWidest = 8;

constexpr std::size_t padded(std::size_t count) {
  return (count + kWidest - 1) / kWidest * kWidest;
}

template <class T, int N>
struct Vector {
  typedef T type __attribute__((vector_size(N * sizeof(T))));
};

template <int W, class T = double>
using Lanes = typename Vector<T, W>::type;

template <int W, class T>
[[gnu::always_inline]] inline Lanes<W, T> load(const T* from) {
  Lanes<W, T> lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

template <class T, class V>
[[gnu::always_inline]] inline void store(T* to, const V& lanes) {
  std::memcpy(to, &lanes, sizeof lanes);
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
template <class Kernel>
auto dispatch(Kernel kernel) {
#ifdef __x86_64__
  if (width() == 8) return avx512(kernel);
  if (width() == 4) return avx2(kernel);
#endif
  return portable(kernel);
}

}  // namespace ltddm::simd
