#include "timer_net/fit/schedule.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "timer_net/fit/prior.hpp"
#include "timer_net/run/phases.hpp"
#include "timer_net/run/track.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kEventsInStretch = 32, kEventsInLot = 4096;
constexpr float kMostLogFactor = 25;  // of a cell, or of all else: their product must fit a float

constexpr float kLeastExposure = 1e-9f;
// The threshold's law has a heavy tail, so the gradient of one silence is capped at that of so many
// events.
constexpr float kMostPull = 4;

// Writes the entries of some tracks, a stretch at a time.
class Scribe {
 public:
  Scribe(const Circuit& circuit, const Calendar& calendar)
      : counts(circuit.gains.size()),
        circuit_(circuit),
        almanac_(circuit.almanac),
        calendar_(calendar),
        blank_(circuit, circuit.timers),
        memory_(blank_),
        phases_(circuit),
        width_(circuit.width()),
        first_slot_(circuit.rows()) {}

  template <int W>
  void write(const Track& track, const Control& control) {
    const auto moved = [this](std::size_t from, std::size_t to) { move(from, to); };
    now_ = static_cast<double>(track.begin);
    take_given(memory_ = blank_, track, calendar_);
    phases_.restart<W>(memory_, now_ + 1, moved);
    cell_ends_ = -kNever;
    each_step(track, [&](double step, std::span<const Event> present) {
      for (double next; (next = phases_.next_change()) <= step;) {
        wait_through(next - 1);
        phases_.change<W>(memory_, next, moved);
      }
      wait_through(step);
      // With no chain, every switch of a step goes by the rows from before it.
      for (const Event event : present) {
        if (!circuit_.chained && circuit_.is_output(event.mark)) note_switch(event.mark);
      }
      for (const Event event : present) {
        const bool links = circuit_.links(event.mark);
        if (circuit_.chained && circuit_.is_output(event.mark)) note_switch(event.mark);
        memory_.note(step, event.mark);
        phases_.after<W>(event.mark, memory_, links ? step : step + 1, moved);
        if (!links) continue;
        if (almanac_.is_used()) enter(cell_);
        move(Schedule::kLink, event.mark);
      }
      if ((events_ += present.size()) >= kEventsInStretch) {
        close();
        each_row([&](std::size_t row) { move(0, row); });
        control.report(0);
      }
    });
  }

  // Ends a stretch by taking every table out of its row.
  [[gnu::noinline]] void close() {
    each_row([&](std::size_t row) { move(row, 0); });
    stretches.emplace_back(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(size_));
    size_ = events_ = 0;
  }

  std::vector<std::vector<Schedule::Entry>> stretches;
  Floats counts;

 private:
  void each_row(auto visit) {
    for (const std::uint32_t row : phases_.rows()) visit(row);
    visit(slot_row_);
  }

  void move(std::size_t from, std::size_t to, double steps = 0) {
    if (size_ == entries_.size()) [[unlikely]]
      grow();
    entries_[size_++] = {static_cast<std::uint16_t>(from), static_cast<std::uint16_t>(to),
                         static_cast<float>(steps)};
  }

  [[gnu::noinline]] void grow() { entries_.resize(2 * size_ + kEventsInLot); }

  void stay(double steps) { entries_[size_ - 1].steps += static_cast<float>(steps); }

  void note_switch(int output) {
    move(Schedule::kSwitch, output);
    for (const std::uint32_t row : phases_.rows()) ++counts[row * width_ + output];
    if (!almanac_.is_used()) return;
    for (const std::uint32_t row : almanac_.rows(slot_row_ - first_slot_)) {
      ++counts[row * width_ + output];
    }
  }

  void enter(std::size_t cell) {
    const std::size_t row = first_slot_ + almanac_.slot(phases_.page(), cell_ = cell);
    if (row != slot_row_) move(std::exchange(slot_row_, row), row);
  }

  void wait_through(double last) {
    if (almanac_.is_used() && last > now_) {
      if (now_ >= cell_ends_ || shift_ != phases_.shift()) find_cell(now_ + 1);
      enter(cell_);
      if (last > cell_ends_) leap_to(last);
    }
    stay(last - std::exchange(now_, last));
  }

