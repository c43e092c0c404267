#include "timer_net/fit/rehearsal.hpp"

#include "base/parallel.hpp"
#include "timer_net/play/ensemble.hpp"

namespace ltddm::timer_net {
namespace {

// A rehearsal plays the sequence up to so many times, and stops at so many switches of each output.
constexpr int kMostPlays = 8;
constexpr std::size_t kSwitchesOfOutput = 200;
// With fewer waits than these, the longest says little.
constexpr std::size_t kFewestWaits = 8;
// An output that keeps to its law is overdue about once in a play, and by less than its longest
// wait. One is left waiting if it is overdue by this many of those in each.
constexpr double kStarved = 2;

class Rehearsal final : Ensemble {
 public:
  Rehearsal(const Network& network, std::span<const std::size_t> group, const Sequence& sequence,
            const Control& control)
      : Ensemble(network, group, sequence, {}, control),
        random_(network.seed, group[0]),
        last_(static_cast<double>(sequence.length - 1)) {
    for (const Player& player : players) {
      const Circuit& circuit = player.follower.circuit;
      Hearing hearing = circuit;
      const Past past(hearing, {&player.follower.track, 1}, *network.calendar);
      auto& own = outputs_.emplace_back(circuit.outputs);
      for (std::size_t output = 0; output < circuit.outputs; ++output) {
        const std::vector<double> waits = past.waits(static_cast<int>(output), past.events);
        if (waits.size() < kFewestWaits || circuit.is_alone(output, network.streams)) continue;
        own[output].longest = std::ranges::max(waits);
        switches_left_ += kSwitchesOfOutput;
      }
    }
  }

  void run() {
    for (; plays_ < kMostPlays && switches_left_ > 0; ++plays_) {
      take_up(0);
      give_stimuli();
      draw_thresholds();
      const bool whole = play(last_);
      for (std::size_t player = 0; player < players.size(); ++player) {
        for (int output = 0; output < std::ssize(outputs_[player]); ++output) {
          note_wait(player, output, whole ? last_ : players[player].engine.now);
        }
      }
    }
  }

  std::vector<Patience> patiences(std::size_t player) const {
    std::vector<Patience> found;
    for (int output = 0; const auto [longest, overdue] : outputs_[player]) {
      if (overdue > kStarved * longest * plays_) found.push_back({output, longest});
      ++output;
    }
    return found;
  }

 private:
  struct Output {
    double longest = kNever;  // of its waits in training
    double overdue = 0;       // the steps that it has waited beyond that
  };

  void note_wait(std::size_t player, int index, double step) {
    const Memory& memory = players[player].memory;
    Output& output = outputs_[player][index];
    if (!memory.awaits(index)) return;
    output.overdue += std::max(step - memory.waits_since(index) - output.longest, 0.0);
  }

  double threshold(std::size_t, int, double passed) override {
    return threshold::quantile(random_.uniform(), passed);
  }

  bool switched(std::size_t player, int output, double step) override {
    note_wait(player, output, step);
    return --switches_left_ > 0;
  }

  bool waited() override { return false; }

  Random random_;
  const double last_;
  std::vector<std::vector<Output>> outputs_;  // of each player
  std::int64_t switches_left_ = 0;
  int plays_ = 0;
};

}  // namespace

void set_patiences(Network& network, const Sequence& sequence, const Control& control) {
  const auto groups = groups_of(network);
  auto circuits = network.circuits;
  parallel_for(groups.size(), control, [&](std::size_t group, const Control& own) {
    // Streams that depend on no other cannot be left waiting for one.
    const Circuit& first = *network.circuits[groups[group][0]];
    if (groups[group].size() == 1 && !first.chained) return;
    Rehearsal rehearsal(network, groups[group], sequence, own);
    rehearsal.run();
    for (std::size_t player = 0; const std::size_t index : groups[group]) {
      const auto patiences = rehearsal.patiences(player++);
      if (patiences.empty()) continue;
      const auto patient = std::make_shared<Circuit>(*circuits[index]);
      patient->patiences = patiences;
      circuits[index] = patient;
    }
  });
  network.circuits = std::move(circuits);
}

}  // namespace ltddm::timer_net
