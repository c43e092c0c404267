#include "forecaster/track.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace ltddm::forecast {
namespace {

using intervals::kNever;

constexpr double kInstantRun = 1e-6;  // of the last interval: a run too short for the log's clock
constexpr double kTelling = 1.5;      // changes of offset: a shorter interval shows no clock
constexpr double kOnTheClock = 0.25;  // of a change of offset: an interval this near is recognised
// A log with more than one repeat in so many events reports states, and not their changes.
constexpr int kEventsPerRepeat = 4;
constexpr double kLeadMemory = 16;         // starts
constexpr double kSureLead = maths::kLn2;  // the one that misses by half as much sets the deadline
constexpr double kFineness = 1e-3;  // of the time between starts: smaller misses are all alike
// The most runs that are learned in place of one holiday's, and the most steps of one rest.
constexpr int kMostLeftOut = 512, kMostRested = 16 * kMostLeftOut;
constexpr double kWorkingDay = 0.5;  // has at least this share of a mean day's events

}  // namespace

Forecast given_silence(Forecast forecast, double now, double coverage) {
  if (now > forecast.deadline) return forecast;
  if (now <= forecast.time) {
    forecast.earliest = std::max(forecast.earliest, now);
    return forecast;
  }
  // Beyond the median the law is taken to be exponential, so the wait that is left stays the same.
  const double tail = (1 - coverage) / 2;
  const double mean = (forecast.latest - forecast.time) / std::max(-maths::log(2 * tail), tail);
  const auto quantile = [&](double share) {
    return std::min(now - mean * maths::log(1 - share), forecast.deadline);
  };
  return {quantile(0.5), quantile(tail), quantile(1 - tail), forecast.deadline};
}

Track::Track(const Position& position, const Memory (&memories)[2], const Context& context)
    : now_(position) {
  const Zone& zone = context.zones[now_.zone];
  now_.shift = zone.offset(now_.began);
  for (const int i : {0, 1}) {
    if (memories[i].gaps.empty()) continue;
    series_[i].emplace(memories[i], moment(now_.began, zone), context.settings);
  }
}

Moment Track::moment(double time, const Zone& zone) const {
  if (!zone.dated) return {};
  return {zone.second, (time + zone.offset(time)) / zone.second, (time + now_.shift) / zone.second};
}

bool Track::learn(double time, Kind kind, std::size_t zone_index, const Context& context) {
  const Zone& zone = context.zones[zone_index];
  const bool failed = kind == Kind::kFailed;
  if (failed) kind = runs() ? Kind::kOff : now_.kind;
  now_.zone = static_cast<std::int32_t>(zone_index);

  const bool first = now_.events++ == 0;
  const bool repeat = !first && repeats_last(time, kind, context);
  if (!repeat && now_.kind != Kind::kOn && !context.holidays.empty()) learn_holidays(time, context);
  if (kind == Kind::kOn && !repeat) learn_start(time, zone_index, context);
  if (first) {
    now_.first = time;
    now_.shift = zone.offset(time);
  } else if (repeat) {
    ++now_.duplicates;
  } else if (now_.paused || (runs() && kind == now_.kind)) {
    pass(time, zone);
    now_.early = false;
  } else {
    now_.early = warm() && time < soonest_;
    learn_interval(time, zone);
  }
  if (!repeat) now_.began = time, now_.paused = false;
  // A failure stands until a run succeeds.
  if (failed || kind == Kind::kInstant || (kind == Kind::kOff && !repeat)) now_.failed = failed;
  now_.kind = kind;
  now_.last = time;
  forecast_next(context);
  return !repeat;
}

// The interval is not learned, but a timetable keeps its place.
void Track::pass(double time, const Zone& zone) {
  const double change = now_.wall ? zone.offset(time) - zone.offset(now_.began) : 0;
  now_.shift += change;
  auto& series = now_.paused ? current() : series_[0];
  if (series) series->pass(std::max(time - now_.began + change, 0.));
}

void Track::pause() {
  now_.paused = true;
  if (starts_) starts_->pause();
}

void Track::learn_start(double time, std::size_t zone, const Context& context) {
  if (!starts_) starts_.emplace();
  // A retry is no part of the schedule.
  if (now_.failed && starts_->current() && time < starts_->halfway()) return;
  if (now_.kind == Kind::kOff && !now_.paused && current() && starts_->current()) {
    const double least = kFineness * (time - starts_->now_.began);
    const auto miss = [&](double expected) { return std::abs(time - expected) + least; };
    const double ratio = least > 0 ? maths::log(miss(by_wait_) / miss(starts_->next_.time)) : 0;
    const double memory = std::min(static_cast<double>(starts_->current()->count()), kLeadMemory);
    lead_ += (std::clamp(ratio, -kMostLead, kMostLead) - lead_) / memory;
  }
  starts_->learn(time, Kind::kInstant, zone, context);
}

