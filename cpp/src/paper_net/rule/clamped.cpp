#include <cmath>

#include "hidden.hpp"
#include "pass.hpp"

namespace ltddm::paper {
namespace {

using simd::Lanes;
using simd::load;
using simd::store;

// Outputs are clamped and corrected one at a time, so here their channels lie across the lanes:
// first the inputs, and then from a new register the hidden units. The rule sees no complements.
class Clamped {
 public:
  Clamped(const Passage& passage, std::span<const Change> changes, const Rule& rule, Record record,
          Circuit& circuit, CircuitState& state)
      : circuit_(circuit),
        state_(state),
        rule_(rule),
        record_(record),
        feed_(passage, changes, false),
        hidden_(circuit.hidden, state.hidden, circuit.inputs()),
        inputs_(circuit.inputs()),
        seen_(inputs_ + hidden_.size),
        split_(simd::padded(inputs_)),
        stride_(split_ + hidden_.on.size()),
        is_seen_(stride_),
        rates_(circuit.outputs.size() * 2 * stride_),
        marks_(circuit.outputs.size() * stride_) {
    for (std::size_t c = 0; c < seen_; ++c) {
      is_seen_[lane(c)] = 1;
      for (std::size_t u = 0; u < circuit.outputs.size(); ++u) {
        for (const bool on : {false, true}) rates(u, on)[lane(c)] = circuit.outputs[u].rates[on][c];
        marks(u)[lane(c)] = -state.outputs[u].running[c];
      }
    }
  }

  template <int W>
  void run(const Control& control) {
    const auto take_changes = [&] {
      feed_.take_changes(true, [&](std::size_t output) { switched<W>(output); });
    };
    constexpr std::size_t kRatesBetweenReports = 4'000'000;
    const std::size_t between_reports = 1 + kRatesBetweenReports / (stride_ * split_);
    take_changes();
    for (std::size_t until_report = between_reports; !feed_.finished();) {
      const double steps = feed_.horizon();
      hidden_.advance<W>(feed_.seen, steps);
      feed_.advance<W>(steps);
      take_changes();
      hidden_.settle<W>(rule_);
      if (--until_report == 0) {
        control.report(feed_.share_done());
        until_report = between_reports;
      }
    }
    for (std::size_t u = 0; rule_.learn_unfinished && u < circuit_.outputs.size(); ++u) {
      const Evidence evidence = weigh<W>(u);
      if (state_.outputs[u].whole && evidence.phi > 1) correct<W>(u, evidence);
    }
  }

  void save() {
    hidden_.save(circuit_.hidden, state_.hidden);
    state_.streams.assign(feed_.streams.begin(), feed_.streams.end());
    for (std::size_t u = 0; u < circuit_.outputs.size(); ++u) {
      UnitState& unit = state_.outputs[u];
      for (std::size_t c = 0; c < seen_; ++c) {
        for (const bool on : {false, true}) {
          circuit_.outputs[u].rates[on][c] = rates(u, on)[lane(c)];
        }
        const double count = c < inputs_ ? feed_.seen.count[c] : hidden_.steps_on[c - inputs_];
        unit.running[c] = count - marks(u)[lane(c)];
      }
      for (std::size_t c = 1; c < inputs_; ++c) {
        unit.running[circuit_.complement(c)] = unit.running[0] - unit.running[c];
      }
      std::ranges::fill(unit.kept, 0);
      unit.lead = 0;
    }
  }

 private:
  struct Evidence {
    double phi, accumulator_norm, rate_norm;  // w·a, |a|² and |w|²
  };

  std::size_t lane(std::size_t c) const { return c < inputs_ ? c : split_ + c - inputs_; }
  double* rates(std::size_t output, bool on) { return &rates_[(2 * output + on) * stride_]; }
  double* rates(std::size_t output) { return rates(output, state_.outputs[output].on); }
  double* marks(std::size_t output) { return &marks_[output * stride_]; }

  // Calls body(lane, part, counts) for each register of channels.
  template <int W, class Body>
  void each_register(Body body) {
    const double *inputs = feed_.seen.count.data(), *hidden = hidden_.steps_on.data();
    simd::each<W>(inputs_, [&](std::size_t i, std::size_t part) { body(i, part, inputs + i); });
    simd::each<W>(hidden_.size,
                  [&](std::size_t i, std::size_t part) { body(split_ + i, part, hidden + i); });
  }

