#include "timer_net/fit/edges.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kEventsInPhase = 4, kMostEdges = 200;
constexpr float kWidening = 3;  // from one phase to the next, at least where they widen at all
// A gap between sorted readings is a hole if it is kHole times the range of the kBesideHole
// readings next to it.
constexpr std::size_t kBesideHole = 4;
constexpr float kHole = 20;
constexpr double kAtomShare = 0.2;  // a reading that this share of the events have is its own bin

// A phase that is far wider than its neighbour gives up a part on that side.
void widen_by_degrees(std::vector<float>& edges) {
  for (bool split = true; split;) {
    split = false;
    for (std::size_t i = 0; i + 1 < edges.size() && edges.size() < kMostEdges; ++i) {
      const float width = edges[i + 1] - edges[i];
      const float before = i > 0 ? edges[i] - edges[i - 1] : width;
      const float behind = i + 2 < edges.size() ? edges[i + 2] - edges[i + 1] : width;
      if (width <= 2 * kWidening * std::min(before, behind)) continue;
      const float edge =
          before < behind ? edges[i] + kWidening * before : edges[i + 1] - kWidening * behind;
      edges.insert(edges.begin() + static_cast<std::ptrdiff_t>(i) + 1, edge);
      split = true;
    }
  }
}

}  // namespace

Readings::Readings(const Dial& dial, std::span<const float> all,
                   std::span<const std::uint32_t> picks, float grain)
    : dial_(dial), grain_(grain) {
  constexpr int W = 2;
  Lanes<W> least = Lanes<W>{} + kNoReading, positive = least, most = -least, top = most;
  for (std::size_t i = 0; i < all.size(); i += kFloats<W>) {
    const Lanes<W> reading = load<W>(&all[i]);
    least = simd::min(reading, least);
    positive = simd::min<Lanes<W>>(reading > 0 ? reading : kNoReading, positive);
    most = simd::max<Lanes<W>>(reading < kNoReading ? reading : -kNoReading, most);
    top = simd::max(reading, top);
  }
  least_ = std::min({least[0], least[1], least[2], least[3]});
  most_ = std::max({most[0], most[1], most[2], most[3]});
  unseen_ = dial.has(kGiven) || std::max({top[0], top[1], top[2], top[3]}) >= kNoReading;
  // Only within the step of an event can a clock that it restarts read 0.
  in_step_ = least_ == 0 && most_ > 0 && dial.has(kRuns) && !dial.has(kHearsNone | kForetells);
  if (in_step_) least_ = std::min({positive[0], positive[1], positive[2], positive[3]});
  events_.reserve(picks.size());
  for (const std::uint32_t pick : picks) {
    if (all[pick] >= least_ && all[pick] < kNoReading) events_.push_back(all[pick]);
  }
  std::ranges::sort(events_);
}

// The range beyond all the events gets a bin only if it is wider than the range of the outermost
// few. Otherwise the most extreme event would look like a sharp limit.
bool Readings::is_clear_below() const {
  return events_[0] - least_ > events_[std::min(kBesideHole, events_.size() - 1)] - events_[0];
}

bool Readings::is_clear_above() const {
  const std::size_t last = events_.size() - 1;
  return most_ - events_[last] > events_[last] - events_[last - std::min(kBesideHole, last)];
}

Timer Readings::timer(std::vector<float> edges) const {
  if (in_step_) edges.insert(edges.begin(), std::min(least_, grain_) / 2);
  if (unseen_) edges.push_back(kNoReading);
  return {dial_, std::move(edges), in_step_};
}

