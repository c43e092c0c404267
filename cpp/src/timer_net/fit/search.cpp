#include "timer_net/fit/search.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "timer_net/fit/recruits.hpp"

namespace ltddm::timer_net {
namespace {

// Starting threads costs more than judging this many places takes.
constexpr std::size_t kWorkForThreads = 400'000;
// A heat scores all the contenders on a subsample of about this many places, and only the best go
// on to the whole sample.
constexpr std::size_t kPlacesInHeat = 12'000;
// On a sample of up to this many events there is time for more waves, for the very best contender
// each time, and to refit all the tables after each recruit.
constexpr std::size_t kFewEvents = 1500;
constexpr double kMostFiner = 3;
constexpr float kAsWell = 0.96f;  // a share of the evidence, which allows for the sample's noise

struct Entrant : Contender {
  std::size_t judged_at = 0;  // the state of the gains then, if it was judged as its wave asks
  Totals totals{};            // from then, if it was among the leaders
};

class Search {
 public:
  Search(Circuit& circuit, std::span<const Timer> timers, const Survey& survey,
         Regression& regression, const Tuning& tuning, bool quick, const Control& control)
      : circuit_(circuit),
        survey_(survey),
        regression_(regression),
        tuning_(tuning),
        control_(control),
        quick_(quick),
        few_(regression.hits.size() <= kFewEvents),
        columns_(timers, survey, regression, tuning, !quick, threads_for(timers.size())),
        preferences_(circuit, regression, tuning),
        recruits_(circuit, regression, columns_, preferences_, tuning) {}

  // The first wave finds the strongest timers, which a heat is enough for. Each later one judges
  // every single timer anew, since one recruit can bring out another's worth, and tries more of the
  // recruits in pairs. They go on while they gain much.
  void run() {
    const auto most = static_cast<std::size_t>(tuning_.most_recruits) + circuit_.outputs;
    const double waves = quick_ ? 1 + few_ : tuning_.most_waves;
    const double enough =
        few_ ? 0 : tuning_.wave_worth * static_cast<double>(regression_.hits.size());
    std::vector<Entrant> waiting;
    for (int wave = 0; wave < waves && recruits_.size() < most; ++wave) {
      control_.report(wave / waves);
      const bool opening = wave == 0 && !quick_;
      stride_ = opening && !few_ ? heat() : 1;
      add_singles(waiting);
      if (wave == 0 && tuning_.calendar_first) recruit_calendar(waiting);
      if (wave > 0 && !quick_) add_pairs(waiting);
      const double gained =
          recruit_best(waiting, opening ? recruits_.size() + first_recruits() : most, kNever);
      if (wave == 0 ? recruits_.size() == 0 : gained <= enough) break;
      if (!few_) recruits_.refit();
    }
  }

 private:
  int threads_for(std::size_t columns) const {
    return survey_.size * columns < kWorkForThreads ? 1 : std::max(control_.threads, 1);
  }
  std::size_t heat() const { return std::max<std::size_t>(survey_.size / kPlacesInHeat, 1); }
  std::size_t first_recruits() const { return static_cast<std::size_t>(tuning_.first_recruits); }

  // Adds the tables along one timer or across one, and gives them.
  std::span<Entrant> add(std::vector<Entrant>& waiting, std::span<const Column> alongs,
                         std::span<const Column> acrosses, std::size_t stride) {
    const std::size_t first = waiting.size();
    for (const Column& along : alongs) {
      for (const Column& across : acrosses) {
        const bool adds = across.timer.phases() > 1 && across.timer.dial != along.timer.dial;
        if ((adds || &across == &columns_.nothing) && recruits_.has_room({&along, &across})) {
          waiting.push_back({{{&along, &across}}});
        }
      }
    }
    judge(std::span(waiting).subspan(first), stride);
    return std::span(waiting).subspan(first);
  }

  void add_singles(std::vector<Entrant>& waiting) {
    std::erase_if(waiting, [&](const Entrant& one) { return one.across == &columns_.nothing; });
    add(waiting, columns_.fine, {&columns_.nothing, 1}, stride_);
  }

  void add_pairs(std::vector<Entrant>& waiting) {
    for (int count = 0; count < tuning_.paired_timers; ++count) {
      const Column* along = recruits_.next_strongest(survey_.first_event);
      if (!along) return;
      const std::size_t finalists = waiting.size() + static_cast<std::size_t>(tuning_.finalists);
      std::ranges::stable_sort(add(waiting, {along, 1}, columns_.coarse, heat()), std::greater{},
                               &Entrant::merit);
      if (heat() > 1 && waiting.size() > finalists) waiting.resize(finalists);
    }
  }

  // The time since an event can mimic the calendar, as by timing the night from the last event of
  // the day, and is then wrong on the first day that differs. So the calendar is asked first,
  // except about an output that a near cue times as well, which gets that cue. The hours that it
  // finds empty are closed, and so is the time just after a run of a job that has never come twice
  // at once.
  void recruit_calendar(std::vector<Entrant>& waiting) {
    const auto is_calendar = [](const Entrant& one) { return one.along->timer.dial.has(kOnWall); };
    std::vector<Entrant> calendar, cues;
    std::ranges::copy_if(waiting, std::back_inserter(calendar), is_calendar);
    if (calendar.empty()) return;
    for (std::size_t output = 0; output < circuit_.outputs; ++output) {
      float by_calendar = 0, by_cue = 0;
      const Entrant* cue = nullptr;
      for (const Entrant& one : waiting) {
        const float evidence = one.evidences[output];
        if (is_calendar(one)) by_calendar = std::max(by_calendar, kAsWell * evidence);
        if (preferences_.is_near_cue(one, output) && evidence > by_cue)
          by_cue = evidence, cue = &one;
      }
      preferences_.excused[output] = by_cue > by_calendar;
      if (by_cue > by_calendar && !circuit_.marks[output].ends) cues.push_back(*cue);
    }
    // A heat could skip the few points that a weekend has.
    const std::size_t stride = std::exchange(stride_, 1);
    judge(calendar, 1);
    std::erase_if(calendar, [&](const Entrant& one) { return preferences_.may_be_bursts(one); });
    recruit_best(calendar, first_recruits(), tuning_.closing_events);
    stride_ = stride;
    preferences_.excused.flip();
    for (Entrant& one : cues) one.judged_at = 0;
    recruit_best(cues, recruits_.size() + cues.size(), kNever);
    preferences_.excused.assign(circuit_.outputs, false);
    for (const Column& column : columns_.fine) {
      const Dial& dial = column.timer.dial;
      if (dial.has(kRests) && preferences_.has_timer(dial.of)) recruits_.close(column, dial.of);
    }
  }

