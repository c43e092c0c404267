#include "ltddm/network.hpp"

#include <stdexcept>

namespace ltddm {

void Circuit::reset(std::size_t hidden_units) {
  const auto blank = [](std::size_t count) {
    return Unit{{std::vector<double>(count), std::vector<double>(count)}};
  };
  hidden.assign(hidden_units, blank(inputs()));
  outputs.assign(outputs.size(), blank(channels()));
}

Network::Network(Cues cues, std::size_t streams, std::size_t stimuli) {
  if (streams == 0) throw BadValue("a network needs at least one stream");
  const std::size_t outputs = cues == Cues::all ? streams : 1;
  Circuit circuit{cues == Cues::none ? 0 : outputs, stimuli, {}, std::vector<Unit>(outputs)};
  circuit.reset(0);
  circuits.assign(streams / outputs, circuit);
}

CircuitState first_state(const Circuit& circuit, const Sequence& sequence) {
  CircuitState state;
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