// Calls `cut(i)` for each event that should begin a phase, and `tie(i)` for the last event of each
// run of equal readings that is heavy enough to be a phase by itself. With `tails`, the phases at
// either end hold fewer events, since the hazard changes most there.
void Readings::share_out(double phases, bool tails, auto cut, auto tie) const {
  const auto count = static_cast<double>(events_.size());
  phases = std::clamp(std::floor(count / kEventsInPhase), std::min(phases, 2.0), phases);
  const auto rank = [&](double phase) {
    const double x = phase / phases;
    return count * (tails ? (x + 3 * x * x * (3 - 2 * x)) / 4 : x);
  };
  double phase = 1;
  bool after_tie = false;
  for (std::size_t first = 0, last = 0; first < events_.size(); first = last) {
    while (last < events_.size() && events_[last] == events_[first]) ++last;
    const bool heavy = last - first > 1 && static_cast<double>(last - first) >= kAtomShare * count;
    const double middle = static_cast<double>(first + last) / 2;
    if (first > 0 && (heavy || after_tie || middle > rank(phase))) cut(first);
    while (phase <= phases && middle > rank(phase)) ++phase;
    if ((after_tie = heavy)) tie(last - 1);
  }
}

Timer Readings::coarse(double phases) const {
  std::vector<float> edges;
  if (dial_.has(kNominal)) {
    // Each reading that an event had gets a phase, and those between them share one.
    for (const float reading : events_) {
      for (const float edge : {reading - 0.5f, reading + 0.5f}) {
        const bool is_new = edge > (edges.empty() ? least_ : edges.back());
        if (is_new && edge < most_ && edges.size() < kMostEdges) edges.push_back(edge);
      }
    }
    return timer(std::move(edges));
  }
  const auto cut = [&](std::size_t i) {
    const float below = events_[i - 1], above = events_[i];
    edges.push_back(std::max(below / 2 + above / 2, std::nextafter(below, above)));
  };
  share_out(phases, false, cut, [](std::size_t) {});
  // A value at which nothing ever came, as when a shop is shut, must not share a phase.
  if (dial_.has(kGiven) && !events_.empty()) {
    if (is_clear_below()) edges.insert(edges.begin(), least_ / 2 + events_.front() / 2);
    if (is_clear_above()) edges.push_back(most_ / 2 + events_.back() / 2);
  }
  return timer(std::move(edges));
}

Timer Readings::fine(const Tuning& tuning, double finer) const {
  if (grain_ == 0 || events_.empty()) return coarse(tuning.level_phases);

  // Edges lie half a step from the readings, clear of their rounding.
  constexpr float kRounding = 1e-6f;
  const auto half = [&](std::size_t i) {
    return std::max(grain_ / 2, std::abs(events_[i]) * kRounding);
  };
  std::vector<float> cuts;
  const auto before = [&](std::size_t i) { cuts.push_back(events_[i] - half(i)); };
  const auto after = [&](std::size_t i) { cuts.push_back(events_[i] + half(i)); };
  const std::size_t last = events_.size() - 1;
  std::vector<std::pair<float, float>> holes;  // how stark and wide each is, and the edge beside it
  const auto beside = [&](float hole, float spread, float edge) {
    const float starkness = hole / (spread + grain_);
    if (starkness > kHole) holes.emplace_back(starkness * hole, edge);
  };
  for (std::size_t i = 0; i < last; ++i) {
    const float hole = events_[i + 1] - events_[i];
    if (i >= kBesideHole) beside(hole, events_[i] - events_[i - kBesideHole], events_[i] + half(i));
    if (i + kBesideHole >= last) continue;
    beside(hole, events_[i + 1 + kBesideHole] - events_[i + 1], events_[i + 1] - half(i + 1));
  }
  std::ranges::sort(holes, std::greater{});
  holes.resize(std::min(holes.size(), static_cast<std::size_t>(tuning.holes)));
  for (const auto& [starkness, edge] : holes) cuts.push_back(edge);
  // The last bin's hazard holds for ever, so it must not rest on two waits that happen to be close.
  const auto unless_last = [&](std::size_t i) {
    if (last - i >= std::min(kBesideHole, last / kEventsInPhase)) before(i);
  };
  share_out(finer * tuning.clock_phases, true, unless_last, after);
  if (is_clear_below()) before(0);
  if (is_clear_above()) after(last);
  cuts.push_back(most_ + grain_ / 2);
  std::ranges::sort(cuts);
  std::vector<float> edges{least_ - half(0)};
  for (const float edge : cuts) {
    if (edge > edges.back() + grain_ / 2) edges.push_back(edge);
  }
  widen_by_degrees(edges);

  // The first and last only marked the ends of the range.
  edges.pop_back();
  if (!edges.empty()) edges.erase(edges.begin());
  return timer(std::move(edges));
}

