#include "ltddm/network.hpp"

#include <algorithm>
#include <numeric>

#include "ltddm/error.hpp"

namespace ltddm {

void Circuit::reset(std::size_t hidden_units) {
  const auto blank = [](std::size_t count) {
    return Unit{{std::vector<double>(count), std::vector<double>(count)}};
  };
  hidden.assign(hidden_units, blank(inputs()));
  outputs.assign(outputs.size(), blank(channels()));
}

Network::Network(Cues cues, std::size_t streams, std::size_t stimuli) {
  require(streams > 0, "a network needs at least one stream");
  const std::size_t outputs = cues == Cues::all ? streams : 1;
  Circuit circuit{cues == Cues::none ? 0 : outputs,
                  stimuli,
                  {},
                  std::vector<Unit>(outputs),
                  std::vector<char>(stimuli)};
  circuit.reset(0);
  circuits.assign(streams / outputs, circuit);
}

ThresholdLaw law_of(const Network& network, std::size_t stream, bool on) {
  if (!network.laws.empty()) return network.laws[2 * stream + on].fitted();
  // A drift of 1 ends a span in one step. The solvers give a span of two steps at most 2/3.
  constexpr double kOneStepDrift = 0.75;
  const std::size_t outputs = network.circuits.front().outputs.size(), output = stream % outputs;
  const Circuit& circuit = network.circuits[stream / outputs];
  const std::vector<double>& rates = circuit.outputs[output].rates[on];
  const double all = std::accumulate(rates.begin(), rates.end(), 0.0);
  // The bias and the stream's own cue are sure to be 1 while it is ON.
  const double certain = rates[0] + (circuit.cues > 0 ? rates[1 + output] : 0);
  ThresholdLaw law;
  law.one_step = on && (certain >= kOneStepDrift || all == 0);
  if (all > 0) law.typical_span = std::clamp<double>(1 / all, 1, kMaxSteps);
  return law;
}

CircuitState first_state(const Circuit& circuit, const Sequence& sequence) {
  CircuitState state;
  state.stimuli.resize(circuit.stimuli);
  const std::vector<double> inputs(circuit.inputs()), channels(circuit.channels());
  for (const Unit& unit : circuit.hidden) {
    state.hidden.push_back({unit.starts_on, true, unit.head_start, inputs, inputs});
  }
  for (std::size_t u = 0; u < circuit.outputs.size(); ++u) {
    const bool on = starts_on(sequence.streams[u]), whole = sequence.known_start;
    state.outputs.push_back(
        {on, whole, whole ? circuit.outputs[u].head_start : 0, channels, channels});
    state.streams.push_back(on);
  }
  return state;
}

}  // namespace ltddm
