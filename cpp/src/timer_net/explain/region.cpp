#include "timer_net/explain/region.hpp"

#include <numeric>

#include "base/maths.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kMostRanges = 4;
// Bins end at so many quantiles of the events, and at as many of the widest gaps between them.
constexpr std::size_t kCuts = 20;
constexpr double kLeastGain = 0.25;  // the share of the nats that another range must add
constexpr double kLeastShare = 0.1;  // of the events, in each of several ranges
// The points cannot tell a smaller share of the exposure from none.
constexpr double kFinestShare = 1 / Readings::kPoints;

double sum_of(const std::vector<float>& weights) {
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

// The Kullback-Leibler divergence between two shares, or 0 if the events are no denser inside.
double nats_of(double events, double exposure) {
  exposure = std::max(exposure, 0.0) + kFinestShare;
  if (events <= exposure) return 0;
  const double rest = 1 - events;
  return events * maths::log(events / exposure) +
         (rest > kFinestShare ? rest * maths::log(rest / (1 - exposure)) : 0);
}

bool has(const std::pair<double, double>& range, double value) {
  const auto [low, high] = range;
  return low <= high ? low <= value && value <= high : low <= value || value <= high;
}

// Some neighbouring readings, with their shares of the events and of the exposure.
struct Bin {
  double low, high, events, exposure;
  bool inside = false;
};

// Bins with events, and between each two of them one for the gap. `fine` has such a bin for each
// reading that an event had.
std::vector<Bin> coarsened(const std::vector<Bin>& fine) {
  std::vector<double> gaps{0};
  for (std::size_t i = 1; i < fine.size(); i += 2) gaps.push_back(-fine[i].exposure);
  if (gaps.size() <= 2 * kCuts) return fine;
  const double wide = -ranked(gaps, kCuts);
  std::vector<Bin> bins{fine[0]};
  for (std::size_t i = 1; i < fine.size(); i += 2) {
    const Bin &gap = fine[i], &next = fine[i + 1];
    Bin& last = bins.back();
    if (gap.exposure > wide || (last.events + next.events) * kCuts > 1) {
      bins.insert(bins.end(), {gap, next});
    } else {
      last.high = next.high, last.events += next.events;
      last.exposure += gap.exposure + next.exposure;
    }
  }
  return bins;
}

// Moves the run of bins that gains most to the other side, if the nats then exceed `least`. That
// adds a range, or cuts a hole in one. Returns the nats, or 0 if it moved none.
double flip_best(std::vector<Bin>& bins, double least, Order order) {
  double events = 0, exposure = 0, best = least;
  for (const Bin& bin : bins)
    events += bin.inside * bin.events, exposure += bin.inside * bin.exposure;
  const std::size_t size = bins.size();
  std::pair<std::size_t, std::size_t> run;  // its first bin, and one past its last
  for (std::size_t first = 0; first < size; ++first) {
    const std::size_t most = order == Order::kNone   ? 1
                             : order == Order::kLine ? size - first
                                                     : size;
    double own_events = events, own_exposure = exposure;
    for (std::size_t last = first; last < first + most; ++last) {
      const Bin& bin = bins[last % size];
      const double sign = bin.inside ? -1 : 1;
      own_events += sign * bin.events, own_exposure += sign * bin.exposure;
      const double nats = nats_of(own_events, own_exposure);
      if (nats > best) best = nats, run = {first, last + 1};
    }
  }
  for (std::size_t i = run.first; i < run.second; ++i) bins[i % size].inside ^= true;
  return run.second > 0 ? best : 0;
}

// On a circle, a last gap leads back to the first bin.
Ranges ranges_of(const std::vector<Bin>& bins) {
  const auto is_joined = [&](std::size_t i) {
    return i >= 2 && bins[i - 2].inside && bins[i - 1].inside && bins[i % bins.size()].inside;
  };
  Ranges ranges;
  for (std::size_t i = 0; i < bins.size(); i += 2) {
    if (!bins[i].inside) continue;
    if (!is_joined(i)) ranges.emplace_back(bins[i].low, 0);
    ranges.back().second = bins[i].high;
  }
  if (bins.size() % 2 == 0 && ranges.size() > 1 && is_joined(bins.size())) {
    ranges.front().first = ranges.back().first;
    ranges.pop_back();
  }
  return ranges;
}

// Adds or cuts one range at a time, for as long as each is convincing.
Ranges best_ranges(std::vector<Bin> bins, double independent, Order order) {
  double nats = 0, evidence = 0;
  Ranges ranges;
  for (std::size_t round = 0; round < kMostRanges; ++round) {
    if ((nats = flip_best(bins, (1 + kLeastGain) * nats, order)) == 0) break;
    Ranges more = ranges_of(bins);
    double ends = 0, held = 0;
    for (const auto& range : more) {
      double share = 0;
      for (const Bin& bin : bins) share += has(range, bin.low) * bin.events;
      if (more.size() > 1 && share < kLeastShare) return ranges;
      ends += range.first == range.second ? 1 : 2, held += share;
    }
    // The events at the ends of a range chose it, so they are no evidence for it.
    const double before = std::exchange(evidence, nats * (independent - ends / held));
    if (evidence - before < kConvincingNats || more.size() > kMostRanges) break;
    ranges = std::move(more);
  }
  return ranges;
}

}  // namespace

