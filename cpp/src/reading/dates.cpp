#include "ltddm/dates.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <optional>
#include <tuple>

#include "reading/spelling.hpp"

namespace ltddm::dates {
namespace {

using cells::Problem;
using spelling::is;
using spelling::Rest;

constexpr std::int64_t kSecond = 1'000'000'000, kDay = 86'400;
constexpr int kFirstYear = 1678, kLastYear = 2261;  // what nanoseconds in 64 bits can hold
constexpr int kPivot = 69;                          // POSIX takes 69 as 1969, and 68 as 2068
constexpr std::size_t kLongestCell = 80, kLongestZone = 5, kMostDigits = 6;
constexpr std::string_view kMonths[] = {"jan", "feb", "mar", "apr", "may", "jun",
                                        "jul", "aug", "sep", "oct", "nov", "dec"};
// The weekdays, and the words in "14th at 10:00" and "2025-03-14T10:00".
constexpr std::string_view kNoise[] = {"t",   "mon", "tue", "wed", "thu", "fri", "sat",
                                       "sun", "st",  "nd",  "rd",  "th",  "at"};

// Of at most nine digits.
int value(std::string_view digits) {
  int sum = 0;
  for (const char digit : digits) sum = sum * 10 + (digit - '0');
  return sum;
}

// Takes minutes or seconds, or else gives -1.
int sexagesimal(Rest& rest) {
  const auto found = rest.digits();
  return found.size() == 2 && found[0] < '6' ? value(found) : -1;
}

std::string_view take_year(Rest& rest) {
  rest.spaces();
  return Rest{rest}.digits().size() == 4 ? rest.digits() : std::string_view{};
}

struct Clock {
  std::string_view date, year;  // the text before the time of day, and a year that follows it
  std::int64_t minutes = 0, nanos = 0;  // the whole minutes, and the rest
  bool has_seconds = true, stopwatch = false;
  float offset = Moment{}.offset;
};

// Takes AM or PM, and gives the hour of the day, or -1.
int hour_of_day(Rest& rest, int hour) {
  auto after = rest;
  const auto word = after.word();
  const bool dotted = (is(word, "a") || is(word, "p")) && after.mark('.') && is(after.word(), "m");
  if (!dotted && !is(word, "am") && !is(word, "pm")) return hour;
  after.mark('.');
  rest = after;
  return hour > 12 ? -1 : hour % 12 + (spelling::lower(word[0]) == 'p' ? 12 : 0);
}

// Takes a zone such as "Z", "CET", "GMT+1" or "+0100 CET". False if it is none.
bool take_zone(Rest& rest, float& offset) {
  const auto name = rest.word();
  const bool utc = is(name, "z") || is(name, "utc") || is(name, "gmt");
  if (!name.empty()) offset = utc ? 0 : std::numeric_limits<float>::infinity();
  const int sign = rest.sign();
  if (!sign) return name.size() <= kLongestZone;
  const auto digits = rest.digits();
  if (digits.empty() || digits.size() > 4 || !(utc || name.empty())) return false;
  const bool joined = digits.size() > 2;
  const int hours = value(digits) / (joined ? 100 : 1);
  const int minutes = joined ? value(digits) % 100 : rest.mark(':') ? sexagesimal(rest) : 0;
  offset = static_cast<float>(sign * (hours * 60 + minutes) * 60);
  rest.spaces();
  return rest.word().size() <= kLongestZone && hours < 24 && minutes >= 0 && minutes < 60;
}

// Reads from the hour to the end of the cell.
std::optional<Clock> clock_from(Rest rest) {
  Clock clock;
  const auto hours = rest.digits();
  const int minute = hours.size() <= kMostDigits && rest.mark(':') ? sexagesimal(rest) : -1;
  clock.has_seconds = rest.mark(':');
  const int second = clock.has_seconds ? sexagesimal(rest) : 0;
  if (minute < 0 || second < 0) return {};
  clock.nanos = second * kSecond;
  if (rest.mark('.') || rest.mark(',')) {
    const auto fraction = rest.digits();
    if (fraction.empty()) return {};
    auto place = kSecond;
    for (const char digit : fraction) clock.nanos += (digit - '0') * (place /= 10);
    clock.stopwatch = !clock.has_seconds;
  }
  clock.minutes = value(hours) * 60 + minute;
  if (rest.text.empty()) return clock;
  rest.spaces();
  const int hour = hour_of_day(rest, value(hours));
  clock.minutes = hour * 60 + minute;
  clock.year = take_year(rest);
  rest.spaces();
  if (hour < 0 || !take_zone(rest, clock.offset)) return {};
  if (clock.year.empty()) clock.year = take_year(rest);
  rest.mark(']');
  return rest.text.empty() ? std::optional(clock) : std::nullopt;
}

// The time of day begins at the first number from which the rest of the cell can be read as one.
std::optional<Clock> find_clock(std::string_view cell) {
  if (cell.size() > kLongestCell) return {};
  for (std::size_t colon = 0; colon < cell.size(); ++colon) {
    if (cell[colon] != ':') continue;
    auto start = colon;
    while (start && spelling::is_digit(cell[start - 1])) --start;
    if (auto clock = start < colon ? clock_from({cell.substr(start)}) : std::nullopt) {
      clock->date = cell.substr(0, start);
      return clock;
    }
  }
  return {};
}

// Respells a time of day that has no colons, as in "20250314T130500", "20250314T1305Z",
// "2025-03-14_13-05-00" or "2025-03-14T13". Any other cell gives nothing.
std::string with_colons(std::string_view cell) {
  const std::size_t date = Rest{cell}.digits().size() == 8 ? 8 : 10;
  if (cell.size() <= date || std::string_view("-T_ ").find(cell[date]) == cell.npos) return {};
  std::string found(cell.substr(0, date));
  Rest rest{cell.substr(date + 1)};
  for (const char mark : {' ', ':', ':'}) {
    if (mark == ':' && !rest.mark('-')) rest.mark('.');
    const auto pair = Rest{rest.text.substr(0, 2)}.digits();
    if (pair.size() != 2) return {};
    found.append(1, mark).append(pair);
    rest.text.remove_prefix(pair.size());
    // Without its T, "2025-03-14 1305" could be a date and a count.
    const bool iso = cell[date] == 'T', ends = rest.text.empty() || is(rest.text, "z");
    if (mark == ' ' && ends && (iso || cell[4] == '-'))
      return found.append(":00").append(rest.text);
    if (iso && (ends || rest.text.starts_with('+'))) break;
  }
  return found.append(rest.text);
}

// The numbers of a date, and its month if that has a name.
struct Parts {
  std::array<std::string_view, 3> numbers;
  std::size_t count = 0;
  int month = 0;

