#include "hidden.hpp"

namespace ltddm::paper {

Hidden::Hidden(std::span<const Unit> units, std::span<const UnitState> states, std::size_t inputs)
    : size(units.size()),
      on(simd::padded(size)),
      steps_on(on),
      move_last(on),
      move_next(on),
      inputs_(inputs),
      rates_(on.size() * 2 * inputs),
      accumulators_(rates_),
      evidence_(on),
      lead_(on),
      pull_{on, on},
      input_(inputs),
      added_{on, on},
      continued_{on, on} {
  for (std::size_t h = 0; h < size; ++h) {
    const UnitState& state = states[h];
    on[h] = state.on;
    lead_[h] = state.lead;
    for (std::size_t c = 0; c < inputs; ++c) {
      for (const bool s : {false, true}) {
        rates_[at(h, s, c)] = units[h].rates[s][c];
        accumulators_[at(h, s, c)] = s == state.on ? state.running[c] : state.kept[c];
      }
      evidence_[h] += units[h].rates[state.on][c] * state.running[c];
    }
  }
}

void Hidden::save(std::span<Unit> units, std::span<UnitState> states) const {
  for (std::size_t h = 0; h < size; ++h) {
    UnitState& state = states[h];
    state.on = on[h] != 0;
    state.lead = lead_[h];
    for (std::size_t c = 0; c < inputs_; ++c) {
      for (const bool s : {false, true}) {
        units[h].rates[s][c] = rates_[at(h, s, c)];
        (s == state.on ? state.running : state.kept)[c] = accumulators_[at(h, s, c)];
      }
    }
  }
}

}  // namespace ltddm::paper
