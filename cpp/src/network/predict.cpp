#include "predict.hpp"

#include "circuits.hpp"
#include "runner.hpp"

namespace ltddm {
namespace {

class Predictor final : public Follower {
 public:
  explicit Predictor(const Passage& passage)
      : Follower(passage), spans(outputs.size), first_stream_(passage.index) {}

  std::vector<std::vector<Span>> spans;  // of each output

 private:
  void span_ended(std::size_t output) override { note(output, static_cast<double>(feed.now)); }

  void finish() override {
    for (std::size_t output = 0; output < outputs.size; ++output) {
      // A span of no steps has no last rate, so take its first.
      if (accumulator(output, 0) == 0) outputs.update_drift(output, feed.seen);
      note(output, std::numeric_limits<double>::quiet_NaN());
    }
  }

  void note(std::size_t output, double actual) {
    const bool on = outputs.is_on(output);
    const double length = accumulator(output, 0), begin = static_cast<double>(feed.now) - length;
    double wait = at_crossing(output, 0);
    if (wait == 0) {        // it has not crossed, so extrapolate
      double evidence = 0;  // summed anew, so that it does not depend on where a run began
      for (std::size_t c = 0; c < outputs.channels; ++c) {
        evidence += outputs.rate(output, on, c) * accumulator(output, c);
      }
      const double rate = std::max(outputs.drift[output], evidence / std::max(length, 1.0));
      wait = rate * kMaxSteps > 1
                 ? length + std::max(std::ceil((outputs.need[output] - evidence) / rate), 1.0)
                 : kNever;
    }
    const auto stream = static_cast<std::int64_t>(first_stream_ + output);
    spans[output].push_back({stream, on, begin, actual, begin + wait});
  }

  const std::size_t first_stream_;
};

// Frees each part as it goes, since the spans of long data take much memory.
std::vector<Span> joined(std::vector<std::vector<Span>> parts) {
  std::vector<Span> all = std::move(parts.front());
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const std::vector<Span> part = std::move(parts[i]);
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

}  // namespace

std::vector<Span> predict(const Passage& passage, CircuitState& state) {
  Predictor predictor(passage);
  predictor.run(state);
  return joined(std::move(predictor.spans));
}

std::vector<Span> predict(const Network& network, const Sequence& sequence, State& state,
                          const Control& control) {
  std::vector<std::vector<Span>> parts(network.circuits.size());
  for_each_circuit(network, sequence, state, control,
                   [&](const Passage& passage, CircuitState& at) {
                     parts[passage.index] = predict(passage, at);
                   });
  std::vector<Span> spans = joined(std::move(parts));
  // A network that release 0.1 saved has no laws, and goes on giving a crossing that has passed.
  if (network.laws.empty()) return spans;
  for (Span& span : spans) {
    if (!std::isnan(span.actual)) continue;
    span.predicted = std::max(span.predicted, static_cast<double>(sequence.length));
  }
  return spans;
}

}  // namespace ltddm
