#pragma once

#include <bit>
#include <cmath>
#include <vector>

#include "timer_net/run/circuit.hpp"
#include "timer_net/timers/memory.hpp"

namespace ltddm::timer_net {

// The phase of each of a circuit's timers, and so the present row of each table. It jumps from one
// change of phase to the next, and tells `moved(from, to)` of each table that changes its row.
//
// Phases depend only on the memory and the step, and not on the way by which they were reached.
class Phases {
 public:
  // Until `restart`, every table is in row 0.
  explicit Phases(const Circuit& circuit)
      : circuit_(&circuit),
        rows_(circuit.tables.size()),
        positions_(circuit.timers.size()),
        due_(simd::padded(circuit.timers.size()), kNever) {}

  const std::vector<std::uint32_t>& rows() const { return rows_; }
  int phase(std::size_t timer) const { return positions_[timer].phase; }

  // Reads every timer at a step.
  void restart(const Memory& memory, double step, auto moved) {
    for (std::size_t timer = 0; timer < positions_.size(); ++timer) read(timer, memory, step);
    for (std::size_t index = 0; const Table& table : circuit_->tables) {
      const std::size_t row = table.first_row + phase(table.along) +
                              phase(table.across) * circuit_->timers[table.along].phases();
      if (row != rows_[index]) moved(rows_[index], row);
      rows_[index++] = static_cast<std::uint32_t>(row);
    }
  }

  // Reads the timers that a mark may have moved, at the step after it.
  void after(int mark, const Memory& memory, double step, auto moved) {
    for (const int timer : circuit_->affected[mark]) {
      const int before = phase(timer);
      read(timer, memory, step);
      move_rows(timer, phase(timer) - before, moved);
    }
  }

  // The first step at which some phase may differ.
  template <int W>
  double next_change() const {
    auto least = simd::load<W>(due_.data());
    for (std::size_t i = W; i < due_.size(); i += W) {
      const auto more = simd::load<W>(&due_[i]);
      least = more < least ? more : least;
    }
    return simd::least(least);
  }

  // Goes on to the step that `next_change` gave.
  template <int W>
  void change(const Memory& memory, double step, auto moved) {
    const auto now = simd::Lanes<W>{} + step;
    for (std::size_t first = 0; first < due_.size(); first += 64) {
      std::uint64_t bits = 0;
      for (std::size_t i = 0; i < 64 && first + i < due_.size(); i += W) {
        bits |= std::uint64_t{simd::at_least(now, simd::load<W>(&due_[first + i]))} << i;
      }
      for (; bits; bits &= bits - 1) {
        const std::size_t timer = first + std::countr_zero(bits);
        const int before = phase(timer);
        step < positions_[timer].reading.until ? run_on(timer, step) : read(timer, memory, step);
        move_rows(timer, phase(timer) - before, moved);
      }
    }
  }

 private:
  struct Position {
    Reading reading{0};
    int phase = 0;
  };

  void read(std::size_t timer, const Memory& memory, double step) {
    const Timer& own = circuit_->timers[timer];
    auto& [reading, phase] = positions_[timer] = {memory.read(own.dial, step)};
    if (reading.scale > 0) return run_on(timer, step);
    const auto level = static_cast<float>(reading.origin);
    int reached = 0;
    for (const float edge : own.edges) reached += edge <= level;
    phase = reached;
    due_[timer] = reading.until;
  }

  // Takes a clock past every edge that it has reached by this step.
  void run_on(std::size_t timer, double step) {
    const std::vector<float>& edges = circuit_->timers[timer].edges;
    auto& [reading, phase] = positions_[timer];
    double reached = kNever;
    for (; phase < std::ssize(edges); ++phase, reached = kNever) {
      reached = reading.origin + edges[phase] * reading.scale;
      if (reached > step) break;
    }
    due_[timer] = std::min(std::ceil(reached), reading.until);
  }

  void move_rows(std::size_t timer, int phases, auto& moved) {
    if (phases == 0) return;
    for (const auto [table, stride] : circuit_->readers[timer]) {
      const std::uint32_t from = rows_[table];
      moved(from, rows_[table] += phases * stride);
    }
  }

  const Circuit* circuit_;
  std::vector<std::uint32_t> rows_;
  std::vector<Position> positions_;
  simd::Buffer due_;  // for each timer, the first step at which its phase may differ
};

}  // namespace ltddm::timer_net
