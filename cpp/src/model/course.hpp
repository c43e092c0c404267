#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ltddm/model.hpp"

namespace ltddm {

// The steps from a position to a trial, or nothing unless the trial comes later on its clock.
std::optional<Step> gap_between(const Position& position, const Trial& trial);

// The part of a stretch from step `first` up to `end`. Streams are OFF outside the stretch.
Stretch window(const Stretch& stretch, Step first, Step end);

inline bool ends_on(const Stream& stream) { return stream.size() % 2 == 1; }

// The steps that a network runs through for one trial: the gap before it, its data, and perhaps
// some steps after it.
class Course {
 public:
  // It goes on from `position` if the trial comes later or `continues`, and else starts afresh.
  Course(const Position& position, const Trial& trial, bool continues);

  const Position& start() const { return start_; }
  Step gap() const { return gap_; }
  // The step of the model that the course's own step 0 is.
  Step first() const { return trial_.data.first - gap_; }

  // From the start of the gap, to `extra` steps after the data. In those, the streams that are
  // `lasting` keep their last state, and the others are OFF.
  Sequence sequence(Step extra = 0, std::span<const char> lasting = {}) const;

  // The same, with the step at which a log that has ended is known to be OFF.
  Sequence closed() const { return sequence(trial_.ended); }

 private:
  const Trial& trial_;
  const Position& start_;
  Step gap_;
};

// Each stream's state at a sequence's last step.
std::vector<char> last_states(const Sequence& sequence);

}  // namespace ltddm
