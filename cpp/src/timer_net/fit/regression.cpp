#include "timer_net/fit/regression.hpp"

#include <algorithm>
#include <cmath>

namespace ltddm::timer_net {
namespace {

constexpr int kMostNewtonSteps = 6;
constexpr double kSettledNats = 20;  // a step that promises less is the last
constexpr float kLongestNewtonStep = 8, kLongestOdds = 1e15f;

// The curvature for a row whose events have a doubt of `events` in all, and whose decoys have
// `decoys`. It is chosen so that slope² / (2 curvature) is what the row's best gain would earn.
// The first form is right when the two are close, and has no bias in rows with next to no events.
// The second stays right when they are far apart. `least` stops a row that happens to have no
// decoys from looking certain.
float curvature(float events, float decoys, float least) {
  constexpr float kFewEvents = 2, kNoDenormals = 1e-3f;
  const float rivals = std::max(decoys, least), most = std::max(events, rivals) + kNoDenormals;
  const float near = (events + 2 * decoys) / 3;
  const float far = (events + 4 * rivals + 4 * std::sqrt(events * (rivals + kNoDenormals))) / 9;
  return (kFewEvents * near + most * most * far) / (kFewEvents + most * most);
}

// Where the moments of a block fall in the tables of some candidates, which lie end to end.
class Block {
 public:
  static constexpr std::size_t kMoments = 512;

  Block(std::span<const Candidate> candidates, std::size_t first, std::size_t last)
      : candidates_(candidates.size()), moments_(std::min(kMoments, last - first)) {
    std::uint16_t first_row = 0;
    for (std::size_t k = 0; k < candidates_; ++k) {
      const Candidate& one = candidates[k];
      const std::uint8_t* along = &one.along->phases[first];
      const std::uint8_t* across = &one.across->phases[first];
      const auto phases = static_cast<std::uint16_t>(one.along->timer.phases());
      std::transform(along, along + moments_, across, rows_[k],
                     [=](std::uint8_t a, std::uint8_t b) {
                       return static_cast<std::uint16_t>(first_row + a + b * phases);
                     });
      first_row += static_cast<std::uint16_t>(one.rows());
    }
  }

  // Adds `lanes(i)` at `cell(i)` to the row that moment i has in each table. Neighbouring moments
  // tend to share a row and would wait for one another, so it takes the tables in turn.
  [[gnu::always_inline]] void scatter(std::size_t width, auto cell, auto lanes) const {
    for (std::size_t i = 0; i < moments_; ++i) {
      float* to = cell(i);
      const auto added = lanes(i);
#pragma GCC unroll 8
      for (std::size_t k = 0; k < Regression::kMostTogether; ++k) {
        if (k < candidates_) add_to(to + rows_[k][i] * width, added);
      }
    }
  }

