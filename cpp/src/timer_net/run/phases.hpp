#pragma once

#include <cmath>
#include <vector>

#include "timer_net/run/agenda.hpp"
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
  // Until `restart`, every table is in row 0.
  explicit Phases(const Circuit& circuit)
      : circuit_(&circuit),
        rows_(circuit.tables.size()),
        positions_(circuit.timers.size()),
        agenda_(circuit.timers.size()) {
    for (std::size_t timer = 0; timer < positions_.size(); ++timer) {
      positions_[timer].edges = circuit.edges[timer].data();
      positions_[timer].readers = circuit.readers[timer];
    }
  }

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
  template <int W>
  void restart(const Memory& memory, double step, auto moved) {
    const Almanac& almanac = circuit_->almanac;
    for (int timer = 0; timer < std::ssize(positions_); ++timer) {
      if (!almanac.holds(timer)) agenda_.replace(read<W>(timer, memory, step));
    }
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
  template <int W>
  void after(int mark, const Memory& memory, double step, auto moved) {
    for (const int timer : circuit_->affected[mark]) {
      const int before = phase(timer);
      const Agenda::Entry entry = read<W>(timer, memory, step);
      if (!agenda_.holds(entry)) agenda_.replace(entry);
      if (phase(timer) != before) move_rows(positions_[timer], phase(timer) - before, moved);
    }
  }

  // The first step at which some phase may differ.
  double next_change() const { return Agenda::step_of(agenda_.first()); }

  // Makes the changes of that step, if it is this one.
  template <int W>
  void change(const Memory& memory, double step, auto moved) {
    const Agenda::Entry later = Agenda::entry(step + 1, 0);
    for (Agenda::Entry entry = agenda_.first(); entry < later;) {
      const std::size_t timer = Agenda::item_of(entry);
      Position& position = positions_[timer];
      int phases = 1;
      if (entry >= position.lapse) [[unlikely]] {
        const int before = position.phase;
        entry = agenda_.replace(read<W>(timer, memory, step));
        phases = position.phase - before;
      } else {
        entry = agenda_.replace(position.following);
        position.following = position.entry_at(++position.phase + 1, timer);
      }
      move_rows(position, phases, moved);
    }
  }

 private:
  struct Position {
    // When a running dial leaves a phase, unless its reading has lapsed by then.
    Agenda::Entry entry_at(int own, std::size_t timer) const {
      return std::min(Agenda::entry(std::ceil(origin + edges[own] * scale), timer), lapse);
    }

    double origin = 0, scale = 0;
    Agenda::Entry lapse = 0;  // when it must be read again
    // Its entry after the one in the agenda. Having that ready keeps the arithmetic off the path
    // from one change to the next, which sets the speed of all playing.
    Agenda::Entry following = 0;
    const double* edges = nullptr;
    std::span<const Circuit::Reader> readers;
    int phase = 0;
  };

  // Returns the timer's next entry. Timer 0 never changes, so its place is the almanac's shift's.
  template <int W>
  Agenda::Entry read(std::size_t timer, const Memory& memory, double step) {
    const Timer& own = circuit_->timers[timer];
    Position& position = positions_[timer];
    if (timer == 0 && circuit_->almanac.is_used()) {
      const Reading reading = circuit_->almanac.shift(*memory.calendar, memory.first, step);
      shift_ = reading.origin;
      return position.lapse = Agenda::entry(reading.until, timer);
    }
    const auto [origin, scale, until] = memory.read(timer, own.dial, step);
    position.lapse = Agenda::entry(until, timer);
    // A level is a clock that stands at its reading. With no reading, it is past every edge.
    const bool runs = scale > 0;
    const double from = runs ? origin : 0, times = runs ? scale : 1;
    const auto reached = simd::Lanes<W>{} + (runs ? step : static_cast<float>(origin));
    int phase = 0;
    for (std::size_t edge = 0; edge < own.edges.size(); edge += W) {
      phase += std::popcount(
          simd::at_least(reached, from + simd::load<W>(position.edges + edge) * times));
    }
    position.phase = phase = std::min(phase, static_cast<int>(own.edges.size()));
    if (!runs || origin == -kNever) return position.lapse;
    position.origin = origin, position.scale = scale;
    position.following = position.entry_at(phase + 1, timer);
    return position.entry_at(phase, timer);
  }

  void move_rows(const Position& position, int phases, auto& moved) {
    std::uint32_t* rows = rows_.data();
    for (const auto [table, stride] : position.readers) {
      const std::uint32_t from = rows[table];
      moved(from, rows[table] = from + phases * stride);
    }
  }

  const Circuit* circuit_;
  std::vector<std::uint32_t> rows_;
  std::vector<Position> positions_;
  Agenda agenda_;
  double shift_ = 0;
};

}  // namespace ltddm::timer_net
