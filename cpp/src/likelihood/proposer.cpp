#include "proposer.hpp"

#include <limits>

namespace ltddm::likelihood {

namespace {

// After how many spans their lengths come round again, roughly. A multiple must do clearly better.
std::size_t likely_lag(std::span<const Row> rows) {
  constexpr std::size_t kMostLag = 64, kMostPairs = 256;
  std::size_t best = 0;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t lag = 1; lag <= std::min(rows.size() / 2, kMostLag); ++lag) {
    const std::size_t pairs = std::min(rows.size() - 1 - lag, kMostPairs);
    double sum = 0;
    for (std::size_t r = 0; r < pairs; ++r) {
      sum += static_cast<double>(std::abs(rows[r].length() - rows[r + lag].length()));
    }
    const double mean = sum / static_cast<double>(pairs);
    if (mean < 0.7 * least) least = mean, best = lag;
  }
  return best;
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

// The unit leaves its starting state at the window's beginning, and returns at its end.
std::optional<Candidate> Proposer::draw(Random& random) const {
  const auto drawn = std::ranges::lower_bound(weights_, random.uniform() * weights_.back());
  const Target& target = targets_[static_cast<std::size_t>(drawn - weights_.begin())];
  auto [leaves, returns] = draw_window(target.span, random);
  if (period_ && random.chance(0.8)) {
    const auto phase = [&](Step step) { return (step - 1) % period_->length + 1; };
    std::tie(leaves, returns) = std::minmax({phase(leaves), phase(returns)});
  }
  const Interval& trial = trial_at(leaves);
  leaves = std::max(leaves, trial.begin + 1);
  returns = std::min(returns, trial.end);
  if (leaves >= returns) return {};

  Candidate made{random.chance(0.5)};
  const bool home = made.starts_on, away = !home;
  made.input[home] = input_at(leaves, random);
  made.input[away] = random.chance(0.5) ? made.input[home] : input_at(returns, random);
  const Signal& at_home = timeline_.inputs[made.input[home]];
  made.first = at_home.count(trial.begin, leaves);
  made.count[away] = timeline_.inputs[made.input[away]].count(leaves, returns);

  const double kind = random.uniform();
  made.count[home] = made.first;
  if (period_ && kind < 0.7) {
    made.count[home] = at_home.count(returns, leaves + period_->length);
  } else if (kind > 0.9) {
    made.count[away] = 0;
  } else if (kind > 0.75) {
    made.count[home] = Candidate::kAges;
  } else if (kind > 0.45 && made.input[home] == made.input[away]) {
    made.count[home] = at_home.count(target.cycle.begin, target.cycle.end) - made.count[away];
  } else if (kind > 0.1) {
    made.count[home] = at_home.count(returns, near(change_after(returns, random), random));
  }
  if (made.count[home] <= 0) return {};

  // A unit with one input can keep its cycle from the start of the trial.
  if (made.input[home] == made.input[away] && !made.rests(home) && !made.rests(away) &&
      random.chance(0.7)) {
    made.first = (made.first - 1) % (made.count[home] + made.count[away]) + 1;
    if (made.first > made.count[home]) made.first -= made.count[home], made.starts_on = away;
  }
  return made;
}

Interval Proposer::draw_window(Interval span, Random& random) const {
  if (random.chance(0.25)) {
    const Step begin = change_after(trial_at(span.begin).begin, random);
    return {near(begin, random), near(change_after(begin, random), random)};
  }
  const auto inside = [&] {
    return span.begin + 1 +
           static_cast<Step>(random.below(static_cast<std::size_t>(span.length())));
  };
  const double first = random.uniform(), second = random.uniform();
  const Step begin = first < 0.4   ? near(span.begin, random)
                     : first < 0.8 ? near(change_before(span.end, random), random)
                                   : inside();
  const Step end = second < 0.4   ? near(span.end, random)
                   : second < 0.9 ? near(change_after(begin, random), random)
                                  : inside();
  return {begin, end};
}

// A switch is first seen as a cue, and its span's accumulators first count, a step after it.
Step Proposer::near(Step change, Random& random) const {
  const double drawn = random.uniform();
  return std::max<Step>(change + (drawn < 0.55 ? 1 : drawn < 0.9 ? 0 : -1), 1);
}

Step Proposer::change_after(Step step, Random& random) const {
  const std::span later(std::ranges::upper_bound(timeline_.changes, step), timeline_.changes.end());
  return later.empty() ? timeline_.trials.back().end : later[random.log_below(later.size())];
}

Step Proposer::change_before(Step step, Random& random) const {
  const std::span earlier(timeline_.changes.begin(),
                          std::ranges::lower_bound(timeline_.changes, step));
  return earlier.empty() ? 0 : earlier[earlier.size() - 1 - random.log_below(earlier.size())];
}

// One that is ON then: the bias, or else the first found from a random place.
std::size_t Proposer::input_at(Step step, Random& random) const {
  const std::size_t others = timeline_.inputs.size() - 1, start = random.below(others);
  if (random.chance(0.3)) return 0;
  for (std::size_t i = start; i < start + others; ++i) {
    if (timeline_.inputs[1 + i % others].at(step).on()) return 1 + i % others;
  }
  return 0;
}

const Interval& Proposer::trial_at(Step step) const {
  return *(std::ranges::upper_bound(timeline_.trials, step, {}, &Interval::begin) - 1);
}

}  // namespace ltddm::likelihood
