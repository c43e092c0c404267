#include "timer_net/fit/cycles.hpp"

#include <algorithm>

#include "base/maths.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kMostLags = 1024, kFewestLags = 16, kMostCycles = 12;
// Periods are first tried on lags of a few events, and then refined on ever longer ones.
constexpr std::size_t kReaches[] = {4, 16, 64};
constexpr int kTries = 96;
constexpr float kShortestPeriod = 8;  // steps
constexpr float kLeastFit = 0.25f;
// Periods are first tried from this many times shorter than the typical gap to as many times
// longer.
constexpr double kFirstRange = 3;
// After that, the range is what would shift the last lags by this share of a period.
constexpr double kLaterShift = 0.1;
constexpr float kMostTurns = 0x1p20f;  // beyond which a float has no fraction to speak of

// Lags between events that are up to `reach` places apart, spread over the tracks.
Floats lags_of(const StepsByTrack& tracks, std::size_t reach) {
  std::size_t events = 0;
  for (const auto& steps : tracks) events += steps.size();
  const std::size_t stride = 1 + events * reach / kMostLags;
  Floats lags;
  std::size_t skip = 0;
  for (const auto& steps : tracks) {
    for (; skip < steps.size() * reach; skip += stride | 1) {
      const std::size_t first = skip / reach, second = first + 1 + skip % reach;
      if (second < steps.size()) lags.push_back(static_cast<float>(steps[second] - steps[first]));
    }
    skip -= steps.size() * reach;
  }
  return lags;
}

// How near the lags are to whole numbers of periods: 1 if all are, and 0 by chance.
float fit_of(const Floats& lags, float period) {
  constexpr int W = 2;
  Lanes<W> sum{}, count{};
  for (std::size_t i = 0; i + kFloats<W> <= lags.size(); i += kFloats<W>) {
    const Lanes<W> turns = clamped(load<W>(&lags[i]) * (1 / period), 0, kMostTurns);
    const Lanes<W> whole = (turns + kWholeRounder) - kWholeRounder;
    const Lanes<W> off = turns > whole ? turns - whole : whole - turns;
    sum += whole > 0 ? 1 - 4 * off : 0;
    count += whole > 0 ? Lanes<W>{} + 1 : 0;
  }
  return (sum[0] + sum[1] + sum[2] + sum[3]) /
         (count[0] + count[1] + count[2] + count[3] + kFewestLags);
}

struct Round {
  float fit = 0, period = 0;
};

// Events that keep to a period keep to a half or a third of it too, which says less.
Round longest_like(Round found, const Floats& lags, double most) {
  constexpr float kAboutAsWell = 0.6f;
  Round longest = found;
  for (float period = 2 * found.period; found.fit > 0 && period <= most; period += found.period) {
    if (const float fit = fit_of(lags, period); fit > kAboutAsWell * found.fit) {
      longest = {fit, period};
    }
  }
  return longest;
}

Round best_cycle(const StepsByTrack& tracks, double typical) {
  Round best{0, static_cast<float>(typical)};
  double range = kFirstRange;
  for (const std::size_t reach : kReaches) {
    const Floats lags = lags_of(tracks, reach);
    const double factor = maths::exp(2 * maths::log(range) / kTries);
    Round found;
    double period = best.period / range;
    for (int i = 0; i <= kTries; ++i, period *= factor) {
      const float fit = period < kShortestPeriod ? 0 : fit_of(lags, static_cast<float>(period));
      if (fit > found.fit) found = {fit, static_cast<float>(period)};
    }
    if (reach == kReaches[0]) found = longest_like(found, lags, typical * kFirstRange);
    // The phase may slip now and then, which long lags feel and a locked clock does not.
    if (found.fit < kLeastFit) break;
    best = {best.fit > 0 ? best.fit : found.fit, found.period};
    range = 1 + kLaterShift / static_cast<double>(reach);
  }
  return best;
}

}  // namespace

std::vector<Dial> find_cycles(const Circuit& circuit, const StepsByMark& steps) {
  const std::size_t marks = circuit.marks.size();
  std::vector<std::pair<float, Dial>> found;
  for (int mark = 0; mark < static_cast<int>(marks); ++mark) {
    const auto [fit, period] = best_cycle(steps[mark], circuit.marks[mark].interval);
    if (fit > 0) found.push_back({-fit, {Reads::kCycle, mark, period}});
  }
  std::ranges::sort(found);
  std::vector<Dial> dials;
  for (const auto& [fit, dial] : found) {
    if (dials.size() < kMostCycles) dials.push_back(dial);
  }
  if (const auto [fit, period] = best_cycle(steps[marks], circuit.gap); fit > 0 && marks > 1) {
    dials.push_back({Reads::kBeat, 0, period});
  }
  return dials;
}

}  // namespace ltddm::timer_net
