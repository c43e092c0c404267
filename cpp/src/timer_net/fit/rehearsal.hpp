#pragma once

#include "ltddm/timer_net.hpp"

namespace ltddm::timer_net {

// Streams that cue one another in a ring all fall silent once one of them misses its cue, and the
// real past has no such moment to learn from. So the trained network plays its training sequence by
// itself, and each output that is then left waiting far too long gets a Patience. An output that
// only follows a cue which keeps coming gets none, and so stays silent when its cue does.
void set_patiences(Network& network, const Sequence& sequence, const Control& control);

}  // namespace ltddm::timer_net