void join_like_phases(Timer& timer, Fitted rows, const Circuit& circuit, double tolerated) {
  // Even a phase with no events has some weight, or the slopes of a peak would all be joined.
  constexpr float kLeastCurve = 0.2f;
  Floats &gains = rows.gains, &curves = rows.curves;
  const std::size_t width = circuit.width();
  std::vector<std::size_t> kept;  // where each remaining phase's row is
  for (std::size_t row = 0; row < gains.size(); row += width) kept.push_back(row);
  const auto each_pair = [&](std::ptrdiff_t edge, std::size_t lanes, auto visit) {
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const std::size_t i = lane + kept[edge], j = lane + kept[edge + 1];
      visit(i, j, curves[i] + kLeastCurve, curves[j] + kLeastCurve);
    }
  };
  // Where the prior does not correlate neighbours, joining two also saves an Occam factor.
  const bool apart = timer.dial.has(kNominal);
  // Empty hours stay apart: the sample may miss events that other timers expect in them.
  std::vector<std::size_t> busy;  // the outputs that would leave few phases empty by chance
  for (std::size_t output = 0; output < circuit.outputs && timer.dial.has(kOnWall); ++output) {
    float events = 0;
    for (const std::size_t row : kept) events += rows.events[row + output];
    if (events >= static_cast<float>(kEventsInPhase * kept.size())) busy.push_back(output);
  }
  const auto cost = [&](std::ptrdiff_t edge) {
    for (const std::size_t output : busy) {
      const float *events = &rows.events[output], first = events[kept[edge]];
      if ((first == 0) != (events[kept[edge + 1]] == 0)) return kNever;
    }
    double sum = 0;
    each_pair(edge, circuit.outputs, [&](std::size_t i, std::size_t j, float a, float b) {
      const double curve = a * b / (a + b);
      sum += rows.closed[i] == rows.closed[j]
                 ? (gains[i] - gains[j]) * (gains[i] - gains[j]) * curve / 2
                 : kNever;
      if (apart) sum -= maths::log(1 + curve * rows.variances[i % width]) / 2;
    });
    return sum;
  };
  std::vector<double> costs;
  for (std::ptrdiff_t edge = 0; edge < std::ssize(timer.edges); ++edge) costs.push_back(cost(edge));
  while (costs.size() > 1 && std::ranges::min(costs) <= tolerated) {
    const auto edge = std::ranges::min_element(costs) - costs.begin();
    each_pair(edge, circuit.common() + 1, [&](std::size_t i, std::size_t j, float a, float b) {
      gains[i] = (a * gains[i] + b * gains[j]) / (a + b);
      curves[i] += curves[j];
    });
    timer.begins_in_step &= edge > 0;
    kept.erase(kept.begin() + edge + 1);
    timer.edges.erase(timer.edges.begin() + edge);
    costs.erase(costs.begin() + edge);
    if (edge > 0) costs[edge - 1] = cost(edge - 1);
    if (edge < std::ssize(costs)) costs[edge] = cost(edge);
  }
  for (Floats* all : {&gains, &rows.closed}) {
    Floats joined;
    for (const std::size_t row : kept)
      joined.insert(joined.end(), &(*all)[row], &(*all)[row] + width);
    *all = std::move(joined);
  }
}

}  // namespace ltddm::timer_net
