#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "channel_counts.hpp"
#include "passage.hpp"

namespace ltddm {

// Units see this source differently after `step`. Sources are the streams, then the stimuli, and
// then each stimulus's hold, which flips its channel but not its complement.
struct Change {
  Step step;
  std::size_t source;
};

// The changes of a passage, in order of step. The last one lies beyond every step, as a sentinel.
std::vector<Change> schedule(const Passage& passage);

// Takes a circuit's inputs through a sequence, from one change to the next.
class Feed {
 public:
  Feed(const Passage& passage, std::span<const Change> changes, bool with_complements);

  bool finished() const { return now >= last_; }
  // Ends the run once the stretch in hand is over.
  void stop() { last_ = now; }
  double share_done() const {
    return static_cast<double>(now + 2) / static_cast<double>(last_ + 2);
  }
  std::size_t changes_taken() const { return static_cast<std::size_t>(next_ - first_); }

  // Calls switched(stream) for each stream that switches at this step, while `seen` is still this
  // step's, and then makes `seen` the next step's. Those switches reach it only `as_cues`.
  template <class Switched>
  void take_changes(bool as_cues, Switched switched) {
    for (const Change* change = next_; change->step <= now; ++change) {
      if (change->source < streams.size()) switched(change->source);
    }
    for (; next_->step <= now; ++next_) {
      if (next_->source < streams.size()) {
        streams[next_->source] ^= 1;
        if (as_cues) toggle_cue(next_->source);
      } else if (const std::size_t s = next_->source - streams.size(); s < circuit_.stimuli) {
        toggle_input(1 + circuit_.cues + s);
      } else {
        seen.toggle(1 + circuit_.cues + s - circuit_.stimuli);
      }
    }
  }

  void toggle_cue(std::size_t stream) {
    if (circuit_.cues > 0) toggle_input(1 + stream);
  }

  // The steps until the next change, or until `limit`.
  double horizon(Step limit = kMaxSteps) const {
    return static_cast<double>(std::min({limit, next_->step, last_}) - now);
  }

  template <int W>
  void advance(double steps) {
    seen.advance<W>(steps);
    now += static_cast<Step>(steps);
  }

  Step now;  // the last step that was accumulated
  ChannelCounts seen;
  std::vector<int> streams;  // their states in the data

 private:
  void toggle_input(std::size_t input) {
    seen.toggle(input);
    if (with_complements_) seen.toggle(circuit_.complement(input));
  }

  const Circuit& circuit_;
  const bool with_complements_;
  Step last_;
  const Change *const first_, *next_;
};

}  // namespace ltddm
