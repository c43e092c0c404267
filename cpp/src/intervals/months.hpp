#pragma once

#include <cstdint>
#include <optional>

#include "intervals/law.hpp"

namespace ltddm::intervals {

// The timer of a job that goes by the calendar: the 1st and 15th, every odd date, the last day, the
// second Tuesday, the first weekday of each quarter. Times are seconds on the job's own clock.
//
// A rule gives each day of a month a name, such as "second Tuesday". The job is expected on the
// days whose names it ran on in two of the last three months. The rule that would have made the
// fewest mistakes is followed, if it explains more than a fixed period or a weekly schedule does.
class Months {
 public:
  // The calendar arithmetic holds within this many seconds of 1970.
  static constexpr double kRange = 1e11;

  Months() = default;
  explicit Months(double first);

  void learn(double time);

  // Whether the job has lately run too often for days to tell its runs apart.
  bool crowded() const { return crowd_ >= kCrowd; }

  // `last` is the time of the last event.
  std::optional<Guess> guess(double last, double coverage) const;

  void fields(auto& io) {
    io("months.count", count_, 1, kKept);
    for (Month& month : std::span(months_, count_)) {
      io("months.index", month.index, -kRange / kDay / 28, kRange / kDay / 28);
      io("months.ran", month.ran, 1, UINT32_MAX);
      io("months.breaks", month.breaks, 0, 31);
    }
    for (int* day : {&first_day_, &day_}) io("months.day", *day, -kMostDays, kMostDays);
    io("months.apart", apart_, 0, 2 * kMostDays);
    io("months.lately", lately_, 0, UINT32_MAX);
    io("months.hours", hours_, -kDay, 2 * kDay);
    io("months.crowd", crowd_, 0, kCrowd);
    law_.fields(io);
    if (io.kReads) choose();
  }

 private:
  static constexpr int kKept = 13, kCrowd = 32, kMisses = 32;
  static constexpr double kMostDays = kRange / kDay + 2;

  struct Month {
    int index = 0;             // from January 1970
    std::uint32_t ran = 0;     // a bit for each day
    std::uint16_t breaks = 0;  // its runs that neither a fixed period nor a week foresaw
  };

  double hour() const { return middle(hours_[0], hours_[1], hours_[2]); }
  void mark(int day, bool broke);
  void choose();

  Month months_[kKept];  // those with a run, newest first
  int count_ = 0;
  int first_day_ = 0, day_ = 0;  // of the first run and of the last, from 1970
  int apart_ = 0;                // the days between the last two
  std::uint32_t lately_ = 0;     // a bit for each day up to the last run's, which is the lowest
  float hours_[3] = {};          // the last runs' times of day, in seconds
  int crowd_ = 0;                // the runs on the last day, after its first
  Law<kMisses> law_;

  // These follow from the months before the present one.
  int rule_ = -1;            // none
  int step_ = 1;             // months
  std::uint64_t names_ = 0;  // of the days on which it runs
};

}  // namespace ltddm::intervals
