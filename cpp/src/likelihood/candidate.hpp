#pragma once

#include <array>

#include "timeline.hpp"

namespace ltddm::likelihood {

// A hidden unit that, in each state, counts the ON steps of one input.
struct Candidate {
  // A head start needs a rate, so a unit that is to stay in its first state gets this count.
  static constexpr Step kAges = 1'000'000'000'000;

  bool starts_on = false;
  std::array<std::size_t, 2> input{};
  std::array<Step, 2> count{};  // zero for never
  Step first = 0;               // the count that ends its first span

  // Writes its states as outputs see them. False if it would switch more than `most` times.
  bool play(const Timeline& timeline, std::size_t most, Signal& states) const;

  // If it switches at most twice in each trial, makes it stay put afterwards.
  void quieten(const Timeline& timeline, const Signal& states);

  bool rests(bool state) const { return count[state] == 0 || count[state] == kAges; }

  Unit unit(std::size_t inputs) const;
};

}  // namespace ltddm::likelihood
