#include "head_starts.hpp"

#include "ltddm/run.hpp"
#include "paper_net/run/passage.hpp"

namespace ltddm::likelihood {

bool set_head_starts(Circuit& circuit, const Sequence& sequence) {
  Network network(Cues::all, 1, 0);
  network.circuits = {circuit};
  for (std::size_t u = 0; u < circuit.outputs.size(); ++u) {
    const std::span<const Step> switches = switches_of(sequence.streams[u]);
    if (switches.empty()) continue;
    // The threshold is to lie halfway through the step of the first switch.
    const Step probes[] = {switches.front() - 1, switches.front()};
    State state;
    const std::vector<double> evidence = replay(network, sequence, state, probes).evidence[u];
    if (evidence[1] <= evidence[0]) return false;
    circuit.outputs[u].head_start = kThreshold - (evidence[0] + evidence[1]) / 2;
  }
  return true;
}

}  // namespace ltddm::likelihood