  // Lazy greedy selection. A recruit seldom raises the merit of the others, so only the leaders are
  // scored again, until the best has an up-to-date score. It returns the evidence for the recruits.
  double recruit_best(std::vector<Entrant>& waiting, std::size_t most, double closing_events) {
    double gained = 0;
    while (recruits_.size() < most) {
      std::erase_if(waiting, [](const Entrant& one) { return one.merit <= 0; });
      if (waiting.empty()) break;
      std::ranges::stable_sort(waiting, std::greater{}, &Entrant::merit);
      const auto best = std::ranges::find(waiting, recruits_.state(), &Entrant::judged_at);
      if (best != waiting.end() &&
          best->merit >= (few_ ? 1 : tuning_.near_best) * waiting[0].merit) {
        gained += take(std::move(*best), closing_events);
        best->merit = 0;
        continue;
      }
      const std::size_t ahead = best - waiting.begin();
      judge(std::span(waiting).first(std::min(Regression::kMostTogether, ahead)), stride_,
            stride_ == 1);
      control_.report(0);
    }
    return gained;
  }

  void judge(std::span<Entrant> all, std::size_t stride, bool keeping = false) const {
    constexpr std::size_t kLot = Regression::kMostTogether;
    const auto judge_lot = [&](std::size_t lot, const Control&) {
      const auto some = all.subspan(lot * kLot, std::min(kLot, all.size() - lot * kLot));
      std::vector<const Candidate*> candidates;
      for (const Entrant& one : some) candidates.push_back(&one);
      std::vector<Totals> totals = regression_.total(candidates, stride);
      for (auto own = totals.begin(); Entrant& one : some) {
        preferences_.judge(one, *own, stride);
        one.judged_at = stride == stride_ ? recruits_.state() : 0;
        one.totals = keeping ? std::move(*own) : Totals{};
        ++own;
      }
    };
    parallel_for((all.size() + kLot - 1) / kLot, {threads_for(all.size() / stride)}, judge_lot);
  }

  // Now that it is known which outputs a running dial drives, its phases can be cut to suit them,
  // and the finer the more evidence there is. Those of the calendar must fit all the events, to be
  // closed.
  void refine(Entrant& entrant) {
    const Timer& timer = entrant.along->timer;
    std::vector<float> worths = preferences_.worths(entrant);
    if (!timer.dial.has(kRuns) || timer.dial.has(kRests) || entrant.across != &columns_.nothing ||
        std::ranges::max(worths) < tuning_.recut_worth) {
      return;
    }
    const bool on_wall = timer.dial.has(kOnWall);
    // An output with no timetable would fill the empty hours of those that have one.
    for (float& worth : worths) worth *= !on_wall || worth >= tuning_.recut_worth;
    const double finer = std::clamp(
        std::sqrt(std::sqrt(entrant.evidence() / tuning_.finer_evidence)), 1.0, kMostFiner);
    Entrant other{{{columns_.recut(timer.dial, worths, finer, on_wall), &columns_.nothing}}};
    if (!other.along || !recruits_.has_room(other)) return;
    judge({&other, 1}, 1, true);
    if (other.merit > (on_wall ? 0 : entrant.merit)) entrant = std::move(other);
  }

  double take(Entrant entrant, double closing_events) {
    if (!recruits_.has_room(entrant)) return 0;
    if (entrant.totals.events.empty()) judge({&entrant, 1}, 1, true);
    if (entrant.merit <= 0) return 0;
    refine(entrant);
    recruits_.take(entrant, std::move(entrant.totals), closing_events);
    if (few_) recruits_.refit();
    return entrant.evidence();
  }

  Circuit& circuit_;
  const Survey& survey_;
  Regression& regression_;
  const Tuning& tuning_;
  const Control& control_;
  const bool quick_, few_;
  Columns columns_;
  Preferences preferences_;
  Recruits recruits_;
  std::size_t stride_ = 1;  // at which this wave judges
};

}  // namespace

void recruit(Circuit& circuit, std::span<const Timer> timers, const Survey& survey,
             Regression& regression, const Tuning& tuning, bool quick, const Control& control) {
  Search(circuit, timers, survey, regression, tuning, quick, control).run();
}

void regress(Circuit& circuit, std::span<const Timer> timers, const Past& past,
             const Sample& sample, Tuning tuning, const Control& control) {
  if (sample.events > 0) {
    const Survey survey(circuit, timers, past, sample, control);
    Regression regression(circuit, sample, survey);
    tuning.left_to_others = 0;  // since no finish follows that would give those gains back
    recruit(circuit, timers, survey, regression, tuning, false, control);
  }
  std::ranges::transform(circuit.gains, circuit.gains.begin(), quantized);
  circuit.prune();
}

}  // namespace ltddm::timer_net
