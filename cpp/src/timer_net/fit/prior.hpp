#pragma once

#include <array>
#include <numeric>
#include <span>

#include "base/maths.hpp"
#include "timer_net/run/circuit.hpp"

namespace ltddm::timer_net {

// Sets the common lane of each row to the sum of the outputs' lanes.
inline void pool(std::span<float> rows, const Circuit& circuit) {
  for (std::size_t row = 0; row < rows.size(); row += circuit.width()) {
    rows[row + circuit.common()] = std::accumulate(&rows[row], &rows[row + circuit.outputs], 0.f);
  }
}

// Adds so many times the common lane of each row to the outputs' lanes.
inline void add_common(std::span<float> rows, const Circuit& circuit, float times) {
  for (std::size_t row = 0; row < rows.size(); row += circuit.width()) {
    const float common = times * rows[row + circuit.common()];
    for (float& gain : rows.subspan(row, circuit.outputs)) gain += common;
  }
}

// The Gaussian prior on a table's log gains, for a register of outputs at a time. Each output has
// its own variance, and neighbouring phases of the timer that the table is along are correlated.
// The precision matrix Q is then tridiagonal, so everything here is one or two walks over the rows.
//
// Pointers are to the register's place in the table's first row, and `variance` to its place in a
// row of variances. `slope` is the gradient of the log-likelihood, and `curve` is minus its second
// derivative, which within one table is diagonal.
class Prior {
 public:
  // The variances among which `evidence` chooses.
  static constexpr std::array kVariances = {0.008f, 0.064f, 0.5f, 4.f, 32.f};

  Prior(const Timer& along, std::size_t rows, std::size_t width)
      : phases_(along.phases()), size_(rows * width), width_(width) {
    // How many times the correlation falls by a factor of e from the first phase to the last.
    constexpr double kClockTurns = 3, kLevelTurns = 1;
    const double turns = along.dial.is_clock() ? kClockTurns : kLevelTurns;
    const bool apart = along.dial.is_nominal() || phases_ == 1;
    const double near = apart ? 0 : maths::exp(-turns / static_cast<double>(phases_));
    end_ = static_cast<float>(1 / (1 - near * near));
    inner_ = static_cast<float>(1 + near * near) * end_;
    link_ = static_cast<float>(near) * end_;
  }

  // Writes the log of how much likelier the data is with this table than without it, under the best
  // of the variances, and that variance.
  template <int W>
  void evidence(const float* slope, const float* curve, float* best, float* variance) const {
    // The variances go side by side, since each row of one must wait for the row before.
    std::array<Lanes<W>, kVariances.size()> fit{}, shrunk{}, carried{}, carry{};
    shrunk.fill(Lanes<W>{} + 1);
    for (std::size_t i = 0, phase = 0; i < size_; i += width_) {
      const bool last = phase + 1 == phases_;
      for (std::size_t k = 0; k < kVariances.size(); ++k) {
        const float precision = 1 / kVariances[k], link = link_ * precision;
        const Lanes<W> inverse =
            1 / (load<W>(curve + i) + diagonal(phase) * precision - carry[k] * link);
        carried[k] = load<W>(slope + i) + carry[k] * carried[k];
        fit[k] += carried[k] * carried[k] * inverse;
        // The determinant's share. Three factors of it cannot underflow.
        shrunk[k] *= inverse * (last ? precision : end_ * precision);
        if (phase % 3 == 2 || last) fit[k] += log(shrunk[k]), shrunk[k] = Lanes<W>{} + 1;
        carry[k] = last ? Lanes<W>{} : link * inverse;
      }
      phase = last ? 0 : phase + 1;
    }
    Lanes<W> most = fit[0], chosen = Lanes<W>{} + kVariances[0];
    for (std::size_t k = 1; k < kVariances.size(); ++k) {
      chosen = fit[k] > most ? Lanes<W>{} + kVariances[k] : chosen;
      most = fit[k] > most ? fit[k] : most;
    }
    simd::store(best, most / 2);
    simd::store(variance, chosen);
  }

