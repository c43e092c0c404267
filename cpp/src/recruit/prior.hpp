#pragma once

#include <numeric>
#include <span>

#include "base/maths.hpp"
#include "gains/circuit.hpp"
#include "recruit/tune.hpp"

namespace ltddm::gains {

// Sets the common lane of each row to the sum of the outputs' lanes.
inline void pool(std::span<float> rows, const Circuit& circuit) {
  for (std::size_t row = 0; row < rows.size(); row += circuit.width()) {
    rows[row + circuit.common()] = std::accumulate(&rows[row], &rows[row + circuit.outputs], 0.f);
  }
}

// Adds the common lane of each row to the outputs' lanes, or with a `sign` of -1 takes it away.
inline void add_common(std::span<float> rows, const Circuit& circuit, float sign) {
  for (std::size_t row = 0; row < rows.size(); row += circuit.width()) {
    const float common = sign * rows[row + circuit.common()];
    for (float& gain : rows.subspan(row, circuit.outputs)) gain += common;
  }
}

// The Gaussian prior on a table's log gains, for a register of outputs at a time. Each output has
// its own variance, and neighbouring phases of the timer that the table is along are correlated.
// The precision matrix Q is then tridiagonal, so everything here is one or two walks over the rows.
//
// Arguments point at the register's place in the table's first row. `slope` is the gradient of the
// log-likelihood, and `curve` is minus its second derivative, taken to be diagonal.
class Prior {
 public:
  Prior(const Timer& along, std::size_t rows, std::size_t width)
      : phases_(along.phases()), size_(rows * width), width_(width) {
    const double reach = static_cast<double>(phases_) / (along.dial.is_clock() ? TUNE(kReaches, 2.5) : TUNE(kLevelReaches, 1));
    const double near = along.dial.is_nominal() || phases_ == 1 ? 0 : maths::exp(-1 / reach);
    end_ = static_cast<float>(1 / (1 - near * near));
    inner_ = static_cast<float>(1 + near * near) * end_;
    link_ = static_cast<float>(near) * end_;
  }

  // The log of how much likelier the data is with this table than without it.
  template <int W>
  Lanes<W> evidence(const float* slope, const float* curve, float variance) const {
    Lanes<W> total{}, carried{};
    eliminate<W>(curve, Lanes<W>{} + 1 / variance, [&](std::size_t i, Row<W> row) {
      carried = load<W>(slope + i) + row.carry * carried;
      total += carried * carried * row.inverse + log(row.inverse * (row.last ? 1 : end_) / variance);
    });
    return total / 2;
  }

  // Adds the prior's gradient to `slope`.
  template <int W>
  void pull(const float* gains, Lanes<W> variance, float* slope) const {
    const Lanes<W> precision = precision_of<W>(variance);
    times_q<W>(gains, [&](std::size_t i, Lanes<W> product) { add_to(slope + i, -precision * product); });
  }

  // Turns `slope` into Newton's step, and uses up `curve`.
  template <int W>
  void solve(float* slope, float* curve, Lanes<W> variance) const {
    const Lanes<W> precision = precision_of<W>(variance);
    Lanes<W> carried{};
    eliminate<W>(curve, precision, [&](std::size_t i, Row<W> row) {
      carried = load<W>(slope + i) + row.carry * carried;
      simd::store(slope + i, carried * row.inverse);
      simd::store(curve + i, row.last ? Lanes<W>{} : link_ * precision * row.inverse);
    });
    for (std::size_t i = size_; i > 0;) {
      i -= width_;
      simd::store(slope + i, carried = load<W>(slope + i) + load<W>(curve + i) * carried);
    }
  }

  // The variance that makes the data likeliest, by one round of MacKay's fixed point: the size of
  // the gains over the number of them that the data has settled. `scratch` is as large as the table.
  template <int W>
  Lanes<W> revise(const float* gains, const float* curve, Lanes<W> variance, float* scratch) const {
    const Lanes<W> precision = precision_of<W>(variance);
    eliminate<W>(curve, precision,
                 [&](std::size_t i, Row<W> row) { simd::store(scratch + i, row.inverse); });
    Lanes<W> size{}, settled{}, doubt{};  // `doubt` is the posterior variance of one gain
    for (std::size_t i = size_, phase = 0; i > 0; phase = phase + 1 < phases_ ? phase + 1 : 0) {
      i -= width_;
      const Lanes<W> inverse = load<W>(scratch + i), carry = link_ * precision * inverse;
      doubt = phase == 0 ? inverse : inverse + carry * carry * doubt;
      settled += load<W>(curve + i) * doubt;
    }
    times_q<W>(gains, [&](std::size_t i, Lanes<W> product) { size += load<W>(gains + i) * product; });
    return settled > float(TUNE(kLeastSettled, 0.1)) ? size / settled : Lanes<W>{};
  }

  // The constant whose removal from every gain pleases the prior most.
  template <int W>
  Lanes<W> level(const float* gains) const {
    Lanes<W> sum{};
    times_q<W>(gains, [&](std::size_t, Lanes<W> product) { sum += product; });
    const auto phases = static_cast<float>(phases_), chains = static_cast<float>(size_ / width_) / phases;
    return sum / (chains * (2 * end_ + (phases - 2) * inner_ - 2 * (phases - 1) * link_));
  }

 private:
  static constexpr float kLeastVariance = 1e-9f;

  template <int W>
  struct Row {
    Lanes<W> inverse, carry;  // of the pivot, and the share of the row above that joins this one
    bool last;                // of its timer's phases
  };

  template <int W>
  static Lanes<W> precision_of(Lanes<W> variance) {
    return 1 / (variance + kLeastVariance);
  }

  // Gaussian elimination on curve + precision * Q.
  template <int W>
  void eliminate(const float* curve, Lanes<W> precision, auto visit) const {
    const Lanes<W> link = link_ * precision;
    for (std::size_t i = 0; i < size_;) {
      Lanes<W> carry{};
      for (std::size_t phase = 0; phase < phases_; ++phase, i += width_) {
        const bool last = phase + 1 == phases_;
        const Lanes<W> own = load<W>(curve + i) + (phase == 0 || last ? end_ : inner_) * precision;
        const Lanes<W> inverse = 1 / (own - carry * link);
        visit(i, Row<W>{inverse, carry, last});
        carry = link * inverse;
      }
    }
  }

  template <int W>
  void times_q(const float* gains, auto visit) const {
    for (std::size_t i = 0; i < size_;) {
      for (std::size_t phase = 0; phase < phases_; ++phase, i += width_) {
        const bool first = phase == 0, last = phase + 1 == phases_;
        const Lanes<W> before = first ? Lanes<W>{} : load<W>(gains + i - width_);
        const Lanes<W> after = last ? Lanes<W>{} : load<W>(gains + i + width_);
        visit(i, (first || last ? end_ : inner_) * load<W>(gains + i) - link_ * (before + after));
      }
    }
  }

  std::size_t phases_, size_, width_;
  float end_, inner_, link_;  // Q's diagonal at the ends and between them, and minus its neighbours
};

}  // namespace ltddm::gains
