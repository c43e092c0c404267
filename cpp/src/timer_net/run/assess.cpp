// The likelihood of a sequence, and the surprise of each switch.

#include <algorithm>
#include <tuple>

#include "timer_net/run/followers.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kLeastChance = 1e-300;

// A span's surprise and quantile, had it lasted until this evidence and no longer.
Surprise waiting(const Mark& mark, double step, double evidence) {
  return {mark.source, mark.ends, step, threshold::nats(evidence), threshold::chance(evidence)};
}

Assessment assess_circuit(Follower& follower) {
  Assessment found;
  const Engine& engine = follower.engine;
  const auto begin = static_cast<double>(follower.track.begin);
  const auto end = static_cast<double>(follower.track.end);
  const auto each_open = [&](double step, auto visit) {
    for (int output = 0; follower.circuit.is_output(output); ++output) {
      if (!follower.memory.awaits(output)) continue;
      visit(
          waiting(follower.circuit.marks[output], step - begin, engine.evidence_at(output, step)));
    }
  };
  const auto switched = [&](int output, double step) {
    const Mark& mark = follower.circuit.marks[output];
    const double before = engine.evidence_at(output, step - 1);
    const double chance = threshold::chance(engine.drift_at(output, step), before);
    Surprise row = waiting(mark, step - begin, before);
    row.nats -= maths::log(chance);
    row.quantile += (1 - row.quantile) * chance / 2;
    // An instant that follows another at once has kept its stream ON.
    if (mark.partner < 0 && follower.memory.last(output) == step - 1) {
      row = {mark.source, true, std::min(step + 1, end) - begin, row.nats, 1 - chance / 2};
    }
    found.log_likelihood -= row.nats;
    found.switches.push_back(row);
  };
  // The exposure in an earlier sequence was scored there, and is not scored again.
  if (begin > 0) {
    follower.run_to(follower.track.begin - 1);
    each_open(begin - 1, [&](const Surprise& row) { found.log_likelihood += row.nats; });
  }
  follower.run_to(follower.track.end, switched);
  each_open(end, [&](const Surprise& row) {
    found.log_likelihood -= row.nats;
    found.open.push_back(row);
  });
  return found;
}

// The circuits score a trial given that it goes on, which is the whole likelihood of one that stops
// at its last event. If it was watched for longer, it also survived each event, and its end is
// censored.
void add_ending(const Network& network, const Sequence& sequence, const State& state,
                Assessment& found, const Control& control) {
  const Step last = state.elapsed + sequence.length - 1;
  Followers followers(network, sequence, state, control);
  // The log of the chance that the trial has gone on, given all that has been seen.
  const auto going_on = [&](Step step) {
    followers.run_to(step);
    return maths::log(std::max(1 - followers.ended(static_cast<double>(step)), kLeastChance));
  };
  if (!sequence.stops) {
    if (!state.circuits.empty()) found.log_likelihood += going_on(state.elapsed - 1);
    EndingFollower follower(network, sequence, state);
    while (follower.step(last)) {
      found.log_likelihood += maths::log(std::max(1 - follower.ending.chance(), kLeastChance));
    }
    found.log_likelihood -= going_on(last);
  }
  followers.run_to(last);
  const double ends = Ending(*followers.ending()).chance();
  for (Surprise& row : found.open) {
    row.quantile *= 1 - ends;
    row.nats = -maths::log(ends + (1 - ends) * maths::decay(row.nats).left);
  }
}

}  // namespace

Assessment assess(const Network& network, const Sequence& sequence, State& state,
                  const Control& control) {
  const State before = state;
  std::vector<Assessment> parts(network.circuits.size());
  follow_each(network, sequence, state, control, [&](std::size_t index, Follower& follower) {
    parts[index] = assess_circuit(follower);
  });
  Assessment all = std::move(parts[0]);
  for (const Assessment& part : std::span(parts).subspan(1)) {
    all.log_likelihood += part.log_likelihood;
    all.switches.insert(all.switches.end(), part.switches.begin(), part.switches.end());
    all.open.insert(all.open.end(), part.open.begin(), part.open.end());
  }
  const auto place = [](const Surprise& row) { return std::tuple(row.step, row.stream); };
  if (!std::ranges::is_sorted(all.switches, {}, place)) {
    std::ranges::stable_sort(all.switches, {}, place);
  }
  std::ranges::sort(all.open, {}, &Surprise::stream);
  if (network.ending && sequence.length > 0) add_ending(network, sequence, before, all, control);
  return all;
}

}  // namespace ltddm::timer_net
