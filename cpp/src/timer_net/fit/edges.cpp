#include "timer_net/fit/edges.hpp"

#include <algorithm>
#include <cmath>

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kClockPhases = 28, kLevelPhases = 12, kEventsInPhase = 4;
constexpr std::size_t kMostEdges = 200, kMostSorted = 768;
constexpr float kWidening = 3;  // from one phase to the next, at least where they widen at all
constexpr float kUnseen = std::numeric_limits<float>::max();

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

Readings::Readings(std::span<const float> all, std::span<const float> at_events,
                   std::span<const int> outputs, std::span<const float> weights, float grain)
    : grain_(grain) {
  constexpr int W = 2;
  Lanes<W> least = Lanes<W>{} + kUnseen, most = -least, top = most;
  for (std::size_t i = 0; i < all.size(); i += kFloats<W>) {
    const Lanes<W> reading = load<W>(&all[i]), seen = reading < kUnseen ? reading : most;
    least = reading < least ? reading : least;
    most = seen > most ? seen : most;
    top = reading > top ? reading : top;
  }
  least_ = std::min({least[0], least[1], least[2], least[3]});
  most_ = std::max({most[0], most[1], most[2], most[3]});
  unseen_ = std::max({top[0], top[1], top[2], top[3]}) >= kUnseen;

  // A long list is thinned evenly by weight.
  double total = 0, count = 0, held = 0;
  const auto weight = [&](std::size_t i) {
    return at_events[i] < kUnseen ? weights[outputs[i]] : 0;
  };
  for (std::size_t i = 0; i < outputs.size(); ++i) total += weight(i), count += weight(i) > 0;
  const double quota = count > kMostSorted ? total / kMostSorted : 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if ((held += weight(i)) <= quota) continue;
    const double taken = quota > 0 ? std::floor(held / quota) * quota : held;
    events_.push_back({at_events[i], static_cast<float>(taken)});
    held -= taken;
  }
  std::ranges::sort(events_, [](Weighted a, Weighted b) {
    return a.reading != b.reading ? a.reading < b.reading : a.weight < b.weight;
  });
}

// Calls `cut(i)` for each event that should begin a phase, and `tie(i)` for the last event of each
// run of equal readings that is heavy enough to be a phase by itself.
void Readings::share_out(std::size_t phases, auto cut, auto tie) const {
  double total = 0, held = 0;
  for (const Weighted& event : events_) total += event.weight;
  const double quota = total / static_cast<double>(phases);
  for (std::size_t first = 0, last = 0; first < events_.size(); first = last) {
    double weight = 0;
    for (; last < events_.size() && events_[last].reading == events_[first].reading; ++last) {
      weight += events_[last].weight;
    }
    const bool heavy = last - first > 1 && weight >= quota / 2;
    if (first > 0 && (heavy || held + weight / 2 >= quota)) cut(first), held = 0;
    held += heavy ? quota : weight;
    if (heavy) tie(last - 1);
  }
}

std::vector<float> Readings::shares(std::size_t phases) const {
  std::vector<float> edges;
  const auto cut = [&](std::size_t i) {
    const float below = events_[i - 1].reading, above = events_[i].reading;
    edges.push_back(std::max(below / 2 + above / 2, std::nextafter(below, above)));
  };
  share_out(phases, cut, [](std::size_t) {});
  if (unseen_) edges.push_back(kUnseen);
  return edges;
}

std::vector<float> Readings::fine() const {
  const std::size_t filled = std::max<std::size_t>(events_.size() / kEventsInPhase, 2);
  if (grain_ == 0 || events_.empty()) return shares(std::min(filled, kLevelPhases));

  // Edges lie half a step from the readings, clear of their rounding.
  constexpr float kRounding = 1e-6f;
  const auto half = [&](std::size_t i) {
    return std::max(grain_ / 2, std::abs(events_[i].reading) * kRounding);
  };
  std::vector<float> edges{least_ - half(0)};
  const auto add = [&](float edge) {
    if (edge > edges.back() + grain_ / 2) edges.push_back(edge);
  };
  const auto before = [&](std::size_t i) { add(events_[i].reading - half(i)); };
  const auto after = [&](std::size_t i) { add(events_[i].reading + half(i)); };
  before(0);
  share_out(std::min(filled, kClockPhases), before, after);
  after(events_.size() - 1);
  add(most_ + grain_ / 2);
  widen_by_degrees(edges);

  // The first and last only marked the ends of the range.
  edges.pop_back();
  if (!edges.empty()) edges.erase(edges.begin());
  if (unseen_) edges.push_back(kUnseen);
  return edges;
}

void join_like_phases(Timer& timer, Floats& gains, Floats curves, const Circuit& circuit,
                      double tolerated) {
  // Even a phase with no events has some weight, or the slopes of a peak would all be joined.
  constexpr float kLeastCurve = 0.2f;
  const std::size_t width = circuit.width(), chain = timer.phases() * width;
  std::vector<std::size_t> kept;  // where each remaining phase's row is, within a phase across
  for (std::size_t row = 0; row < chain; row += width) kept.push_back(row);
  const auto each_pair = [&](std::ptrdiff_t edge, std::size_t lanes, auto visit) {
    for (std::size_t first = 0; first < gains.size(); first += chain) {
      for (std::size_t lane = first; lane < first + lanes; ++lane) {
        const std::size_t i = lane + kept[edge], j = lane + kept[edge + 1];
        visit(i, j, curves[i] + kLeastCurve, curves[j] + kLeastCurve);
      }
    }
  };
  const auto cost = [&](std::ptrdiff_t edge) {
    double sum = 0;
    each_pair(edge, circuit.outputs, [&](std::size_t i, std::size_t j, float a, float b) {
      sum += (gains[i] - gains[j]) * (gains[i] - gains[j]) * a * b / (a + b) / 2;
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
    kept.erase(kept.begin() + edge + 1);
    timer.edges.erase(timer.edges.begin() + edge);
    costs.erase(costs.begin() + edge);
    if (edge > 0) costs[edge - 1] = cost(edge - 1);
    if (edge < std::ssize(costs)) costs[edge] = cost(edge);
  }
  Floats joined;
  for (std::size_t first = 0; first < gains.size(); first += chain) {
    for (const std::size_t row : kept) {
      joined.insert(joined.end(), &gains[first + row], &gains[first + row] + width);
    }
  }
  gains = std::move(joined);
}

}  // namespace ltddm::timer_net
