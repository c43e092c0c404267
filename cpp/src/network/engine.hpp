#pragma once

#include <span>
#include <vector>

#include "layer.hpp"
#include "ltddm/control.hpp"
#include "ltddm/network.hpp"
#include "stimulus.hpp"

namespace ltddm {

// Units see this source differently after `step`. Sources are the streams, then the stimuli.
struct Change {
  Step step;
  std::size_t source;
};

// In order of step, for streams that were in the states `before`. Ends with one past any step.
std::vector<Change> schedule(const Sequence& sequence, std::span<const char> before);

// Takes a circuit's stimulus and hidden layer through a sequence, from one change to the next.
// What the outputs do is up to its caller.
class Engine {
 public:
  // A fresh state stands at the sequence's first step, and any other just before it.
  Engine(const Circuit& circuit, const CircuitState& state, bool fresh, Step length,
         std::span<const Change> changes, const Control& control);

  bool finished() const { return now >= last_; }

  // Passes on the streams that switch at this step, while the stimulus is still this step's, and
  // then makes it the next step's.
  template <class Switched>
  void take_changes(bool as_cues, Switched switched) {
    for (const Change* change = next_; change->step <= now; ++change) {
      if (change->source < streams_.size()) switched(change->source);
    }
    for (; next_->step <= now; ++next_) {
      if (next_->source >= streams_.size()) {
        toggle_input(1 + circuit_.cues + next_->source - streams_.size());
      } else {
        streams_[next_->source] ^= 1;
        if (as_cues) toggle_cue(next_->source);
      }
    }
  }

  void toggle_cue(std::size_t stream) {
    if (circuit_.cues > 0) toggle_input(1 + stream);
  }

  // Switches the hidden units that cross at the next step, since outputs see them in that step.
  // Returns for how many steps, up to `limit`, the stimulus then stays as it is.
  template <int W, class Switched>
  double stretch(Step limit, Switched switched) {
    if (++stretches_ % kRecount == 0) {
      hidden.recount<W>(stimulus);
      if (stretches_ % kReport == 0) report();
    }
    const double horizon = static_cast<double>(std::min({limit, next_->step, last_}) - now);
    hidden.update_drift<W>(stimulus);
    const double wait = hidden.first_crossing<W>(1, horizon);
    if (wait > 1) return wait - 1;
    for (const std::size_t unit : hidden.due()) {
      switched(unit);
      hidden.flip(unit, stimulus, 1);
      stimulus.toggle(circuit_.inputs() + unit);
    }
    return horizon > 1 ? hidden.first_crossing<W>(2, horizon) - 1 : 1;
  }

  template <int W>
  void advance(double steps) {
    stimulus.advance<W>(steps);
    hidden.advance<W>(steps);
    now += static_cast<Step>(steps);
  }

  bool recounted() const { return stretches_ % kRecount == 0; }

  // All but the outputs.
  void save(CircuitState& state) const;

  Step now;  // the last step that was accumulated
  Stimulus stimulus;
  Layer hidden;

 private:
  static constexpr std::size_t kRecount = 64, kReport = 1024;

  void toggle_input(std::size_t input) {
    stimulus.toggle(input);
    stimulus.toggle(circuit_.complement(input));
  }

  [[gnu::noinline]] void report() const;

  const Circuit& circuit_;
  const Control& control_;
  const Step last_;
  const Change *const first_, *next_;
  std::vector<std::uint32_t> streams_;
  std::size_t stretches_ = 0;
};

}  // namespace ltddm
