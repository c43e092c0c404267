#include "law_fit.hpp"

#include <algorithm>
#include <bit>
#include <mutex>

#include "base/order.hpp"
#include "circuits.hpp"
#include "runner.hpp"
#include "span_law.hpp"

namespace ltddm {
namespace {

using Example = ThresholdLaw::Example;

// Events that fall on neighbouring steps merge, so a stream of instants has a few longer ones.
constexpr double kOneStepShare = 0.9;
// Where one threshold ends every span on its very step, the nearest wrong step is this many
// standard deviations away.
constexpr double kExactMargin = 4;
constexpr double kSigmasPerDeviation = 1.4826;  // a normal sigma, over its median deviation
// A span within this many standard deviations always counts towards the spread. An inverse Gaussian
// has few short spans, so a symmetric spread would otherwise lose its short ones to the strays.
constexpr double kOrdinary = 3;
constexpr int kMostRounds = 30;
constexpr double kSettled = 0.002;     // a change in a round that is small enough to stop at
constexpr std::size_t kFewSpans = 64;  // below which every new span is worth an online fit

// The fewer the spans, the less it means that none of them was a stray.
double share_of_strays(double strays, std::size_t spans) {
  constexpr double kPriorStrays = 0.05;  // the share of strays before any span has been seen
  const double more = static_cast<double>(spans + 1);
  return std::max((strays + kPriorStrays / more) / more, ThresholdLaw::kLeastStrays);
}

void set_threshold(ThresholdLaw& law, double mean, double cv) {
  law.mean = std::max(mean, ThresholdLaw::kLeastMean);
  law.cv = std::clamp(cv, ThresholdLaw::kLeastCv, ThresholdLaw::kMostCv);
}

// Sets a first guess that strays cannot move far. True if it ends every finished span exactly.
bool guess_threshold(ThresholdLaw& law, std::span<const Example> spans) {
  double low = 0, high = kNever;
  std::vector<double> middles, drifts;
  for (const Example& span : spans) {
    if (!span.finished || span.evidence <= 0) continue;
    low = std::max(low, span.evidence - span.drift);
    high = std::min(high, span.evidence);
    middles.push_back(span.evidence - std::min(span.drift, span.evidence) / 2);
    drifts.push_back(span.drift);
  }
  if (middles.empty()) return true;
  if (low < high) {
    set_threshold(law, (low + high) / 2, (high - low) / (high + low) / kExactMargin);
    return true;
  }
  const double centre = upper_median(middles);
  for (double& middle : middles) middle = std::abs(middle - centre);
  const double spread =
      std::max(kSigmasPerDeviation * upper_median(middles), upper_median(drifts) / 2);
  set_threshold(law, centre, spread / centre);
  return false;
}

struct Moments {
  double mean, variance;
};

// Of a standard normal variate that is known to lie between two values.
Moments truncated_normal(double low, double high) {
  constexpr double kNarrow = 0.3;  // a range over which it is all but uniform
  constexpr double kLeastMass = 1e-12;
  const Moments uniform{(low + high) / 2, (high - low) * (high - low) / 12};
  if (high - low < kNarrow) return uniform;
  const double at_low = maths::normal_density(low), at_high = maths::normal_density(high);
  const auto below = [](double x, double density) {
    return x > 0 ? 1 - density * maths::mills_ratio(x) : density * maths::mills_ratio(-x);
  };
  const double mass = below(high, at_high) - below(low, at_low);
  if (mass < kLeastMass) return {std::clamp(0.0, low, high), 0};
  const double mean = (at_low - at_high) / mass;
  return {mean, std::max(1 + (low * at_low - high * at_high) / mass - mean * mean, 0.0)};
}

// A round of expectation-maximisation. What the data hides is which spans were strays, and where
// within its last step each of the others met its threshold. An unfinished span tells only of the
// strays. The threshold gets the mean and variance of the others, so that `cv` is their coefficient
// of variation even if they are not inverse Gaussian. Returns whether the law has settled.
bool improve(ThresholdLaw& law, std::span<const Example> spans, bool exact) {
  const SpanLaw chances(law);
  const InverseGaussian threshold{law.mean, law.cv};
  double strays = 0, timed = 0, offsets = 0, squares = 0;
  for (const Example& span : spans) {
    const double stray = span.finished ? chances.stray_ends(span) / chances.ends(span)
                                       : chances.stray_outlasts(span) / chances.outlasts(span);
    strays += stray;
    if (exact || !span.finished || span.evidence <= 0) continue;
    const Moments score = truncated_normal(threshold.score(span.evidence - span.drift),
                                           threshold.score(span.evidence));
    const double met = threshold.at_score(score.mean) / law.mean;
    const double weight = std::abs(met - 1) < kOrdinary * law.cv ? 1 : 1 - stray;
    timed += weight;
    offsets += weight * (met - 1);
    squares += weight * ((met - 1) * (met - 1) + score.variance * law.cv * law.cv * met);
  }
  const double old_cv = law.cv, old_strays = law.strays;
  law.strays = share_of_strays(strays, spans.size());
  if (timed >= 1) {
    const double offset = offsets / timed;
    const double variance = std::max(squares / timed - offset * offset, 0.0);
    set_threshold(law, law.mean * (1 + offset), std::sqrt(variance) / (1 + offset));
  }
  return std::abs(law.cv / old_cv - 1) < kSettled && std::abs(law.strays - old_strays) < kSettled;
}

// Only ON spans can be events of one step.
void fit_law(ThresholdLaw& law, std::span<const Example> spans, bool on) {
  if (spans.empty()) return;
  const ThresholdLaw usual;
  set_threshold(law, usual.mean, usual.cv);
  law.strays = usual.strays;
  std::vector<double> lengths(spans.size());
  std::ranges::transform(spans, lengths.begin(), &Example::steps);
  const auto count = static_cast<double>(spans.size());
  const auto single = static_cast<double>(std::ranges::count(lengths, 1));
  law.one_step = on && single >= kOneStepShare * count;
  law.typical_span = upper_median(lengths);
  if (law.one_step) {
    // Half of the strays last one step too.
    law.strays = share_of_strays(2 * (count - single), spans.size());
    return;
  }
  const bool exact = guess_threshold(law, spans);
  for (int round = 0; round < kMostRounds; ++round) {
    if (improve(law, spans, exact)) break;
  }
}

// The spans between online fits. A fit walks all that are kept, so batches grow with those, and
// each span is in at most a few fits.
std::size_t batch(std::size_t spans) {
  return spans < kFewSpans ? 1 : std::bit_floor(std::min(spans, ThresholdLaw::kKept)) / 2;
}

// Forgets whole batches, so that what is kept depends only on how many spans there have been.
void forget_oldest(std::vector<Example>& examples) {
  const std::size_t extra = examples.size() - std::min(examples.size(), ThresholdLaw::kKept);
  examples.erase(examples.begin(), examples.begin() + (extra - extra % batch(examples.size())));
}

// Tells a LawFit of every span of a trial.
class Witness final : public Follower {
 public:
  Witness(const Passage& passage, LawFit& laws) : Follower(passage), laws_(laws) {}

