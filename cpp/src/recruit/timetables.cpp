#include "recruit/timetables.hpp"

#include <algorithm>
#include "base/order.hpp"

namespace ltddm::gains {
namespace {

constexpr std::size_t kFewestStarts = 5;
constexpr double kOpenShare = 1. / 12;  // of a day or an hour, which the windows may fill
constexpr double kMostWindows = 12;     // in an hour, beyond which a timer has too few phases
constexpr double kSlack = 1.1;          // by which a measured length may be off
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
// variance, it is not widened by strays, or by the distance between two peaks.
double window_of(std::vector<float> readings) {
  std::ranges::sort(readings);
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
  const Survey& survey;
  std::vector<std::size_t> moments{};

  std::vector<float> readings(std::size_t dial) const {
    std::vector<float> found;
    for (const std::size_t moment : moments) found.push_back(survey.readings(dial)[moment]);
    return found;
  }

  // In steps, for each of so many peaks.
  double window(std::size_t dial, double peaks = 1) const {
    return std::max(window_of(readings(dial)) / survey.grain(dial) / peaks, 1.0);
  }
};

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
  if (window * peaks * step > kOpenShare * period) return Reads::kNothing;
  for (std::size_t index = 0; index < dials.size(); ++index) {
    const Dial dial = dials[index].dial;
    if (dial.reads != Reads::kSince) continue;
    const bool prompt = circuit.marks[dial.of].source != mark.source && !hourly &&
                        quantile_of(starts.readings(index), kUsual) * step < kPromptCue;
    const double needed = prompt || !circuit.is_output(dial.of) ? 1 / kSlack : kSharper;
    // A cue that comes many times for each start leaves as many windows.
    const double cues = std::max(period / peaks / (circuit.marks[dial.of].interval * step), 1.0);
    if (starts.window(index) * cues * needed <= window) return Reads::kNothing;
  }
  return wall;
}

}  // namespace

std::vector<Reads> find_timetables(const Circuit& circuit, std::span<const Timer> dials,
                                   const Sample& sample, const Survey& survey) {
  std::vector<Reads> found(circuit.outputs, Reads::kNothing);
  // A wall clock reads seconds, so its grain is the length of a step.
  const std::size_t clock =
      std::min(index_of(dials, {Reads::kTimeOfHour}), index_of(dials, {Reads::kTimeOfDay}));
  if (clock == dials.size()) return found;
  std::vector<Starts> all(circuit.outputs, {survey});
  for (std::size_t moment = sample.decoys; const int output : sample.outputs) {
    all[output].moments.push_back(moment++);
  }
  for (std::size_t output = 0; output < circuit.outputs; ++output) {
    const Mark& mark = circuit.marks[output];
    if (mark.ends || all[output].moments.size() < kFewestStarts) continue;
    found[output] = timetable_of(circuit, dials, all[output], mark, survey.grain(clock));
  }
  return found;
}

}  // namespace ltddm::gains
