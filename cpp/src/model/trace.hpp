#pragma once

#include "course.hpp"

namespace ltddm {

// Every unit under `replay`, over a course's data, at the steps that Model::trace describes.
Trace trace_of(const AnyNetwork& network, const Course& course, const Control& control);

}  // namespace ltddm
