#pragma once

#include <algorithm>
#include <cmath>

#include "timers/history.hpp"

namespace ltddm::forecast {

// Regresses each log interval, less their moving mean, on the last eight: recursive least squares
// with forgetting, in which a large miss counts for less.
struct Autoregression {
  static constexpr int kLags = 8;
  double covariance[kLags][kLags], weights[kLags];
  double lags[kLags] = {};
  double mean = 0, spread = 0, expected = 0, error = 0;

  Autoregression() { restart(); }

  void restart() {
    for (int i = 0; i < kLags; ++i) {
      std::fill_n(covariance[i], kLags, 0.);
      covariance[i][i] = 0.4 / (2 + i);
      weights[i] = 0;
    }
  }

  template <int W>
  float next(const History& history) {
    const double share = history.count < 32 ? 1. / history.size() : 1. / 32;
    const double miss = history.log - expected;
    const double reach = history.count < 4 ? 10 : std::min(4 * spread + 1e-3, 10.);
    const double centred = std::clamp(history.log - mean, -reach, reach);
    error += share * (std::abs(miss) + 1e-6 - error);
    spread += share * (std::abs(centred) + 1e-6 - spread);
    correct<W>(miss, error * std::max(error, std::abs(miss)));

    const double moved = share * centred + 1e-20;  // or a constant stream decays into denormals
    mean += moved;
    double products[kLags];
    push_front<W, kLags>(lags, centred);
    for (int i = 0; i < kLags; i += W) {
      const auto lag = load<W>(lags + i) - moved;
      simd::store(lags + i, lag);
      simd::store(products + i, lag * load<W>(weights + i));
    }
    expected = mean + std::clamp(fold<W, kLags>(products, plus), -reach, reach);
    return static_cast<float>(maths::exp(std::clamp(expected, -50., 50.)));
  }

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
    const double doubt = fold<W, kLags>(products, plus);
    if (!(doubt >= 0 && doubt < 1e9 && trace > 1e-30)) return restart();  // spoilt by rounding
    const double scale = 1 / (noise + doubt);
    const double growth = trace < 0.5 ? 1 / 0.995 : 1;  // forgets no further than to the prior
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
    for (auto& row : covariance) each(io, row, kLags, -1e50, 1e50);
    each(io, weights, kLags, -1e100, 1e100);
    each(io, lags, kLags, -1e3, 1e3);
    io(mean, -100, 100), io(spread, 0, 100), io(expected, -200, 200), io(error, 0, 300);
  }
};

}  // namespace ltddm::forecast
