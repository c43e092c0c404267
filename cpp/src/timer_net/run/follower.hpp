#pragma once

#include "ltddm/timer_net.hpp"
#include "timer_net/run/engine.hpp"
#include "timer_net/run/threshold.hpp"
#include "timer_net/run/track.hpp"

namespace ltddm::timer_net {

// One circuit's part of a State. It stands at the start of a segment, which may be before the end
// of the data, so that sums come out the same however the data is cut into chunks.
struct Standing {
  Memory memory;
  double now = 0;
  std::vector<double> evidence;
  std::vector<double> anchors;    // the evidence as it was at the last event
  std::vector<double> crossings;  // the step at which each open span passed its median, or never
};

// Throws BadValue unless the sequence and the state are of this network's shape.
void check(const Network& network, const Sequence& sequence, const State& state);

// Whether the data began where its first spans did.
inline bool knows_start(const Sequence& sequence, const State& state) {
  return state.circuits.empty() ? sequence.known_start : state.known_start;
}

// Takes one circuit through a sequence, with its outputs keeping to the data's switches.
// Steps count from the start of the first sequence that the state has seen.
class Follower {
 public:
  Follower(const Network& network, std::size_t place, const Sequence& sequence, const State& state,
           const Control& control);
  Follower(const Follower&) = delete;

  // Runs up to and including a step. At each step with switches it calls `coming(output, step)` for
  // all of them, and then `switched(output, step)` just before it notes each in turn.
  using Listener = std::function<void(int, double)>;
  void run_to(Step last, const Listener& switched = {}, const Listener& coming = {});

  // Takes the engine to the segment that holds a step. No event may come before that step.
  void wait_until(double step);

  std::shared_ptr<const Standing> standing() const;
  std::vector<Event> stimuli_to_come() const;

  // Minus the log of the chance of no switch, from the last event up to a step of this segment.
  double silence(double step) const {
    double nats = 0;
    for (std::size_t output = 0; output < anchors.size(); ++output) {
      nats += threshold::nats(engine.evidence_at(output, step)) - threshold::nats(anchors[output]);
    }
    return std::max(nats, 0.0);
  }

  // The first step that has seen an event which is still to come, or never.
  double next_seen() const {
    return next_ == track.events.end() ? kNever
                                       : static_cast<double>(next_->step + is_stimulus(*next_));
  }

  const std::size_t index;
  const Circuit& circuit;
  const Track track;

 private:
  // `recall` needs these two before the memory is made.
  const int streams_;
  std::vector<Event>::const_iterator next_;

 public:
  Memory memory;
  Engine engine;
  std::vector<double> anchors, crossings;  // as in a Standing

 private:
  bool is_stimulus(const Event& event) const {
    return circuit.marks[event.mark].source >= streams_;
  }

  // A stimulus's event is one step early, so at the last step it is still to come.
  bool is_seen(const Event& event, Step last) const {
    return event.step + is_stimulus(event) <= last;
  }

  Memory recall(const Network& network, const Standing* standing);
  void note_crossings(double step);
  void report() const;

  const Control& control_;
  double long_runs_ = 0;
};

// Calls `work(index, follower)` for each circuit, which must run it to its track's end, and moves
// the state on.
void follow_each(const Network& network, const Sequence& sequence, State& state,
                 const Control& control, const std::function<void(std::size_t, Follower&)>& work);

}  // namespace ltddm::timer_net
