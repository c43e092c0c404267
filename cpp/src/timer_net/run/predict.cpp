// `predict`: when the network expected each switch of the data.

#include <algorithm>

#include "timer_net/play/outlook.hpp"
#include "timer_net/run/predictor.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kOpen = std::numeric_limits<double>::quiet_NaN();  // as the end of a span

}  // namespace

// In a list of trials every wait counts from the first step, whether or not a start was given.
Predictor::Predictor(const Network& network, const Sequence& sequence, const State& state,
                     Follower& follower, std::span<std::vector<Span>> spans)
    : follower_(follower),
      circuit_(follower.circuit),
      spans_(spans),
      first_(static_cast<double>(follower.track.begin)),
      whole_(network.from_trials || knows_start(sequence, state)),
      expected_(circuit_.outputs),
      spare_(follower.engine) {
  for (int output = 0; circuit_.is_output(output); ++output) {
    began_.push_back(follower.memory.last(output));
  }
}

// A switch that another in its step brought about is predicted along with that one.
void Predictor::run_to(Step last) {
  double leading = kNever;  // the prediction for the switch before, in the same step
  const auto coming = [&](int output, double step) {
    const double crossing = follower_.crossings[output];
    expected_[output] = crossing < kNever ? crossing : run_on(output, step);
    leading = kNever;
  };
  const auto switched = [&](int output, double step) {
    const bool led = follower_.crossings[output] == step + 1 && leading < kNever;
    if (!led) leading = expected_[output];
    if (circuit_.marks[output].partner < 0 && !end_instant(output, step)) return;
    add(output, step, leading);
    began_[output] = step;
  };
  follower_.run_to(last, switched, coming);
}

void Predictor::finish() {
  run_to(follower_.track.end);
  const auto after = static_cast<double>(follower_.track.end + 1);
  for (int output = 0; circuit_.is_output(output); ++output) {
    const Mark& mark = circuit_.marks[output];
    if (mark.partner < 0 && !end_instant(output, after)) {
      spans_[mark.source].push_back(
          {mark.source, true, began_[output] - first_, kOpen, after - first_});
    } else if (follower_.memory.awaits(output)) {
      const double crossing = follower_.crossings[output];
      add(output, kOpen, crossing);
      if (crossing < kNever) spans_[mark.source].back().due = crossing - first_;
    }
  }
}

// When an output would have crossed, had its switch not come at this step. The timers run on
// without events. But other streams would not stay silent for long, so after one mean wait an
// output that depends on them gathers the rest of its evidence at its mean rate.
double Predictor::run_on(int output, double step) {
  spare_ = follower_.engine;
  if (circuit_.is_alone(output)) return spare_.reach(output, threshold::kMedian);
  const double wait = circuit_.mean_wait(output), last = step + std::ceil(wait);
  const double crossing = spare_.reach(output, threshold::kMedian, last);
  if (crossing <= last) return crossing;
  return last + std::ceil(wait * (threshold::kMedian - spare_.evidence_by(output, last)));
}

// Adds the ON span of a stream of instants. Returns false if that has lasted up to this step.
bool Predictor::end_instant(int output, double step) {
  const double off = follower_.memory.last(output) + 1, on = began_[output] - first_;
  if (off == step) return false;
  const int source = circuit_.marks[output].source;
  if (off >= first_ && (whole_ || began_[output] > 0)) {
    spans_[source].push_back({source, true, on, off - first_, on + 1});
  }
  return true;
}

void Predictor::add(int output, double actual, double predicted) {
  const Mark& mark = circuit_.marks[output];
  const bool instants = mark.partner < 0;  // whose waits begin in the step after each
  const double begin =
      std::max(follower_.memory.last(instants ? output : mark.partner) + instants, 0.0);
  if (!whole_ && begin == 0 && !std::isnan(actual)) return;
  spans_[mark.source].push_back({mark.source, mark.ends, begin - first_, actual - first_,
                                 std::max(predicted, begin + 1) - first_});
}

std::vector<Span> follow_spans(const Network& network, const Sequence& sequence, State& state,
                               const Control& control) {
  std::vector<std::vector<Span>> streams(network.streams);
  follow_each(network, sequence, state, control, [&](std::size_t, Follower& follower) {
    Predictor(network, sequence, state, follower, streams).finish();
  });
  std::vector<Span> spans;
  for (const std::vector<Span>& own : streams) spans.insert(spans.end(), own.begin(), own.end());
  return spans;
}

std::vector<Span> predict(const Network& network, const Sequence& sequence, State& state,
                          const Control& control) {
  std::vector<Span> spans = follow_spans(network, sequence, state, control);
  if (spans.empty()) return spans;
  for (const Outlook& row : look_ahead(network, state, sequence.first + sequence.length, control)) {
    Span& open = std::ranges::upper_bound(spans, row.stream, {}, &Span::stream)[-1];
    if (open.on == row.on) open.predicted = static_cast<double>(sequence.length) + row.predicted;
  }
  return spans;
}

}  // namespace ltddm::timer_net