  Almanac::Place find_cell(double step) {
    const Almanac::Place place = almanac_.locate(step + (shift_ = phases_.shift()));
    cell_ends_ = step - place.into + almanac_.length(cell_ = place.cell) - 1;
    turns_ = place.turns;
    return place;
  }

  // Goes to the start of the cell that holds a step.
  void leap_to(double step) {
    stay(cell_ends_ - now_);
    const double turns_before = turns_, ended = cell_ends_;
    const std::size_t next_row = slot_row_ + 1;
    now_ = step - find_cell(step).into - 1;
    if (now_ > ended) {
      move(std::exchange(slot_row_, 0), 0);
      move(Schedule::kLeap, next_row, turns_ - turns_before);
    }
    enter(cell_);
  }

  const Circuit& circuit_;
  const Almanac& almanac_;
  const Calendar& calendar_;
  const Memory blank_;
  Memory memory_;
  Phases phases_;
  const std::size_t width_, first_slot_;
  double now_ = 0;
  std::vector<Schedule::Entry> entries_;  // of the present stretch, which has `size_`
  std::size_t size_ = 0, events_ = 0;
  // The almanac's present row, and the cell of the step after `now_`, if that is not past its end.
  std::size_t slot_row_ = 0, cell_ = 0;
  double cell_ends_ = 0, turns_ = 0, shift_ = 0;
};

// Neighbouring tracks in lots of a few thousand events, for threads to share out.
std::vector<std::span<const Track>> lots_of(std::span<const Track> tracks) {
  constexpr std::size_t kMostLots = 16;
  std::size_t events = 0;
  for (const Track& track : tracks) events += track.events.size();
  std::vector<std::span<const Track>> all;
  for (std::size_t first = 0, last = 0; first < tracks.size(); first = last) {
    for (std::size_t count = 0;
         last < tracks.size() && count < std::max(kEventsInLot, events / kMostLots); ++last) {
      count += tracks[last].events.size();
    }
    all.push_back(tracks.subspan(first, last - first));
  }
  return all;
}

}  // namespace

Schedule::Schedule(const Circuit& circuit, const Past& past, const Control& control)
    : counts(circuit.gains.size()),
      circuit_(circuit),
      rows_(circuit.rows()),
      slots_(circuit.almanac.slot(circuit.almanac.pages, 0)) {
  const auto lots = lots_of(past.tracks);
  std::vector<std::pair<decltype(stretches_), Floats>> parts(lots.size());
  parallel_for(lots.size(), control, [&](std::size_t lot, const Control& own) {
    Scribe scribe(circuit, past.calendar);
    simd::dispatch([&]<int W>() {
      for (const Track& track : lots[lot]) scribe.write<W>(track, own);
    });
    scribe.close();
    parts[lot] = {std::move(scribe.stretches), std::move(scribe.counts)};
  });
  for (auto& [stretches, own_counts] : parts) {
    std::ranges::move(stretches, std::back_inserter(stretches_));
    std::ranges::transform(counts, own_counts, counts.begin(), std::plus{});
  }
  std::fill_n(counts.begin(), circuit.width(), 0);
  Random random(0, 0);
  for (std::size_t i = stretches_.size(); i > 1; --i) {
    std::swap(stretches_[i - 1], stretches_[random.below(i)]);
  }
}

void Schedule::extend(const Floats& gains, Floats& extended) const {
  const Almanac& almanac = circuit_.almanac;
  const std::size_t width = circuit_.width();
  extended.resize((rows_ + 2 * slots_) * width);
  std::ranges::copy(gains, extended.begin());
  each_register(circuit_.outputs, [&]<int W>(std::size_t lane) {
    for (std::size_t page = 0; page < almanac.pages; ++page) {
      Lanes<W> sum{};
      for (std::size_t cell = 0, slot = almanac.slot(page, 0);; ++cell, ++slot) {
        simd::store(&extended[(rows_ + slots_ + slot) * width + lane], sum);
        if (cell == almanac.cells()) break;
        Lanes<W> gain{};
        for (const std::size_t row : almanac.rows(slot))
          gain += load<W>(&gains[row * width + lane]);
        simd::store(&extended[(rows_ + slot) * width + lane], gain);
        sum += exp(clamped(gain, kLeastLogDrift, kMostLogFactor)) *
               static_cast<float>(almanac.length(cell));
      }
    }
  });
}

