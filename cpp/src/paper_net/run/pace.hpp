#pragma once

#include "base/random.hpp"
#include "ltddm/run.hpp"

namespace ltddm {

// Moves a playback of `played` steps onto a clock whose pace varies, and cuts it to `length`.
// Returns whether it was long enough to fill that.
//
// The pace is drawn anew, with mean 1 and this coefficient of variation, at each switch of one
// output: the one whose number of switches is the median. So the spans of that output, and all that
// lie within them, vary by `cv`, and every switch keeps its place in the order.
bool vary_pace(Playback& playback, Step played, Step length, double cv, Random random);

}  // namespace ltddm
