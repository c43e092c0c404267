#include "recruit/sample.hpp"

#include <algorithm>
#include <deque>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "gains/engine.hpp"

namespace ltddm::gains {
namespace {

// Decoys thin out in a gap that should have held this many events, so that one long silence does
// not take them all.
constexpr double kLongGap = 4;
// A circuit that has learned no timer knows nothing of bursts. So it gets this many more decoys for
// each doubling of the time since the last event.
constexpr double kDecoysInDoubling = 0.5;

struct Moments {
  std::vector<Sample::Place> places;
  Floats odds;
  std::vector<float> readings;  // moment by moment
  std::size_t first = 0;        // its place in the whole sample
};

// The odds of a switch at a step, exp(r) - 1.
template <class V>
V odds_of(V drift) {
  return drift * (1 + drift * (0.5f + drift * (1.f / 6)));
}

// Draws the moments of some tracks.
class Drawer {
 public:
  // The doublings of the time since an event count from `soonest`, or not at all if that is 0.
  Drawer(const Circuit& circuit, std::span<const Timer> dials, double per_event, double soonest,
         Random random)
      : scales(dials.size()),
        circuit_(circuit),
        dials_(dials),
        all_(dials.begin(), dials.end()),
        per_event_(per_event),
        soonest_(soonest),
        random_(random),
        origins_(dials.size()),
        speeds_(dials.size()),
        untils_(dials.size()) {
    all_.insert(all_.end(), circuit.timers.begin(), circuit.timers.end());
    affected_ = affected_by_marks(circuit.marks, dials);
  }

  void draw(const Track& track, const Calendar& calendar) {
    auto event = track.events.begin();
    Memory memory = start(circuit_, all_, track, calendar, event);
    Engine engine(circuit_, memory, static_cast<double>(track.begin));
    track_ = &track, last_decoy_ = until_ = -1;
    std::ranges::fill(untils_, -1);
    while (engine.now < static_cast<double>(track.end)) {
      const Step stop = event == track.events.end() ? track.end : event->step;
      const auto step = static_cast<double>(stop);
      since_ = revision_ = at_ = engine.now, expected_ = 0, credit_ = random_.uniform();
      for (; engine.end < step; engine.next_segment()) scatter(engine, engine.end);
      scatter(engine, step);

      const auto first = event;
      for (; event != track.events.end() && event->step == stop; ++event) {
        if (event->mark >= static_cast<int>(circuit_.outputs)) continue;
        outputs.push_back(event->mark);
        events.odds.push_back(static_cast<float>(density_) / odds_of(engine.drift[event->mark]));
        read(memory, step, events);
        if (last_decoy_ == step)
          decoys.odds[decoys.odds.size() - circuit_.width() + event->mark] = 0;
      }
      if (first == event) break;
      for (auto each = first; each != event; ++each) {
        engine.note(step, each->mark);
        for (const int dial : affected_[each->mark]) untils_[dial] = until_ = -1;
      }
    }
  }

  Moments decoys, events;
  std::vector<int> outputs;
  struct Mean {
    double sum = 0, count = 0;
  };
  std::vector<Mean> scales;  // of each dial

 private:
  // Spreads decoys evenly over the present segment, up to a step.
  void scatter(const Engine& engine, double last) {
    constexpr int W = 2;
    Lanes<W> sum{};
    for (std::size_t lane = 0; lane < circuit_.outputs; lane += kFloats<W>)
      sum += load<W>(&engine.drift[lane]);
    const double drift = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    while (at_ < last) {
      // The density must not depend on where decoys fell, so it is revised as the wait doubles.
      if (at_ >= revision_) {
        const double waited = at_ - since_ + (soonest_ > 0 ? soonest_ : 2 * circuit_.gap);
        const double overdue = std::max(expected_ / kLongGap, 1.0);
        revision_ = std::ceil(at_ + waited);
        thinned_ = per_event_ / (overdue * overdue);
        spread_ = soonest_ > 0 ? kDecoysInDoubling / waited : 0;
      }
      density_ = std::min(thinned_ * drift + spread_, 1.0);
      const double stop = std::min(last, revision_), gained = density_ * (stop - at_);
      for (; credit_ <= gained; ++credit_) {
        last_decoy_ = std::min(at_ + std::max(std::ceil(credit_ / density_), 1.0), stop);
        const std::size_t row = decoys.odds.size();
        decoys.odds.resize(row + circuit_.width());
        for (std::size_t lane = 0; lane < circuit_.outputs; lane += kFloats<W>) {
          simd::store(&decoys.odds[row + lane],
                      odds_of(load<W>(&engine.drift[lane])) / static_cast<float>(density_));
        }
        read(*engine.memory, last_decoy_, decoys);
      }
      credit_ -= gained;
      expected_ += drift * (stop - std::exchange(at_, stop));
    }
  }