 private:
  std::size_t candidates_, moments_;
  std::uint16_t rows_[Regression::kMostTogether][kMoments];
};

}  // namespace

Coded::Coded(Timer own, std::span<const float> readings)
    : timer(std::move(own)), phases(readings.size()) {
  simd::dispatch([&]<int W>() {
    for (std::size_t i = 0; i < readings.size(); i += kFloats<W>) {
      const Lanes<W> reading = load<W>(&readings[i]);
      FloatBits<Lanes<W>> phase{};
      for (const float edge : timer.edges) phase = reading >= edge ? phase + 1 : phase;
      simd::store(&phases[i], __builtin_convertvector(phase, simd::Lanes<2 * W, std::uint8_t>));
    }
  });
}

// A moment's slope is its doubt: upwards for an event, and downwards for a decoy.
std::vector<Regression::Totals> Regression::total(std::span<const Candidate> candidates) const {
  const std::size_t width = width_, decoys = sample_.decoys;
  std::size_t size = 0;
  for (const Candidate& one : candidates) size += one.rows() * width;
  Floats rivals(size), own(size), least(size), pairs(2 * size);
  simd::dispatch([&]<int W>() {
    for (std::size_t first = 0; first < decoys; first += Block::kMoments) {
      const Block block(candidates, first, decoys);
      for (std::size_t lane = 0; lane < circuit_.outputs; lane += kFloats<W>) {
        const float* odds = &sample_.decoy_odds[first * width + lane];
        block.scatter(
            width, [to = &rivals[lane]](std::size_t) { return to; },
            [=](std::size_t i) __attribute__((always_inline)) {
              __builtin_prefetch(odds + (i + 24) * width);
              return doubt(load<W>(odds + i * width));
            });
      }
    }
    for (std::size_t first = decoys; first < sample_.size(); first += Block::kMoments) {
      const int* outputs = &sample_.outputs[first - decoys];
      const float* odds = &sample_.event_odds[first - decoys];
      Block(candidates, first, sample_.size())
          .scatter(
              2 * width, [=, to = pairs.data()](std::size_t i) { return to + 2 * outputs[i]; },
              [=](std::size_t i) __attribute__((always_inline)) {
                const float q = doubt(odds[i]);
                return simd::Lanes<2, float>{q, q * (1 - q)};
              });
    }
    for (std::size_t i = 0; i < size; ++i) own[i] = pairs[2 * i], least[i] = pairs[2 * i + 1];
    if (circuit_.outputs > 1) {
      for (Floats* sums : {&rivals, &own, &least}) pool(*sums, circuit_);
    }
    for (std::size_t i = 0; i < size; ++i) {
      least[i] = curvature(own[i], rivals[i], least[i]);
      own[i] -= rivals[i];
    }
  });
  std::vector<Totals> all;
  for (std::size_t first = 0; const Candidate& one : candidates) {
    const std::size_t last = first + one.rows() * width;
    all.push_back(
        {{own.data() + first, own.data() + last}, {least.data() + first, least.data() + last}});
    first = last;
  }
  return all;
}

double Regression::weigh(const Prior& prior, const Totals& totals, const Floats& tolls,
                         Candidate& candidate) const {
  Floats &variances = candidate.variances, &evidences = candidate.evidences;
  variances.resize(width_), evidences.resize(width_);
  simd::dispatch([&]<int W>() {
    for (std::size_t lane = 0; lane <= circuit_.common(); lane += kFloats<W>) {
      prior.evidence<W>(&totals.slope[lane], &totals.curve[lane], &evidences[lane],
                        &variances[lane]);
    }
  });
  for (std::size_t lane = 0; lane < width_; ++lane) {
    evidences[lane] = std::max(evidences[lane] - tolls[lane], 0.f);
    if (evidences[lane] == 0) variances[lane] = 0;
  }
  return std::accumulate(evidences.data(), &evidences[circuit_.outputs], 0.0);
}

// Newton's step for the gains in common. It takes from each output's slope what that step explains.
Floats Regression::common_step(const Prior& prior, Totals& totals, const Floats& gains,
                               const Floats& variances) const {
  constexpr int W = 2;
  const std::size_t common = circuit_.common(), lane = common / kFloats<W> * kFloats<W>;
  auto [step, curve] = totals;
  prior.solve<W>(&gains[lane], &variances[lane], &step[lane], &curve[lane]);
  for (std::size_t row = 0; row < step.size(); row += width_) {
    for (std::size_t i = row; i < row + common; ++i) {
      totals.slope[i] -= totals.curve[i] * step[row + common];
    }
  }
  return step;
}

// Either each output has only gains of its own, or they have gains in common and their own on top.
double Regression::weigh(Candidate& candidate, Totals totals, const Floats& tolls) const {
  const Prior prior(candidate.along->timer, candidate.rows(), width_);
  const std::size_t common = circuit_.common();
  const double apart = weigh(prior, totals, tolls, candidate);
  if (const float evidence = candidate.evidences[common]; evidence > 0) {
    common_step(prior, totals, Floats(totals.slope.size()), candidate.variances);
    Candidate sharing{candidate.along, candidate.across};
    const double together = evidence + weigh(prior, totals, tolls, sharing);
    sharing.evidences[common] = evidence, sharing.variances[common] = candidate.variances[common];
    if (together > apart) return candidate = std::move(sharing), together;
  }
  candidate.evidences[common] = candidate.variances[common] = 0;
  return apart;
}

std::pair<Floats, Floats> Regression::fit(const Candidate& candidate) {
  constexpr int W = 2;
  const Prior prior(candidate.along->timer, candidate.rows(), width_);
  const std::size_t common = circuit_.common();
  const Floats& variances = candidate.variances;
  Floats gains(candidate.rows() * width_), curves;
  double promised = kSettledNats;
  for (int round = 0; round < kMostNewtonSteps && promised >= kSettledNats; ++round) {
    Totals totals = std::move(total({&candidate, 1})[0]);
    const Floats shared =
        variances[common] > 0 ? common_step(prior, totals, gains, variances) : Floats(gains.size());
    Floats& step = totals.slope;
    curves = totals.curve;
    for (std::size_t lane = 0; lane < common; lane += kFloats<W>) {
      prior.solve<W>(&gains[lane], &variances[lane], &step[lane], &totals.curve[lane]);
    }
    for (std::size_t row = 0; row < gains.size(); row += width_) {
      for (std::size_t lane = 0; lane < width_; ++lane) {
        float& own = step[row + lane];
        own = lane == common ? shared[row + lane] : variances[lane] > 0 ? own : 0;
        gains[row + lane] += own = std::clamp(own, -kLongestNewtonStep, kLongestNewtonStep);
      }
    }
    add_common(step, circuit_, 1);
    promised = 0;
    for (std::size_t i = 0; i < step.size(); ++i) promised += step[i] * step[i] * curves[i] / 2;
    apply(candidate, std::move(step));
  }
  add_common(gains, circuit_, 1);
  return {std::move(gains), std::move(curves)};
}

void Regression::apply(const Candidate& candidate, Floats gains) {
  const auto factors = [&](std::size_t moment) {
    const std::size_t across = candidate.across->phases[moment] * candidate.along->timer.phases();
    return &gains[(candidate.along->phases[moment] + across) * width_];
  };
  simd::dispatch([&]<int W>() {
    for (std::size_t i = 0; i < gains.size(); i += kFloats<W>) {
      simd::store(&gains[i],
                  exp(clamped(load<W>(&gains[i]), kLeastLogDrift / 2, -kLeastLogDrift / 2)));
    }
    for (std::size_t moment = 0; moment < sample_.decoys; ++moment) {
      for (std::size_t lane = 0; lane < circuit_.outputs; lane += kFloats<W>) {
        float* odds = &sample_.decoy_odds[moment * width_ + lane];
        simd::store(odds, clamped(load<W>(odds) * load<W>(factors(moment) + lane), 1 / kLongestOdds,
                                  kLongestOdds));
      }
    }
  });
  for (std::size_t event = 0; float& odds : sample_.event_odds) {
    odds = std::min(odds / factors(sample_.decoys + event)[sample_.outputs[event]], kLongestOdds);
    ++event;
  }
}

}  // namespace ltddm::timer_net