  // Turns `slope` into Newton's step for the posterior from these gains, and uses up `curve`.
  template <int W>
  void solve(const float* gains, const float* variance, float* slope, float* curve) const {
    const Lanes<W> precision = 1 / (load<W>(variance) + kLeastVariance), link = link_ * precision;
    Lanes<W> carried{}, carry{};
    for (std::size_t i = 0, phase = 0; i < size_; i += width_, phase = following(phase)) {
      const Lanes<W> inverse =
          1 / (load<W>(curve + i) + diagonal(phase) * precision - carry * link);
      carried = load<W>(slope + i) - precision * times_q<W>(gains + i, phase) + carry * carried;
      carry = phase + 1 == phases_ ? Lanes<W>{} : link * inverse;
      simd::store(slope + i, carried * inverse);
      simd::store(curve + i, carry);
    }
    for (std::size_t i = size_; i > 0;) {
      i -= width_;
      simd::store(slope + i, carried = load<W>(slope + i) + load<W>(curve + i) * carried);
    }
  }

  // Moves the variance towards the one that makes the data likeliest, by MacKay's fixed point: the
  // size of the gains over the number of them that the data has settled. It becomes 0 if next to
  // none has been. It returns that number. `scratch` is as large as the table.
  template <int W>
  [[gnu::always_inline]] Lanes<W> revise(const float* gains, const float* curve, float* variance,
                                         float* scratch) const {
    constexpr float kLeastSettled = 0.1f, kMostVariance = 100;
    const Lanes<W> precision = 1 / (load<W>(variance) + kLeastVariance), link = link_ * precision;
    Lanes<W> size{}, settled{}, carry{}, doubt{};  // `doubt` is the posterior variance of a gain
    for (std::size_t i = 0, phase = 0; i < size_; i += width_, phase = following(phase)) {
      const Lanes<W> inverse =
          1 / (load<W>(curve + i) + diagonal(phase) * precision - carry * link);
      carry = phase + 1 == phases_ ? Lanes<W>{} : link * inverse;
      simd::store(scratch + i, inverse);
      size += load<W>(gains + i) * times_q<W>(gains + i, phase);
    }
    for (std::size_t i = size_, from_end = 0; i > 0; from_end = following(from_end)) {
      const Lanes<W> inverse = load<W>(scratch + (i -= width_));
      doubt = from_end == 0 ? inverse : inverse + (link * inverse) * (link * inverse) * doubt;
      settled += load<W>(curve + i) * doubt;
    }
    settled = load<W>(variance) > 0 ? settled : 0;
    simd::store(variance, settled > kLeastSettled ? clamped(size / settled, 0, kMostVariance) : 0);
    return settled;
  }

  // The constant whose removal from every gain pleases the prior most.
  template <int W>
  [[gnu::always_inline]] Lanes<W> level(const float* gains) const {
    Lanes<W> sum{};
    for (std::size_t i = 0, phase = 0; i < size_; i += width_, phase = following(phase)) {
      sum += times_q<W>(gains + i, phase);
    }
    const auto phases = static_cast<float>(phases_), rows = static_cast<float>(size_ / width_);
    return sum / (rows / phases * (2 * end_ + (phases - 2) * inner_ - 2 * (phases - 1) * link_));
  }

 private:
  static constexpr float kLeastVariance = 1e-9f;

  std::size_t following(std::size_t phase) const { return phase + 1 == phases_ ? 0 : phase + 1; }
  float diagonal(std::size_t phase) const {
    return phase == 0 || phase + 1 == phases_ ? end_ : inner_;
  }

  // One row of Q times the gains.
  template <int W>
  [[gnu::always_inline]] Lanes<W> times_q(const float* row, std::size_t phase) const {
    const Lanes<W> before = phase == 0 ? Lanes<W>{} : load<W>(row - width_);
    const Lanes<W> after = phase + 1 == phases_ ? Lanes<W>{} : load<W>(row + width_);
    return diagonal(phase) * load<W>(row) - link_ * (before + after);
  }

  std::size_t phases_, size_, width_;
  float end_, inner_, link_;  // Q's diagonal at the ends and between them, and minus its neighbours
};

}  // namespace ltddm::timer_net
