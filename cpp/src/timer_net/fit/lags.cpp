#include "timer_net/fit/lags.hpp"

#include "base/order.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kFewestLagged = 16, kMostLagged = 1024;  // events of the output
constexpr double kLeastLagged = 0.7;  // the share of them that must follow a cue of their own
// Among delays that do not drift, a change is 1.41 times the distance from their middle. Among
// those that do, it is less than this.
constexpr double kDrifting = 1.15;

// The usual change from one delay after a cue to the next, or never if they do not drift.
double drift_of(const StepsByTrack& cues, const StepsByTrack& answers) {
  std::vector<double> delays, changes;
  double events = 0;
  for (std::size_t track = 0; track < cues.size(); ++track) {
    auto cue = cues[track].begin();
    for (const std::size_t first = delays.size(); const Step answer : answers[track]) {
      if (++events > kMostLagged) break;
      const auto answered = cue;
      while (cue != cues[track].end() && *cue < answer) ++cue;
      if (cue == answered) continue;
      const auto delay = static_cast<double>(answer - cue[-1]);
      if (delays.size() > first) changes.push_back(std::abs(delay - delays.back()));
      delays.push_back(delay);
    }
  }
  const double needed = kLeastLagged * std::min<double>(events, kMostLagged);
  if (changes.size() < kFewestLagged || static_cast<double>(delays.size()) < needed) return kNever;
  const double middle = upper_median(delays), change = upper_median(changes);
  for (double& delay : delays) delay = std::abs(delay - middle);
  return change + 1 < kDrifting * upper_median(delays) ? change : kNever;
}

}  // namespace

std::vector<Dial> find_lags(const Circuit& circuit, const StepsByMark& steps) {
  std::vector<Dial> dials;
  for (int output = 0; circuit.is_output(output); ++output) {
    std::pair best(kNever, 0);
    for (int cue = 0; cue < std::ssize(circuit.marks); ++cue) {
      if (circuit.marks[cue].source == circuit.marks[output].source) continue;
      best = std::min(best, {drift_of(steps[cue], steps[output]), cue});
    }
    if (best.first < kNever) dials.push_back({Reads::kLag, output, 0, best.second});
  }
  return dials;
}

}  // namespace ltddm::timer_net
