#include "timer_net/fit/search.hpp"

#include <algorithm>
#include <deque>

#include "base/parallel.hpp"
#include "timer_net/fit/dials.hpp"
#include "timer_net/fit/edges.hpp"
#include "timer_net/fit/preferences.hpp"
#include "timer_net/fit/timetables.hpp"

namespace ltddm::timer_net {
namespace {

// A sample has about this many decoys, within these bounds for each event. With very few events,
// it takes more decoys to show how rare a coincidence is.
constexpr double kDecoys = 20'000, kFewestDecoys = 2, kMostDecoys = 12, kExtraDecoys = 500;
constexpr std::size_t kCoarsePhases = 4;  // of a timer that a table is across
// Up to this many timers are tried in pairs, and fewer if that would add up more floats than these.
constexpr std::size_t kPairedTimers = 4, kPairingWork = 2'500'000'000;
constexpr std::size_t kJudgedAgain = 16;  // of the leading candidates, at a time
// Starting threads costs more than judging this many moments takes.
constexpr std::size_t kWorkForThreads = 200'000;
constexpr std::size_t kMostRecruits = 40, kMostRowsInTable = 2048, kMostRows = 60'000;
// A round ends when no merit is above this share of what it has gained, and no candidate is worth
// this many nats for each event of some output.
constexpr double kNegligible = 0.004, kRareWorth = 0.5;
// Joining two phases may lose this many nats, and this many more for each event.
constexpr double kJoiningNats = 0.1, kJoiningNatsForEvent = 2e-5;
// In the cutting of phases, an output weighs the root of its events and of these few more.
constexpr double kEventsAdded = 4;

// How much a table's log gains vary over the events: the sum of their squared deviations.
double spread_of(const Circuit& circuit, const Table& table) {
  double spread = 0;
  for (std::size_t output = 0; output < circuit.outputs; ++output) {
    double events = 0, sum = 0, squares = 0;
    for (std::size_t row = table.first_row; row < table.first_row + circuit.rows(table); ++row) {
      const std::size_t i = row * circuit.width() + output;
      const double count = circuit.counts[i] + kFloorEvents, gain = circuit.gains[i];
      events += count;
      sum += count * gain;
      squares += count * gain * gain;
    }
    spread += squares - sum * sum / events;
  }
  return spread;
}

// One round of recruiting, on one sample.
class Search {
 public:
  Search(Circuit& circuit, std::span<const Timer> dials, Sample& sample, const Survey& survey,
         const Control& control)
      : circuit_(circuit),
        dials_(dials),
        sample_(sample),
        survey_(survey),
        regression_(circuit, sample),
        preferences_(circuit, sample, find_timetables(circuit, dials, sample, survey)),
        fine_(dials.size()),
        coarse_(dials.size()) {
    nothing_.phases.resize(sample.size());
    // Rare outputs count for more than their share, or they would get no phases of their own.
    std::vector<float> weights;
    for (std::size_t output = 0; output < circuit.outputs; ++output) {
      weights.push_back(
          static_cast<float>(1 / std::sqrt(preferences_.events(output) + kEventsAdded)));
    }
    parallel_for(dials.size(), control,
                 [&](std::size_t index, const Control&) { divide(index, weights); });
  }

  // A recruit can only lower the merit of the others, or nearly so. So after one, only the leaders
  // are judged again, until the best has been.
  void run(const Control& control) {
    std::vector<Candidate> waiting = candidates();
    for (std::size_t output = 0; output < circuit_.outputs; ++output) {
      if (preferences_.awaits_timetable(output)) take_timetable(output);
      if (preferences_.awaits_openings(output)) take_openings(output);
    }
    judge_all(waiting, control);
    std::size_t recruits = 0;
    double gained = 0;  // by all but the first, which often dwarfs them
    while (recruits < kMostRecruits && circuit_.rows() < kMostRows) {
      std::erase_if(waiting, [&](const Candidate& one) { return is_negligible(one, gained); });
      if (waiting.empty()) break;
      std::ranges::stable_sort(waiting, std::greater{}, &Candidate::merit);
      if (waiting[0].judged_at == circuit_.tables.size()) {
        if (recruits++ > 0) gained += waiting[0].merit;
        take_refined(waiting[0]);
        waiting[0].merit = 0;
      } else {
        const auto leaders = std::span(waiting).first(std::min(kJudgedAgain, waiting.size()));
        judge_all(leaders, stage(control, 1, 1));
      }
    }
  }

 private:
  Readings readings(std::size_t dial, std::span<const float> weights) const {
    const auto all = survey_.readings(dial);
    return {all, all.subspan(sample_.decoys), sample_.outputs, weights, survey_.grain(dial)};
  }

  // The weights with which phases are cut to suit one output alone.
  std::vector<float> only(std::size_t output) const {
    std::vector<float> weights(circuit_.outputs);
    weights[output] = 1;
    return weights;
  }

