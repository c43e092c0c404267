#include "timer_net/timers/wall.hpp"

#include <chrono>
#include <cmath>

#include "base/maths.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kWeek = 7 * kDay, kMonth = 30 * kDay, kQuarter = kHour / 4, kMinute = 60;
constexpr double kThursday = 3 * kDay;     // 1970 began this long after the start of a Monday
constexpr double kMostDays = 1e6;          // from 1970: the calendar stands still beyond
constexpr double kMostPeriodsMissed = 64;  // after which a stream's own clock has no reading
constexpr int kLongestRota = 128, kSeasons[] = {2, 3, 4, 6, 12};
constexpr std::size_t kDatesTried = 400, kEventsForDates = 20'000;

double modulo(double value, double period) { return value - period * std::floor(value / period); }

// The middle of a step is clear of any rounding at midnight.
double middle_of(const Calendar& calendar, double step) {
  return calendar.origin + (step + 0.5) * calendar.step;
}

// The period of the wall clock in which a step of the calendar lies.
struct Turn {
  // The wall clock is taken to be `ahead` by so many seconds.
  Turn(const Calendar& calendar, double step, double period, double ahead = 0) {
    const Reading offset = Wall::offset(calendar, step);
    const double shift = offset.origin + ahead + (period == kWeek ? kThursday : 0);
    number = std::floor((middle_of(calendar, step) + shift) / period);
    begin = (number * period - shift - calendar.origin) / calendar.step;
    until =
        std::max(std::min(std::ceil(begin + period / calendar.step - 0.5), offset.until), step + 1);
  }

  double number;        // since 1970
  double begin, until;  // as steps: where it began, and where it ends or the offset changes
};

std::chrono::year_month_day date_of(double day) {
  return std::chrono::sys_days{std::chrono::days(static_cast<int>(day))};
}

double month_of(double day) {
  const auto date = date_of(day);
  return 12. * int{date.year()} + unsigned{date.month()} - 1;
}

double days_left(double day) {
  const auto date = date_of(day);
  return unsigned{(date.year() / date.month() / std::chrono::last).day()} - unsigned{date.day()};
}

// The first steps of the calendar at which a mark came.
std::vector<double> steps_of(const Past& past, int mark, std::size_t most) {
  std::vector<double> steps;
  for (const double place : past.line[mark]) {
    const double step = past.on_calendar(place);
    if (std::abs(middle_of(past.calendar, step)) < kMostDays * kDay) steps.push_back(step);
    if (steps.size() == most) break;
  }
  return steps;
}

// The log likelihood ratio for each place in a period having its own chance of being active, less a
// penalty for those chances. The active days or months are distinct and in rising order.
double periodicity(std::span<const double> active, int period) {
  constexpr double kNatsForRun = 3;  // of places that are used
  const double all = active.back() - active.front() + 1;
  if (all < 2.5 * period) return 0;
  const auto fit = [](double some, double of) {
    return some > 0 && some < of
               ? some * maths::log(some / of) + (of - some) * maths::log(1 - some / of)
               : 0;
  };
  std::vector<double> counts(period);
  for (const double one : active) ++counts[static_cast<int>(one - active.front()) % period];
  double nats = -fit(static_cast<double>(active.size()), all);
  for (int place = 0; place < period; ++place) {
    nats += fit(counts[place], std::ceil((all - place) / period)) - (counts[place] > 0 ? 1 : 0) -
            kNatsForRun / period;
  }
  return nats;
}

// Of the rotas and seasons, the one that suits an output's dates best, if any does.
void find_periods(const Past& past, int output, std::vector<Timer>& found) {
  constexpr double kLeastNats = 4, kMostActive = 0.9;
  constexpr double kLeastWorth = 0.15;  // in nats for each day or month with events
  std::vector<double> dates;
  for (const double step : steps_of(past, output, kEventsForDates)) {
    if (dates.size() == kDatesTried) break;
    const double day = Wall::day_of(past.calendar, step);
    if (dates.empty() || day != dates.back()) dates.push_back(day);
  }
  const auto search = [&](Wall::Form form, std::span<const int> periods) {
    std::ranges::sort(dates);
    dates.erase(std::unique(dates.begin(), dates.end()), dates.end());
    const auto active = static_cast<double>(dates.size());
    if (active < 3 || active > kMostActive * (dates.back() - dates.front() + 1)) return;
    std::pair best(std::max(kLeastNats, kLeastWorth * active), 0);
    for (const int period : periods) best = std::max(best, {periodicity(dates, period), period});
    const Timer timer{{Wall::kNumber, form, best.second}};
    if (best.second > 0 && best.second != 7 && std::ranges::count(found, timer) == 0) {
      found.push_back(timer);
    }
  };
  // A rota shows in the distances from one date to the next few, so only those are tried.
  std::vector<int> rotas{7};
  std::array<std::size_t, kLongestRota + 1> apart{};
  std::ranges::sort(dates);
  for (std::size_t i = 0; i < dates.size(); ++i) {
    for (std::size_t j = i + 1; j < dates.size() && dates[j] - dates[i] <= kLongestRota; ++j) {
      ++apart[static_cast<std::size_t>(dates[j] - dates[i])];
    }
  }
  for (int days = 2; days <= kLongestRota; ++days) {
    if (2 * apart[days] > dates.size() && apart[days] > apart[days - 1]) rotas.push_back(days);
  }
  search(Wall::kRota, rotas);
  for (double& date : dates) date = month_of(date);
  search(Wall::kSeason, kSeasons);
}

