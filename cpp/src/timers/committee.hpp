#pragma once

#include <cmath>
#include <tuple>

#include "timers/autoregression.hpp"
#include "timers/recall.hpp"
#include "timers/timers.hpp"

namespace ltddm::forecast {

// Proposes the middle of its timers' proposals, each weighted by its recent accuracy.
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
          ((*proposal++ = std::clamp(timer.template next<W>(history), kShortest, kLongest)), ...);
        },
        timers_);
    verdict_ = vote<W>(weights);

    // Losses take long to forget an old regime, so four like intervals overrule the vote.
    const auto [low, high] = std::minmax({gap, history.gaps[1], history.gaps[2], history.gaps[3]});
    const bool stale = std::min(missed, std::abs(verdict_ - gap)) > 2 * (high - low);
    return stale && history.count >= 4 ? 0.5f * (low + high) : verdict_;
  }

  float median(const History& history) const {
    return std::get<Median<15>>(timers_).window.median(std::min(history.size(), 15));
  }

  void fields(auto& io, const History& history) {
    std::apply([&](auto&... timer) { (timer.fields(io, history), ...); }, timers_);
    each(io, proposals_, kTimers, kShortest, kLongest);
    each(io, losses_, kTimers, 0, 100 * kLongest);
    io(verdict_, kShortest, kLongest);
  }

 private:
  std::tuple<Last, Tddm, Median<15>, Metronome, Autoregression, Recall<0, 18>, Recall<1, 12>,
             Recall<3, 7>>
      timers_;
  static constexpr int kTimers = std::tuple_size_v<decltype(timers_)>;
  // The steadiest timer has the benefit of the doubt.
  static constexpr float kPriors[kTimers] = {1, 1, 1, 3, 1, 1, 1, 1};

  template <int W>
  static constexpr int kStep = std::min(kTimers, kLanes<W, float>);

  // Weight is a power of the least loss over one's own: the more evidence, the higher the power.
  template <int W>
  void weigh(const History& history, float* weights) {
    const float gap = history.gaps[0];
    for (int i = 0; i < kTimers; i += kStep<W>) {
      const auto miss = simd::load<kStep<W>>(proposals_ + i) - gap;
      const auto loss = greater(miss, -miss) + 1e-7f * gap;  // no timer is better than rounding
      simd::store(losses_ + i, 0.98f * simd::load<kStep<W>>(losses_ + i) + loss);
    }
    const float least = fold<W, kTimers>(losses_, lesser);
    const int squarings = 1 + (history.count > 8) + (history.count > 24) + (history.count > 80);
    for (int i = 0; i < kTimers; i += kStep<W>) {
      auto weight = least / simd::load<kStep<W>>(losses_ + i);
      for (int k = 0; k < squarings; ++k) weight = weight > 1e-6f ? weight * weight : 0;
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
      const auto end = lesser(start + simd::load<kStep<W>>(weights + i), none + 0.75f * total);
      const auto share = greater(end - greater(start, none + 0.25f * total), none);
      simd::store(shares + i, share);
      simd::store(parts + i, share * own);
    }
    const float mean = fold<W, kTimers>(parts, plus) / fold<W, kTimers>(shares, plus);
    // An interval that repeats exactly is forecast exactly.
    return std::abs(mean - first) < 1e-6f * first ? first : std::clamp(mean, kShortest, kLongest);
  }

  float proposals_[kTimers] = {1, 1, 1, 1, 1, 1, 1, 1}, losses_[kTimers] = {};
  float verdict_ = 1;
};

}  // namespace ltddm::forecast
