#include "timer_net/fit/sample.hpp"

#include <algorithm>
#include <deque>

#include "base/order.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "timer_net/run/engine.hpp"

namespace ltddm::timer_net {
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
};

// The odds of a switch at a step, exp(r) - 1, to the third order.
template <class V>
[[gnu::always_inline]] inline V odds_of(V drift) {
  return drift * (1 + drift * (0.5f + drift * (1.f / 6)));
}

// Draws the moments of some tracks.
class Drawer {
 public:
  // The doublings of the time since an event count from `soonest`, or not at all if that is 0.
  Drawer(const Circuit& circuit, double per_event, double soonest, Random random)
      : circuit_(circuit), per_event_(per_event), soonest_(soonest), random_(random) {}

  void draw(const Track& track, const Calendar& calendar) {
    Memory memory = starting_memory(circuit_, circuit_.timers, track, calendar);
    Engine engine(circuit_, memory, static_cast<double>(track.begin));
    track_ = &track;
    last_decoy_ = -1;
    each_step(track, [&](double step, std::span<const Event> present) {
      since_ = revision_ = at_ = engine.now;
      expected_ = 0;
      credit_ = random_.uniform();
      for (; engine.end < step; engine.next_segment()) scatter(engine, engine.end);
      scatter(engine, step);
      for (const Event event : present) {
        if (circuit_.is_output(event.mark)) add_event(engine, step, event.mark);
      }
      for (const Event event : present) engine.note(step, event.mark);
    });
  }

  Moments decoys, events;
  std::vector<int> outputs;

 private:
  static constexpr int W = 2;

  void add_event(const Engine& engine, double step, int output) {
    outputs.push_back(output);
    events.places.push_back({track_, step});
    events.odds.push_back(static_cast<float>(density_) / odds_of(engine.drift[output]));
    // The step of an event is no decoy for its own output.
    if (last_decoy_ == step) decoys.odds[decoys.odds.size() - circuit_.width() + output] = 0;
  }

  void add_decoy(const Engine& engine, double step) {
    decoys.places.push_back({track_, last_decoy_ = step});
    const std::size_t row = decoys.odds.size();
    decoys.odds.resize(row + circuit_.width());
    for (std::size_t lane = 0; lane < circuit_.outputs; lane += kFloats<W>) {
      simd::store(&decoys.odds[row + lane],
                  odds_of(load<W>(&engine.drift[lane])) / static_cast<float>(density_));
    }
  }

  // Spreads decoys evenly over the present segment, up to a step.
  void scatter(const Engine& engine, double last) {
    Lanes<W> sum{};
    for (std::size_t lane = 0; lane < circuit_.outputs; lane += kFloats<W>) {
      sum += load<W>(&engine.drift[lane]);
    }
    const double drift = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    while (at_ < last) {
      if (at_ >= revision_) revise();
      density_ = std::min(thinned_ * drift + spread_, 1.0);
      const double stop = std::min(last, revision_), gained = density_ * (stop - at_);
      for (; credit_ <= gained; ++credit_) {
        add_decoy(engine, std::min(at_ + std::max(std::ceil(credit_ / density_), 1.0), stop));
      }
      credit_ -= gained;
      expected_ += drift * (stop - std::exchange(at_, stop));
    }
  }

  // The density must not depend on where decoys fell, so it is revised each time the wait doubles.
  void revise() {
    const double waited = at_ - since_ + (soonest_ > 0 ? soonest_ : 2 * circuit_.gap);
    const double overdue = std::max(expected_ / kLongGap, 1.0);
    revision_ = std::ceil(at_ + waited);
    thinned_ = per_event_ / (overdue * overdue);
    spread_ = soonest_ > 0 ? kDecoysInDoubling / waited : 0;
  }

  const Circuit& circuit_;
  const double per_event_, soonest_;
  Random random_;
  const Track* track_ = nullptr;
  double last_decoy_ = 0;
  // The present gap: where it began, how far decoys have got, and the events expected so far.
  double since_ = 0, at_ = 0, expected_ = 0;
  double credit_ = 0;  // the part of a decoy that is still to be earned
  // Decoys for each step: `thinned_` for each event expected, and `spread_` more, until
  // `revision_`.
  double density_ = 0, thinned_ = 0, spread_ = 0, revision_ = 0;
};

// A gap that few are shorter than.
double short_gap(const Data& data) {
  constexpr std::size_t kOneIn = 20;
  std::vector<Step> gaps{1};
  for (const Track& track : data.tracks) {
    for (std::size_t i = 1; i < track.events.size(); ++i) {
      gaps.push_back(track.events[i].step - track.events[i - 1].step);
    }
  }
  return static_cast<double>(std::max<Step>(ranked(gaps, gaps.size() / kOneIn), 1));
}

void append(auto& all, const auto& more) { all.insert(all.end(), more.begin(), more.end()); }

}  // namespace

Sample::Sample(const Circuit& circuit, const Data& data, double per_event, std::uint64_t seed,
               const Control& control) {
  const double soonest = circuit.learned_tables() == 0 ? short_gap(data) : 0;
  const auto lots = data.lots();
  std::deque<Drawer> drawers;
  for (std::size_t lot = 0; lot < lots.size(); ++lot) {
    drawers.emplace_back(circuit, per_event, soonest, Random(seed, lot));
  }
  parallel_for(lots.size(), control, [&](std::size_t lot, const Control&) {
    for (const Track& track : lots[lot]) drawers[lot].draw(track, data.calendar);
  });

  for (const Drawer& drawer : drawers) decoys += drawer.decoys.places.size();
  decoy_odds.reserve(decoys * circuit.width());
  for (const Drawer& drawer : drawers) {
    append(places, drawer.decoys.places);
    append(decoy_odds, drawer.decoys.odds);
  }
  for (const Drawer& drawer : drawers) {
    append(places, drawer.events.places);
    append(event_odds, drawer.events.odds);
    append(outputs, drawer.outputs);
  }
}

}  // namespace ltddm::timer_net
