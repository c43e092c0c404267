#include "timer_net/fit/ties.hpp"

#include <tuple>

#include "timer_net/run/engine.hpp"

namespace ltddm::timer_net {
namespace {

// A tie needs so many shared steps. A weaker one than this would hardly change a future.
constexpr double kFewestShared = 4, kWeakestTie = 0.25;
// Rivals should have shared at least so many steps by chance, and did share at most this part.
constexpr double kFewestAvoided = 3, kMostShared = 0.1;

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

using Pairs = std::vector<std::vector<Together>>;  // by the second output, and then the first

void count_together(const Circuit& circuit, const Track& track, const Calendar& calendar,
                    Pairs& together) {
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

std::vector<Tie> ties_of(const Pairs& together) {
  std::vector<Tie> ties;
  for (int second = 1; second < std::ssize(together); ++second) {
    const auto best = std::ranges::max_element(
        together[second], {}, [](const Together& pair) { return pair.strength() * pair.shared; });
    const auto first = static_cast<int>(best - together[second].begin());
    if (best->strength() >= kWeakestTie) ties.push_back({first, second, best->strength()});
  }
  return ties;
}

// How many more steps two sets of outputs should have shared than they did, or 0 if they did not
// keep apart.
double rivalry(const Pairs& together, const Rivals& some, const Rivals& others) {
  double shared = 0, by_chance = 0;
  for (const int one : some) {
    for (const int other : others) {
      const Together& pair = together[std::max(one, other)][std::min(one, other)];
      shared += pair.shared, by_chance += pair.by_chance;
    }
  }
  return by_chance >= kFewestAvoided && shared <= kMostShared * by_chance ? by_chance - shared : 0;
}

// Joins the two sets that keep apart most plainly, for as long as any do.
std::vector<Rivals> rivals_of(const Pairs& together) {
  std::vector<Rivals> sets;
  while (sets.size() < together.size()) sets.push_back({static_cast<int>(sets.size())});
  for (;;) {
    std::tuple<double, std::size_t, std::size_t> best{};
    for (std::size_t second = 1; second < sets.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        best = std::max(best, {rivalry(together, sets[first], sets[second]), first, second});
      }
    }
    const auto [avoided, first, second] = best;
    if (avoided == 0) break;
    std::ranges::copy(sets[second], std::back_inserter(sets[first]));
    sets.erase(sets.begin() + static_cast<std::ptrdiff_t>(second));
  }
  std::erase_if(sets, [](const Rivals& some) { return some.size() == 1; });
  return sets;
}

}  // namespace

void find_ties_and_rivals(Circuit& circuit, const Data& data) {
  if (circuit.outputs == 1) return;
  Pairs together(circuit.outputs, std::vector<Together>(circuit.outputs));
  for (const Track& track : data.tracks) count_together(circuit, track, data.calendar, together);
  circuit.ties = ties_of(together);
  circuit.rivals = rivals_of(together);
}

}  // namespace ltddm::timer_net
