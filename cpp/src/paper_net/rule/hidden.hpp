#pragma once

#include <span>

#include "base/project.hpp"
#include "base/simd.hpp"
#include "ltddm/network.hpp"
#include "ltddm/paper.hpp"
#include "paper_net/run/channel_counts.hpp"

namespace ltddm::paper {

// Hidden units under training, laid across SIMD lanes. Clamped outputs need only how long each was
// ON, so a stretch of constant input costs the same however often they switch in it.
class Hidden {
 public:
  Hidden(std::span<const Unit> units, std::span<const UnitState> states, std::size_t inputs);
  void save(std::span<Unit> units, std::span<UnitState> states) const;

  // Runs the units for some steps. `settle` must follow.
  template <int W>
  void advance(const ChannelCounts& seen, double steps);

  // Brings the accumulators up to date, and moves the switches as the outputs asked meanwhile.
  template <int W>
  void settle(const Rule& rule);

  const std::size_t size;
  simd::Buffer on, steps_on;
  simd::Buffer move_last, move_next;  // steps by which each switch is asked to be later

 private:
  std::size_t at(std::size_t unit, bool state, std::size_t c) const {
    return simd::tile(unit, state, c, inputs_);
  }

  const std::size_t inputs_;
  double tiny_ = kTinyRate;  // as a constant, it would cost GCC its one-instruction maximum
  simd::Buffer rates_;
  simd::Buffer accumulators_;  // of the latest span in each state
  simd::Buffer evidence_, lead_;
  simd::Buffer pull_[2];  // by state, the correction for each accumulated step
  // What `advance` leaves for `settle`.
  simd::Buffer input_;         // the channels during the stretch
  simd::Buffer added_[2];      // by state, the steps that the stretch added to the latest span
  simd::Buffer continued_[2];  // by state, 1 if that span began before the stretch
};

template <int W>
void Hidden::advance(const ChannelCounts& seen, double steps) {
  using V = simd::Lanes<W>;
  using simd::load, simd::store;
  const V zero{}, one = zero + 1;
  for (std::size_t c = 0; c < inputs_; ++c) input_[c] = seen.on[c];
  for (std::size_t h = 0; h < size; h += W) {
    V drifts[2] = {};
    seen.each_on(inputs_, [&](std::size_t c) {
      for (const bool state : {false, true}) drifts[state] += load<W>(&rates_[at(h, state, c)]);
    });
    // "Here" is the state in which a unit begins the stretch, and "there" the other.
    const auto is_on = load<W>(&on[h]) != 0;
    const V here = is_on ? drifts[1] : drifts[0], there = is_on ? drifts[0] : drifts[1];
    const V missing = kThreshold - load<W>(&lead_[h]) - load<W>(&evidence_[h]);

    // A unit leaves after `first` steps, and then goes round a number of whole `cycles`, each of a
    // stay there and a stay here. That leaves `rest` steps. A stretch of one step is the common
    // case, and needs no division.
    V first = missing <= here ? one : one + 1, stay_here = one, stay_there = one;
    V cycles = zero, rest = zero;
    if (steps > 1) {
      const auto wait = [&](const V& evidence, const V& drift) {
        return evidence <= drift
                   ? one
                   : simd::ceil(evidence > drift * (steps + 1) ? one + steps : evidence / drift);
      };
      first = wait(missing, here);
      stay_here = wait(zero + kThreshold, here);
      stay_there = wait(zero + kThreshold, there);
      const V after = first < steps ? steps - first : zero;
      cycles = simd::ceil((after + 1) / (stay_here + stay_there)) - 1;
      rest = after - cycles * (stay_here + stay_there);
    }
    // Each of these is 1 or 0: whether it left at all, and whether it is back here at the end.
    const V left = first <= steps ? one : zero, back = rest >= stay_there ? one : zero;
    const V added_there = back != 0 ? stay_there : rest;
    const V continued_here = back + cycles == 0 ? one : zero;
    const V added_here = continued_here * (first < steps ? first : zero + steps) +
                         back * (rest - stay_there) + (1 - continued_here - back) * stay_here;
    // Outputs see a switch in its own step.
    const V seen_there = cycles * stay_there + added_there + left - back;

    store(&added_[0][h], is_on ? added_there : added_here);
    store(&added_[1][h], is_on ? added_here : added_there);
    store(&continued_[0][h], is_on ? 1 - left : continued_here);
    store(&continued_[1][h], is_on ? continued_here : 1 - left);
    store(&steps_on[h], load<W>(&steps_on[h]) + (is_on ? steps - seen_there : seen_there));
    store(&on[h], is_on ? 1 - (left - back) : left - back);
    store(&lead_[h], load<W>(&lead_[h]) * (1 - left));
  }
}

template <int W>
void Hidden::settle(const Rule& rule) {
  using V = simd::Lanes<W>;
  using simd::load, simd::store;
  const V zero{};
  const double shortest = rule.shortest, learning_rate = rule.learning_rate;
  for (std::size_t h = 0; h < size; h += W) {
    double *const w = &rates_[at(h, false, 0)], *const b = &accumulators_[at(h, false, 0)];
    const V added[2] = {load<W>(&added_[0][h]), load<W>(&added_[1][h])};
    const V continued[2] = {load<W>(&continued_[0][h]), load<W>(&continued_[1][h])};
    V phi[2] = {}, norm[2] = {};
    for (std::size_t c = 0; c < inputs_; ++c) {
      const double input = input_[c];
      for (const bool s : {false, true}) {
        const V a = load<W>(b + at(0, s, c)) * continued[s] + input * added[s];
        store(b + at(0, s, c), a);
        phi[s] += load<W>(w + at(0, s, c)) * a;
        norm[s] += a * a;
      }
    }

    const auto is_on = load<W>(&on[h]) != 0;
    const V last = load<W>(&move_last[h]), next = load<W>(&move_next[h]);
    for (const bool s : {false, true}) {
      // Projecting onto λb is projecting onto b, with a threshold of 1 / λ = length / aim.
      const V length = load<W>(b + at(0, s, 0));
      const V move = s ? (is_on ? next : last) : (is_on ? last : next);
      const V aim = length + move > shortest ? length + move : zero + shortest;
      const V excess = move != 0 ? phi[s] * aim - length : zero;
      store(&pull_[s][h], learning_rate * excess / (aim * (norm[s] > 0 ? norm[s] : zero + 1)));
    }
    store(&move_last[h], zero);
    store(&move_next[h], zero);
  }

  const V tiny = zero + tiny_;
  // The rates move in a loop of their own, so that it does not wait for those divisions.
  for (std::size_t h = 0; h < size; h += W) {
    double *const w = &rates_[at(h, false, 0)], *const b = &accumulators_[at(h, false, 0)];
    const V pull[2] = {load<W>(&pull_[0][h]), load<W>(&pull_[1][h])};
    V phi[2] = {};
    for (std::size_t c = 0; c < inputs_; ++c) {
      for (const bool s : {false, true}) {
        const V a = load<W>(b + at(0, s, c));
        const V moved = load<W>(w + at(0, s, c)) - pull[s] * a, rate = moved > tiny ? moved : tiny;
        store(w + at(0, s, c), rate);
        phi[s] += rate * a;
      }
    }
    store(&evidence_[h], load<W>(&on[h]) != 0 ? phi[1] : phi[0]);
  }
}

}  // namespace ltddm::paper
