#pragma once

#include <array>
#include <numeric>
#include <span>

#include "base/maths.hpp"
#include "timer_net/run/circuit.hpp"

namespace ltddm::timer_net {

// Takes `[&]<int W>(std::size_t lane) { ... }`, and calls it for each register of so many lanes. A
// few lanes get a narrow register, in which division is quicker.
inline constexpr std::size_t kFewLanes = kFloats<2>;
void each_register(std::size_t lanes, auto kernel) {
  auto all = [&]<int W>() {
    for (std::size_t lane = 0; lane < lanes; lane += kFloats<W>)
      kernel.template operator()<W>(lane);
  };
  lanes <= kFewLanes ? simd::portable(all) : simd::dispatch(all);
}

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
  static constexpr std::array kVariances = {0.008f, 0.064f, 0.5f, 4.f, 32.f, 256.f};
  static constexpr float kMostVariance = 100;

  Prior(const Timer& along, std::size_t rows, std::size_t width) : width_(width), q_(rows) {
    // How many times the correlation falls by a factor of e from the first phase to the last.
    constexpr double kClockTurns = 3, kLevelTurns = 1;
    const double turns = along.dial.has(kRuns) ? kClockTurns : kLevelTurns;
    const std::size_t phases = along.phases();
    const double near = maths::exp(-turns / static_cast<double>(phases));
    const auto end = static_cast<float>(1 / (1 - near * near)),
               link = static_cast<float>(near) * end;
    for (std::size_t row = 0, phase = 0; row < rows;
         ++row, phase = phase + 1 < phases ? phase + 1 : 0) {
      // A phase that is not a range of readings, such as a category, has no neighbours.
      const bool apart = phase + 1 == phases || along.dial.has(kNominal) ||
                         along.edges[phase] == kNoReading || (phase == 0 && along.begins_in_step);
      if (apart) continue;
      q_[row].diagonal += end - 1, q_[row + 1].diagonal += end - 1;
      q_[row].link = link, q_[row].volume = end;
    }
  }

  // Writes the table's evidence, which is its log Bayes factor against no table, under the best of
  // the prior variances. It also writes that variance.
  template <int W>
  void evidence(const float* slope, const float* curve, float* best, float* variance) const {
    // The variances go side by side, since each row of one must wait for the row before.
    std::array<Lanes<W>, kVariances.size()> fit{}, shrunk{}, carried{}, carry{};
    shrunk.fill(Lanes<W>{} + 1);
    float link = 0;
    for (std::size_t row = 0, i = 0; row < q_.size(); link = q_[row++].link, i += width_) {
      for (std::size_t k = 0; k < kVariances.size(); ++k) {
        const float precision = 1 / kVariances[k];
        const Lanes<W> inverse =
            1 / (load<W>(curve + i) + q_[row].diagonal * precision - carry[k] * (link * precision));
        carried[k] = load<W>(slope + i) + carry[k] * carried[k];
        fit[k] += carried[k] * carried[k] * inverse;
        // The determinant's share. Three factors of it cannot underflow.
        shrunk[k] *= inverse * (q_[row].volume * precision);
        if (row % 3 == 2 || row + 1 == q_.size())
          fit[k] += log(shrunk[k]), shrunk[k] = Lanes<W>{} + 1;
        carry[k] = inverse * (q_[row].link * precision);
      }
    }
    Lanes<W> most = fit[0], chosen = Lanes<W>{} + kVariances[0];
    for (std::size_t k = 1; k < kVariances.size(); ++k) {
      chosen = fit[k] > most ? Lanes<W>{} + kVariances[k] : chosen;
      most = fit[k] > most ? fit[k] : most;
    }
    simd::store(best, most / 2);
    simd::store(variance, clamped(chosen, 0, kMostVariance));
  }

  // Turns `slope` into Newton's step for the posterior from these gains, and uses up `curve`.
  template <int W>
  void solve(const float* gains, const float* variance, float* slope, float* curve) const {
    const Lanes<W> precision = 1 / (load<W>(variance) + kLeastVariance);
    Lanes<W> carried{}, carry{}, link{};
    for (std::size_t row = 0, i = 0; row < q_.size(); ++row, i += width_) {
      const Lanes<W> inverse =
          1 / (load<W>(curve + i) + q_[row].diagonal * precision - carry * link);
      carried = load<W>(slope + i) - precision * times_q<W>(gains, row) + carry * carried;
      link = q_[row].link * precision, carry = link * inverse;
      simd::store(slope + i, carried * inverse);
      simd::store(curve + i, carry);
    }
    for (std::size_t i = q_.size() * width_; i > 0;) {
      i -= width_;
      simd::store(slope + i, carried = load<W>(slope + i) + load<W>(curve + i) * carried);
    }
  }

  // MacKay's fixed point for the prior variance: the squared size of the gains over their effective
  // number of parameters, which it returns. The variance becomes 0 if that number is near 0.
  // `scratch` is as large as the table.
  template <int W>
  [[gnu::always_inline]] Lanes<W> revise(const float* gains, const float* curve, float* variance,
                                         float* scratch) const {
    constexpr float kLeastSettled = 0.1f;
    const Lanes<W> precision = 1 / (load<W>(variance) + kLeastVariance);
    Lanes<W> size{}, settled{}, carry{}, link{}, posterior{};  // the last is a gain's variance
    for (std::size_t row = 0, i = 0; row < q_.size(); ++row, i += width_) {
      const Lanes<W> inverse =
          1 / (load<W>(curve + i) + q_[row].diagonal * precision - carry * link);
      link = q_[row].link * precision, carry = link * inverse;
      simd::store(scratch + i, inverse);
      size += load<W>(gains + i) * times_q<W>(gains, row);
    }
    for (std::size_t row = q_.size(); row-- > 0;) {
      const Lanes<W> inverse = load<W>(scratch + row * width_);
      carry = q_[row].link * precision * inverse;
      posterior = inverse + carry * carry * posterior;
      settled += load<W>(curve + row * width_) * posterior;
    }
    settled = load<W>(variance) > 0 ? settled : 0;
    simd::store(variance, settled > kLeastSettled ? clamped(size / settled, 0, kMostVariance) : 0);
    return settled;
  }

  // The constant to subtract from every log gain so as to maximise the prior density.
  template <int W>
  [[gnu::always_inline]] Lanes<W> level(const float* gains) const {
    Lanes<W> sum{};
    float weight = 0;
    for (std::size_t row = 0; row < q_.size(); ++row) {
      sum += times_q<W>(gains, row);
      weight += q_[row].diagonal - 2 * q_[row].link;
    }
    return sum / weight;
  }

 private:
  static constexpr float kLeastVariance = 1e-9f;

  // Of Q at a variance of 1.
  struct Row {
    float diagonal = 1;
    float link = 0;    // minus its entry for the next row
    float volume = 1;  // its factor in the determinant
  };

  // One row of Q times the gains.
  template <int W>
  [[gnu::always_inline]] Lanes<W> times_q(const float* gains, std::size_t row) const {
    Lanes<W> product = q_[row].diagonal * load<W>(gains + row * width_);
    if (row > 0) product -= q_[row - 1].link * load<W>(gains + (row - 1) * width_);
    if (row + 1 < q_.size()) product -= q_[row].link * load<W>(gains + (row + 1) * width_);
    return product;
  }

  std::size_t width_;
  std::vector<Row> q_;
};

}  // namespace ltddm::timer_net
