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
  // The span's mean rate depends on when its switch came, so it would give that away.
  void span_ended(std::size_t output) override {
    note(output, static_cast<double>(feed.now), predicted_length(output, false));
  }

  void finish() override {
    for (std::size_t output = 0; output < outputs.size; ++output) {
      // A span of no steps has no last rate, so take its first.
      if (accumulator(output, 0) == 0) outputs.update_drift(output, feed.seen);
      const double soonest = accumulator(output, 0) + 1;
      note(output, std::numeric_limits<double>::quiet_NaN(),
           std::max(predicted_length(output, true), soonest));
      Span& open = spans[output].back();
      if (at_crossing(output, 0) > 0) open.due = open.begin + at_crossing(output, 0);
    }
  }

  // The length of the span at its first crossing. If it has had none, it goes on at the rate of
  // its last step, or at its mean rate if that may be used and is the larger.
  double predicted_length(std::size_t output, bool may_use_mean) {
    if (at_crossing(output, 0) > 0) return at_crossing(output, 0);
    double evidence = 0;  // summed anew, so that it does not depend on where a run began
    for (std::size_t c = 0; c < outputs.channels; ++c) {
      evidence += outputs.rate(output, outputs.is_on(output), c) * accumulator(output, c);
    }
    const double length = accumulator(output, 0);
    const double mean = may_use_mean ? evidence / std::max(length, 1.0) : 0;
    const double rate = std::max(outputs.drift[output], mean);
    if (rate * kMaxSteps <= 1) return kNever;
    return length + std::max(std::ceil((outputs.need[output] - evidence) / rate), 1.0);
  }

  void note(std::size_t output, double actual, double length) {
    const auto stream = static_cast<std::int64_t>(first_stream_ + output);
    const double begin = static_cast<double>(feed.now) - accumulator(output, 0);
    spans[output].push_back({stream, outputs.is_on(output), begin, actual, begin + length});
  }

  const std::size_t first_stream_;
};

// Frees each part as it goes, since the spans of long data take much memory.
std::vector<Span> joined(std::vector<std::vector<Span>> parts) {
  std::size_t count = 0;
  for (const std::vector<Span>& part : parts) count += part.size();
  std::vector<Span> all = std::move(parts.front());
  all.reserve(count);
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
  return joined(std::move(parts));
}

}  // namespace ltddm
