#include "intervals/months.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include "base/order.hpp"

namespace ltddm::intervals {
namespace {

constexpr int kWeekDays = 7, kWorkingDays = 5;
constexpr int kFourWeeks = 4 * kWeekDays;
constexpr std::uint32_t kSameWeekday = 1 << 7 | 1 << 14 | 1 << 21 | 1 << 28;
constexpr int kWeeksOfFour = 3;          // in which a weekly job has run on the same day
constexpr double kBeforeMidnight = 900;  // a job that is due at midnight may start this much before
constexpr int kLeastRuns = 3;            // that a rule has foreseen
constexpr int kRunsPerMistake = 4;

// One month of the calendar. Its days count from 0, and so do weekdays, from Monday.
struct Page {
  int first, length, weekday;

  explicit Page(int index) {
    const auto month = std::chrono::year(1970) / 1 + std::chrono::months(index);
    const std::chrono::sys_days start = month / 1;
    first = static_cast<int>(start.time_since_epoch().count());
    length = static_cast<int>(unsigned((month / std::chrono::last).day()));
    weekday = static_cast<int>(std::chrono::weekday(start).iso_encoding()) - 1;
  }

  int weekday_of(int day) const { return (weekday + day) % kWeekDays; }
  bool works(int day) const { return weekday_of(day) < kWorkingDays; }

  // The working days before `day`, counted from the Monday on or before the first.
  int worked(int day) const {
    return (weekday + day) / kWeekDays * kWorkingDays + std::min(weekday_of(day), kWorkingDays);
  }
};

int month_of(int day) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day))};
  return (int(date.year()) - 1970) * 12 + static_cast<int>(unsigned(date.month())) - 1;
}

// A rule gives a day's names, as bits. Of rules that fit equally, the first is followed.
using Names = std::uint64_t;
using Rule = Names (*)(const Page&, int day);

constexpr Names bit(int place) { return Names{1} << place; }

constexpr Rule kRules[] = {
    // A date, which cron skips in a month that is too short, and others move to the last day.
    [](const Page&, int day) { return bit(day); },
    [](const Page& page, int day) { return day + 1 < page.length ? bit(day) : bit(31) - bit(day); },
    // So many days before the end.
    [](const Page& page, int day) { return bit(page.length - 1 - day); },
    // The nth Tuesday, from the start and from the end.
    [](const Page& page, int day) {
      return bit(day / kWeekDays * kWeekDays + page.weekday_of(day));
    },
    [](const Page& page, int day) {
      return bit((page.length - 1 - day) / kWeekDays * kWeekDays + page.weekday_of(day));
    },
    // The nth working day, likewise.
    [](const Page& page, int day) {
      return page.works(day) ? bit(page.worked(day) - page.worked(0)) : 0;
    },
    [](const Page& page, int day) {
      return page.works(day) ? bit(page.worked(page.length) - page.worked(day)) : 0;
    },
};

// For each name, whether the job ran on it in the last three months that had it.
class Votes {
 public:
  void add(Names had, Names ran) {
    for (int age = 2; age >= 0; --age) {
      ran_[age] = (ran_[age] & ~had) | ((age ? ran_[age - 1] : ran) & had);
      had_[age] |= age ? had_[age - 1] & had : had;
    }
  }

  Names known() const { return had_[0]; }

  Names winners() const { return (ran_[0] & (ran_[1] | ran_[2] | ~had_[1])) | (ran_[1] & ran_[2]); }

 private:
  Names had_[3] = {}, ran_[3] = {};
};

}  // namespace

Months::Months(double first) {
  first_day_ = day_ = static_cast<int>(std::floor((first + kBeforeMidnight) / kDay));
  std::ranges::fill(hours_, static_cast<float>(first - day_ * kDay));
  lately_ = 1;
  mark(day_, false);
}

void Months::learn(double time) {
  const auto day = static_cast<int>(std::floor((time - hour()) / kDay + 0.5));
  if (day <= day_) {
    crowd_ = std::min(crowd_ + 1, kCrowd);
    return;
  }
  const double time_of_day = std::clamp(time - day * kDay, -kDay, 2 * kDay);
  law_.learn(1 + (time_of_day - hour()) / kDay);
  put_first(hours_, static_cast<float>(time_of_day));

  const int apart = day - day_;
  lately_ = (apart <= kFourWeeks ? lately_ << apart : 0) | 1;
  const bool weekly =
      day - first_day_ < kFourWeeks || std::popcount(lately_ & kSameWeekday) >= kWeeksOfFour;
  const bool broke = apart_ && apart != apart_ && !weekly;
  day_ = day, apart_ = apart, crowd_ = 0;
  mark(day, broke);
}

void Months::mark(int day, bool broke) {
  const int index = month_of(day);
  const bool turned = count_ == 0 || months_[0].index != index;
  if (turned) {
    put_first(months_, Month{index});
    count_ = std::min(count_ + 1, kKept);
  }
  months_[0].ran |= 1u << (day - Page(index).first);
  months_[0].breaks += broke;
  if (turned) choose();
}

// Of the present month only the first run counts, so that once a month is often enough to choose.
void Months::choose() {
  rule_ = -1;
  int breaks = 0, steps[kKept];
  for (int age = 1; age < count_; ++age) {
    breaks += months_[age].breaks;
    steps[age - 1] = months_[age - 1].index - months_[age].index;
  }
  if (breaks == 0) return;
  step_ = std::max(ranked(std::span(steps, count_ - 1), (count_ - 2) / 2), 1);

  int fewest = breaks;
  for (int rule = 0; rule < std::ssize(kRules) && fewest > 0; ++rule) {
    Votes votes;
    int foreseen = 0, mistakes = 0;
    for (int age = count_ - 1; age >= 0; --age) {
      const Page page(months_[age].index);
      const int end = age ? page.length : std::countr_zero(months_[0].ran) + 1;
      const Names expected = votes.winners();
      Names had = 0, ran = 0;
      for (int day = std::max(first_day_ - page.first, 0); day < std::min(end, page.length);
           ++day) {
        const Names names = kRules[rule](page, day);
        const bool came = months_[age].ran >> day & 1, due = names & expected;
        foreseen += came && due;
        mistakes += came != due && (!names || (names & votes.known()));
        had |= names;
        ran |= came ? names : 0;
      }
      votes.add(had, ran);
    }
    if (mistakes < fewest && foreseen >= std::max(kLeastRuns, kRunsPerMistake * mistakes)) {
      fewest = mistakes, rule_ = rule, names_ = votes.winners();
    }
  }
}

std::optional<Guess> Months::guess(double last, double coverage) const {
  if (rule_ < 0) return {};
  // The 31st, or a fifth Friday, can be some months away.
  for (int ahead = 0; ahead <= kLeastRuns + 1; ++ahead) {
    const Page page(months_[0].index + ahead * step_);
    for (int day = std::max(day_ + 1 - page.first, 0); day < page.length; ++day) {
      const double wait = (page.first + day) * kDay + hour() - last;
      if (wait <= 0 || !(kRules[rule_](page, day) & names_)) continue;
      Guess next = law_.around(wait, kDay, coverage);
      next.period = step_ * page.length * kDay;
      return next;
    }
  }
  return {};
}

}  // namespace ltddm::intervals
