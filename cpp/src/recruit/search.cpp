#include "recruit/search.hpp"

#include <algorithm>
#include <deque>

#include "base/parallel.hpp"
#include "recruit/edges.hpp"
#include "recruit/preferences.hpp"

namespace ltddm::gains {
namespace {

// A sample has about this many decoys, within these bounds for each event. With very few events,
// it takes more decoys to show how rare a coincidence is.
constexpr double kDecoys = 20'000, kFewestDecoys = 2, kMostDecoys = 12, kExtraDecoys = 500;
constexpr std::size_t kCoarsePhases = 4;  // of a timer that a table is across
// Up to this many timers are tried in pairs, and fewer if that would add up more floats than these.
constexpr std::size_t kPairedTimers = 8, kPairingWork = 2'500'000'000;
constexpr std::size_t kJudgedTogether = 8, kJudgedAgain = 16, kWorkForThreads = 200'000;
constexpr std::size_t kMostRecruits = 40, kMostRowsInTable = 2048, kMostRows = 60'000;
// A round ends when no merit is above this share of what it has gained.
constexpr double kNegligible = 0.004;
// Joining two phases may lose this many nats, and this many more for each event.
constexpr double kJoiningNats = 0.1, kJoiningNatsForEvent = 2e-5;

class Search {
 public:
  Search(Circuit& circuit, std::span<const Timer> dials, Sample& sample, const Control& control)
      : circuit_(circuit),
        dials_(dials),
        sample_(sample),
        regression_(circuit, sample),
        preferences_(circuit, sample),
        fine_(dials.size()),
        coarse_(dials.size()) {
    nothing_.phases.resize(sample.size());
    // Rare outputs count for more than their share, or they would get no phases of their own.
    std::vector<float> weights;
    for (std::size_t output = 0; output < circuit.outputs; ++output) {
      weights.push_back(static_cast<float>(1 / std::sqrt(preferences_.events(output) + 4)));
    }
    parallel_for(dials.size(), control,
                 [&](std::size_t index, const Control&) { divide(index, weights); });
  }

  // A recruit can only lower the merit of the others, or nearly so. So after one, only the leaders
  // are judged again, until the best has been.
  bool run(const Control& control) {
    std::vector<Candidate> waiting = candidates();
    judge_all(waiting, control);
    std::size_t recruits = 0;
    double gained = 0;  // by all but the first, which often dwarfs them
    while (recruits < kMostRecruits && circuit_.rows() < kMostRows) {
      std::erase_if(waiting,
                    [&](const Candidate& one) { return one.merit <= kNegligible * gained; });
      if (waiting.empty()) break;
      std::ranges::stable_sort(waiting, std::greater{}, &Candidate::merit);
      if (waiting[0].judged_at == circuit_.tables.size()) {
        if (recruits++ > 0) gained += waiting[0].merit;
        take(waiting[0]);
        waiting[0].merit = 0;
      } else {
        const auto leaders = std::span(waiting).first(std::min(kJudgedAgain, waiting.size()));
        judge_all(leaders, stage(control, 1, 1));
      }
    }
    return recruits > 0;
  }

 private:
  Readings readings(std::size_t dial, std::span<const float> weights) const {
    const std::span all(sample_.readings[dial]);
    return {all, all.subspan(sample_.decoys), sample_.outputs, weights, sample_.grains[dial]};
  }

  // Gives a dial its fine phases, for tables along it, and coarse ones, for tables across it.
  void divide(std::size_t index, std::vector<float> weights) {
    Timer fine = dials_[index], coarse = fine;
    if (fine.edges.empty()) {
      if (fine.dial.foretells_mark()) {
        std::ranges::fill(weights, 0);
        weights[fine.dial.of] = 1;
      }
      const Readings seen = readings(index, weights);
      fine.edges = seen.fine(), coarse.edges = seen.shares(kCoarsePhases);
    }
    fine_[index] = {std::move(fine), sample_.readings[index]};
    coarse_[index] = {std::move(coarse), sample_.readings[index]};
  }

  std::size_t index_of(Dial dial) const {
    return std::ranges::find(dials_, dial, &Timer::dial) - dials_.begin();
  }

  std::vector<Candidate> candidates() {
    std::vector<Candidate> all;
    const std::size_t latest = index_of({Reads::kLatest});
    for (const Coded& along : fine_) {
      all.push_back({&along, &nothing_});
      // What follows an event, and how soon, depends on which event it was.
      if (along.timer.dial.restarts_at_any() && latest < dials_.size())
        all.push_back({&along, &coarse_[latest]});
    }
    for (const Timer* timer : strongest()) {
      const Coded& along = known_.emplace_back(*timer, sample_.readings[index_of(timer->dial)]);
      for (const Coded& across : coarse_) {
        if (across.timer.dial != timer->dial && across.timer.phases() > 1)
          all.push_back({&along, &across});
      }
    }
    std::erase_if(all, [](const Candidate& one) {
      return one.along->timer.phases() < 2 || one.rows() > kMostRowsInTable;
    });
    return all;
  }

