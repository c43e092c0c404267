#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "intervals/guess.hpp"
#include "intervals/history.hpp"
#include "intervals/window.hpp"

namespace ltddm::intervals {

// The empirical distribution of a timer's errors, or misses, from which every band and every
// deadline comes. It keeps the last kLength of them as ratios: 1 is on time, and 1.1 is late by a
// tenth of the timer's scale.
template <int kLength>
class Law {
 public:
  template <int W = 2>
  void learn(double ratio) {
    const auto entering = static_cast<float>(std::clamp<double>(ratio, kLeast, kMost));
    std::uint8_t& oldest = ranks_[count_ % kLength];
    const std::uint8_t freed = count_ < kLength ? kLength - 1 : oldest;
    const float leaving = sorted_[freed];  // which is Window::kNone while there is room
    const auto taken = static_cast<std::uint8_t>(below(entering) - (leaving < entering));
    sorted_.template replace<W>(leaving, entering);
    for (std::uint8_t& rank : ranks_) {
      rank -= rank > freed;
      rank += rank >= taken;
    }
    oldest = taken;
    ++count_;
  }

  int size() const { return static_cast<int>(std::min<std::int64_t>(count_, kLength)); }

  // Whether a few misses already show the timer to be right.
  bool tight() const { return count_ >= kFew && sorted_[size() - 1] < kTight * sorted_[0]; }

  // About one standard deviation, whatever the outliers.
  double spread() const { return (quantile(1 - kShoulder) - quantile(kShoulder)) / 2; }

  // For an event that is expected after `wait`. The band holds the share `coverage` of events.
  Guess around(double wait, double scale, double coverage) const {
    const auto at = [&](double ratio) { return wait + scale * (ratio - 1); };
    const double tail = (1 - coverage) / 2, centre = quantile(0.5), low = quantile(kShoulder);
    // An event is far too early at the fourth power of the ratio that one in ten falls below.
    const double early = quantile(1 - kHigh) / centre;
    return {.time = wait,
            .earliest = std::max(at(std::min(quantile(tail), 1 - kNarrowest)), 0.),
            .latest = at(std::max(quantile(1 - tail), 1 + kNarrowest)),
            .soonest = at(centre * early * early * early * early),
            .deadline = at(too_late(centre, low)),
            .scale = scale,
            .spread = scale * (centre - low)};
  }

  template <class Io>
  void fields(Io& io) {
    io("law.count", count_, 0, kMostEvents);
    float ratios[kLength];
    for (int i = 0; !Io::kReads && i < size(); ++i) ratios[i] = sorted_[ranks_[i]];
    io("law.ratios", std::span(ratios, size()), kLeast, kMost);
    if constexpr (Io::kReads) {
      sorted_.assign(ratios, size());
      std::uint8_t ties[kLength] = {};  // equal ratios take neighbouring ranks
      for (int i = 0; i < size(); ++i) {
        const int first = below(ratios[i]);
        ranks_[i] = static_cast<std::uint8_t>(first + ties[first]++);
      }
    }
  }

 private:
  static constexpr float kLeast = 1e-9f, kMost = 1e9f;
  static constexpr double kNarrowest = 1e-5;  // of a band, each way
  static constexpr double kBlind = 2;  // the factor by which a timer with no record may be off
  // kFew misses are tight if the largest ratio is under kTight times the least.
  static constexpr int kFew = 3;
  static constexpr float kTight = 1.05f;
  static constexpr double kShoulder = 0.15, kHigh = 0.9;  // quantiles

  // A step is the distance from the median to the kHigh quantile. In an exponential tail each
  // further step is five times rarer, so kSteps of them leave about one event in 6,000.
  static constexpr double kSteps = 4;
  static constexpr double kWideSteps = 3;  // more of them, for misses as large as the interval
  static constexpr double kUnsure = 6;     // with this many misses known, twice as many steps
  // Misses that have a limit need fewer: kWorst times the worst, once kEnough are known.
  static constexpr double kWorst = 3.5;
  static constexpr int kEnough = 12;

  // In a stream that is seldom earlier than kRegular, ratios beyond kSkipped are missed runs and
  // not late ones, provided that few lie in the valley before them.
  static constexpr double kRegular = 0.85, kValley = 1.35, kSkipped = 1.7;
  // By kMissed such a stream has missed its run. So has one that is seldom earlier than kSteady and
  // seldom that late, unless its tail is long: a step of more than kSkewed times its spread.
  static constexpr double kMissed = 1.6, kSteady = 0.75, kSeldom = 0.95, kSkewed = 4;

  int below(float ratio) const {
    int count = 0;
    for (int rank = 0; rank < kLength; ++rank) count += sorted_[rank] < ratio;
    return count;
  }

  // How many of the ratios are of runs that came. Missed runs stay surprises, however many.
  int runs(double centre, double low) const {
    if (low < kRegular * centre || sorted_[size() - 1] < kSkipped * centre) return size();
    const int came = below(static_cast<float>(kSkipped * centre));
    const int valley = came - below(static_cast<float>(kValley * centre));
    return 2 * valley < size() - came ? came : size();
  }

  // The ratio beyond which a silence is too unlikely.
  double too_late(double centre, double low) const {
    if (size() < 2) return quantile(kHigh);
    const int came = runs(centre, low);
    const double share = 1. * came / size(), top = came < size() ? sorted_[came - 1] : kNever;
    const double middle = quantile(0.5 * share), high = std::min(quantile(kHigh * share), top);
    const double step = std::max(high - middle, 0.);
    double far = high + step * (kSteps + kWideSteps * step / high) * (1 + kUnsure / came);
    if (came >= kEnough) far = std::min(far, middle + kWorst * (sorted_[came - 1] - middle));
    const double missed = kMissed * centre;
    const bool seldom_late =
        size() >= kUnsure && low >= kSteady * centre && quantile(kSeldom) < missed;
    const bool light_tail = seldom_late && step <= kSkewed * (centre - low);
    return came < size() || light_tail ? std::min(far, missed) : far;
  }

  // By exchangeability, a new ratio is equally likely to fall in any of the size + 1 gaps among the
  // old ones.
  [[gnu::always_inline]] double quantile(double share) const {
    const double place = share * (size() + 1) - 1;
    if (!(place >= 0 && place < size() - 1)) return outer_quantile(share, place);
    const int rank = static_cast<int>(place);
    return sorted_[rank] + (place - rank) * (sorted_[rank + 1] - sorted_[rank]);
  }

  // The two outer spaces thin out, and end as far beyond the old ratios as those are spread.
  [[gnu::noinline]] double outer_quantile(double share, double place) const {
    const int last = size() - 1;
    if (last < 1) return share < 0.5 ? 1 / kBlind : share > 0.5 ? kBlind : 1;
    const double beyond = place < 0 ? -place : place - last;
    const double stretch = 1 + beyond * beyond * beyond * (1 - sorted_[0] / sorted_[last]);
    return place < 0 ? sorted_[0] / stretch : sorted_[last] * stretch;
  }

  std::uint8_t ranks_[kLength] = {};  // a ring of the ratios as they came, by their places below
  std::int64_t count_ = 0;
  Window<kLength> sorted_;
};

}  // namespace ltddm::intervals
