#include "forecast/calendar.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

namespace ltddm::forecast {
namespace {

using namespace std::chrono;

constexpr double kMonth = 30.436875 * kDay;
constexpr double kSlack = 3 * 3600;  // more than a change of offset
constexpr int kMostInMonth = 4;

// Each rule gives the day in a month that corresponds to a day in another.
using Rule = sys_days (*)(sys_days, year_month);

sys_days first_of(year_month month) { return month / 1; }
sys_days last_of(year_month month) { return month / last; }
year_month month_of(year_month_day date) { return date.year() / date.month(); }

sys_days nearest_weekday(sys_days date, int direction) {
  while (weekday(date) == Saturday || weekday(date) == Sunday) date += days(direction);
  return date;
}

constexpr Rule kRules[] = {
    [](sys_days date, year_month to) {
      return std::min(first_of(to) + (date - first_of(month_of(date))), last_of(to));
    },
    [](sys_days date, year_month to) { return last_of(to) - (last_of(month_of(date)) - date); },
    [](sys_days date, year_month to) {
      return sys_days(to / year_month_weekday(date).weekday_indexed());
    },
    [](sys_days date, year_month to) { return sys_days(to / weekday(date)[last]); },
    [](sys_days, year_month to) { return nearest_weekday(first_of(to), 1); },
    [](sys_days, year_month to) { return nearest_weekday(last_of(to), -1); },
};

double apply(Rule rule, double time, int ahead) {
  // A job that is due at midnight may be logged a moment before it.
  const sys_days date{days(static_cast<int>(std::floor((time + 60) / kDay)))};
  return time +
         kDay * static_cast<double>((rule(date, month_of(date) + months(ahead)) - date).count());
}

struct Evidence {
  std::size_t events = 0;  // the latest ones that the rule explains
  int months = 12;         // from each to the one that it follows from
};

Evidence test(Rule rule, std::span<const double> times, std::size_t shift) {
  Evidence found;
  for (std::size_t& i = found.events; i + shift < times.size(); ++i) {
    const double apart = std::round((times[i] - times[i + shift]) / kMonth);
    if (apart < 1 || apart > 12) break;
    const int ahead = static_cast<int>(apart);
    if (std::abs(apply(rule, times[i + shift], ahead) - times[i]) > kSlack) break;
    found.months = std::min(found.months, ahead);  // a missed month does not lengthen the schedule
  }
  return found;
}

}  // namespace

std::optional<double> next_by_calendar(std::span<const double> times) {
  if (times.empty() || times.front() > 1e11 || times.back() < -1e11) return {};
  // Every fourth week looks like the same weekday of each month, for a few months.
  bool even = true;
  for (std::size_t i = 2; i < std::min<std::size_t>(times.size(), 13); ++i) {
    even = even && std::abs((times[i - 1] - times[i]) - (times[0] - times[1])) < kSlack;
  }
  if (even) return {};
  std::optional<double> best;
  std::size_t most = 0;
  for (std::size_t shift = 1; shift <= kMostInMonth; ++shift) {
    for (const Rule rule : kRules) {
      const Evidence found = test(rule, times, shift);
      if (found.events < 3 * shift || found.events <= most) continue;
      most = found.events;
      best = apply(rule, times[shift - 1], found.months);
    }
  }
  return best;
}

}  // namespace ltddm::forecast
