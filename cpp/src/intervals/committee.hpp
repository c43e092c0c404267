#pragma once

#include <cmath>
#include <tuple>

#include "intervals/autoregression.hpp"
#include "intervals/recall.hpp"
#include "intervals/timers.hpp"

namespace ltddm::intervals {

// The pace of a series, which is the forecast of its next interval: the trimmed mean of eight
// timers' proposals, weighted by recent accuracy.
//
//   simd::dispatch([&]<int W>() {
//     history.push<W>(gap);
//     proposal = committee.next<W>(history);
//   });
//
// `next` must be called once after each push. To save both, list the history's fields first.
class Committee {
 public:
  template <int W>
  float next(const History& history) {
    const float gap = history.gaps[0], missed = std::abs(verdict_ - gap);
    float weights[kTimers];
    weigh<W>(history, weights);
    std::apply(
        [&](auto&... timer) {
          float* proposal = proposals_;
          ((*proposal++ = timer.template next<W>(history)), ...);
        },
        timers_);
    recalls_.next<W>(history, proposals_ + kTimers - Recalls::kCount);
    for (float& proposal : proposals_) proposal = std::clamp(proposal, kShortest, kLongest);
    verdict_ = vote<W>(weights);

    // Losses take long to forget an old regime. So four like intervals overrule a vote that missed
    // the last of them, and is still off, by more than twice their range.
    const auto [low, high] = std::minmax({gap, history.gaps[1], history.gaps[2], history.gaps[3]});
    const bool stale = std::min(missed, std::abs(verdict_ - gap)) > 2 * (high - low);
    return stale && history.count >= 4 ? 0.5f * (low + high) : verdict_;
  }

  // The median of the last kUsual intervals.
  float median(const History& history) const {
    return std::get<Median<kUsual>>(timers_).window.median(std::min(history.size(), kUsual));
  }

  void fields(auto& io, const History& history) {
    std::apply([&](auto&... timer) { (timer.fields(io, history), ...); }, timers_);
    recalls_.fields(io, history);
    io("committee.proposals", proposals_, kShortest, kLongest);
    io("committee.losses", losses_, 0, 100 * kLongest);
    io("committee.verdict", verdict_, kShortest, kLongest);
  }

 private:
  static constexpr int kUsual = 15;
  static constexpr float kKept = 0.98f;      // of a timer's loss, at each interval
  static constexpr float kRounding = 1e-7f;  // no timer's miss counts as a smaller share than this
  static constexpr float kNegligible = 1e-6f;  // as a share of a weight, or of an interval
  // The weights are squared once, and once more after each of these numbers of intervals.
  static constexpr int kSurer[] = {8, 24, 80};
  static constexpr float kTrimmed = 0.25f;  // of the weight, at each end of the vote

  Recalls recalls_;  // whose proposals come last
  std::tuple<Last, Tddm, Median<kUsual>, Metronome, Autoregression> timers_;
  static constexpr int kTimers = std::tuple_size_v<decltype(timers_)> + Recalls::kCount;
  // The priors favour the steadiest timer.
  static constexpr float kPriors[kTimers] = {1, 1, 1, 3, 1, 1, 1, 1};

  template <int W>
  static constexpr int kStep = std::min(kTimers, kLanes<W, float>);

  // Weight is a power of the least loss over one's own: the more evidence, the higher the power.
  template <int W>
  void weigh(const History& history, float* weights) {
    const float gap = history.gaps[0];
    for (int i = 0; i < kTimers; i += kStep<W>) {
      const auto miss = simd::load<kStep<W>>(proposals_ + i) - gap;
      const auto loss = greater(miss, -miss) + kRounding * gap;
      simd::store(losses_ + i, kKept * simd::load<kStep<W>>(losses_ + i) + loss);
    }
    const float least = fold<W, kTimers>(losses_, lesser);
    int squarings = 1;
    for (const int count : kSurer) squarings += history.count > count;
    for (int i = 0; i < kTimers; i += kStep<W>) {
      auto weight = least / simd::load<kStep<W>>(losses_ + i);
      for (int k = 0; k < squarings; ++k) weight = weight > kNegligible ? weight * weight : 0;
      simd::store(weights + i, weight * simd::load<kStep<W>>(kPriors + i));
    }
  }

  // Lays the weights end to end in order of proposal, and averages over the middle half.
  template <int W>
  float vote(const float* weights) const {
    const float total = fold<W, kTimers>(weights, plus), first = proposals_[0];
    float shares[kTimers], parts[kTimers];
    for (int i = 0; i < kTimers; i += kStep<W>) {
      const auto own = simd::load<kStep<W>>(proposals_ + i);
      const auto seat = simd::load<kStep<W>>(kCounting<float>.data() + i);
      simd::Lanes<kStep<W>, float> start = {}, none = {};
      for (int j = 0; j < kTimers; ++j) {
        const auto earlier = (proposals_[j] < own) | ((proposals_[j] == own) & (float(j) < seat));
        start += earlier ? none + weights[j] : none;
      }
      const auto end =
          lesser(start + simd::load<kStep<W>>(weights + i), none + (1 - kTrimmed) * total);
      const auto share = greater(end - greater(start, none + kTrimmed * total), none);
      simd::store(shares + i, share);
      simd::store(parts + i, share * own);
    }
    const float mean = fold<W, kTimers>(parts, plus) / fold<W, kTimers>(shares, plus);
    // An interval that repeats exactly is forecast exactly.
    return std::abs(mean - first) < kNegligible * first ? first
                                                        : std::clamp(mean, kShortest, kLongest);
  }

  float proposals_[kTimers] = {1, 1, 1, 1, 1, 1, 1, 1}, losses_[kTimers] = {};
  float verdict_ = 1;
};

}  // namespace ltddm::intervals
