#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "timer_net/fit/data.hpp"

namespace ltddm::timer_net {

// Every change of row that a circuit's timers make over the training data. Phases do not depend on
// gains, so this is worked out once, and each pass of the optimiser only plays it back.
class Schedule {
 public:
  Schedule(const Circuit& circuit, const Data& data, const Control& control);

  // Stretches of a few dozen events, each of which stands alone. They are in a shuffled order.
  std::size_t stretches() const { return stretches_.size(); }

  // Adds to each row the number of each output's events that fall in it.
  void count(std::size_t first, std::size_t last, float* counts) const;

  // Adds to each row the gradient of the log-likelihood of these stretches.
  void slope(std::size_t first, std::size_t last, const float* gains, float* slope) const;

  // A table moves from one row to another, and the rows then stand for so many steps. If `from` is
  // kSwitch, the output `to` switched at the last of the steps so far.
  struct Entry {
    std::uint16_t from, to;
    float steps;
  };
  static constexpr std::uint16_t kSwitch = 0xffff;

 private:
  template <int W, bool kCounts>
  void sweep(std::span<const Entry> stretch, std::size_t first, const float* gains,
             float* slope) const;

  std::size_t outputs_, width_;
  std::vector<std::vector<Entry>> stretches_;
};

}  // namespace ltddm::timer_net
