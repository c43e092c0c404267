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
      if (!network.circuits[circuit]->is_output(index)) {
        hearing[{mark.source, mark.ends}].emplace_back(players.size(), index);
      }
      ++index;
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
    // Other circuits hear a switch only once its step is over.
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

// Lets a player's outputs take their turns at this step, and hands their switches to those who
// listen. Returns whether to go on.
bool Ensemble::announce(std::size_t index, double step) {
  Player& player = players[index];
  bool going = true;
  for (; player.crossing == step; player.crossing = player.engine.run(step)) {
    const int output = player.engine.crossed.front();
    going &= switched(index, output, step);
    for (const auto& [listener, mark] : player.listeners[output]) {
      players[listener].marks.push_back(mark);
    }
    const int next = player.engine.note(step, output);
    player.engine.need[next] = threshold(index, next, 0);
    player.spoke = true;
  }
  return going;
}

// A player takes in the stimuli and the other players' switches of this step.
void Ensemble::hear(std::size_t index, double step, double last) {
  Player& player = players[index];
  for (; player.next_stimulus() == step; player.stimuli.pop_back()) {
    player.marks.push_back(player.stimuli.back().mark);
  }
  if (!std::exchange(player.spoke, false) && player.marks.empty()) return;
  if (player.marks.size() > 1) std::ranges::sort(player.marks);
  for (const int mark : player.marks) player.engine.note(step, mark);
  player.engine.stand(step);
  player.marks.clear();
  heard(index);
  player.look(last);
}

}  // namespace ltddm::timer_net
