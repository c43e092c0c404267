#include "recruit/regression.hpp"

#include <algorithm>
#include <cmath>

namespace ltddm::gains {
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

// Calls visit(moment, row) for a range of moments. Neighbours tend to share a row, and would wait
// for one another, so it takes turns among the quarters of the range.
void each_row(const Candidate& candidate, std::size_t first, std::size_t last, auto visit) {
  const std::uint8_t *along = candidate.along->phases.data(),
                     *across = candidate.across->phases.data();
  const std::size_t phases = candidate.along->timer.phases(), quarter = (last - first) / 4;
  const auto one = [&](std::size_t moment) {
    visit(moment, along[moment] + across[moment] * phases);
  };
  for (std::size_t i = first; i < first + quarter; ++i)
    one(i), one(i + quarter), one(i + 2 * quarter), one(i + 3 * quarter);
  for (std::size_t i = first + 4 * quarter; i < last; ++i) one(i);
}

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

Regression::Regression(const Circuit& circuit, Sample& sample)
    : circuit_(circuit),
      sample_(sample),
      width_(circuit.width()),
      decoy_doubts_(sample.decoy_odds.size()),
      event_doubts_(2 * sample.outputs.size()) {
  update_doubts();
}

void Regression::update_doubts() {
  simd::dispatch([&]<int W>() {
    for (std::size_t i = 0; i < decoy_doubts_.size(); i += kFloats<W>) {
      simd::store(&decoy_doubts_[i], doubt(load<W>(&sample_.decoy_odds[i])));
    }
  });
  for (std::size_t event = 0; event < sample_.outputs.size(); ++event) {
    const float q = doubt(sample_.event_odds[event]);
    event_doubts_[2 * event] = q, event_doubts_[2 * event + 1] = q * (1 - q);
  }
}

// A moment's slope is its doubt: upwards for an event, and downwards for a decoy.
std::vector<Regression::Totals> Regression::total(std::span<const Candidate> candidates) const {
  constexpr std::size_t kDecoysInBlock = 1024;
  const std::size_t width = width_, decoys = sample_.decoys, events = sample_.outputs.size();
  std::vector<Totals> all;
  for (const Candidate& one : candidates)
    all.push_back({Floats(one.rows() * width), Floats(one.rows() * width)});
  simd::dispatch([&]<int W>() {
    for (std::size_t first = 0; first < decoys; first += kDecoysInBlock) {
      for (std::size_t k = 0; k < all.size(); ++k) {
        for (std::size_t lane = 0; lane < circuit_.outputs; lane += kFloats<W>) {
          float* to = &all[k].curve[lane];
          const float* from = &decoy_doubts_[lane];
          each_row(candidates[k], first, std::min(first + kDecoysInBlock, decoys),
                   [=](std::size_t moment, std::size_t row) {
                     add_to(to + row * width, load<W>(from + moment * width));
                   });
        }
      }
    }
    Floats pairs, least;
    for (std::size_t k = 0; k < all.size(); ++k) {
      const std::size_t size = all[k].slope.size();
      pairs.assign(2 * size, 0), least.resize(size);
      float *to = pairs.data(), *slope = all[k].slope.data(), *curve = all[k].curve.data();
      const float* from = event_doubts_.data();
      const int* outputs = sample_.outputs.data();
      each_row(candidates[k], decoys, decoys + events, [=](std::size_t moment, std::size_t row) {
        add_to(to + 2 * (row * width + outputs[moment - decoys]),
               simd::load<2>(from + 2 * (moment - decoys)));
      });
      for (std::size_t i = 0; i < size; ++i) slope[i] = to[2 * i], least[i] = to[2 * i + 1];
      if (circuit_.outputs > 1)
        pool(all[k].slope, circuit_), pool(all[k].curve, circuit_), pool(least, circuit_);
      for (std::size_t i = 0; i < size; ++i) {
        const float own = slope[i], rivals = curve[i];
        slope[i] = own - rivals, curve[i] = curvature(own, rivals, least[i]);
      }
    }
  });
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
    for (std::size_t i = row; i < row + common; ++i)
      totals.slope[i] -= totals.curve[i] * step[row + common];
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
      for (std::size_t lane = 0; lane < width_; lane += kFloats<W>) {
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
  update_doubts();
}

}  // namespace ltddm::gains
