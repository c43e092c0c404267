#include "predict.hpp"

#include <utility>

#include "circuits.hpp"
#include "runner.hpp"

namespace ltddm {
namespace {

class Predictor final : public Follower {
 public:
  using Follower::Follower;

  std::vector<std::vector<Span>> spans{outputs.size};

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
    if (wait == 0) {
      double evidence = 0;  // summed anew, so that it does not depend on where a run began
      for (std::size_t c = 0; c < outputs.channels; ++c) {
        evidence += outputs.rate(output, on, c) * accumulator(output, c);
      }
      const double rate = std::max(outputs.drift[output], evidence / std::max(length, 1.0));
      wait = rate * kMaxSteps > 1
                 ? length + std::max(std::ceil((outputs.need[output] - evidence) / rate), 1.0)
                 : kNever;
    }
    spans[output].push_back({0, on, begin, actual, begin + wait});
  }
};

}  // namespace

std::vector<std::vector<Span>> predict(const Circuit& circuit, const Sequence& sequence,
                                       CircuitState& state, bool fresh, const Control& control) {
  Predictor predictor(circuit, sequence, state, fresh, control);
  predictor.run(state);
  return std::move(predictor.spans);
}

std::vector<Span> predict(const Network& network, const Sequence& sequence, State& state,
                          const Control& control) {
  std::vector<std::vector<Span>> streams(sequence.streams.size());
  for_each_circuit(
      network, sequence, state, control,
      [&](std::size_t i, const Sequence& own, CircuitState& at, bool fresh, const Control& inner) {
        std::ranges::move(predict(network.circuits[i], own, at, fresh, inner), streams.begin() + i);
      });
  std::vector<Span> spans;
  for (std::size_t stream = 0; stream < streams.size(); ++stream) {
    for (Span span : std::exchange(streams[stream], {})) {
      span.stream = static_cast<std::int64_t>(stream);
      if (std::isnan(span.actual) && !network.laws.empty()) {
        span.predicted = std::max(span.predicted, static_cast<double>(sequence.length));
      }
      spans.push_back(span);
    }
  }
  return spans;
}

}  // namespace ltddm
