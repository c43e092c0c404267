#include "gains/ensemble.hpp"

#include <map>

#include "base/groups.hpp"

namespace ltddm::gains {

std::vector<std::vector<std::size_t>> groups_of(const Network& network) {
  std::vector<std::size_t> owners(network.streams);
  for (std::size_t index = 0; index < network.circuits.size(); ++index) {
    const Circuit& circuit = *network.circuits[index];
    for (const Mark& mark : std::span(circuit.marks).first(circuit.outputs))
      owners[mark.source] = index;
  }
  Groups groups(network.circuits.size());
  for (std::size_t index = 0; index < network.circuits.size(); ++index) {
    for (const Mark& mark : network.circuits[index]->marks) {
      if (static_cast<std::size_t>(mark.source) < network.streams)
        groups.join(index, owners[mark.source]);
    }
  }
  return groups.members();
}

Ensemble::Player::Player(const Network& network, std::size_t index, const Sequence& sequence,
                         const State& state, const Control& control)
    : follower(network, index, sequence, state, control),
      memory(follower.memory),
      engine(follower.engine) {}

double Ensemble::Player::due() const {
  const double given = stimuli.empty() ? kNever : static_cast<double>(stimuli[0].step);
  return std::min({crossing, given, engine.end + 0.5});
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
  }
}

bool Ensemble::play(double last) {
  for (std::size_t index = 0; Player& player : players) {
    Engine& engine = player.engine;
    for (int output = 0; output < std::ssize(player.listeners); ++output) {
      const bool open = player.memory.awaits(output);
      engine.need[output] = open ? threshold(index, output, engine.evidence[output]) : kNever;
    }
    heard(index);
    player.crossing = engine.run(std::min(engine.end, last));
    ++index;
  }
  for (bool going = true; going;) {
    // The player whose turn it is can run on until another's.
    Player* first = nullptr;
    double step = kNever, second = kNever;
    for (Player& player : players) {
      const double due = player.due();
      second = std::min(second, std::max(due, step));
      if (due < step) step = due, first = &player;
    }
    if (step > last) return true;
    if (step > first->engine.end) {
      const double given =
          first->stimuli.empty() ? last : static_cast<double>(first->stimuli[0].step);
      const double safe = std::min({std::floor(second), given, last});
      first->engine.next_segment();
      first->crossing = first->engine.run(safe);
      if (first->crossing == kNever && first->engine.end < safe) going = waited();
      if (first->crossing == kNever)
        first->crossing = first->engine.run(std::min(first->engine.end, last));
      continue;
    }
    for (std::size_t index = 0; Player& player : players) {
      for (const int output :
           player.crossing == step ? std::span(player.engine.crossed) : std::span<int>()) {
        going &= switched(index, output, step);
        for (const auto& [listener, mark] : player.listeners[output])
          players[listener].marks.push_back(mark);
      }
      ++index;
    }
    for (std::size_t index = 0; Player& player : players) {
      for (auto& given = player.stimuli;
           !given.empty() && static_cast<double>(given[0].step) == step;) {
        player.marks.push_back(given[0].mark);
        given = given.subspan(1);
      }
      if (!player.marks.empty()) {
        if (player.marks.size() > 1) std::ranges::sort(player.marks);
        for (const int mark : player.marks) {
          const int next = player.engine.note(step, mark);
          if (next >= 0) player.engine.need[next] = threshold(index, next, 0);
        }
        player.marks.clear();
        heard(index);
        player.crossing = player.engine.run(std::min(player.engine.end, last));
      }
      ++index;
    }
  }
  return false;
}

}  // namespace ltddm::gains
