#pragma once

#include <algorithm>
#include <cstdint>

#include "forecast/state.hpp"
#include "timers/window.hpp"

namespace ltddm::forecast {

// What a series expects of its next interval.
struct Outlook {
  double gap = 0, earliest = 0, latest = 0;
  double soonest = 0, deadline = 0;  // outside these an event is early or overdue
};

inline constexpr double kNarrowest = 1e-5;  // of a band, each way, as a share of the interval
inline constexpr double kGrace = 0.25;      // the least lateness that is overdue, likewise

// The committee's recent ratios of actual to forecast, whose quantiles make its band.
class Band {
 public:
  static constexpr int kLength = 128;

  template <int W>
  void learn(float ratio) {
    float& kept = ratios_[count_ % kLength];
    ratio = std::clamp(ratio, 1e-9f, 1e9f);
    sorted_.replace<W>(count_ < kLength ? sorted_.kNone : kept, ratio);
    kept = ratio;
    ++count_;
  }

  Outlook around(double gap, double coverage, double median, double longest) const {
    const double tail = (1 - coverage) / 2, centre = quantile(0.5);
    const double low = std::min(quantile(tail), 1 - kNarrowest);
    const auto far = [&](double share) {
      const double ratio = quantile(share) / centre;
      return centre * ratio * ratio * ratio;
    };
    // With heavy tails a far quantile is absurd, so it is held to just past the longest interval.
    // The fewer the intervals, the less likely it is that the longest has been seen.
    const double unseen = std::min(24. / (size() + 1) * (1 - centre / quantile(0.9)), 2.);
    const double cap = (1.25 + unseen) * std::max(gap, longest);
    const double grace = kGrace * std::min(gap, median);
    double soonest = std::min(gap * far(0.1), gap - grace);
    double deadline = std::max(std::min(gap * far(0.9), cap), gap + grace);
    double earliest = gap * low, latest = gap * std::max(quantile(1 - tail), 1 + kNarrowest);
    // Events that are often missed must not become excused, so only a band that is wider than
    // usual moves the deadline.
    if (coverage > 0.9) deadline = std::max(deadline, std::min(latest, cap));
    return {gap, earliest, std::min(latest, deadline), std::min(soonest, earliest), deadline};
  }

  bool tight() const { return count_ >= 3 && sorted_[size() - 1] < 1.05f * sorted_[0]; }

  template <class Io>
  void fields(Io& io) {
    io(count_, 0, kMostEvents);
    each(io, ratios_, size(), 1e-9f, 1e9f);
    if constexpr (Io::kReads) sorted_.assign(ratios_, size());
  }

 private:
  int size() const { return static_cast<int>(std::min<std::int64_t>(count_, kLength)); }

  // A new ratio is as likely to fall in any of the size + 1 spaces around the old ones. The two
  // outer spaces thin out, and end as far beyond the old ratios as those are spread.
  double quantile(double share) const {
    const int last = size() - 1;
    if (last < 1) return share < 0.5 ? 0.5 : share > 0.5 ? 2 : 1;
    const double place = share * (last + 2) - 1;
    if (place >= 0 && place < last) {
      const int rank = static_cast<int>(place);
      return sorted_[rank] + (place - rank) * (sorted_[rank + 1] - sorted_[rank]);
    }
    const double beyond = place < 0 ? -place : place - last;
    const double stretch = 1 + beyond * beyond * beyond * (1 - sorted_[0] / sorted_[last]);
    return place < 0 ? sorted_[0] / stretch : sorted_[last] * stretch;
  }

  float ratios_[kLength] = {};  // a ring
  std::int64_t count_ = 0;
  Window<kLength> sorted_;
};

}  // namespace ltddm::forecast