// One running sum of the gradient serves every table: a row's share is that sum when its table
// leaves it, less the sum when the table entered it.
template <int W>
void Schedule::sweep(std::span<const Entry> stretch, std::size_t lane, const float* gains,
                     float* slope) const {
  const Lanes<W> output = numbered<W>(lane);
  const std::size_t width = circuit_.width(), to_sums = slots_ * width;
  const std::size_t in_page = circuit_.almanac.starts.size();
  const bool chained = circuit_.chained;
  gains += lane, slope += lane;
  const Lanes<W> most = Lanes<W>{} + kMostPull;
  Lanes<W> sum{}, running{};
  const auto present_drift = [&]() __attribute__((always_inline)) {
    return exp(clamped(sum, kLeastLogDrift, kMostLogDrift));
  };
  for (const Entry& entry : stretch) {
    const auto [from, to, steps] = entry;
    if (from < kLeap) [[likely]] {
      add_to(slope + from * width, running);
      add_to(slope + to * width, -running);
      sum += load<W>(gains + to * width) - load<W>(gains + from * width);
      if (steps == 0) continue;
    } else if (from == kSwitch) {
      // The step's log-likelihood is log(1 - exp(-r)), in place of what its waiting was counted as.
      constexpr float kSmall = 0.05f;
      const Lanes<W> drift = present_drift(),
                     gradient = simd::min(drift, most) +
                                (drift < kSmall ? 1 - drift / 2 : drift / (exp(drift) - 1));
      running += output == static_cast<float>(to) ? gradient : Lanes<W>{};
      if (chained) running += output > static_cast<float>(to) ? simd::min(drift, most) : Lanes<W>{};
    } else if (from == kLink) {
      running -= output > static_cast<float>(to) ? simd::min(present_drift(), most) : Lanes<W>{};
    } else {
      // The rows of the sums collect the changes in how much of each cell the leaps have covered.
      const std::size_t reached = (&entry)[1].to, begins = reached - (reached - rows_) % in_page;
      const std::size_t first = to * width + to_sums, last = reached * width + to_sums;
      const std::size_t page = begins * width + to_sums, whole = page + (in_page - 1) * width;
      const Lanes<W> exposure = simd::max(
          (load<W>(gains + whole) * steps - load<W>(gains + first)) + load<W>(gains + last),
          Lanes<W>{} + kLeastExposure);
      const Lanes<W> factor =
          simd::min(exp(clamped(sum, kLeastLogDrift, kMostLogFactor)), most / exposure);
      running -= factor * exposure;
      add_to(slope + first, factor), add_to(slope + last, -factor);
      add_to(slope + page, factor * steps);
      continue;
    }
    running -= simd::min(present_drift() * steps, most);
  }
}

void Schedule::sweep(std::size_t first, std::size_t last, const Floats& extended,
                     Floats& sums) const {
  for (std::size_t i = first; i < last; ++i) {
    each_register(circuit_.outputs, [&]<int W>(std::size_t lane) {
      sweep<W>(stretches_[i], lane, extended.data(), sums.data());
    });
  }
}

void Schedule::fold(const Floats& extended, const Floats& sums, Floats& slope) const {
  const Almanac& almanac = circuit_.almanac;
  const std::size_t width = circuit_.width();
  std::copy_n(sums.begin(), slope.size(), slope.begin());
  each_register(circuit_.outputs, [&]<int W>(std::size_t lane) {
    for (std::size_t page = 0; page < almanac.pages; ++page) {
      Lanes<W> covered{};
      for (std::size_t cell = 0, slot = almanac.slot(page, 0); cell < almanac.cells();
           ++cell, ++slot) {
        const std::size_t own = (rows_ + slot) * width + lane;
        covered += load<W>(&sums[own + slots_ * width]);
        const Lanes<W> gain = exp(clamped(load<W>(&extended[own]), kLeastLogDrift, kMostLogFactor));
        const Lanes<W> expected =
            simd::max(covered, Lanes<W>{}) * gain * static_cast<float>(almanac.length(cell));
        for (const std::size_t row : almanac.rows(slot)) {
          add_to(&slope[row * width + lane], load<W>(&sums[own]) - expected);
        }
      }
    }
  });
}

}  // namespace ltddm::timer_net
