#pragma once

#include <bit>
#include <cmath>
#include <vector>

#include "timer_net/run/circuit.hpp"
#include "timer_net/timers/memory.hpp"

namespace ltddm::timer_net {

// The phase of each of a circuit's timers, and so the present row of each table. It jumps from one
// change of phase to the next, and tells `moved(from, to)` of each table that changes its row.
// The tables of the almanac stay in row 0, and their timers on the wall clock are not read.
//
// Phases depend only on the memory and the step, and not on the way by which they were reached.
class Phases {
 public:
  struct Change {
    double step;
    int timer, phases;  // by how many it moves
  };

  // Until `restart`, every table is in row 0.
  explicit Phases(const Circuit& circuit)
      : circuit_(&circuit),
        rows_(circuit.tables.size()),
        positions_(circuit.timers.size()),
        due_(simd::padded(circuit.timers.size() + 1), kNever) {}

  const std::vector<std::uint32_t>& rows() const { return rows_; }
  int phase(std::size_t timer) const { return positions_[timer].phase; }

  // The almanac's present page, and what to add to a step for its place there.
  std::size_t page() const {
    std::size_t page = 0;
    for (const auto [timer, stride] : circuit_->almanac.partners) page += phase(timer) * stride;
    return page;
  }
  double shift() const { return shift_; }

  // Reads every timer at a step.
  void restart(const Memory& memory, double step, auto moved) {
    const Almanac& almanac = circuit_->almanac;
    for (int timer = 0; timer < std::ssize(positions_); ++timer) {
      if (!almanac.holds(timer)) read(timer, memory, step);
    }
    if (almanac.is_used()) read_shift(memory, step);
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      const Table& table = circuit_->tables[index];
      if (almanac.holds(table.along) || almanac.holds(table.across)) continue;
      const std::size_t row = table.first_row + phase(table.along) +
                              phase(table.across) * circuit_->timers[table.along].phases();
      if (row != rows_[index]) moved(rows_[index], row);
      rows_[index] = static_cast<std::uint32_t>(row);
    }
  }

  // Reads the timers that a mark may have moved, at its step or the next.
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
    each_due<W>(step, [&](std::size_t timer) {
      if (timer == positions_.size()) return read_shift(memory, step);
      move_rows(timer, move_on(timer, memory, step), moved);
    });
  }

  // Goes through every change up to a step, in order, and calls `reached(step)` before each. That
  // is quicker than one at a time, since each timer lists its own and no change waits for another.
  template <int W>
  void run_through(const Memory& memory, double last, std::vector<Change>& changes, auto reached,
                   auto moved) {
    for (double shifts; (shifts = due_[positions_.size()]) <= last; read_shift(memory, shifts)) {
      run_listed<W>(memory, shifts - 1, changes, reached, moved);
      reached(shifts);
    }
    run_listed<W>(memory, last, changes, reached, moved);
  }

 private:
  static constexpr std::size_t kMostRanked = 256;

  struct Position {
    Reading reading{0};
    int phase = 0;
  };

  template <int W>
  [[gnu::always_inline]] void each_due(double step, auto visit) {
    const auto now = simd::Lanes<W>{} + step;
    for (std::size_t first = 0; first < due_.size(); first += 64) {
      std::uint64_t bits = 0;
      for (std::size_t i = 0; i < 64 && first + i < due_.size(); i += W) {
        bits |= std::uint64_t{simd::at_least(now, simd::load<W>(&due_[first + i]))} << i;
      }
      for (; bits; bits &= bits - 1) visit(first + std::countr_zero(bits));
    }
  }

  // Takes a timer to the step at which it is due, and gives the phases by which it has moved.
  int move_on(std::size_t timer, const Memory& memory, double step) {
    const int before = phase(timer);
    step < positions_[timer].reading.until ? run_on(timer, step) : read(timer, memory, step);
    return phase(timer) - before;
  }

  template <int W>
  void run_listed(const Memory& memory, double last, std::vector<Change>& changes, auto& reached,
                  auto& moved) {
    std::size_t count = 0;
    each_due<W>(last, [&](std::size_t timer) {
      const std::span<const float> edges = circuit_->timers[timer].edges;
      auto& [reading, phase] = positions_[timer];
      const int began = phase, number = static_cast<int>(timer);
      while (due_[timer] <= last) {
        if (changes.size() < count + edges.size() + 1)
          changes.resize(2 * (count + edges.size() + 1));
        if (const double step = due_[timer]; step >= reading.until) {
          changes[count] = {step, number, move_on(timer, memory, step)};
          count += changes[count].phases != 0;
          continue;
        }
        const double origin = reading.origin, scale = reading.scale,
                     stop = std::min(last + 1, reading.until);
        double step = due_[timer];
        std::size_t next = phase;
        for (Change* to = changes.data(); step < stop;) {
          to[count++] = {step, number, 1};
          step = ++next < edges.size() ? std::ceil(origin + edges[next] * scale) : kNever;
        }
        phase = static_cast<int>(next), due_[timer] = std::min(step, reading.until);
      }
      phase = began;
    });
    in_order<W>(std::span(changes).first(count), last, [&](const Change& change) {
      reached(change.step);
      positions_[change.timer].phase += change.phases;
      move_rows(change.timer, change.phases, moved);
    });
  }

  template <int W>
  static void in_order(std::span<Change> changes, double last, auto visit) {
    constexpr double kNearSteps = std::numeric_limits<std::int32_t>::max() / kMostRanked;
    std::uint8_t order[kMostRanked];
    const std::size_t count = changes.size();
    if (count > kMostRanked) {
      std::ranges::stable_sort(changes, {}, &Change::step);
    } else if (std::ranges::all_of(changes,
                                   [&](auto& one) { return last - one.step < kNearSteps; })) {
      rank<std::int32_t, 2 * W>(changes, last, order);
    } else {
      rank<std::int64_t, W>(changes, last, order);
    }
    for (std::size_t i = 0; i < count; ++i) visit(changes[count > kMostRanked ? i : order[i]]);
  }

  // A short list is ranked by counting, which has no branches to mispredict.
  template <class Key, int N>
  static void rank(std::span<const Change> changes, double last, std::uint8_t* order) {
    const std::size_t count = changes.size();
    Key keys[kMostRanked + N];
    for (std::size_t i = 0; i < count; ++i) {
      keys[i] = static_cast<Key>(changes[i].step - last) * Key{kMostRanked} + static_cast<Key>(i);
    }
    simd::store(keys + count, simd::Lanes<N, Key>{});
    for (std::size_t first = 0; first < count; first += N) {
      const auto own = simd::load<N>(keys + first);
      simd::Lanes<N, Key> ranks{};
      for (std::size_t i = 0; i < count; ++i) ranks = own > keys[i] ? ranks + 1 : ranks;
      for (std::size_t i = first; i < std::min(first + N, count); ++i) {
        order[ranks[i - first]] = static_cast<std::uint8_t>(i);
      }
    }
  }

  void read_shift(const Memory& memory, double step) {
    const Reading reading = circuit_->almanac.shift(*memory.calendar, memory.first, step);
    shift_ = reading.origin, due_[positions_.size()] = reading.until;
  }

  void read(std::size_t timer, const Memory& memory, double step) {
    const Timer& own = circuit_->timers[timer];
    auto& [reading, phase] = positions_[timer];
    // A copy would stall, as it would load all at once what was just stored in parts.
    ::new (&reading) Reading(memory.read(timer, own.dial, step));
    phase = 0;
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
  simd::Buffer due_;  // for each timer and then the shift, the first step at which it may differ
  double shift_ = 0;
};

}  // namespace ltddm::timer_net
