#include "timer_net/fit/regression.hpp"

#include <algorithm>
#include <cmath>

namespace ltddm::timer_net {
namespace {

constexpr int kMostNewtonSteps = 14;
constexpr double kSettledNats = 0.1;  // a step that promises less is the last
constexpr float kLongestNewtonStep = 12, kMostLogChange = 30;
constexpr float kTiny = 1e-12f, kHuge = 1e9f;  // expected events stay within these, or are 0
constexpr float kEventsAdded = 0.01f;          // to each output, for its base rate

// The curvature for which slope² / (2 curvature) is the log-likelihood that a row's best gain would
// add. `near` is right when the observed and expected counts are close, and is unbiased in rows
// with few events. `far` uses the Poisson deviance, for when they are not.
template <class V>
[[gnu::always_inline]] inline V earning_curvature(V events, V expected) {
  constexpr float kFewEvents = 2, kFarApart = 2, kLeastEvents = 1e-3f;
  const V n = events + kLeastEvents, e = expected + kTiny, most = simd::max(n, e);
  const V near = (events + 2 * expected) / 3;
  const V nats = simd::max(n * log(n / e) - n + e, V{} + kTiny);
  const V far = most > kFarApart * simd::min(n, e) ? (n - e) * ((n - e) / (2 * nats)) : near;
  const V trust = most * most / (kFewEvents + most * most);
  return near + trust * (far - near);
}

// The curvature at which Newton's step does not overshoot: upwards, it is log(events / expected).
template <class V>
[[gnu::always_inline]] inline V stepping_curvature(V events, V expected) {
  constexpr float kApart = 1.01f;
  const V e = expected + kTiny;
  const V more = simd::max(events, kApart * e);
  return (more - e) / log(more / e);
}

// Where some places of a survey fall in the tables of some candidates, which lie end to end.
class Block {
 public:
  static constexpr std::size_t kPlaces = 256;

  Block(std::span<const Candidate* const> candidates, std::size_t first, std::size_t last,
        std::uint32_t width)
      : candidates_(candidates.size()), places_(last - first) {
    std::uint32_t first_row = 0;
    for (std::size_t k = 0; k < candidates_; ++k) {
      const Candidate& one = *candidates[k];
      const std::uint8_t* along = one.along->phases.data() + first;
      const auto phases = static_cast<std::uint32_t>(one.along->timer.phases());
      std::transform(
          along, along + places_, one.across->phases.data() + first, cells_[k],
          [=](std::uint8_t a, std::uint8_t b) { return (first_row + a + b * phases) * width; });
      first_row += static_cast<std::uint32_t>(one.rows());
    }
  }

  // Adds `lanes(i)` at `to(i)` to the row that place i has in each table. Neighbouring places tend
  // to share a row and would wait for one another, so it takes the tables in turn.
  [[gnu::always_inline]] void scatter(auto to, auto lanes) const {
    const auto add = [&](std::size_t count) __attribute__((always_inline)) {
      for (std::size_t i = 0; i < places_; ++i) {
        float* first = to(i);
        const auto added = lanes(i);
        for (std::size_t k = 0; k < count; ++k) add_to(first + cells_[k][i], added);
      }
    };
    constexpr std::size_t kFull = Regression::kMostTogether;  // whose loop can be unrolled
    candidates_ == kFull ? add(kFull) : add(candidates_);
  }