  // False if the text has too many parts, or a word that is not known.
  bool add(std::string_view text) {
    for (Rest rest{text}; !rest.text.empty();) {
      if (const auto digits = rest.digits(); digits.size() == 8 && !count) {
        numbers = {digits.substr(0, 4), digits.substr(4, 2), digits.substr(6)};
        count = numbers.size();
      } else if (!digits.empty()) {
        if (count == numbers.size() || digits.size() == 3 || digits.size() > 4) return false;
        numbers[count++] = digits;
      } else if (const auto word = rest.word().substr(0, 3); !word.empty()) {
        const auto same = [&](std::string_view known) { return is(word, known); };
        if (std::ranges::any_of(kNoise, same)) continue;
        const auto named = std::ranges::find_if(kMonths, same);
        if (month || named == std::end(kMonths)) return false;
        month = static_cast<int>(named - kMonths) + 1;
      } else {
        rest.text.remove_prefix(1);
      }
    }
    return true;
  }
};

int year_of(std::string_view digits) {
  const int year = value(digits);
  return digits.size() == 4 ? year : year + (year < kPivot ? 2000 : 1900);
}

// The start of a day, from the text before the time of day and any year that follows it.
Moment midnight(std::string_view before, std::string_view after, std::string_view order) {
  Parts parts;
  // What follows the plus of "2025-03-14+01:00" is an offset, and no time of day.
  if (!parts.add(before) || !parts.add(after) || before.ends_with('+')) return {};
  const auto [a, b, c] = parts.numbers;
  const bool year_first = a.size() == 4, yearless = parts.month && parts.count == 1;
  std::string_view year, month, day;
  if (parts.month && parts.count < 3) {
    std::tie(year, day) = year_first ? std::pair(a, b) : std::pair(b, a);
  } else if (parts.month || parts.count < 3) {
    return {};
  } else if (year_first || order == "ymd") {
    std::tie(year, month, day) = std::tuple(a, b, c);
  } else {
    std::tie(year, month, day) = order == "mdy" ? std::tuple(c, a, b) : std::tuple(c, b, a);
    if (order.empty() && value(a) != value(b)) return {.problem = Problem::kAmbiguous};
  }
  if (day.size() > 2 || month.size() > 2 || (year.size() < 2 && !yearless)) return {};
  const int number = yearless ? kNoYear : year_of(year);
  const auto date = std::chrono::year(number) / (parts.month + value(month)) / value(day);
  if (!date.ok()) return {};
  if (number < kFirstYear || number > kLastYear) return {.problem = Problem::kOutside};
  const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  return {.time = days * kDay * kSecond, .problem = Problem::kNone};
}

// The seconds up to a time of day, which may follow a number of days.
double length(const Clock& clock, bool stopwatch) {
  if (!clock.year.empty() || !std::isnan(clock.offset)) return NAN;
  Rest rest{clock.date};
  const auto days = rest.digits();
  rest.spaces();
  const auto unit = rest.word();
  rest.mark(',');
  rest.spaces();
  const bool counted = !days.empty() && (is(unit, "day") || is(unit, "days"));
  if (!clock.date.empty() && !(counted && days.size() <= kMostDigits && rest.text.empty())) {
    return NAN;
  }
  const auto whole = clock.minutes * (stopwatch && !clock.has_seconds ? 1 : 60);
  return static_cast<double>(value(days) * kDay) +
         static_cast<double>(whole * kSecond + clock.nanos) / kSecond;
}

}  // namespace

Moment Reader::operator()(std::string_view cell) {
  std::string ascii;
  if (!spelling::is_ascii(cell)) cell = ascii = spelling::in_ascii(cell);
  const auto found = of_ascii(cell);
  return found.problem == Problem::kUnreadable ? of_ascii(with_colons(cell)) : found;
}

Moment Reader::of_ascii(std::string_view cell) {
  const auto clock = find_clock(cell).value_or(Clock{.date = cell, .year = {}});
  const auto nanos = clock.minutes * 60 * kSecond + clock.nanos;
  if (clock.stopwatch || nanos > kDay * kSecond) return {};
  if (clock.date != date_ || clock.year != year_) {
    midnight_ = midnight(date_ = clock.date, year_ = clock.year, order_);
  }
  if (midnight_.problem != Problem::kNone) return midnight_;
  const auto ahead = std::isfinite(clock.offset) ? static_cast<std::int64_t>(clock.offset) : 0;
  return {midnight_.time + nanos - ahead * kSecond, clock.offset, Problem::kNone};
}

std::vector<double> lengths(std::span<const cells::Chunk> chunks) {
  std::vector<double> by_hours, by_minutes;  // whether "01:30" begins with hours or with minutes
  bool stopwatch = false;
  for (const auto& chunk : chunks) {
    for (std::size_t row = 0; row < chunk.size(); ++row) {
      const auto cell = spelling::in_ascii(chunk[row]);
      const auto clock = find_clock(cell);
      stopwatch |= clock && clock->stopwatch;
      by_hours.push_back(clock ? length(*clock, false) : NAN);
      by_minutes.push_back(clock ? length(*clock, true) : NAN);
    }
  }
  return std::move(stopwatch ? by_minutes : by_hours);
}

}  // namespace ltddm::dates
