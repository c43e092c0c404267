#pragma once

#include <algorithm>

#include "ltddm/sequence.hpp"

namespace ltddm {

// Builds a stream over the steps from `first` up to `end`, from ON spans in order of their starts.
// They may touch, overlap, or reach outside those steps.
class Joiner {
 public:
  Joiner(Step first, Step end) : first_(first), length_(end - first) {}

  void add(Step on, Step off) {
    on = std::max<Step>(on - first_, 0), off = std::min(off - first_, length_);
    if (on >= off) return;
    if (changes_.empty() || on > changes_.back()) {
      changes_.push_back(on), changes_.push_back(off);
    } else {
      changes_.back() = std::max(changes_.back(), off);
    }
  }

  // All the spans of a stream whose step 0 is `origin`. One that is open lasts until `end`.
  void add(const Stream& stream, Step origin, Step end) {
    // Stimuli may be far longer than the steps that are wanted of them.
    auto k = (std::ranges::upper_bound(stream, first_ - origin) - stream.begin()) / 2 * 2;
    for (; k < std::ssize(stream) && origin + stream[k] < first_ + length_; k += 2) {
      add(origin + stream[k], k + 1 < std::ssize(stream) ? origin + stream[k + 1] : end);
    }
  }

  Stream finish() {
    if (!changes_.empty() && changes_.back() == length_) changes_.pop_back();
    return std::move(changes_);
  }

 private:
  Step first_, length_;
  Stream changes_;
};

}  // namespace ltddm
