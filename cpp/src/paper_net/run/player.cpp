#include "player.hpp"

namespace ltddm {
namespace {

// A unit that was ON before the sequence has a change at step 0, which a switch there takes back.
void record(Stream& stream, Step step) {
  stream.size() == 1 && stream[0] == step ? stream.clear() : stream.push_back(step);
}

}  // namespace

Player::Player(const Passage& passage) : Runner(passage), deadlines(outputs.size, kNever) {
  const auto begin = [&](const UnitState& unit) {
    return unit.on && passage.sequence.length > 0 ? Stream{0} : Stream{};
  };
  for (const UnitState& unit : passage.start.outputs) playback.outputs.push_back(begin(unit));
  for (const UnitState& unit : passage.start.hidden) playback.hidden.push_back(begin(unit));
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
