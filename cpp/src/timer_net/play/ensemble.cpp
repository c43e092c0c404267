#include "timer_net/play/ensemble.hpp"

#include <map>

#include "base/groups.hpp"

namespace ltddm::timer_net {

std::vector<std::vector<std::size_t>> groups_of(const Network& network) {
  std::vector<std::size_t> owners(network.streams);
  for (std::size_t index = 0; index < network.circuits.size(); ++index) {
    const Circuit& circuit = *network.circuits[index];
    for (const Mark& mark : std::span(circuit.marks).first(circuit.outputs)) {
      owners[mark.source] = index;
    }
  }
  Groups groups(network.circuits.size());
  for (std::size_t index = 0; index < network.circuits.size(); ++index) {
    for (const Mark& mark : network.circuits[index]->marks) {
      if (static_cast<std::size_t>(mark.source) < network.streams) {
        groups.join(index, owners[mark.source]);
      }
    }
  }
  return groups.members();
}

Ensemble::Player::Player(const Network& network, std::size_t index, const Sequence& sequence,
                         const State& state, const Control& control)
    : follower(network, index, sequence, state, control),
      memory(follower.memory),
      engine(follower.engine) {}

double Ensemble::Player::next_stimulus() const {
  return stimuli.empty() ? kNever : static_cast<double>(stimuli.back().step);
}

Ensemble::Ensemble(const Network& network, std::span<const std::size_t> group,
                   const Sequence& sequence, const State& state, const Control& control) {
  std::map<std::pair<int, bool>, std::vector<std::pair<std::size_t, int>>> hearing;
  for (const std::size_t circuit : group) {
    for (int index = 0; const Mark& mark : network.circuits[circuit]->marks) {
      hearing[{mark.source, mark.ends}].emplace_back(players.size(), index++);
    }
    players.emplace_back(network, circuit, sequence, state, control);
  }
  for (Player& player : players) {
    const Circuit& circuit = player.follower.circuit;
    for (const Mark& mark : std::span(circuit.marks).first(circuit.outputs)) {
      player.listeners.push_back(hearing[{mark.source, mark.ends}]);
    }
  }
}

void Ensemble::follow(Step step) {
  for (Player& player : players) player.follower.run_to(step);
}

void Ensemble::take_up(double step) {
  for (Player& player : players) {
    player.memory = player.follower.memory;
    player.engine = player.follower.engine;
    player.engine.memory = &player.memory;
    player.engine.stand(step);
    player.engine.begin_races();
  }
}

void Ensemble::give_stimuli() {
  for (Player& player : players) {
    player.stimuli = player.follower.stimuli_to_come();
    std::ranges::reverse(player.stimuli);
  }
}

void Ensemble::draw_thresholds() {
  for (std::size_t player = 0; player < players.size(); ++player) {
    Engine& engine = players[player].engine;
    for (int output = 0; engine.circuit().is_output(output); ++output) {
      const bool open = engine.memory->awaits(output);
      engine.need[output] = open ? threshold(player, output, engine.evidence[output]) : kNever;
    }
    heard(player);
  }
}

bool Ensemble::play(double last) {
  for (Player& player : players) player.look(last);
  for (bool going = true; going;) {
    Player* first = nullptr;
    double step = kNever, second = kNever;  // when the first player is due, and when the next is
    for (Player& player : players) {
      const double due = player.due();
      second = std::min(second, std::max(due, step));
      if (due < step) step = due, first = &player;
    }
    if (step > last) return true;
    if (step > first->engine.end) {
      going = run_on(*first, std::floor(second), last);
      continue;
    }
    // All switches of a step are settled before any is heard.
    for (std::size_t player = 0; player < players.size(); ++player) going &= announce(player, step);
    for (std::size_t player = 0; player < players.size(); ++player) hear(player, step, last);
  }
  return false;
}

// Takes a player on from segment to segment, while nothing can reach it from outside. No other
// player switches before the step `until`. Returns whether to go on.
bool Ensemble::run_on(Player& player, double until, double last) {
  const double safe = std::min({until, player.next_stimulus(), last});
  player.engine.next_segment();
  player.crossing = player.engine.run(safe);
  if (player.crossing < kNever) return true;
  const bool long_run = player.engine.end < safe;
  player.look(last);
  return !long_run || waited();
}

// If only one of two tied outputs has crossed, the second may go along with the first: it switches
// too, or it is held back. The two moves are equally frequent, so no output's own chance changes.
void Ensemble::keep_ties(std::size_t player, double step) {
  Engine& engine = players[player].engine;
  for (const auto& [first, second, strength] : engine.circuit().ties) {
    const bool first_crossed = std::ranges::count(engine.crossed, first) > 0;
    if (first_crossed == (std::ranges::count(engine.crossed, second) > 0)) continue;
    const auto [crossed, other] =
        first_crossed ? std::pair(first, second) : std::pair(second, first);
    if (!engine.memory->awaits(other)) continue;
    const double own = engine.chance(crossed, step), its = engine.chance(other, step);
    if (!happens(its >= own ? strength : strength * its * (1 - own) / (own * (1 - its)))) continue;
    first_crossed ? engine.crossed.push_back(second) : hold_back(player, second, step);
  }
}

// While a stream of a relay is ON, its end says when the next one starts. The drifts of the others
// only say which that is.
void Ensemble::keep_relay(std::size_t player, const Relay& relay, double step) {
  Engine& engine = players[player].engine;
  const auto is_on = [&](int end) { return engine.memory->awaits(end); };
  const auto start_of = [&](int end) { return engine.circuit().marks[end].partner; };
  if (std::ranges::none_of(relay, is_on)) return;
  bool vacant = true;
  double all = 0;
  for (const int end : relay) {
    hold_back(player, start_of(end), step);
    vacant &= !is_on(end) || std::ranges::count(engine.crossed, end) > 0;
    if (!is_on(end)) all += engine.drift[start_of(end)];
  }
  int next = -1;
  for (const int end : relay) {
    if (!vacant || is_on(end)) continue;
    const double own = engine.drift[next = start_of(end)];
    if (happens(own / all)) break;
    all -= own;
  }
  if (next >= 0) engine.crossed.push_back(next);
}

// If an output has crossed, it gets a new threshold and does not switch.
void Ensemble::hold_back(std::size_t player, int output, double step) {
  Engine& engine = players[player].engine;
  if (std::erase(engine.crossed, output) == 0) return;
  engine.need[output] = threshold(player, output, engine.evidence_at(output, step));
}

// Hands a player's switches at this step to those who listen. Returns whether to go on.
bool Ensemble::announce(std::size_t player, double step) {
  if (players[player].crossing != step) return true;
  players[player].engine.settle_races(step);
  keep_ties(player, step);
  for (const Relay& relay : players[player].follower.circuit.relays)
    keep_relay(player, relay, step);
  bool going = true;
  for (const int output : players[player].engine.crossed) {
    going &= switched(player, output, step);
    for (const auto& [listener, mark] : players[player].listeners[output]) {
      players[listener].marks.push_back(mark);
    }
  }
  return going;
}

// A player takes in the switches and the stimuli of this step.
void Ensemble::hear(std::size_t index, double step, double last) {
  Player& player = players[index];
  for (; player.next_stimulus() == step; player.stimuli.pop_back()) {
    player.marks.push_back(player.stimuli.back().mark);
  }
  if (player.marks.empty() && player.crossing != step) return;
  if (player.marks.empty()) player.engine.stand(step);  // its one switch was held back
  if (player.marks.size() > 1) std::ranges::sort(player.marks);
  for (const int mark : player.marks) {
    const int next = player.engine.note(step, mark);
    if (next >= 0) player.engine.need[next] = threshold(index, next, 0);
  }
  player.marks.clear();
  heard(index);
  player.look(last);
}

}  // namespace ltddm::timer_net
