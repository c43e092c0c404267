// `forecast`: which rows are exact, which circuits are played for the rest, and how many times.

#include "timer_net/play/outlook.hpp"

#include "base/groups.hpp"
#include "base/parallel.hpp"
#include "timer_net/play/race.hpp"
#include "timer_net/play/seer.hpp"

namespace ltddm::timer_net {
namespace {

// With stratified thresholds, the fewest futures that can give a band are nearly as accurate as
// many more. Short futures cost little, so there are up to kMostRounds times as many of those, up
// to about kCheapSwitches switches in all.
constexpr std::size_t kLeastFutures = 19, kFuturesOfOpenSpan = 7;
constexpr double kMostRounds = 4, kCheapSwitches = 200;
// Trials say nothing of what comes after so many times the longest of them.
constexpr double kLongestTrials = 10;

// Circuits that are played together, and the rows that they answer.
struct Cast {
  std::vector<std::size_t> circuits, rows;
  std::size_t futures = 0;  // that go on to the horizon
  std::size_t more = 0;     // that go only through the window of `chance`
};

// Whether any stream can end the trial for the others, so that each depends on all.
bool is_joined(const Network& network) { return network.ending && network.streams > 1; }

// The switches of a stream in each step of training.
double rate_of(const Network& network, const Needs& needs, std::int64_t stream) {
  const Circuit& circuit = *network.circuits[needs.seat(stream).circuit];
  const int start = needs.seat(stream).start, end = circuit.marks[start].partner;
  return end < 0 ? 1 / circuit.mean_wait(start)
                 : 2 / (circuit.mean_wait(start) + circuit.mean_wait(end));
}

void count_futures(const Network& network, Needs& needs, std::span<const Row> rows,
                   const Questions& questions, Cast& cast) {
  double longest = 0, rates = 0;
  needs.clear();
  for (const std::size_t row : cast.rows) {
    double rate = 0;
    for (const std::int64_t stream : rows[row].streams) rate += rate_of(network, needs, stream);
    longest = std::max(longest, (1 + rows[row].on) / rate);
    needs.add(rows[row].streams);
  }
  for (const std::int64_t stream : needs.all()) rates += rate_of(network, needs, stream);
  const double in_trial = network.ending ? network.events_in_trial() : kNever;
  const auto rounds = [&](double reach) {
    const double switches =
        (kLeastFutures + 1) * (1 + std::min(rates * std::min(longest, reach), in_trial / 2));
    return static_cast<std::size_t>(std::clamp(kCheapSwitches / switches, 1.0, kMostRounds));
  };
  const std::size_t whole = rounds(std::max(questions.horizon, questions.within));
  cast.futures = whole * (futures_for(questions.coverage, kLeastFutures) + 1) - 1;
  const std::size_t wanted = rounds(questions.within) * (kLeastFutures + 1) - 1;
  if (questions.within > 0 && wanted > cast.futures) cast.more = wanted - cast.futures;
}

// Groups the rows that need Monte Carlo. A row is exact, and in no cast, if it is of one stream of
// instants that neither has a cue nor is one for another row. Rows that depend on one another share
// their futures, so that they agree.
std::vector<Cast> casts_for(const Network& network, Needs& needs, std::span<const Row> rows,
                            const Questions& questions) {
  const auto circuit_of = [&](std::int64_t stream) { return needs.seat(stream).circuit; };
  std::vector<char> played(network.streams);
  Groups groups(network.circuits.size());
  for (const Row& row : rows) {
    needs.add(row.streams);
    for (const std::int64_t stream : row.streams) {
      played[stream] |= row.on || row.streams.size() > 1;
      groups.join(circuit_of(stream), circuit_of(row.streams[0]));
    }
  }
  for (const std::int64_t stream : needs.all()) {
    for (const int cue : needs.cues(stream)) {
      played[stream] = played[cue] = true;
      groups.join(circuit_of(stream), circuit_of(cue));
    }
  }
  for (std::size_t stream = 0; is_joined(network) && stream < network.streams; ++stream) {
    played[stream] = true;
    groups.join(circuit_of(static_cast<std::int64_t>(stream)), 0);
  }
  std::vector<Cast> casts(network.circuits.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::int64_t stream = rows[row].streams[0];
    if (played[stream]) casts[groups.leader(circuit_of(stream))].rows.push_back(row);
  }
  for (std::size_t circuit = 0; circuit < casts.size(); ++circuit) {
    casts[groups.leader(circuit)].circuits.push_back(circuit);
  }
  std::erase_if(casts, [](const Cast& cast) { return cast.rows.empty(); });
  for (Cast& cast : casts) count_futures(network, needs, rows, questions, cast);
  return casts;
}

// With no cue, a quantile is exact: it is where the evidence reaches that quantile of the
// threshold.
Band band_alone(Engine& walker, int output, double now, const Questions& questions, Atom never) {
  const double had = walker.evidence_at(output, now), outside = (1 - questions.coverage) / 2;
  const auto step = [&](double whole) {
    const double share = never.within_rest(whole);
    if (!(share < 1)) return kNever;
    return walker.reach(output, threshold::quantile(share, had), now + questions.horizon);
  };
  return {step(outside), step(0.5), step(1 - outside)};
}

double chance_alone(Engine& walker, int output, double now, const Questions& questions) {
  const double had = walker.evidence_at(output, now);
  return threshold::chance(walker.evidence_by(output, now + questions.within) - had, had);
}

// Follows the data, and answers from one moment after another.
class Forecast {
 public:
  Forecast(const Network& network, const Sequence& sequence, const State& state,
           const Questions& questions, std::span<const Row> rows, std::span<const Cast> casts,
           const Control& control)
      : questions_(questions),
        window_{{}, questions.within, 0},
        joined_(is_joined(network)),
        rows_(rows),
        needs_(network),
        followers_(network, sequence, state, control),
        race_(followers_.all),
        walker_(followers_.own[0].engine),
        leads_(2 * network.streams),
        answers_(rows.size()) {
    for (const Cast& cast : casts) {
      std::vector<const Follower*> followers;
      std::vector<const Row*> own;
      for (const std::size_t circuit : cast.circuits) followers.push_back(followers_.all[circuit]);
      for (const std::size_t row : cast.rows) {
        answers_[row] = {seers_.size(), own.size()};
        own.push_back(&rows[row]);
      }
      seers_.emplace_back(followers, followers_.ending(), own, needs_, questions, cast.futures,
                          control);
      if (cast.more == 0) continue;
      for (const std::size_t row : cast.rows) answers_[row].has_more = true;
      seers_.emplace_back(followers, followers_.ending(), own, needs_, window_, cast.more, control);
    }
  }

