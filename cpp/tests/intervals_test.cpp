#include <cmath>
#include <random>
#include <vector>

#include "check.hpp"
#include "intervals/cycle.hpp"
#include "intervals/months.hpp"
#include "intervals/pace.hpp"
#include "intervals/week.hpp"

using ltddm::kDay, ltddm::kHour;
using namespace ltddm::intervals;

namespace {

std::mt19937_64 rng(1);

double uniform(double low = 0, double high = 1) {
  return low + (high - low) * static_cast<double>(rng() >> 11) * 0x1p-53;
}

bool near(double a, double b, double slack = 1e-3) { return std::abs(a - b) <= slack; }

template <int W, int N>
void a_window_stays_sorted() {
  Window<N> window;
  std::vector<float> values;
  for (int i = 0; i < 400; ++i) {
    values.push_back(static_cast<float>(1 + rng() % 40));
    window.template replace<W>(i < N ? window.kNone : values[i - N], values[i]);
    std::vector<float> sorted(values.end() - std::min(i + 1, N), values.end());
    std::ranges::sort(sorted);
    for (int rank = 0; rank < std::ssize(sorted); ++rank) CHECK(window[rank] == sorted[rank]);
  }
}

// Whatever this CPU has: the compiler emulates lanes that are too wide for it.
void every_width_proposes_the_same() {
#ifndef __SANITIZE_ADDRESS__  // under which that emulation takes a minute to compile
  History histories[3];
  Committee committees[3];
  const auto next = [&]<int W>(int i, float gap) {
    histories[i].push<W>(gap);
    return committees[i].next<W>(histories[i]);
  };
  for (int i = 0; i < 1000; ++i) {
    const auto gap = static_cast<float>(i % 3 + uniform(1, 1.5));
    const float narrow = next.operator()<2>(0, gap);
    CHECK(next.operator()<4>(1, gap) == narrow && next.operator()<8>(2, gap) == narrow);
  }
#endif
}

void a_law_holds_its_share_and_sets_a_deadline_by_its_spread() {
  Law<128> law;
  int inside = 0, late = 0;
  for (int i = 0; i < 4000; ++i) {
    const double ratio = uniform(0.99, 1.01);
    const Guess guess = law.around(1, 1, 0.8);
    inside += ratio >= guess.earliest && ratio <= guess.latest;
    late += i > 10 && ratio > guess.deadline;
    law.learn(ratio);
  }
  CHECK(near(inside / 4000., 0.8, 0.03) && late == 0 && law.around(1, 1, 0.8).deadline < 1.05);
}

void a_law_does_not_take_missed_runs_for_late_ones() {
  Law<128> law;
  for (int i = 0; i < 200; ++i) law.learn(uniform(0.98, 1.02) + (i % 6 == 0));
  CHECK(law.around(1, 1, 0.9).deadline < 1.2);
}

// A cycle, with the history that it needs.
struct Cycled {
  History history;
  Cycle<History::kLength, 64> cycle;

  double learn(float gap) {
    cycle.learn<2>(gap, history.gaps, history.count, history.longest);
    history.push<2>(gap);
    cycle.review(std::span(history.gaps, history.size()));
    return cycle.guess(0.9).value_or(Guess{}).time;
  }
};

void a_cycle_is_found_in_three_rounds_and_keeps_its_place() {
  Cycled week;
  for (int round = 0; round < 3; ++round) {
    CHECK(!week.cycle.found());
    for (const float gap : {2, 1, 3, 1}) week.learn(gap);
  }
  CHECK(near(week.cycle.guess(0.9)->period, 7));
  CHECK(near(week.learn(3), 3));      // a missed run
  CHECK(near(week.learn(0.5), 2.5));  // an extra one
  CHECK(near(week.learn(2.5), 1));
  CHECK(near(week.learn(1.125), 1.875));  // a late one, after which the whole may have moved
  CHECK(week.cycle.guess(0.9)->deadline >= 2 - 1e-3);
  CHECK(near(week.learn(2), 1));  // and it has
}

void noise_has_no_cycle() {
  Cycled noise;
  for (int i = 0; i < 600; ++i) CHECK(noise.learn(static_cast<float>(uniform(0.1, 2))) == 0);
}

void months_follow_the_calendar_and_not_a_fixed_period() {
  // The second Tuesdays from January 2025, in days from 1970.
  const double days[] = {20102, 20130, 20158, 20186, 20221, 20249, 20277, 20312, 20340, 20375};
  Months tuesdays(days[0] * kDay + kHour), fourth_weeks(days[0] * kDay);
  for (int i = 1; i < 9; ++i) {
    tuesdays.learn(days[i] * kDay + kHour);
    fourth_weeks.learn((days[0] + 28 * i) * kDay);
  }
  CHECK(near(tuesdays.guess(days[8] * kDay + kHour, 0.9)->time, 35 * kDay));
  CHECK(!fourth_weeks.guess((days[0] + 28 * 8) * kDay, 0.9));
}

void a_week_speaks_only_near_its_quiet_hours() {
  Week week(9 * kHour);
  for (int day = 0; day < 10; ++day) {
    for (int minute = 1; minute < 8 * 60; minute += 5) {
      week.learn(day * kDay + 9 * kHour + 60 * minute);
    }
  }
  CHECK(!week.guess(9 * kDay + 12 * kHour, 300, 900, 0.9));
  const auto night = week.guess(9 * kDay + 16.9 * kHour, 300, 900, 0.9);
  CHECK(night && near(night->time, 16.1 * kHour, 600) && night->deadline < 18 * kHour);
}

void the_habit_outlasts_a_flurry() {
  History history;
  Pace pace;
  for (int i = 0; i < 50; ++i) {
    history.push<2>(i < 30 ? 100.f : 1.f);
    pace.learn<2>(history, false);
    CHECK(i >= 30 || !pace.habit(history, pace.guess(history, 0.9)));
  }
  const Guess guess = pace.guess(history, 0.9);
  CHECK(near(guess.time, 1) && near(pace.habit(history, guess)->time, 100, 3));
}

}  // namespace

int main() {
  a_window_stays_sorted<2, 15>();
  a_window_stays_sorted<4, 31>();
  a_window_stays_sorted<8, 128>();
  every_width_proposes_the_same();
  a_law_holds_its_share_and_sets_a_deadline_by_its_spread();
  a_law_does_not_take_missed_runs_for_late_ones();
  a_cycle_is_found_in_three_rounds_and_keeps_its_place();
  noise_has_no_cycle();
  months_follow_the_calendar_and_not_a_fixed_period();
  a_week_speaks_only_near_its_quiet_hours();
  the_habit_outlasts_a_flurry();
}
