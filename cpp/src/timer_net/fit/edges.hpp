#pragma once

#include <span>
#include <vector>

#include "timer_net/run/circuit.hpp"

// Where a timer's phases begin and end.
namespace ltddm::timer_net {

// What a dial read at some events, and the range of what it can read.
class Readings {
 public:
  // The event `i` read `at_events[i]`, and counts for `weights[outputs[i]]`. A step adds `grain` to
  // a clock, and 0 to a level. A reading of infinity means that there is none yet.
  Readings(std::span<const float> all, std::span<const float> at_events,
           std::span<const int> outputs, std::span<const float> weights, float grain);

  // Phases that hold equal shares of the events, of which there are about this many. A reading that
  // many events have gets a phase of its own, and so does having no reading.
  std::vector<float> shares(std::size_t phases) const;

  // As many phases as the events can fill. Those of a clock are narrow where events are dense, and
  // widen by degrees from there, so that they are as sharp at any timescale.
  std::vector<float> fine() const;

 private:
  struct Weighted {
    float reading, weight;
  };

  void share_out(std::size_t phases, auto cut, auto tie) const;

  std::vector<Weighted> events_;  // sorted, and finite
  float least_, most_, grain_;
  bool unseen_ = false;
};

// Each change of phase costs time, so this joins neighbouring phases while that loses at most
// `tolerated` nats each time. `gains` and `curves` are those of a table along the timer.
void join_like_phases(Timer& timer, Floats& gains, Floats curves, const Circuit& circuit,
                      double tolerated);

}  // namespace ltddm::timer_net
