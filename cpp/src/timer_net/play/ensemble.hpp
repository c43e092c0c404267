#pragma once

#include <optional>
#include <span>
#include <vector>

#include "timer_net/run/followers.hpp"

namespace ltddm::timer_net {

// Where a stream's outputs are: its circuit, and its start there.
struct Seat {
  std::size_t circuit;
  int start;
};

std::vector<Seat> seats_of(const Network& network);

// The circuits of a network, in groups such that none listens to a stream of another group. An
// ending joins them all.
std::vector<std::vector<std::size_t>> groups_of(const Network& network);

// What a play is given of a sequence: its stimuli, and the first step of its streams.
// Its features are drawn with `seed`.
Sequence opening_of(const Sequence& sequence, std::uint64_t seed);

// Simulates circuits onward from the data, by inversion: an output switches when its evidence,
// which is its cumulative hazard, reaches a threshold. Every circuit that listens to its stream
// hears that. A subclass draws the thresholds, and records the switches.
class Ensemble {
 public:
  // With an `ending`, which has followed the same data, a simulated trial can end.
  Ensemble(std::span<const Follower* const> followers, const Ending* ending);
  virtual ~Ensemble() = default;

 protected:
  // One circuit. Its follower keeps to the data, and its own memory and engine play on from there.
  struct Player {
    explicit Player(const Follower& own)
        : follower(own), circuit(own.circuit), memory(own.memory), engine(own.engine) {}

    double next_stimulus() const {
      return stimuli.empty() ? kNever : static_cast<double>(stimuli.back().step);
    }

    // The next step at which something happens, or else just past the end of its segment.
    double due() const { return std::min({crossing, next_stimulus(), engine.end + 0.5}); }

    const Follower& follower;
    const Circuit& circuit;
    Memory memory;
    Engine engine;
    std::vector<Event> stimuli;  // those that are still to come, with the next at the back
    // For each output, the other players that hear its switch, and as which mark.
    std::vector<std::vector<std::pair<std::size_t, int>>> listeners;
    double crossing = 0;     // within the engine's segment, or never
    std::vector<int> marks;  // those of the present step that it has yet to hear
    bool spoke = false;      // whether it has switched in that step
  };

  // Makes each player stand where its follower does, and gives every open span a threshold.
  // `stimuli` lets them hear those of the sequence from there on, which otherwise stay as they are.
  // `seed` is for the features that played events bring.
  void take_up(bool stimuli, std::uint64_t seed);

  // Plays on, up to and including the step `last`. Returns false if it was stopped before, or
  // the trial has ended.
  bool play(double last);

  bool has_ending() const { return ending_.has_value(); }

  // A threshold for an output's span. The span is `open` if it began in the data.
  virtual double threshold(std::size_t player, int output, bool open) = 0;
  // These return whether to go on. The second is called after a long run with no switch.
  virtual bool switched(std::size_t player, int output, double step) = 0;
  virtual bool waited() = 0;
  // Called when a player has taken in the events of a step, and may change its needs.
  virtual void heard(std::size_t /*player*/) {}

  // A uniform draw. The trial ends if it is below the chance of ending.
  virtual double ending_share() = 0;

  std::vector<Player> players;
  double ended = kNever;  // the step with which it did

 private:
  bool announce(std::size_t player, double step);
  void hear(std::size_t player, double step);

  const Ending* followed_ending_;
  std::optional<Ending> ending_;
};

}  // namespace ltddm::timer_net