  // From the first of some steps, which is the question's `moment`. The rest will be next.
  void answer(std::size_t moment, std::span<const double> steps, bool raced, Outlook* found) {
    const double now = steps[0];
    followers_.run_to(static_cast<Step>(now));
    const double over = followers_.ended(now);
    if (raced) race_.run(now, now + questions_.horizon, leads_);
    for (Seer& seer : seers_) {
      seer.look(steps, over);
      if (raced && &seer.questions() == &questions_)
        share_ties(seer.first_steps(), now + questions_.horizon, true, leads_);
    }
    for (std::size_t index = 0; const Row& row : rows_) {
      const auto [seer, place, has_more] = answers_[index++];
      const Follower& follower = *followers_.all[needs_.seat(row.streams[0]).circuit];
      const int output = needs_.output(row.streams[0], row.on);
      const bool alone = row.streams.size() == 1 && follower.circuit.is_alone(output) && !joined_ &&
                         follower.memory.awaits(output);
      const Band band = seer == kExact
                            ? band_alone(walker_ = follower.engine, output, now, questions_, {over})
                            : seers_[seer].band(place);
      double chance = 0;
      if (alone) {
        chance = chance_alone(walker_ = follower.engine, output, now, questions_);
      } else if (questions_.within > 0) {
        Sightings sightings = seers_[seer].sightings(place);
        if (has_more) sightings += seers_[seer + 1].sightings(place);
        chance = sightings.chance();
      }
      double next = 0;
      for (const std::int64_t stream : row.streams) next += leads_[switch_index(stream, row.on)];
      *found++ = outlook_of(row, questions_, moment, now, band, (1 - over) * chance,
                            (1 - over) * std::clamp(next, 0., 1.));
    }
  }

