#pragma once

#include <span>

#include "ltddm/timer_net.hpp"
#include "timer_net/run/track.hpp"

// What a circuit knows without recruiting anything.
namespace ltddm::timer_net {

// A circuit with no tables for these streams, which listens to those other sources too.
Circuit blank_circuit(std::span<const int> streams, std::span<const int> others,
                      std::span<const Lasting> lasting);

// Gives it its typical lengths, base rates and floors, and the gates that keep a stream from
// turning ON while it is ON, or OFF while it is OFF.
void set_base(Circuit& circuit, std::span<const Track> tracks, std::span<const Lasting> lasting);

// A few waits are too few to shape a table. So an output that has only a few, and no cue, becomes a
// plain timer whose law has just a middle and a spread.
void time_plainly(Circuit& circuit, std::span<const Track> tracks);

}  // namespace ltddm::timer_net
