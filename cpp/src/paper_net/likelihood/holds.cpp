#include "holds.hpp"

#include "solver.hpp"
#include "timeline.hpp"

namespace ltddm::likelihood {
namespace {

// The log of the likelihood ratio by which more of these spans end as the stimulus stops than would
// by chance, for Poisson counts. A span of one step needs no timing, so it is left out.
double coincidence(std::span<const Row> rows, const Signal& absence, Step steps) {
  double spans = 0, found = 0;
  Signal::Cursor cursor(absence);
  for (const Row& row : rows) {
    if (row.length() == 1) continue;
    const Step before = cursor.count(row.end - 2);
    spans += 1;
    found += cursor.count(row.end) - before == 1 && cursor.on();
  }
  const double stops = static_cast<double>(absence.size() / 2 - 1);
  const double expected = spans * stops / static_cast<double>(steps + 1);
  return found > expected ? found * maths::log(found / expected) - (found - expected) : 0;
}

}  // namespace

std::vector<char> stimuli_to_hold(const Circuit& circuit, std::span<const Sequence> trials) {
  std::vector<char> held(circuit.stimuli);
  if (held.empty()) return held;
  const Timeline timeline(circuit, trials);
  const std::size_t kinds = 2 * circuit.outputs.size();  // of span: each stream's OFF and ON ones
  std::vector<std::vector<Row>> rows;
  for (std::size_t k = 0; k < kinds; ++k) rows.push_back(timeline.rows(k / 2, k % 2, false));
  for (std::size_t s = 0; s < held.size(); ++s) {
    const Signal absence = timeline.complement(1 + circuit.cues + s);
    held[s] = std::ranges::any_of(rows, [&](const std::vector<Row>& spans) {
      return coincidence(spans, absence, timeline.last_step()) > penalty_for(kinds);
    });
  }
  return held;
}

}  // namespace ltddm::likelihood
