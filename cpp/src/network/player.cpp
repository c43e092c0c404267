#include "player.hpp"

namespace ltddm {
namespace {

// A unit's changes count from the state that it had before step 0.
void record(Stream& stream, Step step) {
  stream.size() == 1 && stream[0] == step ? stream.clear() : stream.push_back(step);
}

}  // namespace

Player::Player(const Circuit& circuit, const Sequence& sequence, const CircuitState& state,
               bool fresh, const Control& control)
    : Runner(circuit, sequence, state, fresh, control), deadlines(outputs.size, kNever) {
  const auto start = [&](const UnitState& unit) { return Stream(unit.on && sequence.length, 0); };
  for (const UnitState& unit : state.outputs) playback.outputs.push_back(start(unit));
  for (const UnitState& unit : state.hidden) playback.hidden.push_back(start(unit));
}

void Player::aim(std::size_t output, Ending ending) {
  outputs.need[output] = ending.evidence - outputs.lead[output];
  deadlines[output] = static_cast<double>(feed.now) + (ending.steps - accumulator(output, 0));
  if (deadlines[output] < static_cast<double>(alarm)) alarm = static_cast<Step>(deadlines[output]);
}

void Player::crossed(std::size_t output) {
  outputs.flip(output, feed.seen, 0);
  whole[output] = true;
  record(playback.outputs[output], feed.now);
  if (!data_are_cues) feed.toggle_cue(output);
  aim(output, next_ending(output));
}

// An output whose span began before the data switches when the data does.
void Player::switched(std::size_t output) {
  if (!whole[output]) crossed(output);
}

void Player::woke() {
  for (std::size_t output = 0; output < outputs.size; ++output) {
    if (deadlines[output] == static_cast<double>(feed.now)) crossed(output);
  }
  alarm = static_cast<Step>(std::min<double>(std::ranges::min(deadlines), kMaxSteps));
}

void Player::hidden_switched(std::size_t unit) { record(playback.hidden[unit], feed.now + 1); }

void Player::finish() {
  playback.evidence = std::move(probed);
  for (std::size_t output = 0; !data_are_cues && output < outputs.size; ++output) {
    feed.streams[output] = outputs.is_on(output);
  }
}

}  // namespace ltddm
