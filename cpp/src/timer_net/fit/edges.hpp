#pragma once

#include <span>
#include <vector>

#include "timer_net/run/circuit.hpp"

// Binning: where the edges between a timer's phases go.
namespace ltddm::timer_net {

// What a dial read at some events, and the range of what it can read.
class Readings {
 public:
  // `all` fills whole registers, and `picks` are the places in it of the events that the phases
  // should suit. A step adds `grain` to a running dial, and 0 to a level. A reading of infinity
  // means that there is none yet.
  Readings(const Dial& dial, std::span<const float> all, std::span<const std::uint32_t> picks,
           float grain);

  // About so many quantile bins. A reading that many events share gets a bin of its own. So do a
  // missing reading, and the step at which a clock restarts.
  Timer coarse(double phases) const;

  // As many phases as the events can fill. Those of a running dial are narrow where events are
  // dense, and widen by degrees from there, so that they are as sharp at any timescale.
  Timer fine(const Tuning& tuning, double finer) const;

 private:
  void share_out(double phases, bool tails, auto cut, auto tie) const;
  bool is_clear_below() const;
  bool is_clear_above() const;
  Timer timer(std::vector<float> edges) const;

  Dial dial_;
  std::vector<float> events_;  // sorted, and finite
  float least_, most_, grain_;
  bool unseen_, in_step_;
};

// The rows of a table along a timer alone.
struct Fitted {
  Floats &gains, &curves;
  Floats& closed;           // further gains, which are not learned
  const Floats& variances;  // one row
  const Floats& events;
};

// Each change of phase costs time, so this joins neighbouring phases while that loses at most
// `tolerated` nats each time.
void join_like_phases(Timer& timer, Fitted rows, const Circuit& circuit, double tolerated);

}  // namespace ltddm::timer_net
