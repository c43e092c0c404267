#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "forecaster/cueing.hpp"
#include "forecaster/track.hpp"

namespace ltddm::forecast {

inline constexpr const char* kMixedKinds =
    "a stream has either instants or the states 'on' and 'off', but not both";

// One stream: which of its events are believed, what its status is, and what has been reported.
//
// A line that is dated far ahead looks like the end of a long outage, and only what follows tells
// them apart. So such a leap is learned, and the track is also kept as it was before. An event that
// carries on from before the leap brings that track back, and until `now` reaches the leap the
// stream is judged by it.
class Stream {
 public:
  Stream() = default;
  Stream(Track track, std::int64_t out_of_order, bool reported_overdue);

  bool accepts(Kind kind) const { return track_.accepts(kind); }

  Outcome learn(double time, Kind kind, std::size_t zone, const Context& context);

  // Like `learn`, and adds to `changes` what the event shows. `number` is this stream's.
  Outcome follow(std::size_t number, double time, Kind kind, std::size_t zone,
                 const Context& context, std::vector<Change>& changes);

  // Adds to `changes` what has not been reported by `now`, and says when to look again.
  double review(std::size_t number, double now, std::vector<Change>& changes);

  void expect(double every, double since, std::size_t zone);
  void pause();

  void teach(const Forecast& first, std::span<const Cue> cues, bool itself, std::size_t zone,
             const Context& context);
  void forget_lessons() { cueing_.reset(); }
  std::size_t cues() const { return cueing_ && !cueing_->itself() ? cueing_->cues() : 0; }
  void cue(std::size_t which, double time, const Context& context);

  // After `fields` has read it, or the settings have changed.
  void look_ahead(const Context& context);

  // Makes `follow` skip the events that it has had so far, should they come again.
  void await_replay() { to_replay_ = track_.position().events + out_of_order_; }

  std::optional<Forecast> forecast() const { return forecast(set_aside_ ? *before_ : track_); }
  Summary summary(double now, double coverage) const;

  bool set_aside() const { return set_aside_; }
  std::size_t zone() const { return started() ? track_.position().zone : declared_zone_; }

  // Its first event, the last that is beyond doubt, and the last. They are NaN if there is none.
  double first() const;
  double sure() const;
  double last() const;

  void fields(auto& io, std::size_t zones) {
    track_.fields(io, zones);
    before_.fields("stream.before", io, zones);
    cueing_.fields("stream.cueing", io);
    io("stream.leap", leap_, -kLargestTime, kLargestTime);
    io("stream.out_of_order", out_of_order_, 0, intervals::kMostEvents);
    io("stream.behind", behind_, 0, intervals::kMostEvents);
    io("stream.every", every_, 0, kLargestTime);
    io("stream.since", since_, -kLargestTime, kLargestTime);
    io("stream.declared_zone", declared_zone_, 0, static_cast<double>(zones - 1));
    io("stream.set_aside", set_aside_, 0, before_ ? 1 : 0);
    io("stream.unreported", unreported_, 0, before_ ? 1 : 0);
    auto told = static_cast<int>(told_);
    io("stream.told", told, 0, static_cast<int>(Status::kFailed));
    told_ = static_cast<Status>(told);
  }

 private:
  bool started() const { return track_.position().events > 0; }
  std::int64_t since_leap() const { return track_.position().events - before_->position().events; }
  double patience(const Track& track) const;
  bool leaps(double time) const;
  double leap_reached() const;
  bool doubts(double time) const { return before_ && time < leap_reached(); }
  bool go_back(double time);
  void forget_leap();
  void answer(double time, bool begins, const Context& context);

  bool cued(const Track& track) const { return cueing_ && track.position().kind != Kind::kOn; }
  bool declared(const Track& track) const { return every_ > 0 && !track.punctual(); }
  std::optional<Forecast> forecast(const Track& track) const;
  Status status(const Track& track, double now) const;
  void tell(std::size_t number, Status status, double time, const std::optional<Forecast>& stood,
            std::vector<Change>& changes);

  Track track_;
  intervals::Lazy<Track> before_;  // the track as it was before the leap
  intervals::Lazy<Cueing> cueing_;
  double leap_ = 0;
  std::int64_t out_of_order_ = 0;
  std::int64_t behind_ = 0;           // the events in a row that were out of order
  std::int64_t to_replay_ = 0;        // not saved
  double every_ = 0, since_ = 0;      // as `expect` declared them
  double grace_ = 0, min_grace_ = 0;  // from the settings
  std::int32_t declared_zone_ = 0;
  Status told_ = Status::kOnTime;  // the last alarm that was reported, or kOnTime for none
  bool set_aside_ = false;         // the leap is wild, and no event has followed it
  bool unreported_ = false;        // the outage that the leap would end
};

// The stream in a place that may have been empty.
inline Stream& made(std::unique_ptr<Stream>& stream) {
  if (!stream) stream = std::make_unique<Stream>();
  return *stream;
}

}  // namespace ltddm::forecast
