#include "timer_net/fit/timetables.hpp"

#include <algorithm>

#include "base/order.hpp"
#include "timer_net/fit/dials.hpp"
#include "timer_net/fit/edges.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kFewestStarts = 5, kFewestRests = 3;
constexpr double kOpenShare = 1. / 12;  // of a day or an hour, which the windows may fill
// The one window of a stream that starts at most daily may be as loose as a person's routine.
// So may those within an hour, which have no other reason to keep to it, given so many starts.
constexpr double kRoutineShare = 1. / 3;
constexpr std::size_t kManyStarts = 50;
constexpr double kMostWindows = 12;  // in an hour, beyond which a timer has too few phases
constexpr double kSlack = 1.1;       // by which a measured length may be off
// The time since an event is preferred only if it is this many times as sharp, since jobs on a
// timetable also follow one another at steady delays.
constexpr double kSharper = 3;
// But a stimulus, or another stream that comes within these seconds, needs only to be as sharp.
constexpr double kPromptCue = 45 * 60;

constexpr double kUsual = 0.75;  // the share of the starts that a rule must hold for

double quantile_of(std::vector<float> values, double share) {
  return ranked(values, static_cast<std::size_t>(share * static_cast<double>(values.size())));
}

// The range that these readings would fill if all were as dense as they usually are. Unlike a
// variance, it is not widened by strays, or by the distance between two peaks. Equal readings are
// first spread over their `grain`, or the estimate would jump between nothing and far too much.
double window_of(std::vector<float> readings, float grain) {
  std::ranges::sort(readings);
  for (auto first = readings.begin(); first != readings.end();) {
    const auto last = std::upper_bound(first, readings.end(), *first);
    const float apart = grain / static_cast<float>(last - first);
    for (float place = 0; first != last; ++first) *first += apart * place++;
  }
  const auto apart = static_cast<std::size_t>(1 + std::sqrt(readings.size()) / 2);
  std::vector<float> widths;
  for (std::size_t i = apart; i < readings.size(); ++i) {
    widths.push_back(readings[i] < kNever ? readings[i] - readings[i - apart] : readings[i]);
  }
  return quantile_of(std::move(widths), kUsual) * static_cast<double>(readings.size()) /
         static_cast<double>(apart);
}

// The starts of one output, and what the dials read at them.
struct Starts {
  Starts(const Survey& own, const Sample& sample, std::size_t output) : survey(own) {
    for (std::size_t event = 0; event < sample.outputs.size(); ++event) {
      if (std::cmp_equal(sample.outputs[event], output)) moments.push_back(sample.decoys + event);
    }
  }

  const Survey& survey;
  std::vector<std::size_t> moments;

  std::vector<float> readings(std::size_t dial) const {
    std::vector<float> found;
    for (const std::size_t moment : moments) found.push_back(survey.readings(dial)[moment]);
    return found;
  }

  // In steps, for each of so many peaks.
  double window(std::size_t dial, double peaks = 1) const {
    const float grain = survey.grain(dial);
    return std::max(window_of(readings(dial), grain) / grain / peaks, 1.0);
  }
};

// Whether the time since some event says more of these starts than a wall clock does, on which
// each has a window of so many steps. `apart` is the seconds from one such window to the next,
// or 0 if only the first event after a rest could be the cue.
bool follow_event(const Circuit& circuit, std::span<const Timer> dials, const Starts& starts,
                  const Mark& mark, double step, double window, double apart) {
  // Jobs that keep to their minute of each hour all come soon after one another. So do streams
  // that resume at the same hour.
  const bool crowded =
      apart == 0 || (apart < kSlack * kHour && window * step <= kOpenShare * apart);
  for (std::size_t index = 0; index < dials.size(); ++index) {
    const Dial dial = dials[index].dial;
    if (dial.reads != Reads::kSince) continue;
    const bool prompt = circuit.marks[dial.of].source != mark.source && !crowded &&
                        quantile_of(starts.readings(index), kUsual) * step < kPromptCue;
    const double needed = prompt || !circuit.is_output(dial.of) ? 1 / kSlack : kSharper;
    // A cue that comes many times for each start leaves as many windows.
    const double cues = std::max(apart / (circuit.marks[dial.of].interval * step), 1.0);
    if (starts.window(index) * cues * needed <= window) return true;
  }
  return false;
}

Reads timetable_of(const Circuit& circuit, std::span<const Timer> dials, const Starts& starts,
                   const Mark& mark, double step) {
  const double interval = mark.interval * step;
  const bool hourly = interval < kSlack * kHour;
  const Reads wall = hourly ? Reads::kTimeOfHour : Reads::kTimeOfDay;
  const double period = hourly ? kHour : kDay;
  const double peaks = std::max(period / interval, 1.0);
  const std::size_t clock = index_of(dials, {wall});
  if (clock == dials.size() || (hourly && peaks > kSlack * kMostWindows)) return Reads::kNothing;
  const double window = starts.window(clock, peaks);
  const bool loose = hourly ? starts.moments.size() >= kManyStarts : interval * kSlack > kDay;
  const double open = loose ? kRoutineShare : kOpenShare;
  if (window * peaks * step > open * period) return Reads::kNothing;
  if (follow_event(circuit, dials, starts, mark, step, window, period / peaks)) {
    return Reads::kNothing;
  }
  return wall;
}

