#include "cue_rates.hpp"

#include "base/random.hpp"

namespace ltddm::likelihood {
namespace {

constexpr std::size_t kSplits = 16;     // of the rows into random halves
constexpr std::size_t kFewRows = 8;     // below this, there are too few to halve
constexpr std::size_t kAmpleRows = 50;  // with more rows for each channel, one fit is steady
constexpr double kMostTimer = 0.1;      // the largest share of the plain timer in the rates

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
  const std::optional<Problem> problem = channels.problem(index);
  if (!problem) return;
  const double penalty = penalty_for(2 * circuit.inputs());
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

  // One fit to few spans has a high variance, so average the fits to random halves, as in bagging.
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