  template <int W>
  void switched(std::size_t output) {
    UnitState& unit = state_.outputs[output];
    double* const mark = marks(output);
    if (unit.whole) {
      const Evidence evidence = weigh<W>(output);
      const double length = feed_.seen.count[0] - mark[0], miss = std::abs(evidence.phi - 1);
      record_.errors[output].add(implied_error(length, evidence.phi));
      if (record_.laws) {
        record_.laws->ended(output, unit.on, {length, evidence.phi, drift<W>(output)});
      }
      // Rounding alone is no reason to move a hidden unit.
      if (miss > 1 - kThreshold && evidence.rate_norm > 0) request<W>(output, evidence, length);
      correct<W>(output, evidence);
    }
    unit.whole = true;
    unit.on = !unit.on;
    each_register<W>(
        [&](std::size_t i, std::size_t, const double* count) { store(mark + i, load<W>(count)); });
  }

  template <int W>
  Evidence weigh(std::size_t output) {
    const double *w = rates(output), *mark = marks(output);
    simd::Sum<W> phi, accumulator_norm, rate_norm;
    each_register<W>([&](std::size_t i, std::size_t part, const double* count) {
      const Lanes<W> rate = load<W>(w + i), a = load<W>(count) - load<W>(mark + i);
      phi.parts[part] += rate * a;
      accumulator_norm.parts[part] += a * a;
      rate_norm.parts[part] += rate * rate;
    });
    return {phi.total(), accumulator_norm.total(), rate_norm.total()};
  }

  // What this step added to the output's evidence.
  template <int W>
  double drift(std::size_t output) {
    const double* w = rates(output);
    simd::Sum<W> sum;
    each_register<W>([&](std::size_t i, std::size_t part, const double*) {
      const double* on = i < split_ ? &feed_.seen.on[i] : &hidden_.on[i - split_];
      sum.parts[part] += load<W>(w + i) * load<W>(on);
    });
    return sum.total();
  }

  template <int W>
  void correct(std::size_t output, Evidence evidence) {
    double* const w = rates(output);
    const double *mark = marks(output), *seen = is_seen_.data();
    const double learning_rate = rule_.learning_rate;
    each_register<W>([&](std::size_t i, std::size_t, const double* count) {
      const Lanes<W> a = load<W>(count) - load<W>(mark + i);
      store(w + i, load<W>(seen + i) * project(load<W>(w + i), a, evidence.phi - 1,
                                               evidence.accumulator_norm, learning_rate));
    });
  }

  // The output asks each hidden unit for g fewer ON steps; Figure 4 says which switch that moves.
  template <int W>
  void request(std::size_t output, const Evidence& evidence, double length) {
    const double scale = (evidence.phi - 1) / evidence.rate_norm;
    const double *w = rates(output) + split_, *mark = marks(output) + split_;
    const Lanes<W> none{};
    for (std::size_t h = 0; h < hidden_.size; h += W) {
      const Lanes<W> g = scale * load<W>(w + h);
      const Lanes<W> a = load<W>(&hidden_.steps_on[h]) - load<W>(mark + h);
      const Lanes<W> later = g * (2 * load<W>(&hidden_.on[h]) - 1);
      // A unit that kept its state all through the span can help only by leaving it sooner.
      const Lanes<W> last = a * (length - a) != 0 ? later : none, sooner = later - last;
      double *move_last = &hidden_.move_last[h], *move_next = &hidden_.move_next[h];
      store(move_last, load<W>(move_last) + last);
      store(move_next, load<W>(move_next) - (sooner > 0 ? sooner : none));
    }
  }

  Circuit& circuit_;
  CircuitState& state_;
  const Rule rule_;
  const Record record_;
  Feed feed_;
  Hidden hidden_;
  const std::size_t inputs_, seen_;   // the numbers of inputs, and of all channels that are seen
  const std::size_t split_, stride_;  // the lane of the first hidden unit, and the lanes in all
  simd::Buffer is_seen_;              // 1 in each lane that holds a channel, and 0 in the padding
  simd::Buffer rates_;
  simd::Buffer marks_;  // the channels' counts when each output's span began
};

}  // namespace

void clamped_pass(const Passage& passage, std::span<const Change> changes, const Rule& rule,
                  Record record, Circuit& circuit, CircuitState& state) {
  Clamped pass(passage, changes, rule, record, circuit, state);
  simd::dispatch([&]<int W>() { pass.run<W>(passage.control); });
  pass.save();
}

}  // namespace ltddm::paper
