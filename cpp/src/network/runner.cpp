#include "runner.hpp"

namespace ltddm {

Runner::Runner(const Circuit& circuit, const Sequence& sequence, const CircuitState& state,
               bool fresh, const Control& control)
    : changes_(schedule(sequence, state.streams)),
      engine(circuit, state, fresh, sequence.length, changes_, control),
      outputs(circuit.outputs, state.outputs, circuit.channels()) {
  for (const UnitState& output : state.outputs) whole.push_back(output.whole);
}

void Runner::run(CircuitState& state) {
  if (!probes.empty()) probed.resize(outputs.size + engine.hidden.size);
  if (!probes.empty() && probes.front() == engine.now) {  // no drift yet, so these are the leads
    probe(outputs, 0);
    probe(engine.hidden, outputs.size);
    probes = probes.subspan(1);
  }
  simd::dispatch([&]<int W>() { loop<W>(); });
  finish();
  engine.save(state);
  outputs.save(state.outputs, engine.stimulus);
  for (std::size_t u = 0; u < outputs.size; ++u) state.outputs[u].whole = whole[u];
}

template <int W>
void Runner::loop() {
  for (;;) {
    engine.take_changes(data_are_cues, [&](std::size_t output) { switched(output); });
    if (engine.finished()) return;

    const Step next_probe = probes.empty() ? kMaxSteps + 1 : probes.front();
    const bool probing = next_probe == engine.now + 1;
    if (probing) {
      engine.hidden.update_drift<W>(engine.stimulus);
      probe(engine.hidden, outputs.size);
    }
    double steps = engine.stretch<W>(probing ? next_probe : next_probe - 1,
                                     [&](std::size_t unit) { hidden_switched(unit); });

    if (engine.recounted()) outputs.recount<W>(engine.stimulus);
    outputs.update_drift<W>(engine.stimulus);
    if (probing) {
      probe(outputs, 0);
      probes = probes.subspan(1);
    }
    steps = std::min(steps, outputs.first_crossing<W>(1, steps));
    engine.advance<W>(steps);
    outputs.advance<W>(steps);
    for (const std::size_t output : outputs.due()) crossed(output);
  }
}

// The evidence at the next step, before any switch empties it.
[[gnu::noinline]] void Runner::probe(const Layer& layer, std::size_t first) {
  for (std::size_t u = 0; u < layer.size; ++u) {
    probed[first + u].push_back(layer.lead[u] + layer.evidence[u] + layer.drift[u]);
  }
}

Follower::Follower(const Circuit& circuit, const Sequence& sequence, const CircuitState& state,
                   bool fresh, const Control& control)
    : Runner(circuit, sequence, state, fresh, control) {
  for (std::size_t u = 0; u < outputs.size; ++u) {
    // The paper's rule notes no crossings, so place one that has passed by the span's mean rate.
    if (at_crossing(u, 0) == 0 && outputs.evidence[u] >= kThreshold) {
      keep(u, kThreshold / outputs.evidence[u]);
    }
    if (at_crossing(u, 0) > 0) outputs.need[u] = kNever;
  }
}

void Follower::crossed(std::size_t output) {
  keep(output, 1);
  outputs.need[output] = kNever;
}

void Follower::switched(std::size_t output) {
  if (whole[output]) span_ended(output);
  whole[output] = true;
  outputs.flip(output, engine.stimulus, 0);
  keep(output, 0);
}

void Follower::keep(std::size_t output, double share) {
  const bool on = outputs.is_on(output);
  for (std::size_t c = 0; c < outputs.channels; ++c) {
    outputs.mark(output, !on, c) =
        outputs.mark(output, on, c) - std::ceil(accumulator(output, c) * share);
  }
}

}  // namespace ltddm
