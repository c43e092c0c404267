// `count`: futures are played for a stream's first events, and its arrivals give the rest.

#include "timer_net/count/arrivals.hpp"
#include "timer_net/play/seer.hpp"

namespace ltddm::timer_net {
namespace {

// By so many events, what came before them has been forgotten.
constexpr double kPlayedEvents = 64;
// Played events know nothing of a level that has drifted. They stop once that costs this share of
// the variance of their count, but the first few show what a cue has set off.
constexpr double kToleratedDrift = 0.25, kFewestPlayed = 2;
constexpr Level::Parts kLastingParts{0, 1, 1, 1, 0};
// A stream whose timers gain less than this from events, in nats for each, need not be played.
constexpr double kLeastHeardWorth = 0.1;
constexpr std::size_t kLeastCounted = 79;  // futures
constexpr double kPartsOfWindow = 48;      // within each of which a level is taken to be even

// Plays one group of circuits, and counts the starts of each stream up to a step of its own.
class Census final : Sampler {
 public:
  Census(const Network& network, std::span<const Follower* const> followers, const Ending* ending,
         std::size_t futures, const Control& control)
      : Sampler(followers, ending, futures, control), network_(network), futures_(futures) {
    for (const Player& player : players) had_.emplace_back(player.circuit.outputs);
  }

  // What is asked of a stream, and the answer.
  struct Tally {
    double counted = 0;  // the last step at which its starts count
    double played = 0;   // and at which it is needed, by itself or by another
    Sightings seen{};
    std::vector<double> events{};  // in each future
  };

  void run(double now, std::span<Tally> tallies) {
    now_ = now, tallies_ = tallies;
    std::vector<double> lasts;
    each_output(
        [&](std::size_t, int, const Mark& mark) { lasts.push_back(tallies[mark.source].counted); });
    keep_distinct(lasts);
    std::erase_if(lasts, [&](double last) { return last <= now; });
    for (std::size_t future = 0; future < futures_ && !lasts.empty(); ++future) {
      sizes_ = Random(1, future);
      begin(future);
      for (const double last : lasts) {
        if (ended == kNever) play(last);
        each_output([&](std::size_t player, int output, const Mark& mark) {
          Tally& tally = tallies[mark.source];
          if (tally.counted == last && !mark.ends) note_nats(player, output, std::min(last, ended));
          if (tally.played <= last) players[player].engine.need[output] = kNever;
        });
      }
    }
  }

 private:
  void each_output(auto visit) {
    for (std::size_t player = 0; player < players.size(); ++player) {
      const Circuit& circuit = players[player].circuit;
      for (int output = 0; circuit.is_output(output); ++output)
        visit(player, output, circuit.marks[output]);
    }
  }

  // The nats that a span has waited through have the same mean as the number of its ends.
  void note_nats(std::size_t player, int output, double step) {
    const Player& own = players[player];
    if (!own.memory.awaits(output)) return;
    const double evidence = std::min(own.engine.evidence_at(output, step), own.engine.need[output]);
    tallies_[own.circuit.marks[output].source].seen.nats +=
        std::max(threshold::nats(evidence) - had_[player][output], 0.0);
  }

  double threshold(std::size_t player, int index, bool open) override {
    if (tallies_[players[player].circuit.marks[index].source].played <= now_) return kNever;
    const double evidence = passed(player, index, open, now_);
    had_[player][index] = threshold::nats(evidence);
    return threshold::quantile(next_share(player, index), evidence);
  }

  bool switched(std::size_t player, int output, double step) override {
    constexpr std::size_t kMostSwitches = 2'000'000;
    count_switch();
    require(switches_ < kMostSwitches,
            "a future has gone through 2,000,000 switches: count within a shorter time, or leave "
            "out the streams that depend on busy ones");
    const Mark& mark = players[player].circuit.marks[output];
    Tally& tally = tallies_[mark.source];
    if (mark.ends || step > tally.counted) return true;
    const auto [mean, spread] = network_.sizes[mark.source];
    note_nats(player, output, step);
    ++tally.seen.came, tally.events[future_] += draw_size(mean, spread, sizes_);
    return true;
  }

