#include "forecaster/openings.hpp"

#include <algorithm>
#include <cmath>
#include "base/order.hpp"

namespace ltddm::forecast {
namespace {

constexpr double kSeldom = 1.5 * kDay;
constexpr double kSamePeriod = 0.05;  // two periods this close are a sign of a schedule
constexpr double kOtherSize = 8;      // silences that differ by this factor are of two kinds
constexpr double kLongerRun = 4;      // than any so far: such a spell is no longer one run
constexpr double kMostPeriods = 3;    // of the longest, to a deadline
// In longest silences: the most that one is expected to last, and that its deadline is away.
constexpr double kLongerSilence = 2, kLongestExcused = 5;
constexpr double kSteadyJob = 2;  // intervals, to its deadline
constexpr int kSureOfPeriod = 4;  // openings

float bounded(double length) {
  return static_cast<float>(std::clamp<double>(length, intervals::kShortest, intervals::kLongest));
}

}  // namespace

void keep_months(intervals::Lazy<intervals::Months>& months, double time, double gap) {
  if (!months && gap < kSeldom) return;
  if (std::abs(time) + gap > intervals::Months::kRange) return months.reset();
  if (!months) months.emplace(time - gap);
  months->learn(time);
  if (months->crowded()) months.reset();
}

Openings::Openings(double spell, double silence, double usual, double time, double second)
    : spell_(spell), inner_(usual) {
  std::ranges::fill(silences_, bounded(silence));
  open(silence, time, second);
}

// Lone events in quiet nights make many brief spells, but the busy days between them do not.
bool Openings::brief() const {
  return usual_spell_ < kBrief * silence() && longest_spell_ < kAlike * silence() &&
         kApart * inner_ < silence();
}

// Whether the present spell is the lines of one run.
bool Openings::one_run() const {
  return brief() && spell_ < kLongerRun * longest_spell_ + silence() / kApart;
}

bool Openings::regular() const {
  const auto same = [&](int age) { return std::abs(gaps_[age] - period_) < kSamePeriod * period_; };
  const bool mostly_same = same(0) + same(1) + same(2) + same(3) >= 3;  // of the last four periods
  return cycle_.found() || weighting_.scheduled() || mostly_same;
}

bool Openings::learn(double gap, double usual, double time, double second) {
  const bool stands_out = gap > kLeast * usual, alike = gap >= kAlike * silence();
  if (gap > kOtherSize * period_ * static_cast<double>(count_)) return false;
  if (stands_out && !regular()) {
    if (gap > kOtherSize * silence() || (!alike && spell_ > kOtherSize * silence())) return false;
  }
  if (alike && (stands_out || brief() || regular())) {
    open(gap, time, second);
  } else {
    spell_ += gap;
    inner_ += (gap - inner_) / kInnerMemory;
  }
  return true;
}

void Openings::open(double silence, double time, double second) {
  const float gap = bounded(spell_ + silence);
  if (count_ > 0) {
    // The timers are judged on what they said, which is not worked out while nobody asks.
    decide(time - (second ? gap / second : 0), {.second = second, .usual = period_});
    weighting_.learn(gap);
    law_.learn(gap / period_);
  }
  put_first(spells_, bounded(spell_ + cycle_.since()));
  put_first(silences_, bounded(silence));
  cycle_.learn<2>(gap, gaps_, count_++, longest_);
  put_first(gaps_, gap);
  if (const auto proof = cycle_.review(std::span(gaps_, size()))) weighting_.enter(kCycle, *proof);
  if (second) keep_months(months_, time, gap / second);
  spell_ = 0;
  summarise();
  decide(time, {.second = second, .usual = period_});
}

void Openings::summarise() {
  const int count = std::min(size(), kSpells);
  float sorted[kSpells];
  std::sort(sorted, std::copy_n(gaps_, count, sorted));
  period_ = sorted[(count - 1) / 2];
  longest_ = std::ranges::max(gaps_);
  longest_silence_ = std::ranges::max(silences_);
  for (int age = 0; age < count; ++age) {
    longest_silence_ = std::max(longest_silence_, gaps_[age] - spells_[age]);
  }
  std::sort(sorted, std::copy_n(spells_, count, sorted));
  usual_spell_ = sorted[(count - 1) / 2];
  longest_spell_ = sorted[count - 1];
  // One spell that an outage cut short is no precedent, but two are.
  const float shortest = sorted[count > kSureOfPeriod];
  shortest_spell_ = shortest - (usual_spell_ - shortest) / 2;
}

// `time` is that of the last opening.
Verdict Openings::decide(double time, const Terms& terms) {
  Guesses guesses;
  Guess& pace = guesses[kPace].emplace(law_.around(period_, period_, terms.coverage));
  const double most = kMostPeriods * longest_;
  pace.deadline = count_ < kSureOfPeriod ? most : std::min(pace.deadline, most);
  pace.period = period_;
  guesses[kCycle] = cycle_.guess(terms.coverage);
  if (months_ && terms.second) {
    if (const auto guess = months_->guess(time, terms.coverage)) {
      guesses[kMonths] = guess->seen(terms.second);
    }
  }
  return weighting_.decide(guesses, terms);
}

std::optional<Guess> Openings::guess(const Guess& pace, bool steady, double time,
                                     const Terms& terms) {
  if (!one_run() && !regular()) return {};
  Terms own = terms;
  own.usual = period_;
  own.muted = 0;
  const double opened = time - (terms.second ? spell_ / terms.second : 0);
  Guess next = decide(opened, own).next.seen(1, spell_);
  if (next.earliest <= 0 && !one_run()) return {};
  if (next.time <= 0) return {};
  next.earliest = std::max(next.earliest, 0.);
  if (one_run()) {
    next.from = 0;
    next.firm = true;
    // Only a run that always has as many lines can be left to a cycle.
    next.silence = steady ? next.time : intervals::kNever;
    next.period = std::max(next.period, next.time);
    return next;
  }
  // The spell is not over while that would make a far longer silence than any so far.
  if (next.time > kLongerSilence * longest_silence_) return {};
  next.deadline = std::min(next.deadline, kLongestExcused * longest_silence_);
  next.latest = std::min(next.latest, next.deadline);
  const double lasted = spell_ + cycle_.since();
  next.from = shortest_spell_ - lasted;
  next.silence = std::max(next.time - std::max(usual_spell_ - lasted, 0.), terms.usual);
  // It knows the edges of a steady job's nights better than the hours of the week do.
  next.period = pace.deadline < kSteadyJob * pace.time ? next.silence : 0;
  next.leads = lasted + terms.usual / 2 >= usual_spell_;
  // The first event of a day can be as late as any other.
  next.deadline =
      std::max(next.deadline, next.latest + std::min(pace.deadline - pace.time, next.silence / 2));
  return next;
}

}  // namespace ltddm::forecast
