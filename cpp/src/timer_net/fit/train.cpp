#include "timer_net/fit/train.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "timer_net/fit/dials.hpp"
#include "timer_net/fit/optimiser.hpp"
#include "timer_net/fit/plain.hpp"
#include "timer_net/fit/relays.hpp"
#include "timer_net/fit/search.hpp"
#include "timer_net/fit/ties.hpp"

namespace ltddm::timer_net {
namespace {

// A round recruits timers, and then fits all gains. On long data it looks at only so many events:
// a few to find the strong timers, and more to find the weak ones and the pairs.
constexpr double kEventsInFirstRound = 14'000, kEventsInSecondRound = 56'000;
constexpr double kNearlyAll = 0.75;  // a round that would look at this share looks at all
constexpr Effort kBetweenRounds{.updates = 30, .events = 2000, .passes = 2};
constexpr Effort kAtLast{.updates = 60, .events = 3000, .passes = 3};

// Long tracks are cut into pieces of this many events, for a round to choose from.
constexpr std::size_t kEventsInPiece = 512;
constexpr double kRareCount = 100;

std::vector<Track> pieces_of(const Circuit& circuit, std::span<const Track> tracks) {
  std::vector<Track> pieces;
  for (const Track& track : tracks) {
    std::vector<char> on(circuit.marks.size());
    pieces.push_back({track.first, track.begin, track.end, {}});
    for (const Event event : track.events) {
      if (pieces.back().events.size() >= kEventsInPiece &&
          event.step > pieces.back().events.back().step) {
        // The next piece is given the last event of this one, and the streams that are ON.
        const Event last = pieces.back().events.back();
        pieces.back().end = last.step;
        pieces.push_back({track.first, last.step, track.end, {}});
        for (int mark = 0; mark < std::ssize(on); ++mark) {
          if (on[mark] || mark == last.mark) pieces.back().events.push_back({last.step, mark});
        }
      }
      const Mark& mark = circuit.marks[event.mark];
      if (mark.partner >= 0) on[mark.ends ? mark.partner : event.mark] = !mark.ends;
      pieces.back().events.push_back(event);
    }
  }
  return pieces;
}

// In a random order in which pieces with rare marks tend to come first, so that a round sees them.
// With dates, so do those that last long, which hold the nights and the weekends.
std::vector<Track> shuffled(std::vector<Track> pieces, std::size_t marks, bool dated,
                            Random random) {
  const auto length = [](const Track& piece) {
    return static_cast<double>(piece.end - piece.begin);
  };
  std::vector<double> counts(marks, kRareCount);
  double all_time = 1;
  for (const Track& piece : pieces) {
    all_time += length(piece);
    for (const Event event : piece.events) ++counts[event.mark];
  }
  std::vector<std::pair<double, std::size_t>> order;
  for (const Track& piece : pieces) {
    double rarity = 1 / std::ranges::max(counts) + (dated ? length(piece) / all_time : 0);
    for (const Event event : piece.events) rarity += 1 / counts[event.mark];
    const double mean = rarity / static_cast<double>(piece.events.size() + 1);
    order.emplace_back(-maths::log(random.uniform()) / mean, order.size());
  }
  std::ranges::sort(order);
  std::vector<Track> sorted;
  for (const auto& [key, index] : order) sorted.push_back(std::move(pieces[index]));
  return sorted;
}

}  // namespace

Circuit train(const Network& network, std::span<const int> streams, std::span<const int> others,
              std::span<const Sequence> trials, const Control& control) {
  Circuit circuit = blank_circuit(streams, others, network.lasting);
  std::vector<Track> tracks(trials.size()), pieces;
  parallel_for(trials.size(), {control.threads},
               [&](std::size_t i, const Control&) { tracks[i] = make_track(circuit, trials[i]); });
  set_base(circuit, tracks, network.lasting);
  const Data all{tracks, *network.calendar};
  const std::vector<Timer> dials = dials_for(circuit, all, network.cues);

  const auto events = static_cast<double>(all.events());
  const auto about = [&](double wanted) {
    if (wanted > kNearlyAll * events) return all;
    if (pieces.empty()) {
      pieces = shuffled(pieces_of(circuit, tracks), circuit.marks.size(), all.calendar.zone.dated,
                        {network.seed, 0});
    }
    std::size_t count = 0;
    while (wanted > 0) wanted -= static_cast<double>(pieces[count++].events.size());
    return Data{std::span(pieces).first(count), all.calendar};
  };
  const Data first = about(kEventsInFirstRound), second = about(kEventsInSecondRound);
  const auto quarter = [&](int which) { return stage(control, which / 4., (which + 1) / 4.); };

  recruit(circuit, dials, first, Random::mix(network.seed), quarter(0));
  if (circuit.learned_tables() > 0 || first.tracks.data() != tracks.data()) {
    // Gains that do not suit the second round's data would make every candidate look useful.
    optimise(circuit, second, kBetweenRounds, quarter(1));
    recruit(circuit, dials, second, Random::mix(network.seed + 1), quarter(2));
  }
  optimise(circuit, all, kAtLast, quarter(3));
  time_plainly(circuit, tracks);
  find_ties_and_rivals(circuit, first);
  find_relays(circuit, first);
  return circuit;
}

}  // namespace ltddm::timer_net
