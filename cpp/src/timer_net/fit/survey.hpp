#pragma once

#include <cstdint>
#include <span>

#include "timer_net/fit/sample.hpp"

namespace ltddm::timer_net {

// A timer, and its phase at each place of a survey.
struct Column {
  Timer timer;
  std::vector<std::uint8_t> phases;
  double changes = 0;  // about how often its phase changes over the sample
};

// What some dials read at each moment of a sample, from one pass over the data. A dial's readings
// are kept as the pieces between their changes, and most dials change seldom.
//
// The places of the moments are those of the points, and then from `first_event` those of the
// events.
class Survey {
 public:
  Survey(const Circuit& circuit, std::span<const Timer> timers, const Past& past,
         const Sample& sample, const Control& control);

  // It fills whole registers, in which the last reading is repeated.
  void read(const Dial& dial, Floats& readings) const;

  // About what a step adds to a dial's reading, which for a level is 0.
  float grain(const Dial& dial) const;

  Column column(Timer timer, const Floats& readings) const;
  Column column(Timer timer) const;

  void count_changes(Column& column) const;

  const std::size_t points, first_event, size;

 private:
  struct Piece {
    double origin;
    float rate;            // 0 for a level
    std::uint32_t moment;  // the first that it holds for
  };

  const std::vector<Piece>& pieces_of(const Dial& dial) const;

  std::vector<Timer> dials_;  // distinct, and in order
  std::vector<std::vector<Piece>> pieces_;
  std::vector<std::uint32_t> points_before_;  // each moment
  simd::Buffer steps_;                        // of each place
};

}  // namespace ltddm::timer_net
