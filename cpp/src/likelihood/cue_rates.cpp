#include "cue_rates.hpp"

#include "base/random.hpp"

namespace ltddm::likelihood {
namespace {

constexpr std::size_t kSplits = 16;     // of the rows into random halves
constexpr std::size_t kFewRows = 8;     // below this, there are too few to halve
constexpr std::size_t kAmpleRows = 50;  // with more rows for each channel, one fit is steady
constexpr double kMostTimer = 0.1;      // the largest share of the plain timer in the rates

// The fall in loss that a channel must bring. The best of n useless ones brings about log n.
double penalty_for(std::size_t channels) { return 2 + maths::log(static_cast<double>(channels)); }

// Whether one of the stimuli turns off at the very step that ends at least half of the rows.
bool ends_with_a_stimulus(std::span<const Row> rows, std::span<const Signal> stimuli) {
  return std::ranges::any_of(stimuli, [&](const Signal& stimulus) {
    const auto ends = [&](const Row& row) {
      return row.finished && stimulus.at(row.end - 1).on() && !stimulus.at(row.end).on();
    };
    return 2 * std::ranges::count_if(rows, ends) >= std::ssize(rows);
  });
}

// A tone that stops as the food comes gives no drift at that step, so no rate on it can be exact.
// Aiming one step early may then be far better than anything that is.
Problem early_if_better(Problem problem, const Channels& channels, std::size_t index,
                        double penalty, const Control& control) {
  std::vector<Row> rows = problem.rows;
  for (Row& row : rows) row.end -= row.finished && row.length() > 1;
  Problem early = channels.problem(index, rows);
  const auto cost = [&](const Problem& of) {
    RateSolver solver(of, control);
    return solver.select(solver.start(), penalty).cost(penalty);
  };
  const bool better = cost(early) + static_cast<double>(rows.size()) < cost(problem);
  return std::move(better ? early : problem);
}

// Both halves of each of several random splits, less those that have nothing to learn from.
std::vector<std::vector<Row>> halves(const std::vector<Row>& rows, Random& random) {
  std::vector<std::vector<Row>> all;
  for (std::size_t split = 0; split < kSplits; ++split) {
    std::vector<Row> pair[2];
    for (const Row& row : rows) pair[random.chance(0.5)].push_back(row);
    for (std::vector<Row>& half : pair) {
      if (std::ranges::any_of(half, &Row::finished)) all.push_back(std::move(half));
    }
  }
  return all;
}

}  // namespace

void fit_cue_rates(const Channels& channels, std::size_t index, std::uint64_t seed,
                   Circuit& circuit, const Control& control) {
  std::optional<Problem> problem = channels.problem(index);
  if (!problem) return;
  const double penalty = penalty_for(2 * circuit.inputs());
  const std::span stimuli = std::span(channels.timeline.inputs).last(circuit.stimuli);
  if (ends_with_a_stimulus(problem->rows, stimuli)) {
    problem = early_if_better(std::move(*problem), channels, index, penalty, control);
  }
  RateSolver solver(*problem, control);
  const Fit timer = solver.start(), fit = solver.polish(solver.select(timer, penalty));
  // With more columns than rows, some fit exactly by chance.
  const std::size_t rows = problem->rows.size(), columns = problem->columns.size();
  const bool wide = columns > rows && rows >= kFewRows;
  if ((fit.exact() && !wide) || fit.columns == timer.columns) {
    return channels.write(*problem, fit, 1, circuit);
  }

  // A little of the plain timer, and less as the fit gets better, keeps a prediction finite when
  // an expected cue does not come.
  const double gain = std::max(timer.loss - fit.loss, 0.0) / static_cast<double>(rows);
  const double share = kMostTimer * maths::decay(2 * gain).left;
  channels.write(*problem, timer, share, circuit);
  if (rows < kFewRows || rows > kAmpleRows * columns) {
    return channels.write(*problem, fit, 1 - share, circuit);
  }

  // One fit to few spans is unsteady, so average the fits to random halves of them.
  Random random(seed, 0);
  std::vector<std::vector<Row>> samples = halves(problem->rows, random);
  for (std::vector<Row>& sample : samples) {
    control.report(0);
    const Problem half = channels.problem(index, std::move(sample));
    RateSolver on_half(half, control);
    // Where rows far outnumber columns, the averaging alone keeps chance channels small.
    const Fit part = on_half.select(on_half.start(), 2 * columns <= rows ? kTieBreak : penalty);
    channels.write(half, on_half.polish(part), (1 - share) / static_cast<double>(samples.size()),
                   circuit);
  }
}

}  // namespace ltddm::likelihood