 private:
  void span_ended(std::size_t output) override {
    laws_.ended(output, outputs.is_on(output), reading(output));
  }

  // Such a span shows how long spans are, but has no evidence.
  void partial_span_ended(std::size_t output) override {
    laws_.went_on(output, outputs.is_on(output), {accumulator(output, 0)});
  }

  void finish() override {
    for (std::size_t output = 0; output < outputs.size; ++output) {
      if (accumulator(output, 0) == 0) continue;
      whole[output] ? laws_.went_on(output, outputs.is_on(output), reading(output))
                    : partial_span_ended(output);
    }
  }

  LawFit& laws_;
};

}  // namespace

struct ThresholdLaw::Due {
  explicit Due(bool state) : on(state) {}

  const bool on;
  std::once_flag done;
  ThresholdLaw law;
};

const ThresholdLaw& ThresholdLaw::fitted() const {
  if (!due) return *this;
  std::call_once(due->done, [&] {
    const std::size_t waiting = examples.size() % batch(examples.size());
    fit_law(due->law, std::span(examples).first(examples.size() - waiting), due->on);
  });
  return due->law;
}

void assume_laws(Network& network) {
  if (!network.laws.empty()) return;
  std::vector<ThresholdLaw> laws(2 * network.circuits.size() * network.circuits[0].outputs.size());
  for (std::size_t k = 0; k < laws.size(); ++k) laws[k] = law_of(network, k / 2, k % 2);
  network.laws = std::move(laws);
}

void fit_laws(Network& network, std::span<const Sequence> trials, const Control& control) {
  network.laws.clear();
  assume_laws(network);
  for_each_circuit(
      network, trials, control,
      [&](std::size_t i, std::span<const Sequence> own, const Control& inner) {
        const Circuit& circuit = network.circuits[i];
        LawFit laws(network, i);
        for (const Sequence& trial : own) {
          Witness({circuit, trial, first_state(circuit, trial), true, inner}, laws).run();
        }
        laws.refit();
      });
}

LawFit::LawFit(Network& network, std::size_t circuit)
    : laws_(&network.laws[2 * circuit], 2 * network.circuits[circuit].outputs.size()) {}

void LawFit::add(std::size_t index, const Example& example) {
  std::vector<Example>& examples = laws_[index].examples;
  examples.push_back(example);
  if (examples.size() % batch(examples.size()) == 0) {
    laws_[index].due = std::make_shared<ThresholdLaw::Due>(index % 2);
  }
  if (examples.size() == 2 * ThresholdLaw::kKept) forget_oldest(examples);
}

void LawFit::refit() {
  for (std::size_t k = 0; k < laws_.size(); ++k) {
    forget_oldest(laws_[k].examples);
    fit_law(laws_[k], laws_[k].examples, k % 2);
    laws_[k].due = nullptr;
  }
}

void LawFit::update() {
  for (ThresholdLaw& law : laws_) forget_oldest(law.examples);
}

}  // namespace ltddm
