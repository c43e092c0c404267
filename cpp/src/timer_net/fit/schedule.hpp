#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "timer_net/run/circuit.hpp"
#include "timer_net/timers/past.hpp"

namespace ltddm::timer_net {

// Every change of row that a circuit's timers make over the training data. Phases do not depend on
// gains, so this is worked out once, and each pass of the optimiser only plays it back.
//
// The almanac's tables move as one, through rows of their own that follow the circuit's: one for
// each slot, and then as many for the running sums. A wait leaps over its whole cells.
class Schedule {
 public:
  Schedule(const Circuit& circuit, const Past& past, const Control& control);

  // Stretches of a few dozen events, each of which stands alone. They are in a shuffled order.
  std::size_t stretches() const { return stretches_.size(); }

  // The gradient of the log-likelihood takes three steps. The first adds the almanac's rows to the
  // gains, the second adds the gradient of some stretches to such rows, and the third hands that of
  // the almanac's rows back to its tables.
  void extend(const Floats& gains, Floats& extended) const;
  void sweep(std::size_t first, std::size_t last, const Floats& extended, Floats& sums) const;
  void fold(const Floats& extended, const Floats& sums, Floats& slope) const;

  Floats counts;  // of each output's events in each row

  // A table moves from one row to another, or else `from` is one of these. The rows then stand
  // for so many steps.
  struct Entry {
    std::uint16_t from, to;
    float steps;
  };
  // The output `to` switched at the last of the steps so far, before the later ones had their
  // turns.
  static constexpr std::uint16_t kSwitch = 0xffff;
  // Those now have their turns.
  static constexpr std::uint16_t kLink = 0xfffe;
  // Cells go by, from the slot `to` up to the one that the next entry moves to, and `steps` is the
  // whole periods between them.
  static constexpr std::uint16_t kLeap = 0xfffd;

 private:
  template <int W>
  void sweep(std::span<const Entry> stretch, std::size_t lane, const float* gains,
             float* slope) const;

  const Circuit& circuit_;
  const std::size_t rows_, slots_;
  std::vector<std::vector<Entry>> stretches_;
};

}  // namespace ltddm::timer_net
