#include "timer_net/count/level.hpp"

#include <algorithm>
#include <numeric>

#include "base/maths.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kParts = Wandering::kParts, kDaily = Wandering::kDaily;
constexpr double kMostLogLevel = 30;
constexpr double kVolatileSpans = 8;  // of the quickest part, over which misses are averaged
constexpr double kLeastVolatility = 0.7;
constexpr double kOddMiss = 4;     // a squared miss over its variance, beyond which a bin is odd
constexpr double kOddShare = 0.1;  // of the rest, that is added to the variance of the brief parts
// In deviations: the most that one miss counts for, and a mean miss that chance seldom gives.
constexpr double kMostLean = 1.5, kChanceLean = 0.4;

double dot(const Level::Parts& a, const Level::Parts& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

Level::Level(const Wandering& wandering) {
  for (std::size_t i = 0; i < kParts; ++i) covariances_[i][i] = wandering.variances[i];
}

Level::Parts Level::kept(const Wandering& wandering, const Bin& bin) {
  Parts left;
  for (std::size_t i = 0; i < kDaily; ++i)
    left[i] = maths::decay(bin.expected / wandering.spans[i]).left;
  left[kDaily] = bin.midnights == 0;
  return left;
}

void Level::pass(const Wandering& wandering, const Parts& kept) {
  for (std::size_t i = 0; i < kParts; ++i) {
    means_[i] *= kept[i];
    for (std::size_t j = 0; j < kParts; ++j) covariances_[i][j] *= kept[i] * kept[j];
    covariances_[i][i] += wandering.variances[i] * (1 - kept[i] * kept[i]);
  }
}

// In the long run its mean is 1.
double Level::factor(const Wandering& wandering, const Parts& kept) const {
  const double log = dot(means_, kept) + surplus(wandering, kept) / 2;
  return maths::exp(std::clamp(log, -kMostLogLevel, kMostLogLevel));
}

double Level::surplus(const Wandering& wandering, const Parts& weights) const {
  double sum = 0;
  for (std::size_t i = 0; i < kParts; ++i) {
    sum += weights[i] * (dot(covariances_[i], weights) - wandering.variances[i] * weights[i]);
  }
  return sum;
}

double Level::variance() const {
  double sum = 0;
  for (const Parts& row : covariances_) sum += dot(row, kWhole);
  return sum;
}

// A storm or an unlisted holiday says little about the week after it, so the parts that pass soon
// take some of the blame for it. This gives them heavy tails.
void Level::allow_for_odd(const Wandering& wandering, double excess) {
  const double brief = wandering.variances[0] + wandering.variances[kDaily];
  for (const std::size_t i : {std::size_t{0}, kDaily})
    covariances_[i][i] += kOddShare * std::clamp(excess, 0.0, 1.0) * wandering.variances[i] / brief;
}

// Training may have shown no lasting shift, and yet one comes. Misses then keep to one side, which
// no single storm makes them do. This is Trigg's tracking signal, and it frees the slowest part.
void Level::allow_for_shift(double deviations, double weight) {
  lean_ += weight * (std::clamp(deviations, -kMostLean, kMostLean) - lean_);
  const double excess = lean_ * lean_ - kChanceLean * kChanceLean;
  covariances_[kDaily - 1][kDaily - 1] += weight * std::max(excess, 0.0);
}

// The level is given the gamma law that has its variance, for which Bayes's rule is exact.
Level::Miss Level::observe(const Wandering& wandering, const Bin& bin) {
  const double mean = bin.expected * factor(wandering);
  const double miss = 2 * (std::sqrt(bin.events) - std::sqrt(mean));
  const double noise = wandering.dispersion + mean * variance();
  allow_for_odd(wandering, (miss * miss - kOddMiss * noise) / std::max({mean, bin.events, 1.0}));
  const double weight = std::min(bin.expected / (kVolatileSpans * wandering.spans[0]), 1.0);
  allow_for_shift(miss / std::sqrt(noise), weight);
  Parts shared;  // each part's covariance with their sum
  for (std::size_t i = 0; i < kParts; ++i) shared[i] = dot(covariances_[i], kWhole);
  const double variance = dot(shared, kWhole);
  const double seen = bin.events / wandering.dispersion,
               due = bin.expected * factor(wandering) / wandering.dispersion;
  const double learned = seen / (1 + variance * seen);
  const double moved =
      maths::log((1 + variance * seen) / (1 + variance * due)) / variance + variance * learned / 2;
  for (std::size_t i = 0; i < kParts; ++i) {
    means_[i] += shared[i] * moved;
    for (std::size_t j = 0; j < kParts; ++j) covariances_[i][j] -= shared[i] * shared[j] * learned;
  }
  volatility_ += weight * (miss * miss / noise - volatility_);
  return {miss * miss, noise};
}

// The covariance of two moments is that of the long run, and what fades of the present one's
// difference from that.
Moments Level::foresee(const Wandering& wandering, std::span<const Bin> bins) const {
  constexpr double kBrief = 1e-4;  // of a span, over which a part stands still
  Moments all;
  Parts left = kWhole;  // of the present, at the start of a bin
  Parts reach{};        // how far the whole count depends on each part's present value
  Parts earlier{};      // the bins so far, as they have faded by then
  for (const Bin& bin : bins) {
    // A part's mean over the bin: its covariance with the part before and after, and its variance.
    Parts fading = kept(wandering, bin), before, after, within, own;
    for (std::size_t i = 0; i < kDaily; ++i) {
      const double spans = bin.expected / wandering.spans[i];
      before[i] = after[i] = spans < kBrief ? 1 : (1 - fading[i]) / spans;
      within[i] = spans < kBrief ? 1 : 2 * (1 - before[i]) / spans;
    }
    before[kDaily] = fading[kDaily];
    after[kDaily] = within[kDaily] = 1 / std::max(bin.midnights, 1.0);
    std::ranges::transform(left, before, own.begin(), std::multiplies{});
    const double events = bin.expected * factor(wandering, own);
    all.mean += events;
    for (std::size_t i = 0; i < kParts; ++i) {
      all.variance +=
          wandering.variances[i] * events * (events * within[i] + 2 * earlier[i] * before[i]);
      earlier[i] = earlier[i] * fading[i] + events * after[i];
      reach[i] += events * own[i], left[i] *= fading[i];
    }
  }
  all.variance += surplus(wandering, reach);
  all.variance = std::max(all.variance, 0.0) + wandering.dispersion * all.mean;
  all.variance *= std::max(volatility_, kLeastVolatility);
  return all;
}

// A coordinate search for the most probable one. Its likelihood is that of the roots of the counts,
// whose variance hardly depends on the level.
Wandering fit_wandering(std::span<const std::vector<Bin>> trials, bool dated) {
  constexpr double kQuickestInBins = 2, kSlowestInTrials = 2, kSlowerStill = 8;
  // The prior on each variance is log-normal, with these medians and this deviation.
  constexpr double kUsualVariance = 0.02, kSlowestVariance = 0.3, kPriorDeviation = 1.5;
  constexpr double kLeastVariance = 1e-7, kMostVariance = 4;
  constexpr double kLeastDispersion = 0.01, kMostDispersion = 1e9;
  constexpr double kFactors[] = {3, 1.7, 1.3}, kWorthAMove = 0.1;  // the second in nats
  constexpr double kLeastTelling = 8;  // the squared miss of an empty bin that expected two events
  // A squared miss over its variance counts only by its log beyond this, so that one launch does
  // not make every day seem restless.
  constexpr double kFreak = 25;
  double events = 0, bins = 0, longest = 1;
  for (const auto& trial : trials) {
    const double before = events;
    for (const Bin& bin : trial) events += bin.expected, ++bins;
    longest = std::max(longest, events - before);
  }
  Wandering best;
  const double quickest = kQuickestInBins * (events + 1) / (bins + 1);
  const double apart =
      maths::log(std::max(kSlowestInTrials * longest / quickest, 1.0)) / (kDaily - 1);
  for (std::size_t i = 0; i < kDaily; ++i) best.spans[i] = quickest * maths::exp(apart * i);
  best.spans[kDaily - 1] *= kSlowerStill;  // so that it is all but a random walk
  best.variances.fill(kUsualVariance);
  best.variances[kDaily - 1] = kSlowestVariance;
  const Level::Parts usual = best.variances;
  const std::size_t parts = dated ? kParts : kDaily;
  if (!dated) best.variances[kDaily] = kLeastVariance;
  std::vector<Level::Parts> kept;
  for (const auto& trial : trials) {
    for (const Bin& bin : trial) kept.push_back(Level::kept(best, bin));
  }
  const auto loss = [&] {
    double nats = 0;
    for (std::size_t i = 0; i < parts; ++i) {
      const double deviations = maths::log(best.variances[i] / usual[i]) / kPriorDeviation;
      nats += deviations * deviations / 2;
    }
    for (auto own = kept.begin(); const auto& trial : trials) {
      Level level(best);
      for (const Bin& bin : trial) {
        level.pass(best, *own++);
        const auto [squared, noise] = level.observe(best, bin);
        // Any law expects next to nothing in a long lull, which would pass for a low dispersion.
        if (bin.events == 0 && squared < kLeastTelling) continue;
        const double miss = squared / noise;
        const double counted = miss < kFreak ? miss : kFreak * (1 + maths::log(miss / kFreak));
        nats += (counted + maths::log(noise)) / 2;
      }
    }
    return nats;
  };
  double least = loss();
  const auto improve = [&](double& value, double factor, double low, double high) {
    for (const double by : {factor, 1 / factor}) {
      const double first = value;
      for (double tried;
           (value *= by) >= low && value <= high && (tried = loss()) < least - kWorthAMove;) {
        least = tried;
      }
      if (std::abs((value /= by) - first) > first * kLeastVariance) return;
    }
  };
  for (const double factor : kFactors) {
    for (double& variance : std::span(best.variances).first(parts))
      improve(variance, factor, kLeastVariance, kMostVariance);
    improve(best.dispersion, factor, kLeastDispersion, kMostDispersion);
  }
  return best;
}

}  // namespace ltddm::timer_net
