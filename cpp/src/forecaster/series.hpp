#pragma once

#include "forecaster/breaks.hpp"
#include "forecaster/openings.hpp"
#include "forecaster/record.hpp"
#include "forecaster/surge.hpp"
#include "forecaster/weighting.hpp"
#include "intervals/cycle.hpp"
#include "intervals/pace.hpp"
#include "intervals/week.hpp"

namespace ltddm::forecast {

// When an event came, in seconds from 1970. Plain numbers have no such time.
struct Moment {
  double second = 0;  // its length in the user's unit, or 0 for plain numbers
  double wall = 0;    // on the clock of its zone
  double own = 0;     // on the clock that the stream keeps, which need not change for the summer
};

// What is enough to build a series anew. Lengths are in the user's unit, and lists oldest first.
struct Memory {
  struct Silence {
    double start = 0, length = 0;  // on the wall clock
  };

  double unit = 1;
  std::vector<float> gaps, slots;  // in units
  int slot = 0;                    // the place in the timetable,
  double since = 0, jitter = 0;    // and its standard deviation, in units
  std::vector<Silence> silences;
};

// One series of intervals, in the user's unit: its timers, and their weighting. Inside, intervals
// are counted in units of the first, so that nothing depends on the user's.
class Series {
 public:
  Series() = default;
  Series(const Memory& memory, const Moment& last, const Settings& settings);

  // The interval that ends at `moment`. Each call is to be followed by one of `look_ahead`.
  void learn(double gap, const Moment& moment);
  Verdict look_ahead(const Moment& last, const Settings& settings);

  // Lets a wait go by that is not to be learned.
  void pass(double gap);

  // The last gap, as the clock that was not believed read it, was longer by `more`.
  void doubt(double more) { cycle_.doubt(more / unit_); }

  std::int64_t count() const { return history_.count; }
  double usual() const { return pace_.usual(history_) * unit_; }
  bool warm() const { return count() >= kWarm || pace_.tight() || cycle_.found(); }

  bool punctual() const { return record_.punctual(); }

  // For how long after the last event it is too frequent. A rush is no news in a fitful series.
  double surge() const { return record_.fitful() ? 0 : surge_.lasts(usual()); }

  // Whether an interval of this length, give or take `slack`, is expected or remembered.
  bool knows(double gap, double slack) const;

  // Whether an interval is between two lines of one run.
  bool continues_run(double gap) const {
    return openings_ && openings_->continues_run(gap / unit_);
  }

  // Whether an interval is a tiny part of any that is remembered.
  bool tiny(double gap) const;

  void fields(auto& io) {
    io("series.unit", unit_, kLeastUnit, 4 * kLargestTime);
    history_.fields(io);
    io.require(count() > 0);
    pace_.fields(io, history_);
    cycle_.fields(io, history_.size());
    openings_.fields("series.openings", io);
    months_.fields("series.months", io);
    week_.fields("series.week", io);
    weighting_.fields(io);
    surge_.fields(io);
    record_.fields(io);
    breaks_.fields("series.breaks", io);
  }

 private:
  static constexpr int kWarm = 11;  // intervals
  static constexpr int kCycleMisses = 64;
  static constexpr double kLeastUnit = 1e-250;
  using Cycle = intervals::Cycle<intervals::History::kLength, kCycleMisses>;

  std::span<const float> gaps() const { return std::span(history_.gaps, history_.size()); }
  void learn_openings(double gap, double usual, const Moment& moment);
  void learn_week(double seconds, const Moment& moment);
  void learn_record(double gap, const Moment& moment);
  void allow_for_break(Verdict& verdict, const Moment& last) const;
  bool like_a_period() const;
  bool clockwork() const;

  // `wall` is the time of the last event, and `second` is as in Terms.
  double earned(double due, double wall, double second) const;
  double excused(double wait, double wall, double second) const;
  bool recurs(double second) const;

  intervals::History history_;
  intervals::Pace pace_;
  Cycle cycle_;
  double unit_ = 1;
  intervals::Lazy<Openings> openings_;
  intervals::Lazy<intervals::Months> months_;
  intervals::Lazy<intervals::Week> week_;
  Weighting weighting_;
  Surge surge_;
  Record record_;
  intervals::Lazy<Breaks> breaks_;
  double unforeseen_ = 0;  // a longer interval is a break, which follows from the rest
};

}  // namespace ltddm::forecast