// A clock of its own for an output that comes at one time of the day or week. It starts as the
// last few events set it.
void find_own_time(const Past& past, int output, std::vector<Timer>& found) {
  constexpr double kLeastSlack = 60, kMostSlack = kHour / 3, kSlackInErrors = 3;
  constexpr std::size_t kLastFew = 5;
  const double interval = past.hearing.marks[output].interval * past.calendar.step;
  const double period = std::abs(interval - kWeek) < kDay ? kWeek : kDay;
  std::vector<double> times;
  for (const double step : steps_of(past, output, kDatesTried)) {
    times.push_back((step - Turn(past.calendar, step, period).begin) * past.calendar.step);
  }
  if (times.size() <= kLastFew) return;
  std::vector<double> errors, last_few;
  for (std::size_t i = 1; i < times.size(); ++i) {
    errors.push_back(std::abs(std::remainder(times[i] - times[i - 1], kDay)));
    if (i + kLastFew >= times.size())
      last_few.push_back(std::remainder(times[i] - times.back(), period));
  }
  const double slack = kLeastSlack + kSlackInErrors * upper_median(errors);
  if (slack > kMostSlack) return;
  found.push_back({{Wall::kNumber, Wall::kOwnTime, output, static_cast<float>(period), 0,
                    static_cast<float>(slack),
                    static_cast<float>(modulo(times.back() + upper_median(last_few), period))}});
}

}  // namespace

double Wall::weekly_period(const Dial& dial) {
  constexpr double kPeriods[] = {kHour, kDay, kWeek, kWeek};
  return dial.primitive == kNumber && dial.form <= kWeekday ? kPeriods[dial.form] : 0;
}

std::vector<Dial> Wall::timetable(const Calendar& calendar) {
  std::vector<Dial> dials{{kNumber, kWeekday}, {kNumber, kDaysLeft}, {kNumber, kDayOfMonth}};
  if (calendar.step <= kDay / 2) dials.push_back({kNumber, kTimeOfDay});
  if (calendar.step <= kQuarter) dials.push_back({kNumber, kTimeOfHour});
  return dials;
}

Reading Wall::offset(const Calendar& calendar, double step) {
  const std::vector<double>& changes = calendar.zone.changes;
  if (changes.empty()) return {calendar.zone.offset(0)};
  const auto change = std::ranges::upper_bound(changes, middle_of(calendar, step));
  const double until =
      change == changes.end() ? kNever : (*change - calendar.origin) / calendar.step;
  return {calendar.zone.offsets[change - changes.begin()], 0,
          std::max(std::ceil(until - 0.5), step + 1)};
}

double Wall::day_of(const Calendar& calendar, double step) {
  return std::floor((middle_of(calendar, step) + offset(calendar, step).origin) / kDay);
}

// A period is read if the data goes round it twice, in steps that are fine enough.
void Wall::search(const Past& past, std::vector<Timer>& found) {
  const Calendar& calendar = past.calendar;
  if (!calendar.zone.dated || calendar.step > kDay) return;
  const auto add = [&](Form form, double period, double coarsest, int of = 0) {
    if (past.steps * calendar.step >= 2 * period && calendar.step <= coarsest) {
      found.push_back({{kNumber, form, of}});
    }
  };
  add(kTimeOfHour, kHour, kHour / 4), add(kTimeOfDay, kDay, kDay / 2);
  // With few events it could only repeat the time of day and the weekday, or fit their chance.
  constexpr std::size_t kFewestInWeek = 14;
  if (past.events >= kFewestInWeek) add(kTimeOfWeek, kWeek, kDay / 2);
  add(kWeekday, kWeek - kDay, kDay);  // twelve days already hold most weekdays twice
  add(kDayOfMonth, kMonth, kDay), add(kDaysLeft, kMonth, kDay);
  if (!calendar.holidays.empty()) found.push_back({{kNumber, kHoliday}, {0.5f}});
  for (int output = 0; past.hearing.is_output(output); ++output) {
    find_periods(past, output, found);
    // A daily or weekly job may be moved to another hour.
    const double interval = past.hearing.marks[output].interval * calendar.step;
    if (interval <= kDay - kHour || interval >= kWeek + kDay) continue;
    if (past.tracks.size() > 1 || calendar.step > kHour) continue;
    find_own_time(past, output, found);
  }
}

