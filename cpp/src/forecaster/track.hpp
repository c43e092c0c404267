#pragma once

#include <optional>

#include "forecaster/holidays.hpp"
#include "forecaster/series.hpp"

namespace ltddm::forecast {

struct Context {
  const Settings& settings;
  std::span<const Zone> zones;
  std::span<const std::int64_t> holidays = {};

  // The length of a second in a zone's times, or 0 for plain numbers.
  double second(std::size_t zone) const { return zones[zone].dated ? zones[zone].second : 0; }
};

// Turns events that come in order into the intervals that a stream's series learn, and the series'
// verdict into times. It decides which events are repeats, and which clock the stream keeps.
//
// A stream of runs may start a steady wait after each end, as a loop that sleeps does, or on a
// schedule, however long the last run took. So its starts alone have a track too, and the one that
// has been the closer forecasts the next start.
class Track {
 public:
  // All that it holds besides its series.
  struct Position {
    double first = 0;     // event
    double began = 0;     // the interval that is under way
    double last = 0;      // the latest time seen, which is later if it was a duplicate's
    double previous = 0;  // the length of the last interval that had one
    double shift = 0;     // from UTC to the stream's own clock
    std::int64_t events = 0, duplicates = 0;
    std::int64_t stray_at = -1;  // the intervals learned when a stray was last ignored
    std::int32_t zone = 0;
    Kind kind = Kind::kFailed;  // kInstant, kOn or kOff, once an event has shown which
    bool paused = false, early = false, failed = false;
    bool wall = true;  // whether it keeps to the wall clock when the offset changes
  };

  Track() = default;
  Track(const Position& position, const Memory (&memories)[2], const Context& context);

  const Position& position() const { return now_; }

  bool accepts(Kind kind) const {
    return kind == Kind::kFailed || now_.kind == Kind::kFailed ||
           (kind == Kind::kInstant) == (now_.kind == Kind::kInstant);
  }

  // `time` is not before the last. False if the event is a duplicate.
  bool learn(double time, Kind kind, std::size_t zone, const Context& context);

  // After `fields` has read it, or the settings have changed.
  void look_ahead(const Context& context);
  void pause();

  bool warm() const { return current() && current()->warm(); }

  // Whether it has warmed up, and its runs start when they are due.
  bool punctual() const {
    return warm() &&
           (now_.kind == Kind::kOn || current()->punctual() || (starts_ && starts_->punctual()));
  }

  // Whether an event at `time` would be a further line of the same run.
  bool continues_run(double time) const {
    return now_.kind == Kind::kInstant && current() && current()->continues_run(time - now_.began);
  }

  // As of the last event. A paused stream has one too, and one with no interval has none.
  std::optional<Forecast> forecast() const;

  // The event that is to be expected by `now`: the next, or the one after a night. The track must
  // have a forecast.
  Forecast forecast_at(double now, double deadline) const;

  // Until when it is too frequent.
  double surge() const;

  void fields(auto& io, std::size_t zones, bool may_run = true) {
    for (double* time : {&now_.first, &now_.began}) {
      io("track.time", *time, -kLargestTime, kLargestTime);
    }
    io("track.last", now_.last, now_.began, kLargestTime);
    io("track.previous", now_.previous, 0, 2 * kLargestTime);
    io("track.shift", now_.shift, -kLargestTime, kLargestTime);
    io("track.events", now_.events, 0, intervals::kMostEvents);
    io("track.duplicates", now_.duplicates, 0, intervals::kMostEvents);
    io("track.stray_at", now_.stray_at, -1, intervals::kMostEvents);
    io("track.zone", now_.zone, 0, static_cast<double>(zones - 1));
    auto kind = static_cast<int>(now_.kind);
    io("track.kind", kind, 0, static_cast<int>(Kind::kFailed));
    now_.kind = static_cast<Kind>(kind);
    io("track.paused", now_.paused, 0, 1);
    io("track.early", now_.early, 0, 1);
    io("track.failed", now_.failed, 0, 1);
    io("track.wall", now_.wall, 0, 1);
    holidays_.fields(io);
    series_[0].fields("track.waits", io);
    series_[1].fields("track.runs", io);
    io.require(may_run || !runs());
    if (!runs()) return;
    io("track.lead", lead_, -kMostLead, kMostLead);
    starts_.fields("track.starts", io, zones, false);
  }

 private:
  static constexpr double kMostLead = 3;

  bool runs() const { return now_.kind == Kind::kOn || now_.kind == Kind::kOff; }

  double halfway() const { return (now_.began + next_.time) / 2; }  // to its next event

  // The series of the interval that is under way: waits first, then durations.
  intervals::Lazy<Series>& current() { return series_[now_.kind == Kind::kOn]; }
  const intervals::Lazy<Series>& current() const { return series_[now_.kind == Kind::kOn]; }

  Moment moment(double time, const Zone& zone) const;
  bool repeats_last(double time, Kind kind, const Context& context);
  bool lost_a_line(double time) const;
  void learn_interval(double time, const Zone& zone);
  void learn_across(double time, double gap, double change, const Zone& zone);
  void learn_start(double time, std::size_t zone, const Context& context);
  void pass(double time, const Zone& zone);
  void forecast_next(const Context& context);
  void ask_series(const Context& context);
  std::optional<Holiday> holiday_ahead(const Context& context) const;
  void rest(double until, const Context& context);
  void allow_for_holidays(const Context& context);
  void learn_holidays(double time, const Context& context);
  void heed_starts();
  void allow_for_change(Forecast& forecast, const Zone& zone) const;

  Position now_;
  intervals::Lazy<Series> series_[2];
  intervals::Lazy<Track> starts_;
  HolidayWork holidays_;
  double lead_ = 0;  // a moving average of the log of the waits' miss over that of `starts_`

  // These follow from the rest.
  Forecast next_{};
  Forecast then_{};  // what is expected after `then_from_`, if `next_` has not come by then
  double then_from_ = 0;
  double due_ = 0, ordinary_ = 0;  // when it is due at the latest, and overdue, but for holidays
  double soonest_ = 0;             // before this an event is early
  double by_wait_ = 0;             // the time of the next start, by the waits alone
};

// The same forecast, given that the event has not come by `now`.
Forecast given_silence(Forecast forecast, double now, double coverage);

}  // namespace ltddm::forecast
