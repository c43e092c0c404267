#pragma once

#include <memory>
#include <optional>

#include "forecast/series.hpp"
#include "forecast/silences.hpp"
#include "ltddm/forecaster.hpp"

namespace ltddm::forecast {

struct Settings {
  double coverage, min_gap;
  std::span<const Zone> zones;
};

// Turns a stream's events into the intervals that its series learn, and their outlook into times.
class Stream {
 public:
  Stream() = default;
  Stream(double time, Kind kind, std::size_t zone);
  Stream(const Stream& other);

  bool accepts(Kind kind) const {
    return (kind == Kind::kInstant) == (now_.kind == Kind::kInstant);
  }

  // False if the event is out of order.
  bool learn(double time, Kind kind, std::size_t zone, const Settings& settings);
  void pause() { now_.paused = true; }

  std::optional<Forecast> forecast() const;
  Summary summary(double now) const;

  void write(Writer& writer);
  void read(Reader& reader, const Settings& settings);

 private:
  // The series of the interval that is under way: waits first, then durations.
  std::unique_ptr<Series>& current() { return series_[now_.kind == Kind::kOn]; }
  const Series* current() const { return series_[now_.kind == Kind::kOn].get(); }

  bool repeats_last(double time, Kind kind, double min_gap);
  void learn_interval(double time, const Settings& settings);
  void learn_across(double gap, double change, bool clear, double coverage);
  void look_ahead(const Settings& settings);
  void allow_for_change(const Zone& zone, double gap);
  std::optional<double> by_calendar(const Zone& zone) const;
  void fields(auto& io);

  struct {
    double began = 0;     // the interval that is under way
    double last = 0;      // the latest time seen, which is later if it was a near-duplicate's
    double previous = 0;  // the length of the last interval that had one
    Kind kind = Kind::kInstant;
    std::int32_t zone = 0;
    std::int64_t events = 1, duplicates = 0, out_of_order = 0;
    std::int64_t stray_at = -1;  // the intervals learned when a stray was last ignored
    bool paused = false, early = false;
    bool wall = true;  // whether it keeps to the wall clock when the offset changes
    Forecast next{};
    double soonest = 0;     // before this an event is early
    double unforeseen = 0;  // an interval longer than this is news to the series
  } now_;
  Silences silences_;
  std::unique_ptr<Series> series_[2];
};

}  // namespace ltddm::forecast
