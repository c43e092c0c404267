#include "timer_net/play/sampler.hpp"

#include "futures/futures.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kMiddle = 0.5;  // of a stratum

// If every output's strata had the same offset, no event rarer than the lowest would ever be drawn,
// though one of many such is likely. So the offsets are spread evenly too. An output that follows
// its cue sharply gets none: one outlying draw would shift its quantiles by a whole future, out of
// line with those of its cue.
std::optional<double> offset_of(const Circuit& circuit, int output) {
  constexpr float kSharpWorth = 2;  // in nats
  const bool sharp = circuit.irregular[output] == 0 && circuit.worth_of(output) > kSharpWorth;
  if (sharp && !circuit.is_alone(output)) return {};
  return golden_share(switch_index(circuit.marks[output].source, circuit.marks[output].ends));
}

}  // namespace

Sampler::Sampler(std::span<const Follower* const> followers, const Ending* ending,
                 std::size_t futures, const Control& control)
    : Ensemble(followers, ending),
      control_(control),
      endings_(futures, Random(0, futures), kMiddle) {
  for (const Player& player : players) {
    auto& own = drawn_.emplace_back();
    own.reserve(player.circuit.outputs);
    for (int output = 0; player.circuit.is_output(output); ++output) {
      const Mark& mark = player.circuit.marks[output];
      const Random random(switch_index(mark.source, mark.ends) + 1, futures);
      own.push_back({{futures, random, offset_of(player.circuit, output)}});
    }
  }
}

void Sampler::begin(std::size_t future) {
  future_ = future, switches_ = steps_ = 0;
  for (auto& own : drawn_) {
    for (Drawn& output : own) output.spans = 0;
  }
  take_up(false, future);
}

}  // namespace ltddm::timer_net