  Coded coded(Timer timer) const {
    const std::size_t index = index_of(dials_, timer.dial);
    return {std::move(timer), survey_.readings(index)};
  }

  // A timer on this dial whose fine phases suit the outputs with these weights.
  Coded cut(Dial dial, std::span<const float> weights) const {
    return coded({dial, readings(index_of(dials_, dial), weights).fine()});
  }

  // Gives a dial its fine phases, for tables along it, and coarse ones, for tables across it.
  void divide(std::size_t index, const std::vector<float>& weights) {
    Timer fine = dials_[index], coarse = fine;
    if (fine.edges.empty()) {
      const Readings seen =
          readings(index, fine.dial.foretells_mark() ? only(fine.dial.of) : weights);
      fine.edges = seen.fine();
      coarse.edges = seen.shares(kCoarsePhases);
    }
    fine_[index] = coded(std::move(fine));
    coarse_[index] = coded(std::move(coarse));
  }

  static bool has_room(const Candidate& one) {
    return one.along->timer.phases() > 1 && one.rows() <= kMostRowsInTable;
  }

  std::vector<Candidate> candidates() {
    std::vector<Candidate> all;
    const std::size_t latest = index_of(dials_, {Reads::kLatest});
    for (const Coded& along : fine_) {
      all.push_back({&along, &nothing_});
      // What follows an event, and how soon, depends on which event it was.
      if (along.timer.dial.restarts_at_any() && latest < dials_.size()) {
        all.push_back({&along, &coarse_[latest]});
      }
    }
    for (const Timer* timer : strongest()) {
      const Coded& along = known_.emplace_back(coded(*timer));
      for (const Coded& across : coarse_) {
        if (across.timer.dial != timer->dial && across.timer.phases() > 1) {
          all.push_back({&along, &across});
        }
      }
    }
    std::erase_if(all, std::not_fn(has_room));
    return all;
  }

  // The recruited timers whose gains vary most over the events. Only these are tried in pairs.
  std::vector<const Timer*> strongest() const {
    std::vector<std::pair<double, int>> spreads;
    for (std::size_t index = 0; const Table& table : circuit_.tables) {
      if (circuit_.is_learned(index++) && table.across == 0) {
        spreads.emplace_back(-spread_of(circuit_, table), table.along);
      }
    }
    std::ranges::sort(spreads);
    const std::size_t work = sample_.size() * dials_.size() * circuit_.width();
    spreads.resize(std::min({spreads.size(), kPairedTimers, 1 + kPairingWork / work}));
    std::vector<const Timer*> timers;
    for (const auto& [spread, timer] : spreads) timers.push_back(&circuit_.timers[timer]);
    return timers;
  }

  void judge_all(std::span<Candidate> all, const Control& control) const {
    constexpr std::size_t kLot = Regression::kMostTogether;
    const Control own{sample_.size() * all.size() < kWorkForThreads ? 1 : control.threads,
                      control.report};
    parallel_for((all.size() + kLot - 1) / kLot, own, [&](std::size_t lot, const Control&) {
      const auto some = all.subspan(lot * kLot, std::min(kLot, all.size() - lot * kLot));
      auto totals = regression_.total(some);
      for (std::size_t i = 0; Candidate& candidate : some) {
        const double evidence =
            regression_.weigh(candidate, std::move(totals[i++]), preferences_.tolls(candidate));
        candidate.merit = preferences_.merit(candidate, evidence);
        candidate.judged_at = circuit_.tables.size();
      }
    });
  }

  // For each output, the evidence for a candidate for each of its events.
  std::vector<float> worths(const Candidate& candidate) const {
    const double common =
        candidate.evidences[circuit_.common()] / static_cast<double>(sample_.outputs.size() + 1);
    std::vector<float> found;
    for (std::size_t output = 0; output < circuit_.outputs; ++output) {
      const double own = candidate.evidences[output] / (preferences_.events(output) + 1);
      found.push_back(static_cast<float>(common + own));
    }
    return found;
  }

  // What is little beside a round's gains may still be much to a rare output.
  bool is_negligible(const Candidate& candidate, double gained) const {
    if (candidate.merit <= 0) return true;
    return candidate.merit <= kNegligible * gained &&
           std::ranges::max(worths(candidate)) < kRareWorth;
  }

  // Timers on the wall clock for one output, since shared phases would not be sharp enough.
  void take_timetable(std::size_t output) {
    const Reads wall = preferences_.timetable(output);
    take_for(output, {wall}, true);
    // Decoys in the narrow windows are too few to show which edges of the day matter.
    if (wall == Reads::kTimeOfHour) take_for(output, {Reads::kTimeOfDay}, false);
    // Too few decoys fall in the windows to show on which days they are used, or for how long
    // the stream rests after one.
    if (const std::size_t week = index_of(dials_, {Reads::kWeekday}); week < dials_.size()) {
      add_on_trust(output, dials_[week]);
    }
    if (const auto rest = find_rest(circuit_, dials_, sample_, survey_, output, wall)) {
      add_on_trust(output, *rest);
    }
  }