// Edges between the weekdays that have their part of these readings and those that have hardly any.
std::vector<float> edges_of_open_days(std::span<const float> weekdays) {
  constexpr int kDays = 7, kHardly = 4;  // a closed day has at most a quarter of the busiest's
  std::array<int, kDays> counts{};
  for (const float day : weekdays) ++counts[static_cast<std::size_t>(day) - 1];
  const auto is_open = [&](int day) { return kHardly * counts[day] > std::ranges::max(counts); };
  std::vector<float> edges;
  for (int day = 1; day < kDays; ++day) {
    if (is_open(day - 1) != is_open(day)) edges.push_back(static_cast<float>(day) + 0.5f);
  }
  return edges;
}

}  // namespace

std::vector<Reads> find_timetables(const Circuit& circuit, std::span<const Timer> dials,
                                   const Sample& sample, const Survey& survey) {
  std::vector<Reads> found(circuit.outputs, Reads::kNothing);
  // A wall clock reads seconds, so its grain is the length of a step.
  const std::size_t clock =
      std::min(index_of(dials, {Reads::kTimeOfHour}), index_of(dials, {Reads::kTimeOfDay}));
  if (clock == dials.size()) return found;
  for (std::size_t output = 0; output < circuit.outputs; ++output) {
    const Mark& mark = circuit.marks[output];
    const Starts starts(survey, sample, output);
    if (mark.ends || starts.moments.size() < kFewestStarts) continue;
    found[output] = timetable_of(circuit, dials, starts, mark, survey.grain(clock));
  }
  return found;
}

std::optional<Timer> find_rest(const Circuit& circuit, std::span<const Timer> dials,
                               const Sample& sample, const Survey& survey, std::size_t output,
                               Reads wall) {
  constexpr double kSteadyShare = 0.85;  // of the rests, since a missed run lengthens one
  Timer timer = just_come(circuit, output);
  const double period =
      (wall == Reads::kTimeOfHour ? kHour : kDay) / survey.grain(index_of(dials, {wall}));
  std::vector<float> rests;  // in whole periods, which leaves out retries and runs made by hand
  for (const float interval :
       Starts(survey, sample, output).readings(index_of(dials, timer.dial))) {
    const double whole = std::round(interval / period);
    if (interval < kNever && whole > 0 && std::abs(interval / period - whole) < kOpenShare) {
      rests.push_back(static_cast<float>(whole));
    }
  }
  // Where the rests differ in length, the calendar sets them, and it has timers of its own.
  if (rests.size() >= kFewestStarts) {
    const double rest = std::ranges::min(rests);
    if (rest > 1 && quantile_of(rests, kSteadyShare) == rest) {
      return Timer{timer.dial, {static_cast<float>(std::floor((rest - 0.5) * period) + 0.5)}};
    }
  }
  if (circuit.marks[output].partner >= 0) return {};
  return timer;
}

std::optional<Openings> find_openings(const Circuit& circuit, std::span<const Timer> dials,
                                      const Sample& sample, const Survey& survey,
                                      std::size_t output) {
  constexpr double kIntervalsInRest = 5, kShortestNight = 3 * kHour;
  const Mark& mark = circuit.marks[output];
  const std::size_t clock = index_of(dials, {Reads::kTimeOfDay});
  if (mark.ends || clock == dials.size()) return {};
  const Dial since{Reads::kSince, static_cast<int>(output)};
  const auto waits = survey.readings(index_of(dials, since));
  const double step = survey.grain(clock);

  Starts starts(survey, sample, output);
  float rest = 0;
  const auto ends_rests_by_clock = [&](double shortest) {
    rest = std::max(rest, static_cast<float>(std::floor(shortest) + 0.5));
    std::erase_if(starts.moments, [&](std::size_t moment) { return waits[moment] < rest; });
    // Weekends are few, but even a few starts at the very same hour are no chance.
    const std::size_t count = starts.moments.size();
    const double open = count >= kFewestStarts ? kRoutineShare : kOpenShare;
    return count >= kFewestRests && starts.window(clock) * step <= open * kDay;
  };
  // Short rests may be breaks at set times, or else stoppages that hide the nights.
  if (!ends_rests_by_clock(kIntervalsInRest * mark.interval) &&
      !ends_rests_by_clock(kShortestNight / step)) {
    return {};
  }
  if (follow_event(circuit, dials, starts, mark, step, starts.window(clock), 0)) return {};

  const std::vector<float> times = starts.readings(clock);
  const float weight[] = {1};
  const Readings seen(survey.readings(clock), times, std::vector<int>(times.size()), weight,
                      survey.grain(clock));
  Openings found;
  found.resting = {since, {rest}};
  found.time_of_day = {dials[clock].dial, seen.fine()};
  if (const std::size_t week = index_of(dials, {Reads::kWeekday}); week < dials.size()) {
    found.days = {dials[week].dial, edges_of_open_days(starts.readings(week))};
  }
  return found;
}

}  // namespace ltddm::timer_net
