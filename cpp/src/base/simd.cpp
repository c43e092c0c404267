#include "base/simd.hpp"

#include <cstdlib>
#include <string_view>

namespace ltddm::simd {
namespace {

int detect() {
#ifdef __x86_64__
  const char* setting = std::getenv("LTDDM_SIMD");
  const std::string_view most = setting ? setting : "";
  if (most == "portable" || !__builtin_cpu_supports("avx2")) return 2;
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  return wide && most != "avx2" ? 8 : 4;
#else
  return 2;
#endif
}

}  // namespace

int width() {
  static const int found = detect();
  return found;
}

}  // namespace ltddm::simd