bool Track::repeats_last(double time, Kind kind, const Context& context) {
  if (kind == Kind::kOn || kind == Kind::kOff) {
    return kind == now_.kind && (time == now_.last || !(now_.paused || lost_a_line(time)));
  }
  if (time == now_.last) return true;
  if (now_.paused) return false;
  if (time - now_.last < context.settings.min_gap) return true;
  // A stray that comes again while it would be remembered is no stray, but part of the pattern.
  const auto& series = current();
  if (!series || !series->tiny(time - now_.began)) return false;
  if (now_.stray_at == series->count() && now_.last > now_.began) {
    learn_interval(now_.last, context.zones[now_.zone]);
    now_.began = now_.last;
    now_.duplicates -= now_.duplicates > 0;
    forecast_next(context);
  }
  if (now_.stray_at >= 0 && series->count() - now_.stray_at <= intervals::History::kLength) {
    return false;
  }
  now_.stray_at = series->count();
  return true;
}

// Whether the same state again belongs to the next run, the line between them having been lost.
bool Track::lost_a_line(double time) const {
  if (!series_[0] || !series_[1] || now_.duplicates * kEventsPerRepeat > now_.events) return false;
  const double own = current()->usual(), other = series_[now_.kind != Kind::kOn]->usual();
  return time - now_.last > own + other / 2;
}

void Track::learn_interval(double time, const Zone& zone) {
  double gap = time - now_.began;
  if (gap > 0) {
    now_.previous = gap;
  } else if (gap = kInstantRun * now_.previous; gap == 0) {
    return;
  }
  if (!current()) current().emplace();
  const double change = zone.changes.empty() ? 0 : zone.offset(time) - zone.offset(now_.began);
  if (change != 0) return learn_across(time, gap, change, zone);
  current()->learn(gap, moment(time, zone));
}

// The offset has changed. Learns the elapsed time or the wall clock's, whichever is recognised.
void Track::learn_across(double time, double gap, double change, const Zone& zone) {
  Series& series = *current();
  const double size = std::abs(change), slack = kOnTheClock * size, day = kDay * zone.second;
  const auto known = [&](double length) {
    const bool whole_days = length > day - slack && std::abs(std::remainder(length, day)) < slack;
    return whole_days || series.knows(length, slack);
  };
  const bool by_elapsed = known(gap), by_wall = known(gap + change),
             telling = gap > kTelling * size;
  // A job that was due in the hour that is skipped runs just after it, whichever clock it keeps.
  const bool settled =
      telling && by_wall != by_elapsed && zone.offset(time - size) == zone.offset(time);
  if (settled) now_.wall = by_wall;
  const bool wall = gap + change > 0 && (by_wall != by_elapsed ? by_wall : telling && now_.wall);
  if (wall) now_.shift += change;
  series.learn(wall ? gap + change : gap, moment(time, zone));
  if (!settled) series.doubt(wall ? -change : change);
}

void Track::look_ahead(const Context& context) {
  if (starts_) starts_->look_ahead(context);
  forecast_next(context);
}

void Track::forecast_next(const Context& context) {
  if (!current()) return;
  ask_series(context);
  if (now_.kind != Kind::kOn && !context.holidays.empty()) allow_for_holidays(context);
  if (now_.kind != Kind::kOff || !starts_) return;
  by_wait_ = next_.time;
  if (starts_->warm() && lead_ > -kSureLead) heed_starts();
}

void Track::ask_series(const Context& context) {
  const Zone& zone = context.zones[now_.zone];
  Settings settings = context.settings;
  if (now_.kind == Kind::kOn) {
    settings.muted |= 1u << kWeek | 1u << kOpenings;  // a stuck run is not excused by the night
    // However short a run is, its end may be as late as its start. A flurry of restarts is no guide
    // to that, so the wait is at least the mean one.
    if (series_[0] && settings.grace == 0) {
      const double mean = (now_.began - now_.first) / static_cast<double>(now_.events / 2 + 1);
      const double wait = std::max(series_[0]->usual(), mean);
      const Terms terms{.second = context.second(now_.zone), .usual = wait};
      const double late = leeway({.scale = wait, .spread = wait}, terms);
      settings.min_grace = std::max(settings.min_grace, late);
    }
  }
  const Verdict verdict = current()->look_ahead(moment(now_.began, zone), settings);

  const auto times = [&, from = now_.began](const Guess& guess) {
    Forecast found{from + guess.time, from + guess.earliest, from + guess.latest,
                   from + verdict.next.deadline};
    if (!zone.changes.empty()) allow_for_change(found, zone);
    // A stream is not silent while a burst goes on.
    if (now_.kind == Kind::kInstant && settings.min_gap > 0) {
      found.deadline = std::max(found.deadline, now_.last + (found.deadline - found.time));
    }
    return found;
  };
  next_ = times(verdict.next);
  soonest_ = now_.began + verdict.next.soonest;
  if (!zone.changes.empty()) {
    soonest_ += std::min(zone.offset(now_.began) - zone.offset(next_.time), 0.);
  }
  then_from_ = verdict.then ? std::max(next_.latest, now_.began + verdict.then->from) : kNever;
  if (verdict.then) {
    then_ = times(*verdict.then);
    for (double* time : {&then_.time, &then_.earliest, &then_.latest}) {
      *time = std::min(*time, next_.deadline);
    }
  }
  due_ = next_.time + (verdict.due - verdict.next.time), ordinary_ = next_.deadline;
}

