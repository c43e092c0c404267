#include "timer_net/play/ensemble.hpp"

#include <map>

#include "base/groups.hpp"

namespace ltddm::timer_net {
namespace {

// As a player's crossing: it has yet to look for one in its present segment.
constexpr double kUnsought = -2;

}  // namespace

std::vector<Seat> seats_of(const Network& network) {
  std::vector<Seat> seats(network.streams);
  for (std::size_t index = 0; index < network.circuits.size(); ++index) {
    const Circuit& circuit = *network.circuits[index];
    for (int output = 0; circuit.is_output(output); ++output) {
      if (!circuit.marks[output].ends) seats[circuit.marks[output].source] = {index, output};
    }
  }
  return seats;
}

std::vector<std::vector<std::size_t>> groups_of(const Network& network) {
  const std::vector<Seat> seats = seats_of(network);
  Groups groups(network.circuits.size());
  for (std::size_t index = 0; index < network.circuits.size(); ++index) {
    if (network.ending) groups.join(index, 0);
    for (const Mark& mark : network.circuits[index]->marks) {
      if (std::cmp_less(mark.source, seats.size())) groups.join(index, seats[mark.source].circuit);
    }
  }
  return groups.members();
}

Sequence opening_of(const Sequence& sequence, std::uint64_t seed) {
  Sequence given{sequence.length, {}, sequence.stimuli, sequence.known_start, sequence.first};
  for (const Stream& stream : sequence.streams) {
    given.streams.push_back(starts_on(stream) ? Stream{0, 1} : Stream{});
  }
  given.details.seed = seed;
  return given;
}

Ensemble::Ensemble(std::span<const Follower* const> followers, const Ending* ending)
    : followed_ending_(ending) {
  std::map<std::pair<int, bool>, std::vector<std::pair<std::size_t, int>>> hearing;
  players.reserve(followers.size());
  for (const Follower* follower : followers) {
    const Circuit& circuit = follower->circuit;
    for (auto mark = static_cast<int>(circuit.outputs); mark < std::ssize(circuit.marks); ++mark) {
      hearing[{circuit.marks[mark].source, circuit.marks[mark].ends}].emplace_back(players.size(),
                                                                                   mark);
    }
    players.emplace_back(*follower);
  }
  for (Player& player : players) {
    player.listeners.resize(player.circuit.outputs);
    for (std::size_t output = 0; output < player.circuit.outputs; ++output) {
      const Mark& mark = player.circuit.marks[output];
      const auto found = hearing.find({mark.source, mark.ends});
      if (found != hearing.end()) player.listeners[output] = std::move(found->second);
    }
  }
}

void Ensemble::take_up(bool stimuli, std::uint64_t seed) {
  ended = kNever;
  if (followed_ending_) ending_ = *followed_ending_, ending_->memory.supply = {.seed = seed};
  for (std::size_t index = 0; index < players.size(); ++index) {
    Player& player = players[index];
    player.memory = player.follower.memory;
    player.memory.supply = {.seed = seed};
    player.engine = player.follower.engine;
    player.engine.memory = &player.memory;
    if (stimuli) {
      player.stimuli = player.follower.stimuli_to_come();
      std::ranges::reverse(player.stimuli);
    }
    for (int output = 0; player.circuit.is_output(output); ++output) {
      const bool open = player.memory.awaits(output);
      player.engine.need[output] = open ? threshold(index, output, true) : kNever;
    }
  }
}

// The player that is due first runs on from segment to segment, for as long as nothing can reach it
// from outside: until another player is due, or a stimulus comes.
bool Ensemble::play(double last) {
  for (Player& player : players) player.crossing = kUnsought;
  for (;;) {
    Player* first = nullptr;
    double step = kNever, second = kNever;  // when the first player is due, and when the next is
    for (Player& player : players) {
      const double due = player.due();
      second = std::min(second, std::max(due, step));
      if (due < step) step = due, first = &player;
    }
    if (step > last) return true;
    Engine& engine = first->engine;
    if (step == kUnsought || step > engine.end) {
      if (step > engine.end) engine.next_segment();
      const double safe = std::min({std::floor(second), first->next_stimulus(), last});
      first->crossing = engine.run(last, safe);
      if (first->crossing == kNever && engine.end < safe && !waited()) return false;
      continue;
    }
    // Other circuits hear a switch only once its step is over.
    bool going = true;
    for (std::size_t player = 0; player < players.size(); ++player) going &= announce(player, step);
    for (std::size_t player = 0; player < players.size(); ++player) hear(player, step);
    if (ending_ && ending_->settle(step) && ending_share() < ending_->chance()) ended = step;
    if (!going || ended < kNever) return false;
  }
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
    if (ending_) ending_->hear(ending_->mark_for(player.circuit.marks[output]));
    const int next = player.engine.note(step, output);
    player.engine.need[next] = threshold(index, next, false);
    player.spoke = true;
  }
  return going;
}

// A player takes in the stimuli and the other players' switches of this step.
void Ensemble::hear(std::size_t index, double step) {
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
  player.crossing = kUnsought;
}

}  // namespace ltddm::timer_net
