#pragma once

#include <vector>

namespace ltddm {

// The mean timing error in steps on the training spans, after each epoch or recruit.
struct History {
  std::vector<double> overall;
  std::vector<std::vector<double>> streams;  // the same for each stream alone
};

}  // namespace ltddm
