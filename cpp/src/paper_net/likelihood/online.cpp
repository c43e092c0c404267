#include "base/order.hpp"
#include "ltddm/likelihood.hpp"
#include "paper_net/run/circuits.hpp"
#include "paper_net/run/law_fit.hpp"
#include "paper_net/run/runner.hpp"

namespace ltddm::likelihood {
namespace {

constexpr std::size_t kRecentSpans = 9;  // whose median length is the usual one
constexpr double kTooShort = 0.5;        // a span that got less far than this share is discounted

// The median length of the latest spans that a law has been given, or 0 if there are none.
double usual_length(const ThresholdLaw& law) {
  std::vector<double> lengths;
  const std::size_t count = std::min(law.examples.size(), kRecentSpans);
  for (const Reading& span : std::span(law.examples).last(count)) lengths.push_back(span.steps);
  return count > 0 ? upper_median(lengths) : 0;
}

// The share of the learning rate that a span gets. A correction raises the rates in inverse
// proportion to the span's length, so one double event would make a timer many times too fast.
// With this discount, no span speeds up a plain timer by more than the learning rate.
double trust(const Reading& span, const ThresholdLaw& law) {
  if (span.evidence >= kTooShort) return 1;
  const double reached = std::max(span.evidence, span.steps / std::max(usual_length(law), 1.0));
  return std::min(reached * reached / (kTooShort * kTooShort), 1.0);
}

// Aims each wrong crossing at half a step before the switch, where rounding cannot move it.
class Learner final : public Follower {
 public:
  Learner(const Passage& passage, Circuit& circuit, const Rule& rule, LawFit& laws)
      : Follower(passage),
        circuit_(circuit),
        rule_(rule),
        laws_(laws),
        aimed_at_(outputs.channels) {}

 private:
  void span_ended(std::size_t output) override {
    const Reading span = reading(output);
    const double length = span.steps, crossing = at_crossing(output, 0);
    if (crossing == 0) {
      correct(output, trust(span, laws_.of(output, outputs.is_on(output))),
              [&](std::size_t c) { return accumulator(output, c) - feed.seen.on[c] / 2; });
    } else if (crossing < length) {
      delay(output, length - 0.5);
    }
    laws_.ended(output, outputs.is_on(output), span);
  }

  void finish() override {
    for (std::size_t output = 0; output < outputs.size; ++output) {
      if (rule_.learn_unfinished && whole[output] && at_crossing(output, 0) > 0) {
        delay(output, accumulator(output, 0) + 0.5);
      }
    }
    outputs.save(circuit_.outputs);
  }

  // Aims a crossing that came too soon at this length, by stretching the accumulators that it had.
  void delay(std::size_t output, double length) {
    const double lambda = length / at_crossing(output, 0);
    correct(output, 1, [&](std::size_t c) { return lambda * at_crossing(output, c); });
  }

  // Moves the rates towards those that give the accumulators a(channel) an evidence of 1.
  template <class Accumulators>
  void correct(std::size_t output, double share, Accumulators a) {
    for (std::size_t c = 0; c < outputs.channels; ++c) aimed_at_[c] = a(c);
    outputs.correct(output, outputs.is_on(output), aimed_at_, outputs.lead[output],
                    share * rule_.learning_rate);
  }

  Circuit& circuit_;
  const Rule& rule_;
  LawFit& laws_;
  std::vector<double> aimed_at_;  // the accumulators of the correction in hand
};

bool has_no_rates(const Unit& unit) {
  const auto is_zero = [](double rate) { return rate == 0; };
  return std::ranges::all_of(unit.rates[0], is_zero) && std::ranges::all_of(unit.rates[1], is_zero);
}

}  // namespace

void learn(Network& network, const Sequence& sequence, State& state, const Rule& rule,
           const Control& control) {
  assume_laws(network);
  // A circuit that has learned nothing cannot know yet which stimuli will end with its switches.
  for (Circuit& circuit : network.circuits) {
    if (std::ranges::all_of(circuit.outputs, has_no_rates)) std::ranges::fill(circuit.held, true);
  }
  for_each_circuit(network, sequence, state, control,
                   [&](const Passage& passage, CircuitState& at) {
                     LawFit laws(network, passage.index);
                     Learner(passage, network.circuits[passage.index], rule, laws).run(at);
                     laws.update();
                   });
}

}  // namespace ltddm::likelihood
