#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "base/simd.hpp"
#include "channel_counts.hpp"
#include "ltddm/network.hpp"

namespace ltddm {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

// Units at work, laid across SIMD lanes. A unit's accumulators are not added up step by step. For
// each state it has marks, which are the channels' counts when its latest span in that state began,
// and an accumulator is a channel's count now less its mark.
class Layer {
 public:
  // The channels' counts start at zero.
  Layer(std::span<const Unit> units, std::span<const UnitState> states, std::size_t channel_count);

  void save(std::span<Unit> units) const;
  void save(std::span<UnitState> states, const ChannelCounts& seen) const;

  double& rate(std::size_t unit, bool state, std::size_t c) { return rates_[at(unit, state, c)]; }
  double& mark(std::size_t unit, bool state, std::size_t c) { return marks_[at(unit, state, c)]; }
  bool is_on(std::size_t unit) const { return on[unit] != 0; }

  // The paper's correction. It moves a unit's rates in one state towards those that reach the
  // threshold from `head_start` with these accumulators, which are of its first channels.
  void correct(std::size_t unit, bool state, std::span<const double> accumulators,
               double head_start, double learning_rate);

  // Switches a unit `ahead` steps after the last that was counted, and empties its accumulators.
  void flip(std::size_t unit, const ChannelCounts& seen, double ahead) {
    const bool state = !is_on(unit);
    on[unit] = state;
    for (std::size_t c = 0; c < channels; ++c) {
      mark(unit, state, c) = seen.count[c] + seen.on[c] * ahead;
    }
    update_drift(unit, seen);
    evidence[unit] = -drift[unit] * ahead;
    lead[unit] = 0;
    need[unit] = kThreshold;
  }

  // A drift is summed anew, since adding and taking away a fast rate would swamp a slow one.
  void update_drift(std::size_t unit, const ChannelCounts& seen) {
    double sum = 0;
    seen.each_on(channels, [&](std::size_t c) { sum += rate(unit, is_on(unit), c); });
    drift[unit] = sum;
  }

  template <int W>
  void update_drift(const ChannelCounts& seen) {
    for (std::size_t u = 0; u < size; u += W) {
      simd::Lanes<W> while_off{}, while_on{};
      seen.each_on(channels, [&](std::size_t c) {
        while_off += simd::load<W>(&rate(u, false, c));
        while_on += simd::load<W>(&rate(u, true, c));
      });
      simd::store(&drift[u], simd::load<W>(&on[u]) != 0 ? while_on : while_off);
    }
  }

  // Sets evidence to w·a, which clears the rounding that `advance` gathers.
  template <int W>
  void recount(const ChannelCounts& seen) {
    for (std::size_t u = 0; u < size; u += W) {
      simd::Lanes<W> sums[2] = {};
      for (std::size_t c = 0; c < channels; ++c) {
        for (const bool state : {false, true}) {
          sums[state] += simd::load<W>(&rate(u, state, c)) *
                         (seen.count[c] - simd::load<W>(&mark(u, state, c)));
        }
      }
      simd::store(&evidence[u], simd::load<W>(&on[u]) != 0 ? sums[1] : sums[0]);
    }
  }

  template <int W>
  void advance(double steps) {
    for (std::size_t u = 0; u < size; u += W) {
      simd::store(&evidence[u], simd::load<W>(&evidence[u]) + simd::load<W>(&drift[u]) * steps);
    }
  }

  // The number of steps until the first crossing, which is at least `soonest`. It is horizon + 1 if
  // no unit crosses within `horizon` steps. The units that cross then are `due()`.
  template <int W>
  double first_crossing(double soonest, double horizon) {
    double first = horizon + 1;
    due_count_ = 0;
    for (std::size_t u = 0; u < size; u += W) {
      const auto reached = simd::load<W>(&evidence[u]) + simd::load<W>(&drift[u]) * horizon;
      for (unsigned bits = simd::at_least(reached, simd::load<W>(&need[u])); bits;
           bits &= bits - 1) {
        const std::size_t unit = u + std::countr_zero(bits);
        const double missing = need[unit] - evidence[unit];
        const double wait = missing <= drift[unit] * soonest
                                ? soonest
                                : std::clamp(std::ceil(missing / drift[unit]), soonest, horizon);
        if (wait < first) {
          first = wait;
          due_count_ = 0;
        }
        if (wait == first) due_[due_count_++] = static_cast<std::uint32_t>(unit);
      }
    }
    return first;
  }

  std::span<const std::uint32_t> due() const { return {due_.data(), due_count_}; }

  const std::size_t size, channels;
  simd::Buffer on, evidence, drift;
  simd::Buffer lead, need;  // a unit crosses when its evidence reaches need = threshold - lead

 private:
  std::size_t at(std::size_t unit, bool state, std::size_t c) const {
    return simd::tile(unit, state, c, channels);
  }

  simd::Buffer rates_, marks_;
  std::vector<std::uint32_t> due_;
  std::size_t due_count_ = 0;
};

}  // namespace ltddm
