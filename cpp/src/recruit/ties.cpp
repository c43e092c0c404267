#include "recruit/ties.hpp"

#include "gains/engine.hpp"

namespace ltddm::gains {
namespace {

// A tie needs so many shared steps. A weaker one than this would hardly change a future.
constexpr double kFewestShared = 4, kWeakestTie = 0.25;

// Over the switches of one output: how many another output shared, how many it would have shared
// by chance, and how many it could have shared at the most.
struct Together {
  double switches = 0, shared = 0, by_chance = 0, at_most = 0;

  // Where both outputs are sure of their step, chance explains everything. The plain share of
  // switches that were shared then decides, with the weight of so many switches.
  double strength() const {
    constexpr double kWeight = 2;
    if (shared < kFewestShared) return 0;
    return std::min(
        (shared - by_chance + kWeight * shared / switches) / (at_most - by_chance + kWeight), 1.0);
  }
};

// Running the circuit is slow beside this, and most data has no ties.
bool may_have_ties(const Circuit& circuit, const Data& data) {
  double shared = 0;
  for (const Track& track : data.tracks) {
    each_step(track, [&](double, std::span<const Event> events) {
      shared += events.size() > 1 && circuit.is_output(events[1].mark);
    });
  }
  return shared >= kFewestShared;
}

// Adds a track's switches to `together[second][first]`.
void count_together(const Circuit& circuit, const Track& track, const Calendar& calendar,
                    std::span<std::vector<Together>> together) {
  Memory memory = starting_memory(circuit, circuit.timers, track, calendar);
  Engine engine(circuit, memory, static_cast<double>(track.begin));
  each_step(track, [&](double step, std::span<const Event> events) {
    while (engine.end < step) engine.next_segment();
    for (const auto [_, second] : events) {
      if (!circuit.is_output(second)) break;
      const double own = engine.chance(second, step);
      for (int first = 0; first < second; ++first) {
        const double other = engine.chance(first, step);
        Together& pair = together[second][first];
        ++pair.switches;
        pair.shared += std::ranges::count(events, first, &Event::mark) > 0;
        pair.by_chance += other;
        pair.at_most += std::min(other / own, 1.0);
      }
    }
    for (const Event event : events) engine.note(step, event.mark);
  });
}

}  // namespace

std::vector<Tie> find_ties(const Circuit& circuit, const Data& data) {
  if (!may_have_ties(circuit, data)) return {};
  std::vector together(circuit.outputs, std::vector<Together>(circuit.outputs));
  for (const Track& track : data.tracks) count_together(circuit, track, data.calendar, together);
  std::vector<Tie> ties;
  for (int second = 1; second < std::ssize(together); ++second) {
    const auto best = std::ranges::max_element(
        together[second], {}, [](const Together& pair) { return pair.strength() * pair.shared; });
    const auto first = static_cast<int>(best - together[second].begin());
    if (best->strength() >= kWeakestTie) ties.push_back({first, second, best->strength()});
  }
  return ties;
}

}  // namespace ltddm::gains
