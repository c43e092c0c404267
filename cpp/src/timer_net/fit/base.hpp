#pragma once

#include <span>

#include "timer_net/run/circuit.hpp"
#include "timer_net/run/track.hpp"

// The parts of a circuit that are set without a search: base rates, floors and gates. A gate is a
// fixed gain that makes a switch impossible or certain.
namespace ltddm::timer_net {

// A source has a mark for its starts and, if its events last, one for its ends.
inline int marks_for(Lasting lasting) { return lasting == Lasting::kAnyTime ? 2 : 1; }

// The streams in the order in which they have their turns within a step. Those that last come
// first, in groups that often switch together, as the modes of one machine do.
std::vector<std::vector<int>> in_turn(std::span<const int> streams,
                                      std::span<const Sequence> trials,
                                      std::span<const Lasting> lasting);

// A circuit with no tables for such groups of streams, which listens to those other sources too. In
// each group the ends have their turns first, so that what ends can start another in the same step.
Circuit blank_circuit(std::span<const std::vector<int>> streams, std::span<const int> others,
                      std::span<const Lasting> lasting);

// Gives it its base rates and floors, and the gates that keep a stream from turning ON while it is
// ON, or OFF while it is OFF.
void set_base(Circuit& circuit, const Past& past, std::span<const Lasting> lasting);

// Makes two streams mutually exclusive if they were never ON together, though under independence
// they would have overlapped `least_expected` times. Each gets a gate that shuts the other while it
// is ON.
void set_exclusions(Circuit& circuit, const Past& past, double least_expected);

// With `gated`, an output that has only ever come along with another gets a gate that says after
// which marks it never comes, and after which it always does.
void set_chain(Circuit& circuit, const Past& past, bool gated);

// An output with only a few waits, and no cue, has too little data for a binned hazard. It becomes
// a renewal process with a law of two parameters. With a `known_start`, the first wait of the data
// is not censored.
void time_plainly(Circuit& circuit, const Past& past, bool known_start);

}  // namespace ltddm::timer_net
