#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "ltddm/control.hpp"
#include "ltddm/fields.hpp"
#include "ltddm/zone.hpp"

// Online forecasts of each stream's next event. Bad input throws BadValue and changes nothing. Like
// a standard container, a forecaster needs a lock to be changed from several threads.
namespace ltddm::forecast {

inline constexpr double kLargestTime = 1e200;
inline constexpr std::size_t kMostStreams = 1'000'000;

struct Forecast {
  double time, earliest, latest;  // the next event, and the band around it
  double deadline;                // after this the stream is overdue; infinite if it has none
};

// In place of a time, or of a forecast, that a stream does not have.
inline constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
inline constexpr Forecast kNoForecast{kNone, kNone, kNone, kNone};

// A failure is an instant in a stream of instants, and ends the run in a stream of runs.
enum class Kind : std::int8_t { kInstant, kOn, kOff, kFailed };

enum class Status : std::int8_t {
  kWarmingUp,
  kOnTime,
  kEarly,
  kOverdue,
  kPaused,
  kTooFrequent,
  kFailed,
  kIrregular  // it has warmed up, but has earned no deadline
};

// What became of an event.
enum class Outcome : std::int8_t {
  kLearned,
  kSameRun,     // learned, as a further line of a job that logs several in each run
  kDuplicate,   // a repeat, a stray, or a line within `min_gap` of the last
  kOutOfOrder,  // older than its stream's last, and so only counted
  kSetAside,    // so far ahead that it is not believed until a later event follows it
  kCorrected,   // learned, and it showed that the events just before it were wrongly dated
  kMixed,       // an instant in a stream of runs, or the reverse: `follow` leaves it out
  kReplayed,    // `follow` had it before the forecaster was saved
};

// The timers of a stream. Of two that are both sure, the later one leads.
enum Timer { kPace, kCycle, kMonths, kOpenings, kHabit, kWeek, kTimers };

struct Settings {
  double coverage = 0.9;  // the share of events that a band holds
  double min_gap = 0;     // instants less than this apart are one event
  double grace = 0;       // unless 0, a deadline is this long after the forecast
  unsigned muted = 0;     // a bit for each Timer that is to abstain, which shows what it is worth
  double min_grace = 0;   // a deadline is at least this long after the forecast
};

struct Summary {
  Status status;
  Kind kind;    // whether it is a stream of instants, or on or off
  double last;  // the latest time seen, or NaN
  std::int64_t events, duplicates, out_of_order;
  std::optional<Forecast> forecast;
};

// A stream has become overdue, too frequent or failed, or is kOnTime again.
struct Change {
  std::size_t stream;
  Status status;
  double time;
  double predicted, deadline;  // that stood until then, or NaN
};

// `kinds` is empty if all are instants.
struct Batch {
  std::span<const std::int64_t> streams;
  std::span<const double> times;
  std::span<const Kind> kinds;
  std::size_t zone = 0;
};

// The streams of a file of format 1, which listed their numbers in a fixed order.
struct Format1 {
  std::span<const double> doubles;
  std::span<const float> floats;
  std::span<const std::uint16_t> shorts;
  std::span<const std::int64_t> overdue;  // those that a watch had reported
};

// An event of another stream that one follows soon after, and examples of how soon. A stream whose
// one cue is itself is given its intervals, which serve until it has warmed up.
struct Cue {
  std::size_t source;
  bool ends;  // whether it is the end of the source's run, and not its start
  std::vector<double> delays;
};

class Stream;
struct Context;

// Streams are numbered by the caller, and exist from their first event or from `expect`.
class Forecaster {
 public:
  // Zone 0 is that of plain numbers.
  explicit Forecaster(const Settings& settings = {});
  Forecaster(Forecaster&&) noexcept;
  Forecaster& operator=(Forecaster&&) noexcept;
  ~Forecaster();

  void configure(const Settings& settings);
  std::size_t add_zone(Zone zone);

  // Days since 1970, ascending, on which a stream may rest until it has shown that it does not.
  void set_holidays(std::vector<std::int64_t> days);

  Outcome learn(std::size_t stream, double time, Kind kind = Kind::kInstant, std::size_t zone = 0);

  // Learns in order of time, and writes the forecast that stood before each event (NaN if none).
  // If it is stopped, nothing is learned.
  std::vector<Outcome> learn(const Batch& batch, std::span<Forecast> before,
                             const Control& control = {});

  // Learns in the order given, and adds to `changes` the alarms that began and ended meanwhile.
  std::vector<Outcome> follow(const Batch& batch, std::vector<Change>& changes);

  // The streams whose alarm at `now` is not the one that this or `follow` last gave for them.
  std::vector<Change> changes(double now);

  // Unless it has warmed up and is punctual, a stream is due `every` after its last event, or after
  // `since`.
  void expect(std::size_t stream, double every, double since, std::size_t zone = 0);

  // Tells of a stream what a network knows: its next event, and its cues. A cued stream is due only
  // once a cue has come.
  void teach(std::size_t stream, const Forecast& first, std::span<const Cue> cues,
             std::size_t zone = 0);
  void forget_lessons();

  bool holds(std::size_t stream) const;
  std::size_t zone(std::size_t stream) const;
  std::optional<Forecast> predict(std::size_t stream) const;
  Summary summary(std::size_t stream, double now) const;
  void pause(std::size_t stream);
  void forget(std::size_t stream);

  // The latest time of any event, leaving out those that are wildly far from all the rest.
  std::optional<double> latest() const;

  // `restore` replaces all streams with the saved ones, numbered from 0. There must be `count`.
  Fields state(std::span<const std::int64_t> streams) const;
  void restore(const Fields& fields, std::size_t count);
  void restore(const Format1& saved, std::size_t count);

 private:
  // What a look at all streams needs of each, kept together so that the look is quick.
  struct Entry {
    double due;                // its alarm cannot change before this
    double first, sure, last;  // its first event, the last that is beyond doubt, and the last
  };

  // From the source of a cue to the stream that it cues.
  struct Link {
    std::size_t target, which;
    bool ends;
  };

  Context context() const;
  bool linked(std::size_t stream) const { return links_.contains(stream); }
  void link(std::size_t source, const Link& link);
  void unlink(std::size_t target);
  void pass_on(std::size_t source, double time, Kind kind, Outcome outcome);
  Stream& known(std::size_t stream) const;
  void check(std::size_t stream, double time, std::size_t zone) const;
  void check(const Batch& batch) const;
  void make_room(std::size_t stream);
  void note(std::size_t stream);
  void settle(const Batch& batch, std::span<Outcome> outcomes) const;
  void replace(std::vector<std::unique_ptr<Stream>> streams);

  Settings settings_;
  std::vector<Zone> zones_;
  std::vector<std::int64_t> holidays_;
  std::vector<std::unique_ptr<Stream>> streams_;
  std::vector<Entry> entries_;
  std::unordered_map<std::size_t, std::vector<Link>> links_;  // of every source and every target
};

}  // namespace ltddm::forecast
