#pragma once

#include "forecast/band.hpp"
#include "forecast/cycle.hpp"
#include "forecast/repeats.hpp"
#include "timers/committee.hpp"

namespace ltddm::forecast {

// One series of intervals, in the user's unit. The committee forecasts it, unless a cycle leads.
class Series {
 public:
  void learn(double gap, double coverage);
  void pass(double gap) { cycle_.pass(gap / unit_); }
  void doubt(double more) { cycle_.doubt(more / unit_); }

  std::int64_t count() const { return history_.count; }
  double gap(int age) const { return history_.gaps[age] * unit_; }
  double usual() const { return committee_.median(history_) * unit_; }
  bool warm() const { return count() >= 11 || band_.tight() || cycle_.leads(); }

  // Whether an interval of this length, give or take `slack`, is expected or remembered.
  bool knows(double gap, double slack) const;

  // Whether a cycle leads that has a slot about as long as this.
  bool timetables(double gap) const {
    return cycle_.leads() && 1.1 * cycle_.longest() * unit_ > gap;
  }

  // Whether an interval is a tiny part of any that is remembered.
  bool tiny(double gap) const;

  Outlook outlook(double coverage) const;

  void fields(auto& io) {
    io(unit_, 1e-250, 4 * kLargestTime);
    history_.fields(io);
    io.require(count() > 0);
    committee_.fields(io, history_);
    io(proposal_, kShortest, kLongest);
    band_.fields(io);
    repeats_.fields(io, history_);
    cycle_.fields(io);
  }

 private:
  double unit_ = 1;
  float proposal_ = 1;
  History history_;
  Committee committee_;
  Band band_;
  Repeats repeats_;
  Cycle cycle_;
};

static_assert(sizeof(Series) <= 7560, "with its stream, a series must fit in 8 KB");

}  // namespace ltddm::forecast
