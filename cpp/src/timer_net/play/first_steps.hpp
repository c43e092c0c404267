#pragma once

#include "futures/futures.hpp"
#include "timer_net/timers/dial.hpp"

namespace ltddm::timer_net {

// The first step of a future that had any switch, and those that one circuit made in it.
struct FirstStep {
  void clear() { step = kNever, switches.clear(); }

  void note(std::size_t own_player, const Mark& mark, double own_step) {
    if (switches.empty()) step = own_step, player = own_player;
    if (own_step == step && own_player == player) {
      switches.push_back(switch_index(mark.source, mark.ends));
    }
  }

  double step = kNever;
  std::size_t player = 0;
  std::vector<std::size_t> switches;
};

// `Race` gives each switch its chance of being first in its step. This passes that chance on to the
// switches that tied with it in these futures, up to the step `last`. They either split it, or each
// get all of it.
inline void share_ties(std::span<const FirstStep> futures, double last, bool split,
                       std::span<double> leads) {
  std::vector<std::pair<std::size_t, double>> moves;
  for (const FirstStep& future : futures) {
    if (future.switches.size() < 2 || future.step > last) continue;
    const std::size_t leader = future.switches[0];
    const auto led = std::ranges::count_if(futures, [&](const FirstStep& other) {
      return other.step <= last && other.switches[0] == leader;
    });
    const double part =
        leads[leader] / static_cast<double>(led * (split ? std::ssize(future.switches) : 1));
    for (const std::size_t other : std::span(future.switches).subspan(1)) {
      moves.emplace_back(other, part);
      if (split) moves.emplace_back(leader, -part);
    }
  }
  for (const auto& [index, part] : moves) leads[index] += part;
}

}  // namespace ltddm::timer_net
