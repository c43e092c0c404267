#include "recruit/timetables.hpp"

#include <algorithm>

namespace ltddm::gains {
namespace {

constexpr std::size_t kFewestStarts = 5;
constexpr double kWidestWindow = 2 * 3600;  // the seconds of a day in which the starts may fall
// A stream's cue must be this many times as sharp as the time of day to be preferred. A stimulus,
// which the user has said is a cue, is preferred unless it is that much less sharp.
constexpr double kSharper = 3;

// The range that these readings would fill if all were as dense as three quarters are. Unlike a
// variance, it is not widened by strays, or by the distance between two peaks.
double window_of(std::vector<float> readings) {
  std::ranges::sort(readings);
  const auto apart = static_cast<std::size_t>(1 + std::sqrt(readings.size()) / 2);
  std::vector<double> widths;
  for (std::size_t i = apart; i < readings.size(); ++i) {
    widths.push_back(readings[i] < kNever ? readings[i] - readings[i - apart] : kNever);
  }
  const auto usual = widths.begin() + std::ssize(widths) * 3 / 4;
  std::ranges::nth_element(widths, usual);
  return *usual * static_cast<double>(readings.size()) / static_cast<double>(apart);
}

}  // namespace

std::vector<bool> find_timetables(const Circuit& circuit, std::span<const Timer> dials,
                                  const Sample& sample, const Survey& survey) {
  std::vector<bool> found(circuit.outputs);
  const std::size_t day = index_of(dials, {Reads::kTimeOfDay});
  if (day == dials.size()) return found;
  std::vector<std::vector<std::size_t>> moments(circuit.outputs);
  for (std::size_t moment = sample.decoys; const int output : sample.outputs) {
    moments[output].push_back(moment++);
  }
  for (std::size_t output = 0; output < circuit.outputs; ++output) {
    if (circuit.marks[output].ends || moments[output].size() < kFewestStarts) continue;
    const auto steps = [&](std::size_t dial) {
      std::vector<float> readings;
      for (const std::size_t moment : moments[output]) {
        readings.push_back(survey.readings(dial)[moment]);
      }
      return std::max(window_of(std::move(readings)) / survey.grain(dial), 1.0);
    };
    const double window = steps(day);
    bool best = window * survey.grain(day) <= kWidestWindow;
    for (std::size_t index = 0; index < dials.size() && best; ++index) {
      const Dial dial = dials[index].dial;
      if (dial.reads != Reads::kSince) continue;
      best = window < steps(index) * (circuit.is_output(dial.of) ? kSharper : 1 / kSharper);
    }
    found[output] = best;
  }
  return found;
}

}  // namespace ltddm::gains
