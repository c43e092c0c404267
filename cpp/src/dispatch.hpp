#pragma once

#include <cstdlib>  // defines __GLIBC__

// Compiles a function, and all that it calls inline, once for each instruction set; the loader
// picks the best. Such a function must not throw: GCC's resolver stubs lose the exception.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(LTDDM_PORTABLE)
#define LTDDM_DISPATCH \
  __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define LTDDM_DISPATCH
#endif
