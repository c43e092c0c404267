#pragma once

#include <stdexcept>

namespace ltddm {

// A mistake in the caller's data or settings, which Python raises as `BadValue`. Any other
// exception is a fault of the library's own.
struct BadValue : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

inline void require(bool condition, const char* message) {
  if (!condition) throw BadValue(message);
}

}  // namespace ltddm
