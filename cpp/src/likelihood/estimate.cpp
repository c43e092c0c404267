#include "estimate.hpp"

#include "base/random.hpp"

namespace ltddm::likelihood {
namespace {

constexpr std::size_t kSplits = 16;
constexpr std::size_t kFew = 8;     // rows, below which there are too few to halve
constexpr std::size_t kAmple = 50;  // rows for each channel, past which one fit is steady
constexpr double kMostTimer = 0.1;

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

void estimate(const Design& design, std::size_t index, std::size_t hidden_units, std::uint64_t seed,
              Circuit& circuit, const Control& control) {
  const std::optional<Problem> problem = design.problem(index, hidden_units);
  if (!problem) return;
  Solver solver(*problem, control);
  const Fit timer = solver.start(), fit = solver.polish(solver.select(timer, design.penalty));
  // Among more channels than spans, some fit exactly by chance.
  const std::size_t rows = problem->rows.size(), channels = problem->columns.size();
  const bool wide = channels > rows && rows >= kFew;
  if (design.terms.memorize || (fit.exact() && !wide) || fit.columns == timer.columns) {
    return design.write(*problem, fit, 1, circuit);
  }

  // Some channel has paid the penalty, so the rest is estimation. A little of the plain timer, and
  // less as the fit gets better, keeps a prediction finite when an expected cue does not come.
  const double gain = std::max(timer.loss - fit.loss, 0.0) / static_cast<double>(rows);
  const double share = kMostTimer * maths::decay(2 * gain).left;
  design.write(*problem, timer, share, circuit);
  if (rows < kFew || rows > kAmple * channels)
    return design.write(*problem, fit, 1 - share, circuit);

  // One fit to few spans is unsteady, so average the fits to random halves of them.
  const double penalty = 2 * channels <= rows ? kTieBreak : design.penalty;
  Random random(seed, 0);
  std::vector<std::vector<Row>> samples = halves(problem->rows, random);
  for (std::vector<Row>& sample : samples) {
    control.report(0);
    const Problem part = design.problem(index, hidden_units, std::move(sample));
    Solver on_part(part, control);
    design.write(part, on_part.polish(on_part.select(on_part.start(), penalty)),
                 (1 - share) / static_cast<double>(samples.size()), circuit);
  }
}

}  // namespace ltddm::likelihood
