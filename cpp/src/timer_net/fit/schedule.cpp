#include "timer_net/fit/schedule.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "timer_net/run/phases.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kEventsInStretch = 32;

// Writes the entries of some tracks, a stretch at a time.
class Scribe {
 public:
  Scribe(const Circuit& circuit, const Calendar& calendar)
      : circuit_(circuit), calendar_(calendar), phases_(circuit) {}

  template <int W>
  void write(const Track& track, const Control& control) {
    const auto moved = [this](std::size_t from, std::size_t to) { move(from, to); };
    double now = static_cast<double>(track.begin);
    Memory memory = starting_memory(circuit_, circuit_.timers, track, calendar_);
    phases_.restart(memory, now + 1, moved);
    each_step(track, [&](double step, std::span<const Event> present) {
      double change;
      while ((change = phases_.next_change<W>()) <= step) {
        wait(change - 1 - std::exchange(now, change - 1));
        phases_.change<W>(memory, change, moved);
      }
      wait(step - std::exchange(now, step));
      for (const Event event : present) {
        memory.note(now, event.mark);
        if (circuit_.is_output(event.mark)) move(Schedule::kSwitch, event.mark);
      }
      if ((events_ += present.size()) >= kEventsInStretch) {
        close();
        for (const std::uint32_t row : phases_.rows()) move(0, row);
        control.report(0);
      }
      for (const Event event : present) phases_.after(event.mark, memory, now + 1, moved);
      if (change == now + 1) phases_.change<W>(memory, change, moved);
    });
  }

  // Ends a stretch by taking every table out of its row.
  [[gnu::noinline]] void close() {
    for (const std::uint32_t row : phases_.rows()) move(row, 0);
    stretches.emplace_back(entries_);
    entries_.clear();
    events_ = 0;
  }

  std::vector<std::vector<Schedule::Entry>> stretches;

 private:
  void move(std::size_t from, std::size_t to) {
    entries_.push_back({static_cast<std::uint16_t>(from), static_cast<std::uint16_t>(to), 0});
  }

  void wait(double steps) {
    if (entries_.back().from == Schedule::kSwitch) move(0, 0);
    entries_.back().steps += static_cast<float>(steps);
  }

  const Circuit& circuit_;
  const Calendar& calendar_;
  Phases phases_;
  std::vector<Schedule::Entry> entries_;
  std::size_t events_ = 0;
};

}  // namespace

Schedule::Schedule(const Circuit& circuit, const Data& data, const Control& control)
    : outputs_(circuit.outputs), width_(circuit.width()) {
  const auto lots = data.lots();
  std::vector<decltype(stretches_)> parts(lots.size());
  parallel_for(lots.size(), control, [&](std::size_t lot, const Control& own) {
    Scribe scribe(circuit, data.calendar);
    simd::dispatch([&]<int W>() {
      for (const Track& track : lots[lot]) scribe.write<W>(track, own);
    });
    scribe.close();
    parts[lot] = std::move(scribe.stretches);
  });
  for (auto& part : parts) std::ranges::move(part, std::back_inserter(stretches_));
  Random random(0, 0);
  for (std::size_t i = stretches_.size(); i > 1; --i) {
    std::swap(stretches_[i - 1], stretches_[random.below(i)]);
  }
}

// One running sum of the gradient serves every table: a row's share is that sum when its table
// leaves it, less the sum when the table entered it.
template <int W, bool kCounts>
void Schedule::sweep(std::span<const Entry> stretch, std::size_t first, const float* gains,
                     float* slope) const {
  const Lanes<W> output = load<W>(intervals::kCounting<float>.data()) + static_cast<float>(first);
  const std::size_t width = width_;
  Lanes<W> sum{}, drift{}, running{};
  for (const auto [from, to, steps] : stretch) {
    if (from == kSwitch) {
      // The step's log-likelihood is log(1 - exp(-r)), in place of the -r that was counted.
      constexpr float kSmall = 0.05f;
      const Lanes<W> gradient = drift < kSmall ? 1 + drift / 2 : drift / (1 - exp(-drift));
      running += output == static_cast<float>(to) ? gradient : Lanes<W>{};
      continue;
    }
    add_to(slope + from * width + first, running);
    add_to(slope + to * width + first, -running);
    if constexpr (!kCounts) {
      sum += load<W>(gains + to * width + first) - load<W>(gains + from * width + first);
      drift = exp(clamped(sum, kLeastLogDrift, kMostLogDrift));
      running -= drift * steps;
    }
  }
}

void Schedule::count(std::size_t first, std::size_t last, float* counts) const {
  simd::dispatch([&]<int W>() {
    for (std::size_t i = first; i < last; ++i) {
      for (std::size_t lane = 0; lane < outputs_; lane += kFloats<W>) {
        sweep<W, true>(stretches_[i], lane, nullptr, counts);
      }
    }
  });
}

void Schedule::slope(std::size_t first, std::size_t last, const float* gains, float* slope) const {
  simd::dispatch([&]<int W>() {
    for (std::size_t i = first; i < last; ++i) {
      for (std::size_t lane = 0; lane < outputs_; lane += kFloats<W>) {
        sweep<W, false>(stretches_[i], lane, gains, slope);
      }
    }
  });
}

}  // namespace ltddm::timer_net