  // Only the dials whose readings have lapsed are read again. A level is kept as a clock that
  // stands still.
  void read(const Memory& memory, double step, Moments& moments) {
    if (step >= until_) {
      until_ = kNever;
      for (std::size_t i = 0; i < dials_.size(); ++i) {
        if (step >= untils_[i]) {
          const auto [origin, scale, until] = memory.read(dials_[i].dial, step);
          origins_[i] = origin, speeds_[i] = scale > 0 ? 1 / scale : 0, untils_[i] = until;
          scales[i].sum += scale, ++scales[i].count;
        }
        until_ = std::min(until_, untils_[i]);
      }
    }
    moments.places.push_back({track_, step});
    moments.readings.resize(moments.readings.size() + dials_.size());
    float* to = moments.readings.data() + moments.readings.size() - dials_.size();
    for (std::size_t i = 0; i < dials_.size(); ++i) {
      const double origin = origins_[i], clock = (step - origin) * speeds_[i];
      to[i] = static_cast<float>(speeds_[i] > 0 ? clock : origin);
    }
  }

  const Circuit& circuit_;
  std::span<const Timer> dials_;
  std::vector<Timer> all_;
  std::vector<std::vector<int>> affected_;
  const double per_event_, soonest_;
  Random random_;
  const Track* track_ = nullptr;
  // The present gap: where it began, how far decoys have got, and the events expected so far.
  double since_ = 0, at_ = 0, expected_ = 0;
  double credit_ = 0;  // the part of a decoy that is still to be earned
  double revision_ = 0, thinned_ = 0, spread_ = 0, density_ = 0, last_decoy_ = 0;
  std::vector<double> origins_, speeds_, untils_;
  double until_ = 0;  // the least of those
};

// A gap that few are shorter than.
double short_gap(const Data& data) {
  constexpr std::ptrdiff_t kOneIn = 20;
  std::vector<Step> gaps{1};
  for (const Track& track : data.tracks) {
    for (std::size_t i = 1; i < track.events.size(); ++i)
      gaps.push_back(track.events[i].step - track.events[i - 1].step);
  }
  const auto place = gaps.begin() + std::ssize(gaps) / kOneIn;
  std::ranges::nth_element(gaps, place);
  return static_cast<double>(std::max<Step>(*place, 1));
}

// From moment by moment to dial by dial, in tiles that fit the cache.
void transpose(const Moments& moments, std::vector<Floats>& readings) {
  constexpr std::size_t kTile = 64;
  for (std::size_t first = 0; first < moments.places.size(); first += kTile) {
    const std::size_t last = std::min(first + kTile, moments.places.size()),
                      dials = readings.size();
    for (std::size_t dial = 0; dial < dials; ++dial) {
      float* to = &readings[dial][moments.first];
      for (std::size_t i = first; i < last; ++i) to[i] = moments.readings[i * dials + dial];
    }
  }
}

}  // namespace

Sample::Sample(const Circuit& circuit, std::span<const Timer> dials, const Data& data,
               double per_event, std::uint64_t seed, const Control& control)
    : readings(dials.size()) {
  const double soonest = circuit.learned_tables() == 0 ? short_gap(data) : 0;
  const auto lots = data.lots();
  std::deque<Drawer> drawers;
  for (std::size_t lot = 0; lot < lots.size(); ++lot)
    drawers.emplace_back(circuit, dials, per_event, soonest, Random(seed, lot));
  parallel_for(lots.size(), control, [&](std::size_t lot, const Control&) {
    for (const Track& track : lots[lot]) drawers[lot].draw(track, data.calendar);
  });

  const auto append = [](auto& all, const auto& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  for (Drawer& drawer : drawers) {
    drawer.decoys.first = size();
    append(places, drawer.decoys.places), append(decoy_odds, drawer.decoys.odds);
  }
  decoys = size();
  for (Drawer& drawer : drawers) {
    drawer.events.first = size();
    append(places, drawer.events.places), append(event_odds, drawer.events.odds),
        append(outputs, drawer.outputs);
  }
  const Control threads{control.threads};
  parallel_for(dials.size(), threads,
               [&](std::size_t dial, const Control&) { readings[dial].resize(row_width(size())); });
  parallel_for(lots.size(), threads, [&](std::size_t lot, const Control&) {
    transpose(drawers[lot].decoys, readings), transpose(drawers[lot].events, readings);
  });
  for (std::size_t dial = 0; dial < dials.size(); ++dial) {
    for (std::size_t i = size(); i < readings[dial].size(); ++i)
      readings[dial][i] = readings[dial][i - 1];
    double sum = 0, count = 0;
    for (const Drawer& drawer : drawers)
      sum += drawer.scales[dial].sum, count += drawer.scales[dial].count;
    grains.push_back(sum > 0 ? static_cast<float>(count / sum) : 0);
  }
}

}  // namespace ltddm::gains
