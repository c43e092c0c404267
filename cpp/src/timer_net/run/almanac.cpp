#include "timer_net/run/almanac.hpp"

#include "base/maths.hpp"
#include "timer_net/run/phases.hpp"

namespace ltddm::timer_net {
namespace {

double period_of(const Timer& timer) { return Wall::weekly_period(timer.dial); }

bool is_whole(double steps) {
  constexpr double kRounding = 1e-13;
  return std::abs(steps - std::round(steps)) <= kRounding * std::abs(steps);
}

}  // namespace

double Almanac::cells_with(const Circuit& circuit, const Timer& along, const Timer& across) {
  std::vector<const Timer*> seen;
  double period = 0, density = 0, pages = 1;
  const auto add = [&](const Timer& first, const Timer& second) {
    if (period_of(first) + period_of(second) == 0) return;
    for (const Timer* timer : {&first, &second}) {
      if (std::ranges::any_of(seen, [&](const Timer* one) { return *one == *timer; })) continue;
      seen.push_back(timer);
      const double own = period_of(*timer), phases = static_cast<double>(timer->phases());
      period = std::max(period, own);
      own > 0 ? density += phases / own : pages *= phases;
    }
  };
  for (const Table& table : circuit.tables) {
    add(circuit.timers[table.along], circuit.timers[table.across]);
  }
  add(along, across);
  return pages * (period * density + 2);
}

Almanac::Almanac(const Circuit& circuit, const Calendar& calendar) : outputs_(circuit.outputs) {
  double period = 0;
  for (const Timer& timer : circuit.timers) {
    held_.push_back(period_of(timer) > 0);
    period = std::max(period, period_of(timer) / calendar.step);
  }
  const auto shifts_by_steps = [&](double offset) {
    return is_whole((offset - calendar.zone.offsets[0]) / calendar.step);
  };
  if (period < 1 || period > kMaxSteps || !is_whole(period) ||
      !std::ranges::all_of(calendar.zone.offsets, shifts_by_steps) ||
      cells_with(circuit, {}, {}) > kMostCells) {
    return;
  }

  pages = 1;
  std::vector<std::size_t> strides(circuit.timers.size());
  for (std::size_t index = 0; index < circuit.tables.size(); ++index) {
    const Table& table = circuit.tables[index];
    if (!held_[table.along] && !held_[table.across]) continue;
    tables.push_back(index);
    for (const int timer : {table.along, table.across}) {
      if (held_[timer] || strides[timer] > 0) continue;
      partners.push_back({timer, strides[timer] = pages});
      pages *= circuit.timers[timer].phases();
    }
  }
  const auto phases = cut_cells(circuit, calendar, std::round(period));
  for (std::size_t page = 0; page < pages; ++page) {
    for (std::size_t cell = 0; cell <= cells(); ++cell) {
      const auto phase = [&](int timer) -> std::size_t {
        if (held_[timer]) return phases[cell % cells()][timer];
        return page / strides[timer] % circuit.timers[timer].phases();
      };
      for (const std::size_t index : tables) {
        const auto [along, across, first_row] = circuit.tables[index];
        rows_.push_back(static_cast<std::uint32_t>(first_row + phase(along) +
                                                   phase(across) * circuit.timers[along].phases()));
      }
    }
  }
  tabulate(circuit);
}

// Runs the timers through one period at the zone's first offset, and gives their phases in each
// cell.
std::vector<std::vector<int>> Almanac::cut_cells(const Circuit& circuit, Calendar calendar,
                                                 double period) {
  calendar.zone.changes.clear();
  calendar.zone.offsets = {calendar.zone.offset(0)};
  Circuit wall;
  wall.timers.resize(held_.size());
  for (std::size_t timer = 0; timer < held_.size(); ++timer) {
    if (held_[timer]) wall.timers[timer] = circuit.timers[timer];
  }
  wall.wire_timers();
  Memory memory(wall, wall.timers);
  memory.place(calendar, 0);
  Phases phases(wall);
  const auto unheeded = [](std::size_t, std::size_t) {};
  phases.restart<2>(memory, 0, unheeded);
  std::vector<std::vector<int>> all;
  std::vector<int> present(held_.size());
  for (double step = 0; step < period; phases.change<2>(memory, step, unheeded)) {
    for (std::size_t timer = 0; timer < present.size(); ++timer)
      present[timer] = phases.phase(timer);
    if (all.empty() || present != all.back()) starts.push_back(step), all.push_back(present);
    step = std::min(phases.next_change(), period);
  }
  constexpr double kPartsInCell = 4;
  parts_in_step_ = kPartsInCell * static_cast<double>(starts.size()) / period;
  for (std::uint32_t cell = 0; cell < starts.size(); ++cell) {
    const double last = cell + 1 < starts.size() ? starts[cell + 1] : period;
    first_cells_.resize(static_cast<std::size_t>(last * parts_in_step_) + 1, cell);
  }
  first_cells_.push_back(static_cast<std::uint32_t>(starts.size() - 1));
  starts.push_back(period);
  return all;
}

void Almanac::tabulate(const Circuit& circuit) {
  const std::size_t width = circuit.width();
  peaks.assign(pages * width, 0);
  values_.assign(2 * slot(pages, 0) * outputs_ + simd::kWidest, 0);
  std::vector<float> logs(cells());
  for (std::size_t page = 0; page < pages; ++page) {
    for (std::size_t output = 0; output < outputs_; ++output) {
      for (std::size_t cell = 0; cell < cells(); ++cell) {
        logs[cell] = 0;
        for (const std::size_t row : rows(slot(page, cell))) {
          logs[cell] += circuit.gains[row * width + output];
        }
      }
      const float peak = peaks[page * width + output] = std::ranges::max(logs);
      for (std::size_t cell = 0; cell < cells(); ++cell) {
        double* own = &values_[2 * slot(page, cell) * outputs_ + output];
        *own = maths::decay<double>(peak - logs[cell]).left;
        own[3 * outputs_] = own[outputs_] + *own * length(cell);
      }
    }
  }
}

Reading Almanac::shift(const Calendar& calendar, double first, double step) const {
  const Reading offset = Wall::offset(calendar, first + step);
  const double moved = offset.origin - calendar.zone.offset(-kNever);
  return {first + std::round(moved / calendar.step), 0, offset.until - first};
}

}  // namespace ltddm::timer_net
