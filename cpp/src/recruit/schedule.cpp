#include "recruit/schedule.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "gains/phases.hpp"

namespace ltddm::gains {
namespace {

constexpr std::size_t kEventsInLot = 2048;
constexpr std::size_t kEventsInStretch = 32;

// Writes the entries of some tracks, a stretch to a block.
class Scribe {
 public:
  Scribe(const Circuit& circuit, const Calendar& calendar)
      : circuit_(circuit), calendar_(calendar), phases_(circuit) {}

  template <int W>
  void write(const Track& track, const Control& control) {
    const auto moved = [this](std::size_t from, std::size_t to) { move(from, to); };
    double now = static_cast<double>(track.begin);
    auto event = track.events.begin();
    Memory memory = start(circuit_, circuit_.timers, track, calendar_, event);
    phases_.restart(memory, now + 1, moved);
    while (now < static_cast<double>(track.end)) {
      const Step stop = event == track.events.end() ? track.end : event->step;
      double change;
      while ((change = phases_.next_change<W>()) <= static_cast<double>(stop)) {
        wait(change - 1 - std::exchange(now, change - 1));
        phases_.change<W>(memory, change, moved);
      }
      wait(static_cast<double>(stop) - std::exchange(now, static_cast<double>(stop)));

      const auto first = event;
      for (; event != track.events.end() && event->step == stop; ++event, ++events_) {
        memory.note(now, event->mark);
        if (event->mark < static_cast<int>(circuit_.outputs)) move(Schedule::kSwitch, event->mark);
      }
      if (events_ >= kEventsInStretch) {
        close();
        for (const std::uint32_t row : phases_.rows()) move(0, row);
        control.report(0);
      }
      for (auto each = first; each != event; ++each)
        phases_.after(each->mark, memory, now + 1, moved);
      if (change == now + 1) phases_.change<W>(memory, change, moved);
    }
  }

  // Ends a stretch by taking every table out of its row.
  [[gnu::noinline]] void close() {
    for (const std::uint32_t row : phases_.rows()) move(row, 0);
    blocks.emplace_back(entries_);
    entries_.clear();
    events_ = 0;
  }

  std::vector<std::vector<Schedule::Entry>> blocks;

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

[[gnu::noinline]] Memory start(const Circuit& circuit, std::span<const Timer> timers,
                               const Track& track, const Calendar& calendar,
                               std::vector<Event>::const_iterator& event) {
  Memory memory(circuit, timers, static_cast<double>(track.begin));
  memory.place(calendar, static_cast<double>(track.first));
  for (; event != track.events.end() && event->step <= track.begin; ++event)
    memory.note(static_cast<double>(event->step), event->mark);
  return memory;
}

std::size_t Data::events() const {
  std::size_t count = 0;
  for (const Track& track : tracks) count += track.events.size();
  return count;
}

std::vector<std::span<const Track>> Data::lots() const {
  std::vector<std::span<const Track>> all;
  for (std::size_t first = 0, last = 0; first < tracks.size(); first = last) {
    for (std::size_t count = 0; last < tracks.size() && count < kEventsInLot; ++last) {
      count += tracks[last].events.size();
    }
    all.push_back(tracks.subspan(first, last - first));
  }
  return all;
}

Schedule::Schedule(const Circuit& circuit, const Data& data, const Control& control)
    : outputs_(circuit.outputs), width_(circuit.width()) {
  const auto lots = data.lots();
  std::vector<decltype(blocks_)> parts(lots.size());
  parallel_for(lots.size(), control, [&](std::size_t lot, const Control& own) {
    Scribe scribe(circuit, data.calendar);
    simd::dispatch([&]<int W>() {
      for (const Track& track : lots[lot]) scribe.write<W>(track, own);
    });
    scribe.close();
    parts[lot] = std::move(scribe.blocks);
  });
  for (auto& part : parts) std::ranges::move(part, std::back_inserter(blocks_));
  stretches_.assign(blocks_.begin(), blocks_.end());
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
  const Lanes<W> output = load<W>(timers::kCounting<float>.data()) + static_cast<float>(first);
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

}  // namespace ltddm::gains