 private:
  std::size_t candidates_, places_;
  std::uint32_t cells_[Regression::kMostTogether][kPlaces];
};

}  // namespace

// An event's own step is half a step of exposure: log(1 - exp(-r)) is nearly log(r) - r / 2.
Regression::Regression(Circuit& circuit, const Sample& sample, const Survey& survey)
    : counts(circuit.outputs),
      shares(sample.shares),
      batches(sample.batches),
      dispersions(sample.dispersions),
      circuit_(circuit),
      survey_(survey),
      width_(circuit.width()),
      lanes_(circuit.outputs <= kFewLanes ? kFewLanes : row_width(circuit.outputs)),
      exposures_(sample.points * lanes_) {
  Floats rates(width_);
  for (std::size_t output = 0; output < circuit.outputs; ++output) {
    const float base = circuit.gains[circuit.tables[0].first_row * width_ + output];
    rates[output] = sample.shares[output] * static_cast<float>(maths::exp(base));
  }
  std::size_t point = 0;
  for (const auto& [step, track, heard, weight, first, last] : sample.moments) {
    if ((point + hits.size()) % Block::kPlaces == 0) blocks_.emplace_back(point, hits.size());
    if (last < 0) {
      hits.push_back({weight * sample.shares[first], weight * rates[first] / 2});
      outputs.push_back(first), ++counts[first];
      continue;
    }
    float* row = &exposures_[point++ * lanes_];
    for (int output = first; output < last; ++output) row[output] = weight * rates[output];
  }
  blocks_.emplace_back(point, hits.size());
  apply_gates(circuit);
  balance_base_rates();
}

// The base rates must be set again for the sample, which caps long gaps and has no exposure where a
// gate is shut.
void Regression::balance_base_rates() {
  Column nothing;
  nothing.phases.resize(survey_.size);
  Floats none(width_);
  const Candidate base{&nothing, &nothing, none};
  fit(base, total(base), none, Floats(width_, 1));
}

// Where a gate decides, there is nothing to learn.
void Regression::apply_gates(const Circuit& circuit) {
  for (const Table& gate : std::span(circuit.tables).subspan(1)) {
    const Column column = survey_.column(circuit.timers[gate.along]);
    const float* gains = &circuit.gains[gate.first_row * width_];
    for (std::size_t output = 0; output < circuit.outputs; ++output) {
      if (!circuit.drives(gate, output)) continue;
      const auto decides = [&](std::size_t place) {
        return gains[column.phases[place] * width_ + output] != 0;
      };
      for (std::size_t i = 0; i < survey_.points; ++i) {
        if (decides(i)) exposures_[i * lanes_ + output] = 0;
      }
      for (std::size_t i = 0; i < hits.size(); ++i) {
        if (decides(survey_.first_event + i) && outputs[i] == output) hits[i] = {0, 0};
      }
    }
  }
}

std::vector<Totals> Regression::total(std::span<const Candidate* const> candidates,
                                      std::size_t stride) const {
  std::size_t rows = 0;
  for (const Candidate* one : candidates) rows += one->rows();
  Floats exposed(rows * lanes_), pairs(2 * rows * lanes_);
  const auto lanes = static_cast<std::uint32_t>(lanes_);
  auto add_up = [&]<int W>() {
    for (std::size_t block = 0; block + 1 < blocks_.size(); block += stride) {
      const auto [point, event] = blocks_[block];
      const auto [next_point, next_event] = blocks_[block + 1];
      const Block points(candidates, point, next_point, lanes);
      for (std::size_t lane = 0; lane < circuit_.outputs; lane += kFloats<W>) {
        points.scatter([to = &exposed[lane]](std::size_t) { return to; },
                       [own = exposures_.data() + point * lanes + lane, lanes](std::size_t i)
                           __attribute__((always_inline)) { return load<W>(own + i * lanes); });
      }
      Block(candidates, survey_.first_event + event, survey_.first_event + next_event, 2 * lanes)
          .scatter([output = outputs.data() + event,
                    to = pairs.data()](std::size_t i) { return to + 2 * output[i]; },
                   [own = hits.data() + event](std::size_t i) __attribute__((always_inline)) {
                     return simd::Lanes<2, float>{own[i].weight, own[i].expected};
                   });
    }
  };
  lanes_ == kFewLanes ? simd::portable(add_up) : simd::dispatch(add_up);

  std::vector<Totals> all;
  for (std::size_t from = 0; const Candidate* one : candidates) {
    auto& [events, expected] =
        all.emplace_back(Totals{Floats(one->rows() * width_), Floats(one->rows() * width_)});
    for (std::size_t to = 0; to < events.size(); to += width_, from += lanes_) {
      for (std::size_t i = 0; i < circuit_.outputs; ++i) {
        events[to + i] = pairs[2 * (from + i)];
        expected[to + i] = exposed[from + i] + pairs[2 * (from + i) + 1];
      }
    }
    Floats levels(width_);
    if (stride > 1) balance(all.back(), levels);
    if (circuit_.outputs > 1) pool(events, circuit_), pool(expected, circuit_);
  }
  return all;
}

Totals Regression::total(const Candidate& candidate) const {
  const Candidate* only = &candidate;
  return std::move(total({&only, 1})[0]);
}

// Moves the base rates, by so much more than `levels`, to where they expect each output's events.
void Regression::balance(Totals& totals, Floats& levels) const {
  each_register(circuit_.outputs, [&]<int W>(std::size_t lane) {
    Lanes<W> events = Lanes<W>{} + kEventsAdded, expected = events;
    for (std::size_t i = lane; i < totals.events.size(); i += width_) {
      events += load<W>(&totals.events[i]), expected += load<W>(&totals.expected[i]);
    }
    const Lanes<W> factor =
        numbered<W>(lane) < static_cast<float>(circuit_.outputs) ? events / expected : 1;
    for (std::size_t i = lane; i < totals.events.size(); i += width_) {
      simd::store(&totals.expected[i], load<W>(&totals.expected[i]) * factor);
    }
    add_to(&levels[lane], log(factor));
  });
}

// Newton's step, either for the gains in common or for each output's own. It moves the totals
// along, and returns the nats that the step promised.
double Regression::step(const Prior& prior, const Floats& variances, bool common, Totals& totals,
                        Floats& gains) const {
  Floats moves(gains.size()), curves(gains.size()), promised(width_);
  each_register(circuit_.common() + 1, [&]<int W>(std::size_t lane) {
    const Lanes<W> side =
        (numbered<W>(lane) + 0.5f - static_cast<float>(circuit_.common())) * (common ? 1.f : -1.f);
    const Lanes<W> reach =
        load<W>(&variances[lane]) * side > 0 ? Lanes<W>{} + kLongestNewtonStep : 0;
    if (common && lane + kFloats<W> <= circuit_.common()) return;
    for (std::size_t i = lane; i < gains.size(); i += width_) {
      const Lanes<W> events = load<W>(&totals.events[i]), expected = load<W>(&totals.expected[i]);
      simd::store(&moves[i], events - expected);
      simd::store(&curves[i], stepping_curvature(events, expected));
    }
    prior.solve<W>(&gains[lane], &variances[lane], &moves[lane], &curves[lane]);
    for (std::size_t i = lane; i < gains.size(); i += width_) {
      const Lanes<W> move = simd::min(simd::max(load<W>(&moves[i]), -reach), reach);
      simd::store(&moves[i], move);
      add_to(&gains[i], move);
      add_to(&promised[lane],
             move * move * (load<W>(&totals.events[i]) + load<W>(&totals.expected[i])) / 4);
    }
  });
  each_register(circuit_.outputs, [&]<int W>(std::size_t lane) {
    for (std::size_t row = 0; row < gains.size(); row += width_) {
      const Lanes<W> move =
          common ? Lanes<W>{} + moves[row + circuit_.common()] : load<W>(&moves[row + lane]);
      float* expected = &totals.expected[row + lane];
      simd::store(expected, clamped(load<W>(expected) * exp(move), 0, kHuge));
    }
  });
  return std::accumulate(promised.data(), &promised[circuit_.common()] + 1, 0.0);
}

double Regression::weigh(const Prior& prior, const Totals& totals, const Floats& tolls,
                         Candidate& candidate) const {
  Floats &variances = candidate.variances, &evidences = candidate.evidences;
  variances.assign(width_, 0), evidences.assign(width_, 0);
  Floats slope(totals.events.size()), curve(slope.size());
  each_register(circuit_.common() + 1, [&]<int W>(std::size_t lane) {
    for (std::size_t i = lane; i < slope.size(); i += width_) {
      const Lanes<W> events = load<W>(&totals.events[i]), expected = load<W>(&totals.expected[i]);
      simd::store(&slope[i], events - expected);
      simd::store(&curve[i], earning_curvature(events, expected));
    }
    prior.evidence<W>(&slope[lane], &curve[lane], &evidences[lane], &variances[lane]);
  });
  for (std::size_t lane = 0; lane < width_; ++lane) {
    evidences[lane] = std::max(evidences[lane] - tolls[lane], 0.f);
    if (evidences[lane] == 0) variances[lane] = 0;
  }
  return std::accumulate(evidences.data(), &evidences[circuit_.outputs], 0.0);
}

// Either each output has only gains of its own, or they have gains in common and their own on top.
void Regression::weigh(Candidate& candidate, const Totals& totals, const Floats& tolls) const {
  const Prior prior(candidate.along->timer, candidate.rows(), width_);
  const std::size_t common = circuit_.common();
  const double apart = weigh(prior, totals, tolls, candidate);
  if (const float evidence = candidate.evidences[common]; evidence > 0) {
    Totals rest = totals;
    Floats gains(rest.events.size()), levels(width_);
    step(prior, candidate.variances, true, rest, gains);
    balance(rest, levels);
    Candidate sharing{candidate.along, candidate.across};
    const double together = evidence + weigh(prior, rest, tolls, sharing);
    sharing.evidences[common] = evidence, sharing.variances[common] = candidate.variances[common];
    if (together > apart) return void(candidate = std::move(sharing));
  }
  candidate.evidences[common] = candidate.variances[common] = 0;
}

Floats Regression::fit(const Candidate& candidate, Totals totals, Floats& gains,
                       std::span<const float> taken) {
  const Prior prior(candidate.along->timer, candidate.rows(), width_);
  const bool sharing = candidate.variances[circuit_.common()] > 0;
  const Floats before = gains;
  Totals moved = totals;
  Floats levels(width_);
  if (sharing) add_common(gains, circuit_, -1);
  double promised = kSettledNats;
  for (int round = 0; round < kMostNewtonSteps && promised >= kSettledNats; ++round) {
    promised = sharing ? step(prior, candidate.variances, true, moved, gains) : 0;
    promised += step(prior, candidate.variances, false, moved, gains);
    balance(moved, levels);
    if (sharing) pool(moved.expected, circuit_);
  }
  if (sharing) add_common(gains, circuit_, 1);

  Floats factors(gains.size());
  std::ranges::fill(levels, 0);
  each_register(circuit_.common() + 1, [&]<int W>(std::size_t lane) {
    for (std::size_t i = lane; i < gains.size(); i += width_) {
      const Lanes<W> change =
          clamped(load<W>(&gains[i]) * load<W>(&taken[lane]) - load<W>(&before[i]), -kMostLogChange,
                  kMostLogChange);
      simd::store(&gains[i], load<W>(&before[i]) + change);
      simd::store(&factors[i], exp(change));
      simd::store(&totals.expected[i], load<W>(&totals.expected[i]) * exp(change));
    }
  });
  balance(totals, levels);
  for (std::size_t output = 0; output < circuit_.outputs; ++output) {
    circuit_.gains[circuit_.tables[0].first_row * width_ + output] += levels[output];
    const auto factor = static_cast<float>(maths::exp(levels[output]));
    for (std::size_t i = output; i < factors.size(); i += width_) factors[i] *= factor;
  }
  apply(candidate, factors);
  return std::move(totals.expected);
}

void Regression::move(const Candidate& candidate, Floats changes) {
  for (float& change : changes) change = exp(Lanes<2>{} + change)[0];
  apply(candidate, changes);
}

void Regression::apply(const Candidate& candidate, const Floats& factors) {
  const std::uint8_t *along = candidate.along->phases.data(),
                     *across = candidate.across->phases.data();
  const std::size_t phases = candidate.along->timer.phases(), width = width_, lanes = lanes_;
  const auto row = [=, first = factors.data()](std::size_t place) {
    return first + (along[place] + across[place] * phases) * width;
  };
  each_register(circuit_.outputs, [&]<int W>(std::size_t lane) {
    float* own = exposures_.data() + lane;
    for (std::size_t point = 0, last = survey_.points; point < last; ++point, own += lanes) {
      const Lanes<W> exposure = load<W>(own), moved = exposure * load<W>(row(point) + lane);
      simd::store(own, exposure > 0 ? clamped(moved, kTiny, kHuge) : 0);
    }
  });
  for (std::size_t i = 0; i < hits.size(); ++i) {
    hits[i].expected = std::min(hits[i].expected * row(survey_.first_event + i)[outputs[i]], kHuge);
  }
}

}  // namespace ltddm::timer_net
