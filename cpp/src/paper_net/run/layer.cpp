#include "layer.hpp"

#include "base/project.hpp"

namespace ltddm {

Layer::Layer(std::span<const Unit> units, std::span<const UnitState> states,
             std::size_t channel_count)
    : size(units.size()),
      channels(channel_count),
      on(simd::padded(size)),
      evidence(on),
      drift(on),
      lead(on),
      need(on.size(), kNever),
      rates_(on.size() * 2 * channels),
      marks_(rates_),
      due_(size) {
  for (std::size_t u = 0; u < size; ++u) {
    const UnitState& state = states[u];
    on[u] = state.on;
    lead[u] = state.lead;
    need[u] = kThreshold - state.lead;
    for (std::size_t c = 0; c < channels; ++c) {
      for (const bool s : {false, true}) rate(u, s, c) = units[u].rates[s][c];
      mark(u, state.on, c) = -state.running[c];
      mark(u, !state.on, c) = -state.running[c] - state.kept[c];
      evidence[u] += rate(u, state.on, c) * state.running[c];
    }
  }
}

void Layer::save(std::span<Unit> units) const {
  for (std::size_t u = 0; u < size; ++u) {
    for (std::size_t c = 0; c < channels; ++c) {
      for (const bool s : {false, true}) units[u].rates[s][c] = rates_[at(u, s, c)];
    }
  }
}

void Layer::save(std::span<UnitState> states, const ChannelCounts& seen) const {
  for (std::size_t u = 0; u < size; ++u) {
    UnitState& state = states[u];
    state.on = is_on(u);
    state.lead = lead[u];
    for (std::size_t c = 0; c < channels; ++c) {
      state.running[c] = seen.count[c] - marks_[at(u, state.on, c)];
      state.kept[c] = marks_[at(u, state.on, c)] - marks_[at(u, !state.on, c)];
    }
  }
}

void Layer::correct(std::size_t unit, bool state, std::span<const double> accumulators,
                    double head_start, double learning_rate) {
  double reached = head_start, norm = 0;
  for (std::size_t c = 0; c < accumulators.size(); ++c) {
    reached += rate(unit, state, c) * accumulators[c];
    norm += accumulators[c] * accumulators[c];
  }
  for (std::size_t c = 0; c < accumulators.size(); ++c) {
    double& w = rate(unit, state, c);
    w = project(w, accumulators[c], reached - 1, norm, learning_rate);
  }
}

}  // namespace ltddm
