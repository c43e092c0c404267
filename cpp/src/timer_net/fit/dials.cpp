#include "timer_net/fit/dials.hpp"

#include "timer_net/fit/backlogs.hpp"
#include "timer_net/fit/bars.hpp"
#include "timer_net/fit/cycles.hpp"
#include "timer_net/fit/delays.hpp"
#include "timer_net/fit/lags.hpp"
#include "timer_net/fit/totals.hpp"

namespace ltddm::timer_net {
namespace {

using enum Reads;

constexpr double kCrowdFading = 0.5;  // of the typical gap

// Edges that give each whole number from `first` to `last` a phase.
std::vector<float> whole_numbers(int first, int last) {
  std::vector<float> edges;
  for (int i = first; i < last; ++i) edges.push_back(static_cast<float>(i) + 0.5f);
  return edges;
}

// A part of the calendar is read if the data goes round it twice, in steps that are fine enough.
void add_calendar(std::vector<Timer>& dials, const Data& data) {
  const Calendar& calendar = data.calendar;
  double seconds = 0;
  for (const Track& track : data.tracks) {
    seconds += static_cast<double>(track.end + 1) * calendar.step;
  }
  const auto add = [&](Reads reads, double period, double coarsest, std::vector<float> edges) {
    if (calendar.zone.dated && seconds >= 2 * period && calendar.step <= coarsest) {
      dials.push_back({{reads}, std::move(edges)});
    }
  };
  add(kTimeOfHour, kHour, kHour / 4, {});
  add(kTimeOfDay, kDay, kDay / 2, {});
  // Twelve days already hold most weekdays twice.
  add(kWeekday, 6 * kDay, kDay, whole_numbers(1, 7));
  add(kDayOfMonth, 30 * kDay, kDay, whole_numbers(1, 31));
  add(kDaysLeft, 30 * kDay, kDay, whole_numbers(0, 7));
}

// The time of day tells all that such a cycle would, and stays right when the clocks change.
bool is_daily(Dial cycle, const Calendar& calendar) {
  constexpr double kTolerance = 0.002;
  return calendar.zone.dated && std::abs(cycle.period * calendar.step / kDay - 1) < kTolerance;
}

}  // namespace

Timer just_come(const Circuit& circuit, std::size_t output) {
  const double edge = std::floor(circuit.marks[output].interval / 2) + 0.5;
  return {{kSince, static_cast<int>(output)}, {static_cast<float>(edge)}};
}

std::vector<Timer> dials_for(Circuit& circuit, const Data& data, Cues cues) {
  std::vector<Timer> dials;
  const auto add = [&](Reads reads, int of = 0, std::vector<float> edges = {}) {
    dials.push_back({{reads, of}, std::move(edges)});
  };
  const int marks = static_cast<int>(circuit.marks.size()),
            outputs = static_cast<int>(circuit.outputs);
  // Counts only grow in one long sequence, so they would say nothing of what comes after it.
  const bool trials = data.tracks.size() > 1, several = marks > 1;
  for (int mark = 0; mark < marks; ++mark) {
    const bool lasts = circuit.marks[mark].partner >= 0;
    add(kSince, mark), add(kInterval, mark);
    if (lasts) add(kSpan, mark);
    if (lasts && !circuit.marks[mark].ends) add(kState, mark, whole_numbers(0, 1));
    if (several) add(kShare, mark), add(kSlowShare, mark);
    if (trials && several) add(kCountOf, mark);
    if (mark >= outputs) continue;
    if (!lasts) dials.push_back(just_come(circuit, mark));
    add(kPace, mark), add(kEarlierInterval, mark);
    if (lasts) add(kSpanPace, mark);
    // A daily or weekly job may have been moved to another hour.
    const double seconds = circuit.marks[mark].interval * data.calendar.step;
    if (data.calendar.zone.dated && seconds > kDay - kHour && data.calendar.step <= kHour) {
      add(kSameTime, mark);
    }
    add(kEcho, mark), add(kSecondEcho, mark), add(kEchoHits, mark);
  }
  for (int speed = 0; speed < std::ssize(Memory::kGapSpeeds); ++speed) {
    add(kBurst, speed), add(kGap, speed);
  }
  for (int back = 0; back < Memory::kLatestKept && several; ++back) {
    add(kLatest, back, whole_numbers(0, marks));
  }
  if (several) add(kSinceAny), add(kHabit), add(kHabitGap), add(kEarlierGap);
  add(kEchoMatch);
  for (int back = 1; back < Memory::kStepsKept; back *= 2) add(kSinceEarlier, back);
  const StepsByMark steps = data.steps_by_mark(circuit.marks.size());
  for (const Dial cycle : find_cycles(circuit, steps)) {
    if (!is_daily(cycle, data.calendar)) dials.push_back({cycle, {}});
  }
  if (const Dial beat = dials.back().dial; beat.reads == kBeat) {
    if (const auto bar = find_bar(circuit, data, beat)) {
      dials.push_back({*bar, whole_numbers(0, bar->of)});
    }
  }
  for (const Dial delay : find_delays(circuit, steps)) dials.push_back({delay, {}});
  for (const Dial& lag : find_lags(circuit, steps)) dials.push_back({lag, {}});
  for (const Dial& total : find_totals(circuit, data)) dials.push_back({total, {}});
  std::ranges::move(find_backlogs(circuit, data, steps), std::back_inserter(dials));
  dials.push_back({{kSinceCrowd, 0, static_cast<float>(kCrowdFading * circuit.gap)}, {}});
  if (trials) add(kCount), add(kAge);
  add_calendar(dials, data);

  // With no cues, a stream knows of its own past only how long it has waited.
  std::erase_if(dials, [&](const Timer& timer) {
    const Dial dial = timer.dial;
    const bool of_stimulus = dial.is_cued() || (dial.follows_one_stream() && dial.of >= outputs);
    return cues == Cues::none && !dial.ignores_events() && dial.reads != kSince && !of_stimulus;
  });
  return dials;
}

}  // namespace ltddm::timer_net
