#pragma once

#include <deque>
#include <span>
#include <vector>

#include "timer_net/run/follower.hpp"

namespace ltddm::timer_net {

// The circuits of a network, in groups such that none listens to a stream of another group.
std::vector<std::vector<std::size_t>> groups_of(const Network& network);

// A group of circuits that take up from the data and play on by themselves. An output switches when
// its evidence reaches its threshold, and every circuit that listens to its stream hears that.
// A subclass says what the thresholds are, and what becomes of the switches.
class Ensemble {
 public:
  Ensemble(const Network& network, std::span<const std::size_t> group, const Sequence& sequence,
           const State& state, const Control& control);
  virtual ~Ensemble() = default;

 protected:
  // One circuit. Its follower keeps to the data, and its own memory and engine play on from there.
  struct Player {
    Player(const Network& network, std::size_t index, const Sequence& sequence, const State& state,
           const Control& control);

    double next_stimulus() const;

    // The next step at which something happens, or else just past the end of its segment.
    double due() const { return std::min({crossing, next_stimulus(), engine.end + 0.5}); }

    // Finds the first crossing within the present segment, up to the step `last`.
    void look(double last) { crossing = engine.run(std::min(engine.end, last)); }

    Follower follower;
    Memory memory;
    Engine engine;
    std::vector<Event> stimuli;  // those that are still to come, with the next at the back
    // For each output, the other players that hear its switch, and as which mark.
    std::vector<std::vector<std::pair<std::size_t, int>>> listeners;
    double crossing = 0;     // within the engine's segment, or never
    std::vector<int> marks;  // those of the present step that it has yet to hear
    bool spoke = false;      // whether it has switched in that step
  };

  // Follows the data up to and including a step.
  void follow(Step step);

  // Makes each player stand where its follower does, which must be at this step.
  void take_up(double step);

  // Lets the players hear the sequence's stimuli from there on. Otherwise those stay as they are.
  void give_stimuli();

  // Gives every open span a threshold.
  void draw_thresholds();

  // Plays on, up to and including the step `last`. Returns false if it was stopped before.
  bool play(double last);

  // A threshold for an output's span, above the evidence that the span has already.
  virtual double threshold(std::size_t player, int output, double passed) = 0;
  // These return whether to go on. The second is called after a long run with no switch.
  virtual bool switched(std::size_t player, int output, double step) = 0;
  virtual bool waited() = 0;
  // Called when a player has taken in the events of a step, and may change its needs.
  virtual void heard(std::size_t /*player*/) {}

  std::deque<Player> players;

 private:
  bool run_on(Player& player, double until, double last);
  bool announce(std::size_t player, double step);
  void hear(std::size_t player, double step, double last);
};

}  // namespace ltddm::timer_net
