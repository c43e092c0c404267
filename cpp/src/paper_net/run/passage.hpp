#pragma once

#include <cstddef>
#include <span>

#include "ltddm/control.hpp"
#include "ltddm/network.hpp"

namespace ltddm {

// One circuit's way through one sequence, which holds only that circuit's streams.
struct Passage {
  const Circuit& circuit;
  const Sequence& sequence;
  const CircuitState& start;
  // A fresh state stands at the sequence's first step, and any other stands just before it.
  bool fresh;
  const Control& control;
  // The circuit's place in its network. That is also the number of its first stream, since there
  // is either one circuit or one for each stream.
  std::size_t index = 0;
};

// The steps at which a stream switches. Being ON from the first step is not a switch.
inline std::span<const Step> switches_of(const Stream& stream) {
  return std::span(stream).subspan(starts_on(stream));
}

}  // namespace ltddm
