#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "timer_net/lanes.hpp"
#include "timer_net/timers/dial.hpp"

namespace ltddm::timer_net {

struct Circuit;

// The gains of a circuit's timers on the wall clock, with running sums over the hour, day or week
// in which they repeat. The evidence of a wait is then a difference of two sums, however many days
// it lasts.
//
// The period is cut into cells, within which none of those timers changes phase. Where one is
// paired with another kind of timer, its partner, there is a page of cells for each phase of that.
//
// It is not used if the period or a change of the clocks is not a whole number of steps, or if it
// would be too large. Those timers then change phase as any other does.
class Almanac {
 public:
  static constexpr double kMostCells = 24'000;  // on all pages

  Almanac() = default;
  Almanac(const Circuit& circuit, const Calendar& calendar);

  // At most how many cells a circuit would need with one more table.
  static double cells_with(const Circuit& circuit, const Timer& along, const Timer& across);

  bool is_used() const { return pages > 0; }
  bool holds(int timer) const { return is_used() && held_[timer]; }
  std::size_t cells() const { return starts.size() - 1; }

  // A level: what to add to a step for its place in the period, where step 0 is at `first`.
  Reading shift(const Calendar& calendar, double first, double step) const;

  struct Place {
    double turns;  // whole periods
    std::size_t cell;
    double into;  // the steps of the cell that come before it
  };

  Place locate(double place) const {
    const double turns = std::floor(place / starts.back());
    const double rest = std::clamp(place - turns * starts.back(), 0.0, starts.back() - 1);
    const auto part = static_cast<std::size_t>(rest * parts_in_step_);
    std::size_t cell = first_cells_[part];
    for (std::size_t count = first_cells_[part + 1] - cell + 1; count > 1; count -= count / 2) {
      cell += (starts[cell + count / 2] <= rest) * (count / 2);
    }
    return {turns, cell, rest - starts[cell]};
  }

  double length(std::size_t cell) const { return starts[cell + 1] - starts[cell]; }

  // Each page has a slot for each cell, and one for the end of the period.
  std::size_t slot(std::size_t page, std::size_t cell) const { return page * starts.size() + cell; }

  // The row that each of `tables` has in a cell.
  std::span<const std::uint32_t> rows(std::size_t slot) const {
    return std::span(rows_).subspan(slot * tables.size(), tables.size());
  }

  // Each output's gain in a cell, over its highest on that page.
  const double* gains(std::size_t slot) const { return &values_[2 * slot * outputs_]; }

  // The sum of that gain over the steps from one place up to another, for W outputs from this one.
  template <int W>
  [[gnu::always_inline]] simd::Lanes<W> between(std::size_t page, std::size_t output,
                                                const Place& from, const Place& to) const {
    using simd::load;
    const double *first = gains(slot(page, from.cell)) + output,
                 *last = gains(slot(page, to.cell)) + output,
                 *all = gains(slot(page, cells())) + output;
    const auto whole = (to.turns - from.turns) * load<W>(all + outputs_);
    return (whole + (load<W>(last + outputs_) - load<W>(first + outputs_))) +
           (load<W>(last) * to.into - load<W>(first) * from.into);
  }

  struct Partner {
    int timer;
    std::size_t stride;  // a change of one phase turns so many pages
  };

  std::size_t pages = 0;
  std::vector<double> starts;  // of each cell, in steps, and then the period
  std::vector<std::size_t> tables;
  std::vector<Partner> partners;
  Floats peaks;  // a row for each page: the highest log gains

 private:
  std::vector<std::vector<int>> cut_cells(const Circuit& circuit, Calendar calendar, double period);
  void tabulate(const Circuit& circuit);

  std::size_t outputs_ = 0;
  // An index for `locate`: the cell in which each equal part of the period begins.
  double parts_in_step_ = 0;
  std::vector<std::uint32_t> first_cells_;
  std::vector<char> held_;  // for each timer
  std::vector<std::uint32_t> rows_;
  // For each slot: the gains, and then their sums before it. A register may be loaded from any.
  std::vector<double> values_;
};

}  // namespace ltddm::timer_net