  // The recruited timers whose gains vary most over the events. Only these are tried in pairs.
  std::vector<const Timer*> strongest() const {
    std::vector<std::pair<double, int>> spreads;
    for (std::size_t index = 0; index < circuit_.tables.size(); ++index) {
      const Table& table = circuit_.tables[index];
      if (table.across != 0 || !circuit_.is_learned(index)) continue;
      double spread = 0;
      for (std::size_t output = 0; output < circuit_.outputs; ++output) {
        double events = 0, sum = 0, squares = 0;
        for (std::size_t row = table.first_row; row < table.first_row + circuit_.rows(table);
             ++row) {
          const std::size_t i = row * circuit_.width() + output;
          const double count = circuit_.counts[i] + 0.5, gain = circuit_.gains[i];
          events += count, sum += count * gain, squares += count * gain * gain;
        }
        spread += squares - sum * sum / events;
      }
      spreads.emplace_back(-spread, table.along);
    }
    std::ranges::sort(spreads);
    const std::size_t work = sample_.size() * dials_.size() * circuit_.width();
    spreads.resize(std::min({spreads.size(), kPairedTimers, 1 + kPairingWork / work}));
    std::vector<const Timer*> timers;
    for (const auto& [spread, timer] : spreads) timers.push_back(&circuit_.timers[timer]);
    return timers;
  }

  void judge_all(std::span<Candidate> all, const Control& control) const {
    // Starting threads costs more than a short sample takes.
    const Control own{sample_.size() * all.size() < kWorkForThreads ? 1 : control.threads,
                      control.report};
    const std::size_t lots = (all.size() + kJudgedTogether - 1) / kJudgedTogether;
    parallel_for(lots, own, [&](std::size_t lot, const Control&) {
      const std::size_t first = lot * kJudgedTogether;
      const auto some = all.subspan(first, std::min(kJudgedTogether, all.size() - first));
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
      found.push_back(static_cast<float>(common + candidate.evidences[output] /
                                                      (preferences_.events(output) + 1)));
    }
    return found;
  }

  // Fits a candidate's gains to the sample, and adds it to the circuit.
  void take(Candidate candidate) {
    const Dial dial = candidate.along->timer.dial;
    const std::size_t index = index_of(dial), width = circuit_.width();
    const bool new_clock = dial.is_clock() && candidate.along == &fine_[index];
    // Now that it is known which outputs the clock drives, its phases can be cut to suit them.
    Coded refined;
    if (new_clock && circuit_.outputs > 1) {
      refined = {{dial, readings(index, worths(candidate)).fine()}, sample_.readings[index]};
      Candidate other{&refined, candidate.across};
      if (refined.timer.phases() > 1 && other.rows() <= kMostRowsInTable)
        judge_all({&other, 1}, {});
      if (other.merit > candidate.merit) candidate = std::move(other);
    }

    auto [gains, curves] = regression_.fit(candidate);
    Floats back(gains.size());
    for (std::size_t output = 0; output < circuit_.outputs; ++output) {
      for (std::size_t i = output; i < gains.size(); i += width)
        gains[i] += back[i] = -preferences_.left(candidate, output) * gains[i];
    }
    if (std::ranges::any_of(back, [](float gain) { return gain != 0; }))
      regression_.apply(candidate, std::move(back));

    Timer along = candidate.along->timer;
    const double tolerated =
        kJoiningNats + kJoiningNatsForEvent * static_cast<double>(sample_.outputs.size());
    if (new_clock) join_like_phases(along, gains, std::move(curves), circuit_, tolerated);
    const Table table = circuit_.add(along, candidate.across->timer);
    const std::size_t last = (circuit_.tables.size() - 1) * width;
    std::ranges::copy(gains, &circuit_.gains[table.first_row * width]);
    std::ranges::copy(candidate.variances, &circuit_.variances[last]);
    std::ranges::copy(worths(candidate), &circuit_.worths[last]);
    preferences_.update();
  }

  Circuit& circuit_;
  std::span<const Timer> dials_;
  const Sample& sample_;
  Regression regression_;
  Preferences preferences_;
  Coded nothing_;
  std::vector<Coded> fine_, coarse_;  // for each dial
  std::deque<Coded> known_;           // the timers that are recruited already
};

}  // namespace

bool recruit(Circuit& circuit, std::span<const Timer> dials, const Data& data, std::uint64_t seed,
             const Control& control) {
  const auto events = static_cast<double>(data.events() + 1);
  const double per_event =
      std::clamp(kDecoys / events, kFewestDecoys, kMostDecoys + kExtraDecoys / events);
  Sample sample(circuit, dials, data, per_event, seed, stage(control, 0, 0.4));
  return !sample.outputs.empty() &&
         Search(circuit, dials, sample, stage(control, 0.4, 0.5)).run(stage(control, 0.5, 1));
}

}  // namespace ltddm::gains
