#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ltddm {

struct TimingErrors {
  std::vector<double> error, plain_error;  // for each span
};

// How far each span's predicted length is from its real one, beside the same for a plain timer.
//
// Spans are judged in groups, numbered from 0, such as those of one stream and state. The plain
// timer waits for the median span of the group, which is the best that a fixed wait can do there.
// Each error is capped at the larger of its span and the group's mean span, since otherwise one
// prediction of "never" would hide all the others. A prediction of NaN counts as never.
TimingErrors timing_errors(std::span<const std::int64_t> group, std::span<const double> waited,
                           std::span<const double> predicted);

}  // namespace ltddm