bool holds(const Ranges& ranges, double value) {
  return std::ranges::any_of(ranges, [&](const auto& range) { return has(range, value); });
}

Region::Region(const Readings& all, int output)
    : readings(&all),
      whole(&all.outputs[output]),
      events(whole->events.size()),
      weights(whole->weights) {
  std::iota(events.begin(), events.end(), 0);
}

Ranges Region::dense(int timer, double independent, Order order) const {
  std::vector<std::pair<double, double>> own;  // a reading, and its events
  for (const int event : events)
    own.emplace_back(whole->values[timer][event], whole->events[event].count);
  std::ranges::sort(own);
  const double each = 1 / (share() * whole->count), all = sum_of(weights);
  const std::vector<double>& values = readings->values[timer];
  const std::vector<int>& points = readings->orders[timer];
  auto point = points.begin();
  const auto exposure_while = [&](auto is_in) {
    double sum = 0;
    for (; point != points.end() && is_in(values[*point]); ++point) sum += weights[*point];
    return sum / all;
  };
  std::vector<Bin> bins;
  for (const auto& one : own) {
    const double value = one.first;
    if (value == kNever || all == 0) break;
    if (bins.empty() || value > bins.back().high) {
      const double gap = exposure_while([&](double at) { return at < value; });
      if (!bins.empty()) bins.push_back({value, value, 0, gap});
      bins.push_back({value, value, 0, exposure_while([&](double at) { return at == value; })});
    }
    bins.back().events += each * one.second;
  }
  if (order != Order::kNone) bins = coarsened(bins);
  if (order == Order::kCircle && !bins.empty()) {
    double rest = 1;
    for (const Bin& bin : bins) rest -= bin.exposure;
    bins.push_back({0, 0, 0, rest});
  }
  return best_ranges(std::move(bins), independent, order);
}

Region Region::within(int timer, const Ranges& ranges) const {
  Region part = *this;
  std::erase_if(part.events,
                [&](int event) { return !holds(ranges, whole->values[timer][event]); });
  for (std::size_t point = 0; point < weights.size(); ++point) {
    if (!holds(ranges, readings->values[timer][point])) part.weights[point] = 0;
  }
  return part;
}

std::pair<double, double> Region::beyond(int timer, const Ranges& ranges) const {
  double below = 0, above = 0;
  for (std::size_t point = 0; const double value : readings->values[timer]) {
    below += weights[point] * (value < ranges.front().first);
    above += weights[point++] * (value > ranges.back().second && value < kNever);
  }
  const double all = sum_of(weights);
  return {below / all, above / all};
}

double Region::share() const {
  double count = 0;
  for (const int event : events) count += whole->events[event].count;
  return count / whole->count;
}

double Region::exposure() const { return sum_of(weights) / sum_of(whole->weights); }

double Region::nats() const { return nats_of(share(), exposure()); }

double joint_nats(std::span<const Region* const> regions) {
  if (regions.empty()) return 0;
  const Readings::Output& whole = *regions[0]->whole;
  // A cell has a bit for each region.
  std::vector<std::size_t> cells(whole.events.size());
  for (std::size_t bit = 0; bit < regions.size(); ++bit) {
    for (const int event : regions[bit]->events) cells[event] |= 1 << bit;
  }
  std::vector<double> events(1 << regions.size()), exposures(events.size());
  for (std::size_t i = 0; i < cells.size(); ++i)
    events[cells[i]] += whole.events[i].count / whole.count;
  for (std::size_t point = 0; point < whole.weights.size(); ++point) {
    std::size_t cell = 0;
    for (std::size_t bit = 0; bit < regions.size(); ++bit) {
      cell |= (regions[bit]->weights[point] > 0) << bit;
    }
    exposures[cell] += whole.weights[point];
  }
  const double all = sum_of(whole.weights);
  double nats = 0;
  for (std::size_t cell = 0; cell < events.size(); ++cell) {
    const double share = events[cell];
    if (share > 0) nats += share * maths::log(share / (exposures[cell] / all + kFinestShare));
  }
  return nats;
}

}  // namespace ltddm::timer_net
