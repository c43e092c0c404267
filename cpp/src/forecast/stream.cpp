#include "forecast/stream.hpp"

#include <algorithm>
#include <cmath>

#include "forecast/calendar.hpp"

namespace ltddm::forecast {

Stream::Stream(double time, Kind kind, std::size_t zone) {
  now_.began = now_.last = time;
  now_.kind = kind;
  now_.zone = static_cast<std::int32_t>(zone);
}

Stream::Stream(const Stream& other) : now_(other.now_), silences_(other.silences_) {
  for (int i : {0, 1}) {
    if (other.series_[i]) series_[i] = std::make_unique<Series>(*other.series_[i]);
  }
}

bool Stream::learn(double time, Kind kind, std::size_t zone, const Settings& settings) {
  ++now_.events;
  if (time < now_.last) {
    ++now_.out_of_order;
    return false;
  }
  now_.zone = static_cast<std::int32_t>(zone);
  if (repeats_last(time, kind, settings.min_gap)) {
    ++now_.duplicates;
  } else {
    const Series* series = current().get();
    now_.early = !now_.paused && series && series->warm() && time < now_.soonest;
    if (!now_.paused) {
      learn_interval(time, settings);
    } else if (series) {
      current()->pass(time - now_.began);
    }
    now_.began = time;
    now_.kind = kind;
    now_.paused = false;
  }
  now_.last = time;
  look_ahead(settings);
  return true;
}

bool Stream::repeats_last(double time, Kind kind, double min_gap) {
  if (kind != Kind::kInstant) return kind == now_.kind && (!now_.paused || time == now_.last);
  if (time == now_.last) return true;
  if (now_.paused) return false;
  if (time - now_.last < min_gap) return true;
  // A stray that comes again while it would be remembered is no stray, but part of the pattern.
  const Series* series = current().get();
  if (!series || !series->tiny(time - now_.began)) return false;
  if (now_.stray_at == series->count()) now_.began = now_.last;
  if (now_.stray_at >= 0 && series->count() - now_.stray_at <= History::kLength) return false;
  now_.stray_at = series->count();
  return true;
}

void Stream::learn_interval(double time, const Settings& settings) {
  double gap = time - now_.began;
  if (gap > 0) {
    now_.previous = gap;
  } else {  // a run or a wait too short for the log's clock
    gap = 1e-6 * now_.previous;
    if (gap == 0) return;
  }
  auto& series = current();
  if (!series) series = std::make_unique<Series>();

  const Zone& zone = settings.zones[now_.zone];
  const double change = zone.changes.empty() ? 0 : zone.offset(time) - zone.offset(now_.began);
  if (now_.kind == Kind::kInstant && series->warm() && gap > now_.unforeseen &&
      gap + change > Silences::kLeast * series->usual()) {
    silences_.learn(now_.began + zone.offset(now_.began), gap + change, series->usual());
  }
  if (change == 0) return series->learn(gap, settings.coverage);
  // A job that was due in the hour that is skipped runs just after it, whichever clock it keeps.
  const bool clear = zone.offset(time - std::abs(change)) == zone.offset(time);
  learn_across(gap, change, clear, settings.coverage);
}

// Learns the elapsed time or the wall clock's, whichever the series recognises.
void Stream::learn_across(double gap, double change, bool clear, double coverage) {
  auto& series = current();
  const bool by_elapsed = series->knows(gap, std::abs(change) / 4);
  const bool by_wall = series->knows(gap + change, std::abs(change) / 4);
  const bool telling = gap > 1.5 * std::abs(change);
  if (telling && clear && by_wall != by_elapsed) now_.wall = by_wall;
  const bool wall = gap + change > 0 && (by_wall != by_elapsed ? by_wall : telling && now_.wall);
  series->learn(wall ? gap + change : gap, coverage);
  if (!telling || !clear || by_wall == by_elapsed) series->doubt(wall ? -change : change);
}

std::optional<double> Stream::by_calendar(const Zone& zone) const {
  const Series& series = *current();
  if (now_.kind == Kind::kOn || series.gap(0) < 2 * kDay) return {};
  // Of a stream with durations, it is the starts that keep to the calendar.
  const auto ran = [&](int age) { return series_[1] ? series_[1]->gap(age) : 0; };
  const double began = now_.began + zone.offset(now_.began);
  double starts[29] = {began - ran(0)};
  const auto count = std::min<std::size_t>(std::size(starts), series.count() + 1);
  for (int i = 0; i + 1u < count; ++i) starts[i + 1] = starts[i] - series.gap(i) - ran(i + 1);
  const auto next = next_by_calendar({starts, count});
  if (!next || *next <= began) return {};
  return *next - began;
}

void Stream::look_ahead(const Settings& settings) {
  const Series* series = current().get();
  if (!series) return;
  const Zone& zone = settings.zones[now_.zone];
  Outlook next = series->outlook(settings.coverage);
  if (const auto gap = zone.dated ? by_calendar(zone) : std::nullopt) {
    next = {*gap, *gap - 3600, *gap + 3600, *gap - kDay, *gap + kDay};
  }
  const double from = now_.began, offset = zone.offset(from);
  now_.unforeseen = next.deadline;
  const auto silence = silences_.after(from + offset);
  if (silence && silence->gap > next.deadline && !series->timetables(silence->gap)) next = *silence;
  now_.next = {from + next.gap, from + next.earliest, from + next.latest, from + next.deadline};
  now_.soonest = from + next.soonest;

  if (!zone.changes.empty()) allow_for_change(zone, next.gap);
  // A stream is not silent while a burst goes on.
  if (now_.kind == Kind::kInstant && settings.min_gap > 0) {
    now_.next.deadline =
        std::max(now_.next.deadline, now_.last + (now_.next.deadline - now_.next.time));
  }
}

// Moves the forecast if the zone's offset changes first. The deadline is the later of both clocks'.
void Stream::allow_for_change(const Zone& zone, double gap) {
  Forecast& next = now_.next;
  const double offset = zone.offset(now_.began), later = offset - zone.offset(next.time);
  if (now_.wall && gap > 1.5 * std::abs(later) && zone.offset(next.time + later) != offset) {
    for (double* time : {&next.time, &next.earliest, &next.latest}) *time += later;
  }
  // A deadline in an hour that comes twice waits for the second.
  next.deadline += std::max(offset - zone.offset(next.deadline + 3600), 0.);
  next.deadline = std::max(next.deadline, next.latest);
  now_.soonest += std::min(later, 0.);
}

std::optional<Forecast> Stream::forecast() const {
  if (now_.paused || !current()) return {};
  return now_.next;
}

Summary Stream::summary(double now) const {
  const auto next = forecast();
  const Status status = now_.paused                    ? Status::kPaused
                        : next && now > next->deadline ? Status::kOverdue
                        : !next || !current()->warm()  ? Status::kWarmingUp
                        : now_.early                   ? Status::kEarly
                                                       : Status::kOnTime;
  return {status,
          now_.kind,
          static_cast<std::size_t>(now_.zone),
          now_.last,
          now_.events,
          now_.duplicates,
          now_.out_of_order,
          next};
}

void Stream::fields(auto& io) {
  io(now_.began, -kLargestTime, kLargestTime), io(now_.last, now_.began, kLargestTime);
  io(now_.previous, 0, 2 * kLargestTime), io(now_.kind, 0, 2), io(now_.zone, 0, 1e9);
  for (auto* count : {&now_.events, &now_.duplicates, &now_.out_of_order}) {
    io(*count, 0, kMostEvents);
  }
  io(now_.stray_at, -1, kMostEvents);
  for (bool* flag : {&now_.paused, &now_.early, &now_.wall}) io(*flag, 0, 1);
  silences_.fields(io);
  for (auto& series : series_) {
    bool present = series != nullptr;
    io(present, 0, 1);
    if (present && !series) series = std::make_unique<Series>();
    if (present) series->fields(io);
  }
}

void Stream::write(Writer& writer) { fields(writer); }

void Stream::read(Reader& reader, const Settings& settings) {
  fields(reader);
  reader.require(static_cast<std::size_t>(now_.zone) < settings.zones.size());
  reader.require(now_.kind != Kind::kInstant || !series_[1]);
  look_ahead(settings);
}

}  // namespace ltddm::forecast