  const Network& network_;
  const std::size_t futures_;
  std::vector<std::vector<double>> had_;  // the nats that each output's span had at the moment
  Random sizes_{0, 0};
  std::span<Tally> tallies_;
  double now_ = 0;
};

double heard_worth(const Circuit& circuit, int output) {
  double worth = 0;
  for (std::size_t index = 0; const Table& table : circuit.tables) {
    const bool deaf = circuit.timers[table.along].dial.has(kHearsNone) &&
                      circuit.timers[table.across].dial.has(kHearsNone);
    worth += deaf ? 0 : circuit.worth(index, output);
    ++index;
  }
  return worth;
}

// The last step up to which a stream that has arrivals is played. A stimulus is never forgotten.
double played_until(const Network& network, const Seat& seat, MeterFollower& meter,
                    const Level& level, double now, double last) {
  if (heard_worth(*network.circuits[seat.circuit], seat.start) < kLeastHeardWorth) return now;
  if (network.lasting.size() > network.streams) return last;
  const Wandering& wandering = meter.arrivals.wandering;
  const double drift = maths::log(level.factor(wandering, kLastingParts));
  const double events =
      std::clamp(kToleratedDrift * std::max(wandering.dispersion, 1.0) / (drift * drift),
                 kFewestPlayed, kPlayedEvents);
  const Bin played = meter.baseline.reaching(now, events / level.factor(wandering), last);
  return std::min(now + played.steps - 1, last);
}

// The deviation of a normal law that this share of it lies above, for a share under a half.
double normal_quantile(double above) {
  constexpr int kHalvings = 40;
  double low = 0, high = 40;
  for (int halving = 0; halving < kHalvings; ++halving) {
    const double middle = (low + high) / 2;
    (maths::normal_density(middle) * maths::mills_ratio(middle) > above ? low : high) = middle;
  }
  return low;
}

// A quantile of the gamma law with these moments, by Wilson and Hilferty's cube root.
double gamma_quantile(Moments law, double deviation) {
  if (law.mean <= 0) return 0;
  const double spread = std::min(std::sqrt(law.variance) / (3 * law.mean), 1.0);
  const double root = std::max(1 - spread * spread + deviation * spread, 0.0);
  return std::round(law.mean * root * root * root);
}

}  // namespace

std::vector<Count> count(const Network& network, const Sequence& sequence, const State& state,
                         const Questions& questions, const Control& control) {
  check(network, sequence, state);
  ltddm::check(questions, sequence);
  const std::vector<Row> rows = rows_for(questions, network.streams, [](auto) { return false; });
  const std::size_t futures = futures_for(questions.coverage, kLeastCounted);
  const double deviation = normal_quantile((1 - questions.coverage) / 2);
  std::vector<std::int64_t> asked;
  for (const Row& row : rows) asked.insert(asked.end(), row.streams.begin(), row.streams.end());
  keep_distinct(asked);
  Needs needs(network);
  std::deque<MeterFollower> meters;
  for (std::size_t place = 0; place < network.arrivals.size(); ++place) {
    if (!std::ranges::binary_search(asked, network.arrivals[place]->stream)) continue;
    meters.emplace_back(network, place, sequence, state);
  }
  // These are made when some stream is first played, so data that is all arrivals costs no more.
  std::optional<Followers> followers;
  std::deque<Census> censuses;
  std::vector<Census::Tally> tallies(network.streams);
  std::vector<Moments> rests(network.streams);
  std::vector<Count> found;
  for (std::int64_t moment = 0; const Step at : questions.at) {
    control.report(static_cast<double>(moment) / static_cast<double>(questions.at.size()));
    const auto now = static_cast<double>(state.elapsed + at), last = now + questions.within;
    for (Census::Tally& tally : tallies) tally.counted = tally.played = now;
    for (const std::int64_t stream : asked) {
      tallies[stream] = {last, now, {static_cast<double>(futures)}, std::vector<double>(futures)};
    }
    for (MeterFollower& meter : meters) {
      const int stream = meter.arrivals.stream;
      const Wandering& wandering = meter.arrivals.wandering;
      Level level = meter.level_at(now);
      const double cut = played_until(network, needs.seat(stream), meter, level, now, last);
      level.pass(wandering, Level::kept(wandering, meter.baseline.whole(now, cut)));
      rests[stream] = level.foresee(wandering, meter.baseline.between(cut, last, kPartsOfWindow));
      tallies[stream].counted = cut;
    }
    // Each stream is played for as long as any that depends on it is counted.
    std::ranges::sort(asked, std::greater{},
                      [&](std::int64_t stream) { return tallies[stream].counted; });
    needs.clear();
    for (const std::int64_t& stream : asked) {
      const std::size_t known = needs.all().size();
      needs.add({&stream, 1});
      for (const std::int64_t more : std::span(needs.all()).subspan(known))
        tallies[more].played = tallies[stream].counted;
    }
    for (Census::Tally& tally : tallies) tally.played = network.ending ? last : tally.played;
    double over = 0;
    if (tallies[asked[0]].counted > now) {
      if (!followers) {
        followers.emplace(network, sequence, state, control);
        for (const std::vector<std::size_t>& group : groups_of(network)) {
          std::vector<const Follower*> own;
          for (const std::size_t circuit : group) own.push_back(followers->all[circuit]);
          censuses.emplace_back(network, own, followers->ending(), futures, control);
        }
      }
      followers->run_to(state.elapsed + at);
      over = followers->ended(now);
      for (Census& census : censuses) census.run(now, tallies);
    }
    for (const Row& row : rows) {
      Moments played, rest;
      std::vector<double> events(futures);
      for (const std::int64_t stream : row.streams) {
        const Census::Tally& tally = tallies[stream];
        std::ranges::transform(events, tally.events, events.begin(), std::plus{});
        played.mean += network.sizes[stream].mean * tally.seen.chance();
        rest.mean += rests[stream].mean, rest.variance += rests[stream].variance;
      }
      for (const double own : events) {
        played.variance += (own - played.mean) * (own - played.mean) / static_cast<double>(futures);
      }
      const Moments all{played.mean + rest.mean, played.variance + rest.variance};
      const Band band =
          rest.mean > 0 ? Band{gamma_quantile(all, -deviation), 0, gamma_quantile(all, deviation)}
                        : band_of(events, questions.coverage, {over, 0});
      found.push_back({moment, row.target, (1 - over) * all.mean, band.earliest, band.latest});
    }
    ++moment;
  }
  return found;
}

}  // namespace ltddm::timer_net
