// `generate` and `simulate`: the network plays by itself.

#include "base/parallel.hpp"
#include "timer_net/count/arrivals.hpp"
#include "timer_net/play/ensemble.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kSwitchesInReport = 1 << 14, kMostPlayed = 200'000'000;

struct Style {
  bool drawn;    // whether thresholds are drawn from their law, or only irregular outputs' are
  double noise;  // the coefficient of variation of each wait for a median
};

// How noise has moved an output's next switch.
struct Plan {
  double median = 0, factor = 1;
  double crossing = 0;  // the step at which the evidence would reach the median
};

// Plays one group of circuits, and writes the changes of their streams.
class Performance final : Ensemble {
 public:
  // The followers stand at the step `start`, which may be the sequence's first or the one before.
  Performance(const Followers& followers, double start, Style style, Random random,
              std::span<Stream> outputs, const Control& control)
      : Ensemble(followers.all, followers.ending()),
        style_(style),
        random_(random),
        outputs_(outputs),
        control_(control),
        start_(start),
        first_(static_cast<double>(followers.own[0].track.begin)),
        last_(static_cast<double>(followers.own[0].track.end)) {
    for (Player& player : players) {
      const Circuit& circuit = player.circuit;
      plans_.emplace_back(circuit.outputs);
      for (int output = 0; circuit.is_output(output); ++output) {
        const Mark& mark = circuit.marks[output];
        const bool on = mark.partner < 0 ? player.memory.last(output) == first_
                                         : mark.ends && player.memory.awaits(output);
        if (on) write(mark, first_);
      }
    }
  }

  // `over` is the chance that the trial has ended already.
  void perform(double over, std::uint64_t seed) {
    if (over > 0 && ending_share() < over) return;
    take_up(true, seed);
    for (std::size_t player = 0; player < players.size(); ++player) {
      players[player].engine.stand(start_);
      heard(player);
    }
    play(last_);
  }

 private:
  double threshold(std::size_t player, int output, bool open) override {
    const double passed = open ? players[player].engine.evidence_at(output, start_) : 0;
    const double level = threshold::quantile(share(players[player].circuit, output), passed);
    Plan& plan = plans_[player][output];
    if (style_.noise > 0) plan = {level, random_.inverse_gaussian(style_.noise)};
    return level;
  }

  // Where a draw falls in its law.
  double share(const Circuit& circuit, int output) {
    if (style_.drawn) return random_.uniform();
    return circuit.irregular[output] > 0 ? unseeded_.uniform() : 0.5;
  }

  double ending_share() override { return style_.drawn ? random_.uniform() : 0.5; }

  // Under a sharp timer, noise in the threshold would hardly move the switch. So noise scales the
  // wait for the median crossing, counted from the latest event that moved it, and the threshold
  // becomes the evidence at the new step.
  void heard(std::size_t player) override {
    Engine& engine = players[player].engine;
    for (std::size_t output = 0; output < plans_[player].size() && style_.noise > 0; ++output) {
      Plan& plan = plans_[player][output];
      if (engine.need[output] == kNever || engine.evidence[output] >= plan.median) continue;
      Engine walker = engine;
      const double crossing = walker.reach(output, plan.median), wait = crossing - engine.now;
      if (std::exchange(plan.crossing, crossing) == crossing || crossing == kNever) continue;
      walker = engine;
      const double step = engine.now + std::max(std::round(wait * plan.factor), 1.0);
      const double before = walker.evidence_by(output, step - 1);
      engine.need[output] = (before + walker.evidence_by(output, step)) / 2;
    }
  }

  bool switched(std::size_t player, int output, double step) override {
    require(++switches_ < kMostPlayed,
            "the network would switch more than 200,000,000 times: use fewer steps");
    write(players[player].circuit.marks[output], step);
    return switches_ % kSwitchesInReport != 0 || waited();
  }

  bool waited() override {
    control_.report((players[0].engine.now - first_ + 1) / (last_ - first_ + 2));
    return true;
  }

  void write(const Mark& mark, double step) {
    Stream& changes = outputs_[mark.source];
    const auto change = [&](double at) {
      const auto own = static_cast<Step>(at - first_);
      if (at > last_) return;
      // An instant that follows another at once keeps its stream ON.
      if (!changes.empty() && changes.back() == own) return changes.pop_back();
      changes.push_back(own);
    };
    change(step);
    if (mark.partner < 0) change(step + 1);
  }

  const Style style_;
  Random random_;
  Random unseeded_{0, 0};  // so that a play with no noise is always the same
  std::vector<std::vector<Plan>> plans_;
  std::span<Stream> outputs_;
  const Control& control_;
  const double start_, first_, last_;
  std::size_t switches_ = 0;
};

Playback perform(const Network& network, const Sequence& sequence, const State& state, Style style,
                 std::uint64_t seed, const Control& control) {
  check(network, sequence, state);
  Playback played{std::vector<Stream>(network.streams), {}, {}};
  if (sequence.length == 0) return played;
  const Sequence given = opening_of(sequence, seed);
  const auto groups = groups_of(network);
  parallel_for(groups.size(), control, [&](std::size_t group, const Control& own) {
    Followers followers(network, given, state, own, groups[group]);
    // A fresh sequence's first step is given.
    const Step start = state.circuits.empty() ? 0 : state.elapsed - 1;
    followers.run_to(start);
    Performance(followers, static_cast<double>(start), style, Random(seed, group), played.outputs,
                own)
        .perform(followers.ended(static_cast<double>(start)), seed);
  });
  Sequence whole{sequence.length, std::move(played.outputs), {}, true, sequence.first};
  played.details = draw_sizes(network, whole, state, seed);
  played.outputs = std::move(whole.streams);
  return played;
}

}  // namespace

Playback generate(const Network& network, const Sequence& sequence, State& state, Noise noise,
                  const Control& control) {
  return perform(network, sequence, state, {false, noise.cv}, noise.seed, control);
}

Playback simulate(const Network& network, const Sequence& sequence, State& state,
                  std::uint64_t seed, const Control& control) {
  return perform(network, sequence, state, {true, 0}, seed, control);
}

}  // namespace ltddm::timer_net
