#pragma once

#include <cstddef>
#include <functional>

#include "ltddm/control.hpp"

namespace ltddm {

// Runs task(i, inner) for each i below `count` on the control's threads, and rethrows the first
// failure. A task reports its own progress to `inner`, which also holds any spare threads.
void parallel_for(std::size_t count, const Control& control,
                  const std::function<void(std::size_t, const Control&)>& task);

// The control for the part of a job that runs from one share of it to another.
Control stage(const Control& control, double from, double to);

}  // namespace ltddm
