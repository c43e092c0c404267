#include "head_starts.hpp"

#include "ltddm/run.hpp"

namespace ltddm::likelihood {

bool set_head_starts(Circuit& circuit, const Sequence& sequence) {
  Network network(Cues::all, 1, 0);
  network.circuits = {circuit};
  for (std::size_t u = 0; u < circuit.outputs.size(); ++u) {
    const Stream& stream = sequence.streams[u];
    if (stream.size() == starts_on(stream)) continue;
    const Step first = stream[starts_on(stream)], probes[] = {first - 1, first};
    State state;
    const std::vector<double> evidence = replay(network, sequence, state, probes).evidence[u];
    if (evidence[1] <= evidence[0]) return false;
    circuit.outputs[u].head_start = kThreshold - (evidence[0] + evidence[1]) / 2;
  }
  return true;
}

}  // namespace ltddm::likelihood
