#pragma once

#include "timer_net/timers/past.hpp"
#include "timer_net/timers/recent.hpp"

namespace ltddm::timer_net {

// The wall clock and the calendar: the place in a period of seconds, of days or of months.
class Wall {
 public:
  static constexpr int kNumber = 7;
  enum Form {
    kTimeOfHour,  // in seconds
    kTimeOfDay,
    kTimeOfWeek,  // from the start of Monday
    kWeekday,     // from 1 for Monday
    kDayOfMonth,
    kDaysLeft,  // in the month
    kRota,      // the day in a period of `of` days, counted from the start of 1970
    kSeason,    // the month in a period of `of` months, from 0 for a January
    kSameTime,  // the steps past the time of day at which the mark `of` last came
    // The time in a day or a week of `period` seconds, on a clock that is set so that the mark `of`
    // comes at `offset`, give or take `slack`. It is set anew when two events in a row agree on
    // another time, or at once for an hour's change in data with no summer time of its own.
    kOwnTime,
    kHoliday,  // 1 on one of the calendar's holidays
  };
  static constexpr unsigned kTime = kOnWall | kRuns | kHearsNone,
                            kDate = kOnWall | kNominal | kHearsNone,
                            kOwn = kOnWall | kRuns | kOfMark | kHearsNamed | kForetells;
  // A job keeps to the wall clock when the clocks change, and is on time tomorrow if late today.
  static constexpr float kKept = kSturdyByItself, kFollowsMoves = 1.32f;
  static constexpr Kind kKinds[] = {
      {"time of hour",
       {"the time past the hour", "at {range} past the hour"},
       Unit::hour,
       kTime,
       kKept},
      {"time of day", {"the time of day", "at {range}"}, Unit::wall, kTime, kKept},
      {"time of week", {"the time of the week"}, Unit::week, kTime, kKept},
      {"weekday", {"the weekday", "on {range}"}, Unit::weekday, kDate, kKept},
      {"day of month",
       {"the day of the month", "on day {range} of the month"},
       Unit::count,
       kDate,
       kKept},
      {"days left",
       {"the days left in the month", "with {range} days of the month left",
        "on the last day of the month"},
       Unit::count,
       kDate,
       kKept},
      {"rota",
       {"the day in a rota of {of} days", "on {days} in every {of}"},
       Unit::count,
       kDate,
       kKept},
      {"season", {"the month in a period of {of} months", "in {range}"}, Unit::month, kDate, kKept},
      {"same time", {"the time past the hour of day at which {} last"}, Unit::offset, kOwn},
      {"own time", {"the time on a clock that is set by when {}"}, Unit::wall, kOwn, kFollowsMoves},
      {"holiday",
       {"whether it is a holiday", "on holidays", "on other days"},
       Unit::flag,
       kDate,
       kKept},
  };

  // The seconds in which a dial's readings repeat, if they do so each week, and otherwise 0.
  static double weekly_period(const Dial& dial);

  static bool is_monthly(const Dial& dial) {
    return dial.primitive == kNumber && (dial.form == kDayOfMonth || dial.form == kDaysLeft);
  }

  // The dials in which people state a timetable, of those that steps of this calendar can resolve.
  static std::vector<Dial> timetable(const Calendar& calendar);

  // The zone's offset at a step of the calendar, as a level.
  static Reading offset(const Calendar& calendar, double step);

  // The day since 1970 on the wall clock at such a step.
  static double day_of(const Calendar& calendar, double step);

  static void search(const Past& past, std::vector<Timer>& found);
  static bool can_read(const Dial& dial, const Hearing& hearing);

  explicit Wall(const Hearing&) {}
  int add(const Dial& dial, const Hearing&) {
    return dial.form == kOwnTime ? part_for(own_, dial) : 0;
  }
  void note(const Heard& heard, const Recent& recent);
  Reading read(const Dial& dial, int part, const Recent& recent, double step) const;

  void fields(auto& io) {
    for (Own& own : own_) {
      io("memory.ahead", own.ahead, -kDay, kDay);
      io("memory.early", own.early, -kDay, kDay);
    }
  }

 private:
  struct Own {
    Dial dial;
    double ahead = 0;  // the seconds by which the clock has been put forward
    double early = 0;  // and by which the last event came before `offset`
  };

  std::vector<Own> own_;
};

}  // namespace ltddm::timer_net
