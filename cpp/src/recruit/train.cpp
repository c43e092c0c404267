#include "recruit/train.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "recruit/dials.hpp"
#include "recruit/optimiser.hpp"
#include "recruit/plain.hpp"
#include "recruit/search.hpp"

namespace ltddm::gains {
namespace {

// A round recruits timers, and then fits all gains. On long data it looks at only so many events:
// a few to find the strong timers, and more to find the weak ones. Short data gets a third round.
constexpr double kEventsInRound[] = {14'000, 56'000};
constexpr double kShortData = 5000;
constexpr double kNearlyAll = 0.75;  // a round that would look at this share looks at all
constexpr Effort kBetweenRounds{30, 2000, 2}, kAtLast{60, 3000, 4};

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
std::vector<Track> shuffled(std::vector<Track> pieces, std::size_t marks, Random random) {
  std::vector<double> counts(marks, kRareCount);
  for (const Track& piece : pieces) {
    for (const Event event : piece.events) ++counts[event.mark];
  }
  std::vector<std::pair<double, std::size_t>> order;
  for (const Track& piece : pieces) {
    double rarity = 1 / std::ranges::max(counts);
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
  const int rounds = events < kShortData ? 3 : 2;
  const auto data_of = [&](int round) {
    if (round >= std::ssize(kEventsInRound) || kEventsInRound[round] > kNearlyAll * events)
      return all;
    if (pieces.empty())
      pieces = shuffled(pieces_of(circuit, tracks), circuit.marks.size(), {network.seed, 0});
    std::size_t count = 0;
    for (double wanted = kEventsInRound[round]; wanted > 0; ++count)
      wanted -= static_cast<double>(pieces[count].events.size());
    return Data{std::span(pieces).first(count), all.calendar};
  };
  const double share = 0.5 / rounds;  // of the progress, for each half of a round
  for (int round = 0;; ++round) {
    const double from = 2 * round * share;
    const bool grew = recruit(circuit, dials, data_of(round), Random::mix(network.seed + round),
                              stage(control, from, from + share));
    const bool last =
        round + 1 == rounds || (!grew && data_of(round).tracks.data() == tracks.data());
    optimise(circuit, last ? all : data_of(round), last ? kAtLast : kBetweenRounds,
             stage(control, from + share, from + 2 * share));
    if (last) break;
  }
  time_plainly(circuit, tracks);
  return circuit;
}

}  // namespace ltddm::gains
