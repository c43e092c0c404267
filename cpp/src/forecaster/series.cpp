#include "forecaster/series.hpp"

#include <cmath>
#include <numeric>

namespace ltddm::forecast {
namespace {

using intervals::kLongest, intervals::kShortest;

// Looking for cycles is slow, and one that takes many intervals to show itself can wait.
constexpr int kEager = 64, kKeen = 512;  // intervals, up to which it looks after each, or often
constexpr int kOften = 8, kNowAndThen = 32;

constexpr int kLately = 32;  // slow intervals, after which the hours of the week are forgotten

constexpr int kLongTimetable = 32;  // slots
constexpr double kWholeWeek = 6.5 * kDay;

// A stray is this share of the shortest interval, or kFirstStray while that may be a weekend.
constexpr double kStray = 0.05, kFirstStray = 3e-4;
constexpr int kFirstIntervals = 3;

// A young series has yet to meet its longest interval: a weekend is three of a daily job's.
constexpr double kUnseen = 4;
constexpr double kClockwork = 1.005;  // the longest of a few intervals over the shortest
constexpr double kLeastLife = kHour;  // uneven lines within less may be of one run
// A series has a beat if kMostlyOnBeat of its intervals are within a factor of kOnBeat of the
// usual.
constexpr double kOnBeat = 1.5, kMostlyOnBeat = 0.7;
// A beat this close to a second may be no more than the tick of the log's clock.
constexpr double kTick = 1e-6;

// The record fades over the longer of so many intervals and so many seconds.
constexpr double kMemory = 256, kLeastMemory = 4 * kWeekLong;

constexpr double kAlwaysExcused = kHour / 2;  // however busy the hour

}  // namespace

Series::Series(const Memory& memory, const Moment& last, const Settings& settings) {
  const auto before = [&](double length) {
    return Moment{last.second, last.wall - length, last.own - length};
  };
  unit_ = memory.unit;
  double left = std::accumulate(memory.gaps.begin(), memory.gaps.end(), 0.);
  const double age = left;
  for (const float gap : memory.gaps) {
    const Moment moment = before((left -= gap) * memory.unit);
    learn(gap * memory.unit, moment);
    look_ahead(moment, settings);
  }
  record_ = {};  // the timers had learned more than these intervals show
  // A long timetable, and the nights of a busy job, reach back further than the intervals do.
  const double units = memory.unit / unit_;
  if (!memory.slots.empty()) {
    std::vector<float> slots;
    for (const double slot : memory.slots) {
      slots.push_back(static_cast<float>(std::clamp<double>(slot * units, kShortest, kLongest)));
    }
    const double since = std::clamp<double>(memory.since * units, -kLongest, kLongest);
    cycle_.adopt({slots, 2 * memory.jitter * units, age * units, {memory.slot, since}});
    weighting_.enter(kCycle, static_cast<int>(count()));
  }
  if (memory.silences.size() < kFirstIntervals) return;
  openings_.reset();
  double opened = memory.silences[0].start;
  for (const auto& [start, length] : memory.silences) {
    if (openings_) openings_->pass(std::max(start - opened, 0.) / unit_);
    opened = start + length;
    learn_openings(length / unit_, pace_.usual(history_), before(last.wall - opened));
  }
  if (openings_) openings_->pass(std::max(last.wall - opened, 0.) / unit_);
}

void Series::learn(double length, const Moment& moment) {
  length = std::max(length, kLeastUnit);
  // Beyond these bounds it is another process altogether.
  if (count() && (length < kShortest * unit_ || length > kLongest * unit_)) *this = {};
  if (!count()) unit_ = length;
  const float gap = std::clamp(static_cast<float>(length / unit_), kShortest, kLongest);
  const float usual = count() ? pace_.usual(history_) : gap;

  if (count()) learn_record(gap, moment);
  if (openings_ && openings_->within_run(gap)) weighting_.spare(kOpenings);
  weighting_.learn(gap);
  learn_openings(gap, usual, moment);
  const bool foreseen = weighting_.expects_silence() && gap > Openings::kLeast * usual;
  simd::dispatch([&]<int W>() {
    cycle_.learn<W>(gap, history_.gaps, count(), history_.longest);
    history_.push<W>(gap);
    pace_.learn<W>(history_, foreseen);
    surge_.learn<W>(history_, usual);
  });
  const int every = count() < kEager ? 1 : count() < kKeen || cycle_.found() ? kOften : kNowAndThen;
  if (count() % every == 0 && surge_.lasts(1) == 0) {
    if (const auto proof = cycle_.review(gaps())) {
      weighting_.enter(kCycle, *proof);
      // A timetable that has held for most of its life explains what was waited for until now.
      if (2 * *proof > count()) record_ = {};
    }
  }
  if (!moment.second) return;
  keep_months(months_, moment.own, length / moment.second);
  learn_week(length / moment.second, moment);
  // A long timetable of the whole week knows its own nights and weekends, and needs the room.
  const bool whole_week = cycle_.period() * unit_ > kWholeWeek * moment.second;
  if (cycle_.length() > kLongTimetable && whole_week && cycle_.calm()) {
    openings_.reset();
    months_.reset();
  }
}

void Series::learn_record(double gap, const Moment& moment) {
  const double age = surge_.age(), second = moment.second / unit_;
  const double memory =
      std::max(kMemory * age / static_cast<double>(count()), kLeastMemory * second);
  record_.learn(gap, age, memory);
  if (!second) return;
  if (breaks_ && breaks_->stale(moment.own)) breaks_.reset();
  if (gap <= unforeseen_) return;
  if (!breaks_) breaks_.emplace();
  const double length = gap / second;
  breaks_->learn(moment.own - length, length, age / second, kSameSlot * usual() / moment.second);
}

void Series::allow_for_break(Verdict& verdict, const Moment& last) const {
  const double seconds = breaks_->after(last.own, kSameSlot * usual() / last.second);
  const double later = seconds * last.second / unit_ - verdict.due;
  if (verdict.due + later <= verdict.next.latest) return;
  if (!verdict.then) verdict.then = verdict.next.seen(1, -later), verdict.then->from = 0;
  verdict.due += later, verdict.next.deadline += later;
}

void Series::learn_openings(double gap, double usual, const Moment& moment) {
  const double second = moment.second / unit_;
  if (openings_ ? openings_->learn(gap, usual, moment.own, second)
                : gap <= Openings::kLeast * usual) {
    return;
  }
  // The spell before a first silence is of all the intervals since a comparable one.
  const auto end = std::ranges::find_if(gaps(), [&](float other) { return other > gap / 2; });
  const double spell =
      end == gaps().end() ? surge_.age() : std::accumulate(gaps().begin(), end, 0.);
  openings_.emplace(spell, gap, usual, moment.own, second);
}

void Series::learn_week(double seconds, const Moment& moment) {
  const double slowest = intervals::Week::kSlowest * moment.second;
  const bool busy = usual() < slowest;
  if (std::abs(moment.wall) + seconds > intervals::Week::kRange) return week_.reset();
  if (!week_ && busy) week_.emplace(moment.wall - seconds);
  if (week_) week_->learn(moment.wall);
  // A stream that has slowed down for the night keeps what it knows of its days.
  const auto slow = [&](float other) { return other * unit_ > slowest; };
  const auto lately = gaps().first(std::min(history_.size(), kLately));
  if (week_ && !busy && std::ranges::all_of(lately, slow)) week_.reset();
}

void Series::pass(double gap) {
  const double units = std::min<double>(gap / unit_, kLongest);
  cycle_.pass(units);
  if (openings_) openings_->pass(units);
}

bool Series::knows(double length, double slack) const {
  const auto near = [&](float gap) { return std::abs(gap * unit_ - length) <= slack; };
  return weighting_.proposes(length / unit_, slack / unit_) ||
         (!weighting_.scheduled() && std::ranges::any_of(gaps(), near));
}

bool Series::tiny(double length) const {
  const double share = count() < kFirstIntervals ? kFirstStray : kStray;
  return std::ranges::all_of(gaps(), [&](float gap) { return length < share * gap * unit_; });
}

// Whether its intervals are of like size, but for one that an extra run, as at a boot, cut short.
bool Series::like_a_period() const {
  const auto unlike = [&](float gap) { return kUnseen * kUnseen * gap < history_.longest; };
  return std::ranges::count_if(gaps(), unlike) <= (count() > kFirstIntervals ? 1 : 0);
}

// Whether its last few intervals are too alike for chance.
bool Series::clockwork() const {
  const auto [low, high] =
      std::ranges::minmax(gaps().first(std::min(history_.size(), kFirstIntervals)));
  return high < kClockwork * low;
}

// A series has a deadline once it has shown that it recurs. A job's first run may log many lines,
// so within its first hour that takes a beat, or more intervals than the history holds.
bool Series::recurs(double second) const {
  const double hour = kLeastLife * second, day = kDay * second;
  // A few uneven events within one day may be somebody's afternoon of work.
  if (!warm()) return surge_.age() >= (clockwork() ? hour : day) && like_a_period();
  // Two bursts are no more than two events, however long the silence between them.
  if (surge_.age() - history_.longest >= hour || count() > intervals::History::kLength) return true;
  const float beat = pace_.usual(history_);
  if (std::abs(beat - second) < kTick * second) return false;
  if (cycle_.found()) return true;
  const auto on_beat = [&](float gap) { return gap < kOnBeat * beat && beat < kOnBeat * gap; };
  return std::ranges::count_if(gaps(), on_beat) >= kMostlyOnBeat * history_.size();
}

// The deadline that its record has earned, for an event that is `due`.
double Series::earned(double due, double wall, double second) const {
  const double deadline = due + record_.allowance();
  const double generous = std::max(deadline, kUnseen * history_.longest);
  if (record_.punctual()) return warm() || (second && clockwork()) ? deadline : generous;
  // What keeps no schedule must live through a week to know its quiet hours.
  const bool young = !warm() || surge_.age() < kWeekLong * second;
  if (!record_.earned() || (young && generous > surge_.age())) {
    // Without a calendar, its long waits may be nights that a timetable will yet explain.
    return second && !like_a_period() ? intervals::kNever : generous;
  }
  const double patient = due + record_.patience();
  if (young) return std::max(generous, patient);
  return patient > deadline ? std::max(deadline, excused(patient, wall, second)) : deadline;
}

// As much of a wait as the hour allows: those of the night are no excuse when it is always busy.
double Series::excused(double wait, double wall, double second) const {
  if (!second || !week_ || wait <= kAlwaysExcused * second) return wait;
  return std::min(wait, std::max(week_->longest_wait(wall), kAlwaysExcused) * second);
}

Verdict Series::look_ahead(const Moment& last, const Settings& settings) {
  const double coverage = settings.coverage, second = last.second / unit_;
  const Terms terms{coverage, settings.grace / unit_, second, pace_.usual(history_),
                    settings.muted};
  const auto in_units = [&](const std::optional<Guess>& guess) {
    return guess ? guess->seen(second) : guess;
  };
  const Guess pace = pace_.guess(history_, coverage);
  const auto seconds = [&](double units) { return units * unit_ / last.second; };
  constexpr auto kAbstains = std::nullopt;
  Guesses guesses = {pace,
                     cycle_.guess(coverage),
                     second && months_ ? in_units(months_->guess(last.own, coverage)) : kAbstains,
                     openings_ ? openings_->guess(pace, cycle_.calm(), last.own, terms) : kAbstains,
                     pace_.habit(history_, pace),
                     second && week_
                         ? in_units(week_->guess(last.wall, seconds(pace_.between_runs(history_)),
                                                 seconds(pace.deadline), coverage))
                         : kAbstains};
  if (auto& habit = guesses[kHabit];
      habit && excused(habit->time, last.wall, second) < habit->time) {
    habit.reset();
  }
  if (cycle_.contradicted(gaps())) guesses[kCycle]->leads = false;
  Verdict verdict = weighting_.decide(guesses, terms);
  unforeseen_ = verdict.next.deadline;
  if (second && breaks_ && !(settings.muted >> kWeek & 1)) allow_for_break(verdict, last);
  double& deadline = verdict.next.deadline;
  record_.note({verdict.next.time, verdict.due, deadline - verdict.due, verdict.scale,
                std::min(verdict.scale, terms.usual), kHour * second});
  // With no openings to look for, the intervals are durations: they keep no hours, and must end.
  const bool durations = settings.muted >> kOpenings & 1;
  if (terms.grace == 0) deadline = earned(verdict.due, last.wall, durations ? 0 : second);
  if (count() < 2 || !(durations || recurs(second))) deadline = intervals::kNever;
  verdict.due *= unit_;
  verdict.next = verdict.next.seen(unit_);
  deadline = std::max(deadline, verdict.due + settings.min_grace);
  if (verdict.then) verdict.then = verdict.then->seen(unit_);
  return verdict;
}

}  // namespace ltddm::forecast
