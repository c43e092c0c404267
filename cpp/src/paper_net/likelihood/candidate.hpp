#pragma once

#include <array>

#include "timeline.hpp"

namespace ltddm::likelihood {

// A hidden unit that, in each state, counts the ON steps of one input. For example, a unit on the
// bias with counts {3, 2} and first = 1 turns ON at step 1, OFF at step 3 and ON again at step 6.
struct Candidate {
  // A unit that returns to its first state for good gets this count. It cannot have zero there,
  // since it needs a rate to leave that state the first time.
  static constexpr Step kAges = 1'000'000'000'000;

  bool starts_on = false;
  std::array<std::size_t, 2> input{};  // while OFF and while ON
  std::array<Step, 2> count{};         // zero for never
  Step first = 0;                      // the count that ends its first span

  // Writes its states as outputs see them. False if it would switch more than `most` times.
  bool play(const Timeline& timeline, std::size_t most, Signal& states) const;

  // If it switches at most twice in each trial, makes it stay put afterwards.
  void quieten(const Timeline& timeline, const Signal& states);

  // Whether it stays for good once it has come to this state.
  bool rests(bool state) const { return count[state] == 0 || count[state] == kAges; }

  // The same as rates and a head start, for a circuit with so many inputs.
  Unit unit(std::size_t inputs) const;
};

}  // namespace ltddm::likelihood
