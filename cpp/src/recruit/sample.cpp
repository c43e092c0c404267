#include "recruit/sample.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "gains/engine.hpp"
#include "recruit/tune.hpp"

namespace ltddm::gains {
namespace {

// Decoys thin out in a gap that should have held this many events, so that one long silence does
// not take them all.
constexpr double kLongGap = 4;

struct Moments {
  std::vector<Sample::Place> places;
  Floats odds;
  std::vector<float> readings;  // moment by moment
};

// Draws the moments of some tracks.
class Drawer {
 public:
  Drawer(const Circuit& circuit, std::span<const Timer> dials, double per_event, double soonest,
         Random random)
      : grains(dials.size(), 0), circuit_(circuit), dials_(dials), per_event_(per_event), soonest_(soonest), random_(random) {
    all_.assign(dials.begin(), dials.end());
    all_.insert(all_.end(), circuit.timers.begin(), circuit.timers.end());
  }

  void draw(const Track& track, const Calendar& calendar) {
    Memory memory(circuit_, all_, static_cast<double>(track.begin));
    track_ = &track;
    memory.place(calendar, static_cast<double>(track.first));
    auto event = track.events.begin();
    for (; event != track.events.end() && event->step <= track.begin; ++event) {
      memory.note(static_cast<double>(event->step), event->mark);
    }
    Engine engine(circuit_, memory, static_cast<double>(track.begin));
    while (engine.now < static_cast<double>(track.end)) {
      const Step stop = event == track.events.end() ? track.end : event->step;
      const auto step = static_cast<double>(stop);
      since_ = at_ = engine.now, expected_ = 0, credit_ = random_.uniform();
      revision_ = at_;
      for (; engine.end < step; engine.next_segment()) scatter(engine, engine.end);
      scatter(engine, step);

      const auto first = event;
      for (; event != track.events.end() && event->step == stop; ++event) {
        if (event->mark >= static_cast<int>(circuit_.outputs)) continue;
        outputs.push_back(event->mark);
        events.odds.push_back(static_cast<float>(density_) / odds(engine.drift[event->mark]));
        read(memory, step, events);
        if (last_decoy_ == step) decoys.odds[decoys.odds.size() - circuit_.width() + event->mark] = 0;
      }
      if (first == event) break;
      for (auto each = first; each != event; ++each) engine.note(step, each->mark);
    }
    last_decoy_ = -1;
  }

  Moments decoys, events;
  std::vector<int> outputs;
  std::vector<double> grains;  // the largest scale

 private:
  // The odds of a switch at a step, exp(r) - 1.
  template <class V>
  static V odds(V drift) {
    return drift * (1 + drift * (0.5f + drift * (1.f / 6)));
  }

  // Spreads decoys evenly over the present segment, up to a step.
  void scatter(const Engine& engine, double last) {
    constexpr int W = 2;
    float drift = 0;
    for (std::size_t lane = 0; lane < engine.drift.size(); lane += 16) {
      drift += timers::fold<W, 16>(&engine.drift[lane], timers::plus);
    }
    while (at_ < last) {
      // The density must not depend on where decoys fell, so it is revised as the wait doubles.
      if (at_ >= revision_) {
        const double waited = at_ - since_ + (soonest_ > 0 ? soonest_ : 2 * circuit_.gap);
        const double overdue = std::max(expected_ / kLongGap, 1.0);
        revision_ = std::ceil(at_ + waited);
        thinned_ = per_event_ / (overdue * overdue);
        spread_ = soonest_ > 0 ? TUNE(kSpread, 0.5) / waited : 0;
      }
      density_ = std::min(thinned_ * drift + spread_, 1.0);
      const double stop = std::min(last, revision_), gained = density_ * (stop - at_);
      for (; credit_ <= gained; ++credit_) {
        last_decoy_ = std::min(at_ + std::max(std::ceil(credit_ / density_), 1.0), stop);
        const std::size_t row = decoys.odds.size();
        decoys.odds.resize(row + circuit_.width());
        for (std::size_t lane = 0; lane < circuit_.outputs; lane += kFloats<W>) {
          simd::store(&decoys.odds[row + lane], odds(load<W>(&engine.drift[lane])) / static_cast<float>(density_));
        }
        read(*engine.memory, last_decoy_, decoys);
      }
      credit_ -= gained;
      expected_ += drift * (stop - std::exchange(at_, stop));
    }
  }

