#include "proposer.hpp"

#include <limits>
#include <tuple>

namespace ltddm::likelihood {
namespace {

// The chances of each choice. They affect only how soon a good candidate turns up.
constexpr double kAnywhere = 0.25;       // the window takes no notice of the target
constexpr double kAtTheSpansEdge = 0.4;  // an edge of the window is at that of the target
constexpr double kBeginsAtAChange = 0.4, kEndsAtAChange = 0.5;  // or else it is inside the target
constexpr double kInTheFirstCycle = 0.8;  // the window is moved there, in data that repeats
constexpr double kCountsTime = 0.3;       // the input is the bias
constexpr double kOneInput = 0.5;         // both states count the same input
constexpr double kCyclesFromTheStart = 0.7;
constexpr double kAStepAfter = 0.55, kAStepBefore = 0.1;  // an edge is that far from its change

// How long the unit stays home after the window is chosen by one uniform number. In data that
// repeats, it stays until the period ends if the number is below this.
constexpr double kUntilThePeriodEnds = 0.7;
// Otherwise the first of these bounds that the number is above decides. Below them all, the unit
// stays as long as it did at first.
constexpr double kNeverReturns = 0.9, kForEver = 0.75, kUntilTheCycleEnds = 0.45,
                 kUntilAChange = 0.1;

// The number of spans after which their lengths roughly come round again.
std::size_t likely_lag(std::span<const Row> rows) {
  constexpr std::size_t kMostLag = 64, kMostPairs = 256;
  constexpr double kClearlyBetter = 0.7;  // or a multiple of the true lag would win by chance
  std::size_t best = 0;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t lag = 1; lag <= std::min(rows.size() / 2, kMostLag); ++lag) {
    const std::size_t pairs = std::min(rows.size() - 1 - lag, kMostPairs);
    double sum = 0;
    for (std::size_t r = 0; r < pairs; ++r) {
      sum += static_cast<double>(std::abs(rows[r].length() - rows[r + lag].length()));
    }
    const double mean = sum / static_cast<double>(pairs);
    if (mean < kClearlyBetter * least) {
      least = mean;
      best = lag;
    }
  }
  return best;
}

// A switch is first seen as a cue, and its span's accumulators first count, a step after it.
Step near(Step change, Random& random) {
  const double drawn = random.uniform();
  return std::max<Step>(change + (drawn < kAStepAfter) - (drawn > 1 - kAStepBefore), 1);
}

}  // namespace

void Proposer::aim_at(std::span<const Row> rows, std::span<const double> losses) {
  const std::size_t lag = likely_lag(rows);
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const std::size_t from = r < lag ? r : r - lag;
    targets_.push_back({rows[r], {rows[from].end, rows[from + lag].end}});
    weights_.push_back((weights_.empty() ? 0 : weights_.back()) + std::max(losses[r], 0.0));
  }
}

std::optional<Candidate> Proposer::draw(Random& random) const {
  const Target& target = targets_[count_below(weights_, random.uniform() * weights_.back())];
  auto [leaves, returns] = draw_window(target.span, random);
  if (period_ && random.chance(kInTheFirstCycle)) {
    const auto phase = [&](Step step) { return (step - 1) % period_->length + 1; };
    std::tie(leaves, returns) = std::minmax({phase(leaves), phase(returns)});
  }
  const Interval& trial = trial_at(leaves);
  leaves = std::max(leaves, trial.begin + 1);
  returns = std::min(returns, trial.end);
  if (leaves >= returns) return {};

  Candidate unit{random.chance(0.5)};
  const bool home = unit.starts_on, away = !home;
  unit.input[home] = input_at(leaves, random);
  unit.input[away] = random.chance(kOneInput) ? unit.input[home] : input_at(returns, random);
  unit.first = timeline_.inputs[unit.input[home]].count(trial.begin, leaves);
  unit.count[away] = timeline_.inputs[unit.input[away]].count(leaves, returns);
  draw_stay(unit, {leaves, returns}, target.cycle, random);
  if (unit.count[home] <= 0) return {};

  // A unit with one input can keep its cycle from the start of the trial.
  if (unit.input[home] == unit.input[away] && !unit.rests(home) && !unit.rests(away) &&
      random.chance(kCyclesFromTheStart)) {
    unit.first = (unit.first - 1) % (unit.count[home] + unit.count[away]) + 1;
    if (unit.first > unit.count[home]) {
      unit.first -= unit.count[home];
      unit.starts_on = away;
    }
  }
  return unit;
}

Interval Proposer::draw_window(Interval span, Random& random) const {
  if (random.chance(kAnywhere)) {
    const Step begin = change_after(trial_at(span.begin).begin, random);
    return {near(begin, random), near(change_after(begin, random), random)};
  }
  const auto inside = [&] {
    return span.begin + 1 +
           static_cast<Step>(random.below(static_cast<std::size_t>(span.length())));
  };
  const double first = random.uniform() - kAtTheSpansEdge;
  const double second = random.uniform() - kAtTheSpansEdge;
  const Step begin = first < 0                  ? near(span.begin, random)
                     : first < kBeginsAtAChange ? near(change_before(span.end, random), random)
                                                : inside();
  const Step end = second < 0                ? near(span.end, random)
                   : second < kEndsAtAChange ? near(change_after(begin, random), random)
                                             : inside();
  return {begin, end};
}

void Proposer::draw_stay(Candidate& unit, Interval window, Interval cycle, Random& random) const {
  const bool home = unit.starts_on, away = !home;
  const Signal& input = timeline_.inputs[unit.input[home]];
  const double way = random.uniform();
  unit.count[home] = unit.first;
  if (period_ && way < kUntilThePeriodEnds) {
    unit.count[home] = input.count(window.end, window.begin + period_->length);
  } else if (way > kNeverReturns) {
    unit.count[away] = 0;
  } else if (way > kForEver) {
    unit.count[home] = Candidate::kAges;
  } else if (way > kUntilTheCycleEnds && unit.input[home] == unit.input[away]) {
    unit.count[home] = input.count(cycle.begin, cycle.end) - unit.count[away];
  } else if (way > kUntilAChange) {
    unit.count[home] = input.count(window.end, near(change_after(window.end, random), random));
  }
}

// Draws a change of the data after this step. Near ones are the likelier.
Step Proposer::change_after(Step step, Random& random) const {
  const auto later = std::span(timeline_.changes).subspan(count_below(timeline_.changes, step + 1));
  return later.empty() ? timeline_.last_step() : later[random.log_below(later.size())];
}

Step Proposer::change_before(Step step, Random& random) const {
  const std::size_t earlier = count_below(timeline_.changes, step);
  return earlier == 0 ? 0 : timeline_.changes[earlier - 1 - random.log_below(earlier)];
}

// Draws an input that is ON at this step: the bias, or else the first found from a random place.
std::size_t Proposer::input_at(Step step, Random& random) const {
  if (random.chance(kCountsTime)) return 0;
  const std::size_t others = timeline_.inputs.size() - 1;
  for (std::size_t tried = 0, input = random.below(others); tried < others; ++tried) {
    input = input == others ? 1 : input + 1;
    if (timeline_.inputs[input].at(step).on()) return input;
  }
  return 0;
}

const Interval& Proposer::trial_at(Step step) const {
  return timeline_.trials[count_below(timeline_.trials, step + 1, &Interval::begin) - 1];
}

}  // namespace ltddm::likelihood
