#include <utility>

#include "paper_net/run/runner.hpp"
#include "pass.hpp"

namespace ltddm::paper {
namespace {

// An output's crossing depends on when each hidden unit switched, so this rule needs the engine
// that visits every switch, where the clamped one can skip them.
class Unclamped final : public Follower {
 public:
  Unclamped(const Passage& passage, const Rule& rule, Record record, Circuit& circuit)
      : Follower(passage), circuit_(circuit), rule_(rule), record_(record), moves_(hidden.size) {}

 private:
  // The steps by which a hidden unit's last and next switches are asked to be later.
  struct Moves {
    double last = 0, next = 0;
  };

  void span_ended(std::size_t output) override {
    const Reading at = reading(output);
    const double crossing = at_crossing(output, 0);
    record_.errors[output].add(crossing > 0 ? at.steps - crossing
                                            : implied_error(at.steps, at.evidence));
    if (record_.laws) record_.laws->ended(output, outputs.is_on(output), at);
    const double lambda = gather(output);
    request(output, lambda);
    correct(outputs, output, outputs.is_on(output), lambda);
  }

  void data_switched() override {
    for (std::size_t unit = 0; unit < hidden.size; ++unit) {
      const bool on = hidden.is_on(unit);
      const Moves moves = std::exchange(moves_[unit], {});
      move(unit, !on, moves.last, [&](std::size_t c) { return hidden.mark(unit, on, c); });
      move(unit, on, moves.next, [&](std::size_t c) { return feed.seen.count[c]; });
    }
    hidden.recount<2>(feed.seen);  // at the width that every processor has
  }

  void finish() override {
    for (std::size_t output = 0; rule_.learn_unfinished && output < outputs.size; ++output) {
      if (whole[output] && at_crossing(output, 0) > 0) {
        correct(outputs, output, outputs.is_on(output), gather(output));
      }
    }
    hidden.save(circuit_.hidden);
    outputs.save(circuit_.outputs);
  }

  // Takes the output's accumulators from when it fired, or from now if it has not, and gives λ.
  // The rule sees no complements.
  double gather(std::size_t output) {
    const bool fired = at_crossing(output, 0) > 0;
    gathered_.resize(hidden.channels + hidden.size);
    for (std::size_t c = 0; c < gathered_.size(); ++c) {
      gathered_[c] = fired ? at_crossing(output, c) : accumulator(output, c);
    }
    return accumulator(output, 0) / gathered_[0];
  }

  // The output asks each hidden unit for g fewer ON steps; Figure 4 says which switch that moves.
  void request(std::size_t output, double lambda) {
    const bool on = outputs.is_on(output);
    double evidence = 0, norm = 0;
    for (std::size_t c = 0; c < gathered_.size(); ++c) {
      const double rate = outputs.rate(output, on, c);
      evidence += rate * gathered_[c];
      norm += rate * rate;
    }
    const double excess = lambda * evidence - 1;
    if (std::abs(excess) <= 1 - kThreshold || norm == 0) return;
    for (std::size_t unit = 0; unit < hidden.size; ++unit) {
      const std::size_t c = hidden.channels + unit;
      const double g = excess * outputs.rate(output, on, c) / norm;
      if (gathered_[c] == 0) {
        moves_[unit].next += std::min(g, 0.0);
      } else if (gathered_[c] == gathered_[0]) {
        moves_[unit].next -= std::max(g, 0.0);
      } else {
        moves_[unit].last += hidden.is_on(unit) ? g : -g;
      }
    }
  }

  // Moves the end of a hidden unit's latest span in a state. end(c) is a channel's count there.
  void move(std::size_t unit, bool state, double later, auto end) {
    if (later == 0) return;
    gathered_.resize(hidden.channels);
    for (std::size_t c = 0; c < hidden.channels; ++c) {
      gathered_[c] = end(c) - hidden.mark(unit, state, c);
    }
    const double length = gathered_[0];
    if (length > 0) correct(hidden, unit, state, std::max(length + later, rule_.shortest) / length);
  }

  void correct(Layer& layer, std::size_t unit, bool state, double lambda) {
    for (double& count : gathered_) count *= lambda;
    layer.correct(unit, state, gathered_, 0, rule_.learning_rate);
  }

  Circuit& circuit_;
  const Rule& rule_;
  const Record record_;
  std::vector<Moves> moves_;
  std::vector<double> gathered_;  // the accumulators that the next correction goes by
};

}  // namespace

void unclamped_pass(const Passage& passage, const Rule& rule, Record record, Circuit& circuit,
                    CircuitState& state) {
  Unclamped(passage, rule, record, circuit).run(state);
}

}  // namespace ltddm::paper