 private:
  static constexpr std::size_t kExact = SIZE_MAX;

  struct Answerer {
    std::size_t seer = kExact, place = 0;
    bool has_more = false;  // whether the seer after that one has more futures for its chance
  };

  const Questions& questions_;
  const Questions window_;
  const bool joined_;
  std::span<const Row> rows_;
  Needs needs_;
  Followers followers_;
  std::deque<Seer> seers_;
  Race race_;
  Engine walker_;
  std::vector<double> leads_;
  std::vector<Answerer> answers_;  // of each row
};

// A moment of -1 is the step at which the state stands.
std::vector<Outlook> answer(const Network& network, const Sequence& sequence, const State& state,
                            Questions questions, bool times_alone, const Control& control) {
  const std::vector<Row> rows = rows_for(questions, network.streams, [&](std::int64_t stream) {
    return network.lasting[stream] == Lasting::kAnyTime;
  });
  questions.within = std::min<double>(std::floor(questions.within), kMaxSteps);
  questions.horizon = horizon_of(network, questions);
  Needs needs(network);
  std::vector<Cast> casts = casts_for(network, needs, rows, questions);
  for (Cast& cast : casts) {
    if (times_alone && network.from_trials) cast.futures = kFuturesOfOpenSpan;
  }

  std::vector<double> steps;
  for (const Step at : questions.at) steps.push_back(static_cast<double>(state.elapsed + at));
  std::vector<Outlook> all(steps.size() * rows.size());
  // Following the data is quick beside playing futures, so each thread does it for itself. It takes
  // runs of moments, since neighbours share futures.
  const std::size_t shares = std::min<std::size_t>(control.threads, steps.size());
  const std::size_t run =
      shares > 1 ? std::min(steps.size() / shares, 2 * Seer::kMostServed) : steps.size();
  parallel_for(shares, control, [&](std::size_t share, const Control& own) {
    double done = 0;
    const Control quiet{1, [&](double) { own.report(done); }};
    Forecast forecast(network, sequence, state, questions, rows, casts, quiet);
    for (std::size_t first = share * run; first < steps.size(); first += shares * run) {
      const std::size_t end = std::min(first + run, steps.size());
      for (std::size_t moment = first; moment < end; ++moment) {
        own.report(done = static_cast<double>(moment) / static_cast<double>(steps.size()));
        forecast.answer(moment, std::span(steps).subspan(moment, end - moment), !times_alone,
                        &all[moment * rows.size()]);
      }
    }
  });
  return all;
}

}  // namespace

double horizon_of(const Network& network, const Questions& questions) {
  if (!network.from_trials || questions.horizon < kMaxSteps / 2) return questions.horizon;
  return std::max(kLongestTrials * static_cast<double>(network.longest), questions.within);
}

std::vector<Outlook> look_ahead(const Network& network, const State& state, Step first,
                                const Control& control) {
  const Sequence nothing{0, std::vector<Stream>(network.streams),
                         std::vector<Stream>(network.lasting.size() - network.streams), true,
                         first};
  return answer(network, nothing, state, {{-1}}, true, control);
}

std::vector<Outlook> forecast_switches(const Network& network, const Sequence& sequence,
                                       const State& state, const Questions& questions,
                                       const Control& control) {
  check(network, sequence, state);
  ltddm::check(questions, sequence);
  return answer(network, sequence, state, questions, false, control);
}

}  // namespace ltddm::timer_net