  [[gnu::noinline]] void read(const Memory& memory, double step, Moments& moments) {
    moments.places.push_back({track_, step});
    const std::size_t first = moments.readings.size();
    moments.readings.resize(first + dials_.size());
    for (std::size_t i = 0; i < dials_.size(); ++i) {
      const Reading reading = memory.read(dials_[i].dial, step);
      moments.readings[first + i] = static_cast<float>(reading.at(step));
      grains[i] += reading.scale;
    }
  }

  const Circuit& circuit_;
  std::span<const Timer> dials_;
  std::vector<Timer> all_;
  const double per_event_, soonest_;
  Random random_;
  const Track* track_ = nullptr;
  double since_ = 0, at_ = 0, expected_ = 0, credit_ = 0, revision_ = 0;
  double thinned_ = 0, spread_ = 0, density_ = 0, last_decoy_ = -1;
};

// A gap that few are shorter than.
double short_gap(const Data& data) {
  std::vector<Step> gaps;
  for (const Track& track : data.tracks) {
    for (std::size_t i = 1; i < track.events.size(); ++i) {
      gaps.push_back(track.events[i].step - track.events[i - 1].step);
    }
  }
  if (gaps.empty()) return 1;
  std::ranges::nth_element(gaps, gaps.begin() + std::ssize(gaps) / 20);
  return static_cast<double>(std::max<Step>(gaps[gaps.size() / 20], 1));
}

}  // namespace

Sample::Sample(const Circuit& circuit, std::span<const Timer> dials, const Data& data,
               double per_event, std::uint64_t seed, const Control& control) {
  // A circuit that has learned no timer knows nothing of bursts, so some of its decoys are spread
  // evenly over the log of the time since the last event.
  const bool blank = std::all_of(circuit.variances.begin() + circuit.width(), circuit.variances.end(), [](float v) { return v == 0; });
  const double soonest = blank ? short_gap(data) : 0;
  const auto lots = data.lots();
  std::vector<Drawer> drawers;
  for (std::size_t lot = 0; lot < lots.size(); ++lot) {
    drawers.emplace_back(circuit, dials, per_event, soonest, Random(seed, lot));
  }
  parallel_for(lots.size(), control, [&](std::size_t lot, const Control&) {
    for (const Track& track : lots[lot]) drawers[lot].draw(track, data.calendar);
  });

  for (const Drawer& drawer : drawers) {
    decoy_odds.insert(decoy_odds.end(), drawer.decoys.odds.begin(), drawer.decoys.odds.end());
    event_odds.insert(event_odds.end(), drawer.events.odds.begin(), drawer.events.odds.end());
    outputs.insert(outputs.end(), drawer.outputs.begin(), drawer.outputs.end());
  }
  for (const auto moments : {&Drawer::decoys, &Drawer::events}) {
    for (const Drawer& drawer : drawers) std::ranges::copy((drawer.*moments).places, std::back_inserter(places));
  }
  decoys = decoy_odds.size() / circuit.width();
  readings.resize(dials.size());
  grains.resize(dials.size());
  parallel_for(dials.size(), {control.threads}, [&](std::size_t dial, const Control&) {
    readings[dial].resize(size());
    float* to = readings[dial].data();
    for (const auto moments : {&Drawer::decoys, &Drawer::events}) {
      for (const Drawer& drawer : drawers) {
        const std::vector<float>& all = (drawer.*moments).readings;
        for (std::size_t i = dial; i < all.size(); i += dials.size()) *to++ = all[i];
      }
    }
    double scales = 0;
    for (const Drawer& drawer : drawers) scales += drawer.grains[dial];
    grains[dial] = scales > 0 ? static_cast<float>(static_cast<double>(size()) / scales) : 0;
  });
}

}  // namespace ltddm::gains
