#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>

// Unlike assert, these stay in release builds.
#define CHECK(...)                                                                   \
  do {                                                                               \
    if (!(__VA_ARGS__)) {                                                            \
      std::fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #__VA_ARGS__); \
      std::exit(1);                                                                  \
    }                                                                                \
  } while (false)

#define CHECK_THROWS(...)             \
  do {                                \
    bool thrown = false;              \
    try {                             \
      __VA_ARGS__;                    \
    } catch (const std::exception&) { \
      thrown = true;                  \
    }                                 \
    CHECK(thrown && #__VA_ARGS__[0]); \
  } while (false)