bool Wall::can_read(const Dial& dial, const Hearing&) {
  if (dial.form == kOwnTime) return dial.period == kDay || dial.period == kWeek;
  return (dial.form != kRota && dial.form != kSeason) || dial.of > 0;
}

// An event that comes on top of the usual one is no sign that the job has moved.
void Wall::note(const Heard& heard, const Recent& recent) {
  for (auto& [dial, ahead, early_before] : own_) {
    const Calendar& calendar = *recent.calendar;
    if (heard.mark != dial.of) continue;
    const double step = recent.placed(heard.step);
    const double time = (step - Turn(calendar, step, dial.period).begin) * calendar.step;
    const double early = std::remainder(dial.offset - time, kDay);
    const double before = std::exchange(early_before, early),
                 off = std::remainder(early - ahead, kDay);
    if (std::abs(off) <= dial.slack || (heard.step - heard.last) * calendar.step < kDay / 2)
      continue;
    const bool again = std::abs(std::remainder(early - before, kDay)) <= dial.slack;
    const bool summer =
        calendar.zone.changes.empty() && std::abs(std::abs(off) - kHour) <= dial.slack;
    if (!again && !summer) continue;
    // Jobs are moved by round amounts, and rounding keeps the error of these two events out.
    const bool quarters = std::abs(std::remainder(off, kQuarter)) <= dial.slack;
    const double grain = !again ? kHour : quarters ? kQuarter : kMinute;
    ahead = std::remainder(ahead + grain * std::round(off / grain), kDay);
  }
}

// A reading holds until its period ends, or the zone's offset changes.
Reading Wall::read(const Dial& dial, int part, const Recent& recent, double own_step) const {
  const Calendar& calendar = *recent.calendar;
  const double step = recent.placed(own_step), first = recent.first;
  if (!(std::abs(middle_of(calendar, step)) < kMostDays * kDay)) return {0};
  const auto time_in = [&](double period, double ahead) {
    const Turn turn(calendar, step, period, ahead);
    return Reading{turn.begin - first, 1 / calendar.step, turn.until - first};
  };
  if (dial.form <= kTimeOfWeek) return time_in(weekly_period(dial), 0);
  if (dial.form == kOwnTime) {
    const double silence = (own_step - std::max(recent.last(dial.of), 0.0)) * calendar.step;
    Reading reading = time_in(dial.period, own_[part].ahead);
    const double lost =
        own_step + std::ceil((kMostPeriodsMissed * dial.period - silence) / calendar.step);
    reading.until = std::min(reading.until, lost);
    return own_step < lost ? reading : kNotYet;
  }
  const Turn today(calendar, step, kDay);
  const auto date = [&](double level) { return Reading{level, 0, today.until - first}; };
  switch (dial.form) {
    case kWeekday:
      return date(1 + modulo(today.number + kThursday / kDay, 7));
    case kDayOfMonth:
      return date(unsigned{date_of(today.number).day()});
    case kDaysLeft:
      return date(days_left(today.number));
    case kRota:
      return date(modulo(today.number, dial.of));
    case kSeason:
      return date(modulo(month_of(today.number), dial.of));
    case kHoliday: {
      // It need not be read again until the eve of the next, however the clocks change.
      const auto next = std::ranges::lower_bound(calendar.holidays, today.number);
      const double days = next == calendar.holidays.end() ? kNever : *next - today.number;
      Reading reading = date(days == 0);
      reading.until += std::floor(std::max(days - 2, 0.0) * kDay / calendar.step);
      return reading;
    }
    default: {  // it turns over half a day from that time
      const double then = recent.placed(recent.last(dial.of)), day = kDay / calendar.step;
      if (then == -kNever) return kNotYet;
      const double same = today.begin + (then - Turn(calendar, then, kDay).begin);
      const double nearest = same + day * std::floor((step - same) / day + 0.5);
      const double until = std::min(std::max(std::ceil(nearest + day / 2), step + 1), today.until);
      return {nearest - first, 1, until - first};
    }
  }
}

}  // namespace ltddm::timer_net
