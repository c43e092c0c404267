#pragma once

#include <algorithm>
#include <cmath>

#include "intervals/history.hpp"

namespace ltddm::intervals {

// Regresses each log interval, less their moving mean, on the last eight: recursive least squares
// with forgetting, in which a large miss counts for less.
struct Autoregression {
  static constexpr int kLags = 8;
  static constexpr int kMemory = 32;          // intervals, in the moving mean, spread and error
  static constexpr double kKept = 0.995;      // of the regression's evidence, at each interval
  static constexpr double kPrior = 0.4;       // the variance of lag k's weight is this over k + 1
  static constexpr double kPriorTrace = 0.5;  // it forgets no further than to about the prior
  // A log interval counts as no further from the mean than kOutlier spreads. The spread is known
  // after kYoung intervals, and the reach is always between the two bounds.
  static constexpr int kYoung = 4;
  static constexpr double kOutlier = 4, kLeastReach = 1e-3, kMostReach = 10;
  // These keep a constant stream from dividing by zero and from decaying into denormals.
  static constexpr double kLeastError = 1e-6, kLeastMove = 1e-20;
  static constexpr double kLargestLog = 50;  // whose `exp` fits a float
  static constexpr double kMostVariance = 1e9,
                          kLeastTrace = 1e-30;  // beyond these, rounding has won

  double covariance[kLags][kLags], weights[kLags];
  double lags[kLags] = {};         // the last log intervals less `mean`, newest first
  double mean = 0, spread = 0;     // of the log intervals
  double expected = 0, error = 0;  // the last proposal's log, and the mean size of its misses

  Autoregression() { restart(); }

  void restart() {
    for (int i = 0; i < kLags; ++i) {
      std::fill_n(covariance[i], kLags, 0.);
      covariance[i][i] = kPrior / (2 + i);
      weights[i] = 0;
    }
  }

  template <int W>
  float next(const History& history) {
    const double share = 1. / std::min(history.size(), kMemory);
    const double miss = history.log - expected;
    const double reach =
        history.count < kYoung ? kMostReach : std::min(kOutlier * spread + kLeastReach, kMostReach);
    const double centred = std::clamp(history.log - mean, -reach, reach);
    error += share * (std::abs(miss) + kLeastError - error);
    spread += share * (std::abs(centred) + kLeastError - spread);
    correct<W>(miss, error * std::max(error, std::abs(miss)));

    const double moved = share * centred + kLeastMove;
    mean += moved;
    double products[kLags];
    push_front<W, kLags>(lags, centred);
    for (int i = 0; i < kLags; i += W) {
      const auto lag = load<W>(lags + i) - moved;
      simd::store(lags + i, lag);
      simd::store(products + i, lag * load<W>(weights + i));
    }
    expected = mean + std::clamp(fold<W, kLags>(products, plus), -reach, reach);
    return static_cast<float>(maths::exp(std::clamp(expected, -kLargestLog, kLargestLog)));
  }

  // One step of recursive least squares, for a miss whose variance is taken to be `noise`.
  template <int W>
  void correct(double miss, double noise) {
    double gain[kLags], products[kLags], trace = 0;
    for (int i = 0; i < kLags; i += W) {
      auto sum = load<W>(covariance[0] + i) * lags[0];
      for (int j = 1; j < kLags; ++j) sum += load<W>(covariance[j] + i) * lags[j];
      simd::store(gain + i, sum);
      simd::store(products + i, sum * load<W>(lags + i));
    }
    for (int i = 0; i < kLags; ++i) trace += covariance[i][i];
    const double variance = fold<W, kLags>(products, plus);
    if (!(variance >= 0 && variance < kMostVariance && trace > kLeastTrace)) return restart();
    const double scale = 1 / (noise + variance);
    const double growth = trace < kPriorTrace ? 1 / kKept : 1;
    for (int i = 0; i < kLags; i += W) {
      const auto gains = load<W>(gain + i);
      simd::store(weights + i, load<W>(weights + i) + gains * (miss * scale));
      for (int j = 0; j < kLags; ++j) {
        const auto row = load<W>(covariance[j] + i) - gains * gain[j] * scale;
        simd::store(covariance[j] + i, row * growth);
      }
    }
  }

  void fields(auto& io, const History&) {
    for (auto& row : covariance) io("autoregression.covariance", row, -1e50, 1e50);
    io("autoregression.weights", weights, -1e100, 1e100);
    io("autoregression.lags", lags, -1e3, 1e3);
    io("autoregression.mean", mean, -100, 100);
    io("autoregression.spread", spread, 0, 100);
    io("autoregression.expected", expected, -200, 200);
    io("autoregression.error", error, 0, 300);
  }
};

}  // namespace ltddm::intervals
