#include "forecaster/stream.hpp"

#include <algorithm>
#include <cmath>

namespace ltddm::forecast {
namespace {

// A leap is this many times the wait for the deadline. A stream that has no deadline is taken to
// have one after kPatientIntervals.
constexpr double kLeap = 4, kPatientIntervals = 16;
constexpr int kDoubtful = 3;     // events, after which a leap sets the log's latest time
constexpr int kReversible = 16;  // events, after which it can no longer be undone
// A wild leap is longer than all three of these, the last for datetimes alone.
constexpr double kWildWaits = 256, kWildLives = 8, kWildSeconds = 7 * kDay;
constexpr double kDeclaredLate = 0.1;  // of a declared period

bool is_alarm(Status status) {
  return status == Status::kOverdue || status == Status::kTooFrequent || status == Status::kFailed;
}

}  // namespace

Stream::Stream(Track track, std::int64_t out_of_order, bool reported_overdue)
    : track_(std::move(track)),
      out_of_order_(out_of_order),
      told_(reported_overdue ? Status::kOverdue : Status::kOnTime) {}

// For how long after its last event a track would wait.
double Stream::patience(const Track& track) const {
  const Track::Position& at = track.position();
  const auto next = track.forecast();
  if (next && next->deadline < intervals::kNever) {
    return std::max(next->deadline - at.last, at.previous);
  }
  return at.previous > 0 ? kPatientIntervals * (at.last - at.first) : intervals::kNever;
}

bool Stream::leaps(double time) const {
  return time - track_.position().last > kLeap * patience(track_);
}

// Clocks differ a little, so a time that is nearly the leap's has reached it.
double Stream::leap_reached() const { return leap_ - patience(*before_); }

// Whether an event that is older than the last shows that the later ones were wrongly dated.
bool Stream::go_back(double time) {
  const std::int64_t events = track_.position().events;
  if (doubts(time) && time > before_->position().last) {
    track_ = *before_;
  } else if (!track_.warm() && ++behind_ > events) {
    track_ = {};  // its first lines are outvoted
  } else {
    return false;
  }
  out_of_order_ += events - track_.position().events;
  forget_leap();
  return true;
}

void Stream::forget_leap() {
  before_.reset();
  set_aside_ = unreported_ = false;
}

Outcome Stream::learn(double time, Kind kind, std::size_t zone, const Context& context) {
  const Track::Position& at = track_.position();
  const bool older = started() && time < at.last;
  if (older && !go_back(time)) {
    ++out_of_order_;
    return Outcome::kOutOfOrder;
  }
  behind_ = 0;
  grace_ = context.settings.grace, min_grace_ = context.settings.min_grace;
  const bool leap = started() && leaps(time);
  if (before_ && since_leap() >= (leap ? kDoubtful : kReversible)) forget_leap();
  const double gap = time - at.last;
  if (leap && !before_) {
    before_.emplace(track_);
    leap_ = time;
    unreported_ = true;
    set_aside_ = !at.paused && track_.warm() && gap > kWildWaits * patience(track_) &&
                 gap > kWildLives * (at.last - at.first) &&
                 gap > kWildSeconds * context.second(zone);
  } else if (gap > 0) {
    set_aside_ = false;
  }
  const bool begins = kind != Kind::kOff && (kind != Kind::kFailed || at.kind != Kind::kOn);
  const bool same_run = track_.continues_run(time);
  const bool own = track_.learn(time, kind, zone, context);
  if (set_aside_) return Outcome::kSetAside;
  if (cueing_ && own) answer(time, begins, context);
  if (older) return Outcome::kCorrected;
  return !own ? Outcome::kDuplicate : same_run ? Outcome::kSameRun : Outcome::kLearned;
}

Outcome Stream::follow(std::size_t number, double time, Kind kind, std::size_t zone,
                       const Context& context, std::vector<Change>& changes) {
  if (!accepts(kind)) return Outcome::kMixed;
  const double last = track_.position().last;
  const bool undoes = doubts(time) && time > before_->position().last;
  if (to_replay_ > 0 && time <= last && !undoes) {
    --to_replay_;
    return Outcome::kReplayed;
  }
  // What a leap shows is reported once another event, or the clock, bears it out.
  const bool older = time < last && !undoes;
  if (started() && (leaps(time) || older)) return learn(time, kind, zone, context);
  to_replay_ = 0;

  if (unreported_ && !undoes) review(number, last, changes);
  const Track& track = undoes ? *before_ : track_;
  const auto stood = forecast(track);
  if (status(track, time) == Status::kOverdue) {
    tell(number, Status::kOverdue, stood->deadline, stood, changes);
  }
  const Outcome outcome = learn(time, kind, zone, context);
  if (!doubts(time)) tell(number, status(track_, time), time, stood, changes);
  return outcome;
}

double Stream::review(std::size_t number, double now, std::vector<Change>& changes) {
  const bool doubted = doubts(now);
  if (unreported_ && !doubted) {
    unreported_ = false;
    const auto stood = forecast(*before_);
    if (status(*before_, leap_) == Status::kOverdue) {
      tell(number, Status::kOverdue, stood->deadline, stood, changes);
    }
    tell(number, status(track_, leap_), leap_, stood, changes);
  }
  const Track& track = doubted && unreported_ ? *before_ : track_;
  const auto next = forecast(track);
  const Status found = status(track, now);
  tell(number, found, now, next, changes);

  double again = doubted && unreported_ ? leap_reached() : intervals::kNever;
  if (next && found != Status::kOverdue) again = std::min(again, next->deadline);
  return found == Status::kTooFrequent ? std::min(again, track.surge()) : again;
}

void Stream::tell(std::size_t number, Status found, double time,
                  const std::optional<Forecast>& stood, std::vector<Change>& changes) {
  const Status alarm = is_alarm(found) ? found : Status::kOnTime;
  if (std::exchange(told_, alarm) == alarm) return;
  changes.push_back(
      {number, alarm, time, stood ? stood->time : kNone, stood ? stood->deadline : kNone});
}

void Stream::expect(double every, double since, std::size_t zone) {
  if (every_ == 0) since_ = since, declared_zone_ = static_cast<std::int32_t>(zone);
  every_ = every;
}

void Stream::teach(const Forecast& first, std::span<const Cue> cues, bool itself, std::size_t zone,
                   const Context& context) {
  if (!started() && every_ == 0) declared_zone_ = static_cast<std::int32_t>(zone);
  cueing_.emplace(first, context.second(zone), itself);
  for (const Cue& cue : cues) cueing_->add_cue(cue.delays, context.settings);
  if (started()) answer(last(), true, context);  // it has gone on since the training
  look_ahead(context);
}

void Stream::answer(double time, bool begins, const Context& context) {
  if (begins) cueing_->answer(time, context.settings);
  if (cues() > 0) return;
  if (track_.warm()) return cueing_.reset();
  if (cueing_->itself() && track_.position().kind != Kind::kOn) {
    cueing_->cue(0, time, context.settings);
  }
}

// A cue that is no later than the stream's last event, or comes during its run, has been answered.
void Stream::cue(std::size_t which, double time, const Context& context) {
  const Track::Position& at = (set_aside_ ? *before_ : track_).position();
  if (at.kind != Kind::kOn && (!started() || time > at.began)) {
    cueing_->cue(which, time, context.settings);
  }
}

void Stream::pause() {
  track_.pause();
  if (before_) before_->pause();
}

void Stream::look_ahead(const Context& context) {
  grace_ = context.settings.grace, min_grace_ = context.settings.min_grace;
  track_.look_ahead(context);
  if (before_) before_->look_ahead(context);
  if (cueing_) cueing_->look_ahead(context.settings);
}

std::optional<Forecast> Stream::forecast(const Track& track) const {
  const Track::Position& at = track.position();
  if (at.paused) return {};
  if (cued(track) && (cueing_->speaks() || !declared(track))) {
    return cueing_->forecast(track.forecast());
  }
  if (!declared(track)) return track.forecast();
  const double from = at.events ? at.began : since_, time = from + every_;
  const double late = std::max(grace_ > 0 ? grace_ : kDeclaredLate * every_, min_grace_);
  return Forecast{time, at.events ? std::max(time - late, from) : from, time + late, time + late};
}

Status Stream::status(const Track& track, double now) const {
  const Track::Position& at = track.position();
  const auto next = forecast(track);
  if (at.paused) return Status::kPaused;
  if (next && now > next->deadline) return Status::kOverdue;
  if (at.failed) return Status::kFailed;
  if (now <= track.surge()) return Status::kTooFrequent;
  if (cued(track) && (cueing_->speaks() || cues() > 0)) return Status::kOnTime;
  if (!track.warm()) return Status::kWarmingUp;
  if (next && next->deadline == intervals::kNever) return Status::kIrregular;
  return at.early ? Status::kEarly : Status::kOnTime;
}

Summary Stream::summary(double now, double coverage) const {
  const bool doubted =
      doubts(now) && (set_aside_ || now >= before_->position().last - patience(*before_));
  const Track& track = doubted ? *before_ : track_;
  const Track::Position &at = track.position(), &all = track_.position();
  auto next = forecast(track);
  if (next && now <= next->deadline) {
    const bool own = !declared(track) && !(cued(track) && cueing_->speaks());
    next = given_silence(own ? track.forecast_at(now, next->deadline) : *next, now, coverage);
  }
  return {.status = status(track, now),
          .kind = at.kind == Kind::kFailed ? Kind::kInstant : at.kind,
          .last = at.events ? at.last : kNone,
          .events = all.events + out_of_order_,
          .duplicates = at.duplicates,
          .out_of_order = out_of_order_ + (all.events - at.events),
          .forecast = next};
}

double Stream::first() const { return started() ? track_.position().first : kNone; }

double Stream::last() const { return started() ? track_.position().last : kNone; }

double Stream::sure() const {
  const Track& track = before_ && since_leap() < kDoubtful ? *before_ : track_;
  return track.position().events >= kDoubtful ? track.position().last : kNone;
}

}  // namespace ltddm::forecast
