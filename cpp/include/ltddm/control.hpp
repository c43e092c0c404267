#pragma once

#include <functional>

namespace ltddm {

// How long work runs, and how its caller follows it.
struct Control {
  int threads = 1;
  // Called now and then, on the caller's thread alone, with the share of the work that is done.
  // It stops the work by throwing.
  std::function<void(double)> report = [](double) {};
};

}  // namespace ltddm