  // Timers for the hours that an output keeps, and for when it resumes after a rest.
  void take_openings(std::size_t output) {
    const auto found = find_openings(circuit_, dials_, sample_, survey_, output);
    if (!found) return;
    take_for(output, {Reads::kTimeOfDay}, true);
    for (const Timer* timer : {&found->time_of_day, &found->days}) {
      if (timer->phases() == 1) continue;
      add_on_trust(output, *timer, found->resting);
      // The many events outside a rest would show that those gains are tiny, and narrow the prior.
      circuit_.tables.back().idle_rows = timer->phases();
    }
  }

  // Recruits a dial for one output, if the circuit may read it and there is any evidence for it.
  void take_for(std::size_t output, Dial dial, bool joining) {
    if (index_of(dials_, dial) == dials_.size()) return;
    const Coded along = cut(dial, only(output));
    Candidate candidate{&along, &nothing_};
    Floats tolls(circuit_.width(), Preferences::kBarred);
    tolls[output] = 0;
    if (regression_.weigh(candidate, regression_.total({&candidate, 1})[0], tolls) > 0) {
      take(candidate, joining);
    }
  }

  // A table with no gains yet, which is left to the optimiser to judge.
  void add_on_trust(std::size_t output, const Timer& along, const Timer& across = {}) {
    circuit_.add(along, across);
    const std::size_t cell = (circuit_.tables.size() - 1) * circuit_.width() + output;
    circuit_.variances[cell] = Prior::kVariances.back();
    circuit_.worths[cell] = std::numeric_limits<float>::min();
  }

  // Now that it is known which outputs a new clock drives, its phases can be cut to suit them.
  void take_refined(const Candidate& candidate) {
    const Dial dial = candidate.along->timer.dial;
    const bool new_clock = dial.is_clock() && candidate.along == &fine_[index_of(dials_, dial)];
    if (!new_clock || circuit_.outputs == 1) return take(candidate, new_clock);
    const Coded refined = cut(dial, worths(candidate));
    Candidate other{&refined, candidate.across};
    if (has_room(other)) judge_all({&other, 1}, {});
    take(other.merit > candidate.merit ? other : candidate, true);
  }

  // Fits a candidate's gains to the sample, and adds it to the circuit.
  void take(const Candidate& candidate, bool joining) {
    auto [gains, curves] = regression_.fit(candidate);
    leave_to_others(candidate, gains);
    Timer along = candidate.along->timer;
    const double tolerated =
        kJoiningNats + kJoiningNatsForEvent * static_cast<double>(sample_.outputs.size());
    if (joining) join_like_phases(along, gains, std::move(curves), circuit_, tolerated);

    const Table table = circuit_.add(along, candidate.across->timer);
    const std::size_t width = circuit_.width(), last = (circuit_.tables.size() - 1) * width;
    std::ranges::copy(gains, &circuit_.gains[table.first_row * width]);
    std::ranges::copy(candidate.variances, &circuit_.variances[last]);
    std::ranges::copy(worths(candidate), &circuit_.worths[last]);
    preferences_.update();
  }

  // Takes back a part of a recruit's fitted gains, for other timers to explain.
  void leave_to_others(const Candidate& candidate, Floats& gains) {
    Floats back(gains.size());
    for (std::size_t output = 0; output < circuit_.outputs; ++output) {
      const float left = preferences_.left(candidate, output);
      for (std::size_t i = output; i < gains.size(); i += circuit_.width()) {
        back[i] = -left * gains[i];
        gains[i] += back[i];
      }
    }
    if (std::ranges::any_of(back, [](float gain) { return gain != 0; })) {
      regression_.apply(candidate, std::move(back));
    }
  }

  Circuit& circuit_;
  std::span<const Timer> dials_;
  const Sample& sample_;
  const Survey& survey_;
  Regression regression_;
  Preferences preferences_;
  Coded nothing_;
  std::vector<Coded> fine_, coarse_;  // for each dial
  std::deque<Coded> known_;           // the timers that are recruited already
};

}  // namespace

void recruit(Circuit& circuit, std::span<const Timer> dials, const Data& data, std::uint64_t seed,
             const Control& control) {
  constexpr double kDrawn = 0.15, kRead = 0.4, kDivided = 0.5;  // shares of the time
  const auto events = static_cast<double>(data.events() + 1);
  const double per_event =
      std::clamp(kDecoys / events, kFewestDecoys, kMostDecoys + kExtraDecoys / events);
  Sample sample(circuit, data, per_event, seed, stage(control, 0, kDrawn));
  if (sample.outputs.empty()) return;
  const Survey survey(circuit, dials, data, sample, stage(control, kDrawn, kRead));
  Search search(circuit, dials, sample, survey, stage(control, kRead, kDivided));
  search.run(stage(control, kDivided, 1));
}

}  // namespace ltddm::timer_net