// The holiday on which it would be missed.
std::optional<Holiday> Track::holiday_ahead(const Context& context) const {
  const Zone& zone = context.zones[now_.zone];
  const auto holiday = holiday_at(due_, zone, context.holidays);
  return holiday ? holiday : holiday_at(ordinary_, zone, context.holidays);
}

// Lets the holidays before `until` go by. The runs that a schedule leaves out are learned as though
// they had come, so that every timer keeps its place. Any other stream is paused for the day.
void Track::rest(double until, const Context& context) {
  const Zone& zone = context.zones[now_.zone];
  for (int step = 0; step < kMostRested; ++step) {
    const auto holiday = holiday_ahead(context);
    if (!holiday) return;
    now_.paused |= runs() || !current()->punctual() || due_ < holiday->start ||
                   holiday->end - due_ > kMostLeftOut * (due_ - now_.began);
    const double time = now_.paused ? holiday->end : due_;
    if (time >= until) return;
    now_.paused ? pass(time, zone) : learn_interval(time, zone);
    now_.began = time;
    ask_series(context);
  }
}

void Track::allow_for_holidays(const Context& context) {
  const auto holiday = holidays_.works() ? std::nullopt : holiday_ahead(context);
  if (!holiday) return;
  Track after = *this;
  after.rest(kNever, context);
  next_.deadline = std::max(next_.deadline, after.next_.deadline);
  then_ = after.next_, then_from_ = std::min(then_from_, ordinary_);
  if (next_.time < holiday->start) return;
  next_ = {then_.time, then_.earliest, then_.latest, next_.deadline};
  then_ = after.then_, then_from_ = after.then_from_;
}

void Track::learn_holidays(double time, const Context& context) {
  const bool missed = current() && !now_.paused && time > ordinary_;
  if (const auto holiday = missed ? holiday_ahead(context) : std::nullopt) {
    if (!holidays_.works()) rest(time, context);
    holidays_.rested(*holiday);
  } else if (const auto today = holiday_at(time, context.zones[now_.zone], context.holidays)) {
    // One run of a schedule is proof. Any other stream may have a few stray events on a day off.
    const double days = std::max((time - now_.first) / (today->end - today->start), 1.);
    const bool punctual = !current() || current()->punctual();
    holidays_.ran(*today, punctual ? 1 : kWorkingDay * static_cast<double>(now_.events) / days);
  }
}

// Until one of the two is sure, a start is a surprise only if it is one to both.
void Track::heed_starts() {
  const Track& starts = *starts_;
  if (starts.next_.time <= now_.began) {
    // The run has outlasted its slot, and the next may start at once or wait for another.
    const double wait = starts.next_.deadline - starts.now_.began;
    next_.deadline = std::max(next_.deadline, now_.began + wait);
    soonest_ = now_.began;
    return;
  }
  const bool sure = lead_ >= kSureLead;
  const double deadline = std::max(starts.next_.deadline, sure ? now_.began : next_.deadline);
  soonest_ = std::min(starts.soonest_, sure ? kNever : soonest_);
  if (lead_ > 0) {
    std::tie(next_, then_, then_from_) = std::tie(starts.next_, starts.then_, starts.then_from_);
    next_.earliest = std::max(next_.earliest, now_.began);
  }
  next_.deadline = deadline;
}

// Moves a forecast if the zone's offset changes first. The deadline is the later of both clocks'.
void Track::allow_for_change(Forecast& forecast, const Zone& zone) const {
  const double offset = zone.offset(now_.began);
  const double later = offset - zone.offset(forecast.time);
  if (now_.wall && forecast.time - now_.began > kTelling * std::abs(later) &&
      zone.offset(forecast.time + later) != offset) {
    for (double* time : {&forecast.time, &forecast.earliest, &forecast.latest}) *time += later;
  }
  // A deadline in an hour that comes twice waits for the second.
  const double hour_after = forecast.deadline + kHour * zone.second;
  forecast.deadline += std::max(offset - zone.offset(hour_after), 0.);
  forecast.deadline = std::max(forecast.deadline, forecast.latest);
}

std::optional<Forecast> Track::forecast() const {
  if (!current()) return {};
  return next_;
}

Forecast Track::forecast_at(double now, double deadline) const {
  const Forecast& next = now > then_from_ ? then_ : next_;
  return {next.time, next.earliest, next.latest, deadline};
}

double Track::surge() const {
  const double lasts = series_[0] ? series_[0]->surge() : 0;
  return lasts > 0 ? now_.last + lasts : -kNever;
}

}  // namespace ltddm::forecast
