#include "timer_net/fit/plain.hpp"

#include <algorithm>
#include <numeric>

#include "base/maths.hpp"
#include "base/order.hpp"
#include "timer_net/fit/lengths.hpp"

namespace ltddm::timer_net {
namespace {

constexpr float kBaseVariance = 1e4f;  // so wide as to be no prior
constexpr float kLeastFloor = 1e-25f;
constexpr double kUnseenEvents = 0.01;  // the base rate of an output that never switched
constexpr std::size_t kFewWaits = 24;

double median(std::vector<double>& values, double otherwise) {
  return values.empty() ? otherwise : std::max(upper_median(values), 1.0);
}

// The mean, without the rare long silences. Whole numbers have the same sum in any order.
double usual_gap(std::vector<double>& gaps) {
  constexpr std::ptrdiff_t kOneIn = 20;
  const auto end = gaps.end() - std::ssize(gaps) / kOneIn;
  std::ranges::nth_element(gaps, end);
  const auto count = static_cast<double>(end - gaps.begin());
  return gaps.empty() ? 1 : std::accumulate(gaps.begin(), end, 0.0) / count;
}

float log_gain(double gain) { return quantized(static_cast<float>(maths::log(gain))); }

// Whether an output is driven by anything but a little evidence about its own waits.
bool has_pattern(const Circuit& circuit, std::size_t output) {
  constexpr float kPatternWorth = 1.5f;
  float worth = 0;
  for (std::size_t index = 0; index < circuit.tables.size(); ++index) {
    const Table& table = circuit.tables[index];
    if (!circuit.is_learned(index) || !circuit.drives(table, output)) continue;
    const Dial dial = circuit.timers[table.along].dial;
    const bool own = circuit.marks.size() == 1
                         ? !dial.ignores_events()
                         : dial.follows_one_stream() &&
                               circuit.marks[dial.of].source == circuit.marks[output].source;
    worth += own ? circuit.worth(index, output) : kPatternWorth;
  }
  return worth >= kPatternWorth;
}

// The cube roots of waits are close to symmetrical, whether those are regular or random. So they
// are given a logistic law, widened for the doubt about its middle and its spread.
void add_plain_timer(Circuit& circuit, std::size_t output, std::span<const double> waits) {
  constexpr double kUsualSpread = 0.1, kUsualWeight = 0.3, kDeviationInScale = 0.55;
  constexpr double kFarthestLogit = 6, kLogitStep = 0.75;
  const auto count = static_cast<double>(waits.size());
  double mean = 0, squares = 0;
  const auto root = [](double wait) { return maths::exp(maths::log(wait) / 3); };
  for (const double wait : waits) mean += root(wait) / count;
  for (const double wait : waits) squares += (root(wait) - mean) * (root(wait) - mean);
  squares += kUsualWeight * (kUsualSpread * mean) * (kUsualSpread * mean);
  const double scale =
      kDeviationInScale * std::sqrt(squares / (count - 1 + kUsualWeight) * (1 + 2 / count));
  const double middle = mean * mean * mean, usual = 1 / middle;

  // The timer reads the wait over the one that the pace proposes, which is the middle at first.
  Mark& mark = circuit.marks[output];
  (mark.partner < 0 ? mark.interval : mark.span) = std::max(middle, 1.0);
  Timer timer{{mark.partner < 0 ? Reads::kPace : Reads::kSpanPace, static_cast<int>(output)}, {}};
  std::vector<double> drifts;
  double edge = 0, passed = 0;  // `passed` is minus the log of the chance of a longer wait
  for (double logit = -kFarthestLogit; logit <= kFarthestLogit; logit += kLogitStep) {
    const double at = std::max(mean + scale * logit, 0.0), next = at * at * at + 0.5;
    if (next < edge + 1) continue;
    const double nats = maths::log(1 + maths::exp(logit));
    drifts.push_back((nats - passed) / (next - edge));
    passed = nats;
    timer.edges.push_back(static_cast<float>((edge = next) / middle));
  }
  drifts.push_back(std::max(usual, drifts.empty() ? 1 : drifts.back()));

  const std::size_t width = circuit.width();
  for (std::size_t index = 0; index < circuit.tables.size(); ++index) {
    const Table& table = circuit.tables[index];
    for (std::size_t row = 0; row < circuit.rows(table) && circuit.is_learned(index); ++row) {
      circuit.gains[(table.first_row + row) * width + output] = 0;
    }
    circuit.worths[index * width + output] = 0;
  }
  circuit.gains[circuit.tables[0].first_row * width + output] = log_gain(usual);
  circuit.freedoms[output] = 1;  // the spread, beside the base rate
  const Table table = circuit.add(timer);
  for (std::size_t phase = 0; phase < drifts.size(); ++phase) {
    circuit.gains[(table.first_row + phase) * width + output] = log_gain(drifts[phase] / usual);
  }
  for (const double wait : waits) {
    const auto phase = std::ranges::upper_bound(timer.edges, wait / middle) - timer.edges.begin();
    ++circuit.counts[(table.first_row + phase) * width + output];
  }
  // Against a random wait, its worth is about the log of how narrow it is.
  constexpr double kScalesInWidth = 8;
  circuit.worths[circuit.worths.size() - width + output] =
      static_cast<float>(maths::log(1 + mean / (kScalesInWidth * scale)));
}

}  // namespace

Circuit blank_circuit(std::span<const int> streams, std::span<const int> others,
                      std::span<const Lasting> lasting) {
  Circuit circuit;
  const auto add = [&](int source) {
    const int first = static_cast<int>(circuit.marks.size());
    const bool lasts = lasting[source] == Lasting::kAnyTime;
    circuit.marks.push_back({source, false, lasts ? first + 1 : -1});
    if (lasts) circuit.marks.push_back({source, true, first});
  };
  std::ranges::for_each(streams, add);
  circuit.outputs = circuit.marks.size();
  std::ranges::for_each(others, add);
  return circuit;
}

void set_base(Circuit& circuit, std::span<const Track> tracks, std::span<const Lasting> lasting) {
  Lengths lengths(circuit, tracks);
  circuit.gap = usual_gap(lengths.gaps);
  for (const Track& track : tracks) {
    circuit.longest_trial = std::max(circuit.longest_trial, track.events.size());
  }
  for (std::size_t i = 0; Mark& mark : circuit.marks) {
    mark.interval = median(lengths.intervals[i], circuit.gap);
    mark.span = median(lengths.spans[i], circuit.gap);
    mark.gap = median(lengths.following[i++], circuit.gap);
  }

  const std::size_t width = circuit.width(), base = circuit.add({}).first_row * width;
  std::fill_n(&circuit.gains[base], width, kShut);  // which stays in the padding
  circuit.floors.assign(width, kLeastFloor);
  circuit.freedoms.assign(width, 0);
  for (int output = 0; circuit.is_output(output); ++output) {
    const double open = 1 + lengths.open[output];
    circuit.gains[base + output] = log_gain((lengths.counts[output] + kUnseenEvents) / open);
    circuit.variances[output] = kBaseVariance;
    circuit.floors[output] = static_cast<float>(kFloorEvents / open);

    const Mark mark = circuit.marks[output];
    if (lasting[mark.source] == Lasting::kOneStep) {
      const std::size_t just_after = circuit.add({{Reads::kSince, output}, {1.5f}}).first_row;
      circuit.gains[just_after * width + output] = kShut;
    } else if (mark.ends) {
      const std::size_t off = circuit.add({{Reads::kState, mark.partner}, {0.5f}}).first_row;
      circuit.gains[off * width + output] = circuit.gains[(off + 1) * width + mark.partner] = kShut;
    }
  }
  circuit.wire();
}

void time_plainly(Circuit& circuit, std::span<const Track> tracks) {
  const float* counts = &circuit.counts[circuit.tables[0].first_row * circuit.width()];
  if (*std::min_element(counts, counts + circuit.outputs) > kFewWaits) return;
  const Lengths lengths(circuit, tracks);
  for (std::size_t output = 0; output < circuit.outputs; ++output) {
    const std::vector<double>& waits = lengths.waits(circuit, output);
    // Whole waits tell the story only if most of the events, and of the time, belong to them.
    const bool typical =
        2 * static_cast<double>(waits.size()) >= lengths.counts[output] &&
        2 * std::accumulate(waits.begin(), waits.end(), 0.0) >= lengths.open[output];
    if (!waits.empty() && waits.size() < kFewWaits && typical && !has_pattern(circuit, output)) {
      add_plain_timer(circuit, output, waits);
    }
  }
  circuit.prune();
}

}  // namespace ltddm::timer_net
