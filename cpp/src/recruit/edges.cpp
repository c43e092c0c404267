#include "recruit/edges.hpp"

#include <algorithm>
#include <cmath>

#include "recruit/tune.hpp"

namespace ltddm::gains {
namespace {

constexpr std::size_t kMostEdges = 200;

// Calls `cut(i)` for each event that should begin a phase, and `tie(i)` for the last event of each
// run of equal readings that is heavy enough to be a phase by itself.
void share_out(std::span<const Weighted> events, std::size_t phases, auto cut, auto tie) {
  double total = 0, held = 0;
  for (const Weighted& event : events) total += event.weight;
  const double quota = total / static_cast<double>(phases);
  for (std::size_t first = 0, last = 0; first < events.size(); first = last) {
    double weight = 0;
    for (; last < events.size() && events[last].reading == events[first].reading; ++last) {
      weight += events[last].weight;
    }
    const bool heavy = last - first > 1 && weight >= quota / 2;
    if (first > 0 && (heavy || held + weight / 2 >= quota)) cut(first), held = 0;
    held += heavy ? quota : weight;
    if (heavy) tie(last - 1);
  }
}

}  // namespace

std::vector<float> level_edges(std::span<const Weighted> events, std::size_t phases) {
  std::vector<float> edges;
  const auto cut = [&](std::size_t i) {
    const float below = events[i - 1].reading, above = events[i].reading;
    edges.push_back(std::max(below / 2 + above / 2, std::nextafter(below, above)));
  };
  share_out(events, phases, cut, [](std::size_t) {});
  return edges;
}

std::vector<float> clock_edges(std::span<const Weighted> events, std::size_t phases, float grain,
                               float least, float most) {
  if (events.empty()) return {};
  // Edges lie half a step from the readings, clear of their rounding.
  const auto half = [&](std::size_t i) { return std::max(grain / 2, std::abs(events[i].reading) * 1e-6f); };
  std::vector<float> edges{std::min(least, events[0].reading) - half(0)};
  const auto add = [&](float edge) {
    if (edge > edges.back() + grain / 2) edges.push_back(edge);
  };
  const auto cut = [&](std::size_t i) { add(events[i].reading - half(i)); };
  const auto after = [&](std::size_t i) { add(events[i].reading + half(i)); };
  cut(0);
  share_out(events, phases, cut, after);
  after(events.size() - 1);
  add(most + grain / 2);

  // A phase that is far wider than its neighbour gives up a part on that side.
  const float widening = float(TUNE(kWidening, 3));
  for (bool split = true; split && edges.size() < kMostEdges;) {
    split = false;
    for (std::size_t i = 0; i + 1 < edges.size() && edges.size() < kMostEdges; ++i) {
      const float width = edges[i + 1] - edges[i];
      const float before = i > 0 ? edges[i] - edges[i - 1] : width;
      const float behind = i + 2 < edges.size() ? edges[i + 2] - edges[i + 1] : width;
      if (width <= 2 * widening * std::min(before, behind)) continue;
      const float edge = before < behind ? edges[i] + widening * before : edges[i + 1] - widening * behind;
      edges.insert(edges.begin() + std::ptrdiff_t(i) + 1, edge);
      split = true;
    }
  }
  if (edges.size() <= 2) return {};
  return {edges.begin() + 1, edges.end() - 1};
}

}  // namespace ltddm::gains
