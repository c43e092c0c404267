// `learn`: the network remembers its latest data, and is fitted anew as that grows.

#include <algorithm>

#include "base/parallel.hpp"
#include "timer_net/fit/fit.hpp"
#include "timer_net/run/follower.hpp"

namespace ltddm::timer_net {
namespace {

// Refitting at each such growth costs, in all, about this many fits of the whole.
constexpr std::size_t kFitsInDoubling = 16;

// Each onset's step, in order.
std::vector<Step> onset_steps(const Sequence& sequence) {
  std::vector<Step> steps;
  for (const Stream& stream : sequence.streams) {
    for (std::size_t i = 0; i < stream.size(); i += 2) steps.push_back(stream[i]);
  }
  std::ranges::sort(steps);
  return steps;
}

std::size_t onset_count(const Sequence& sequence) {
  std::size_t count = 0;
  for (const Stream& stream : sequence.streams) count += (stream.size() + 1) / 2;
  return count;
}

std::size_t most_remembered(std::size_t streams) {
  constexpr std::size_t kEvents = 50'000, kEventsOfStream = 1000;
  return std::max(kEvents, kEventsOfStream * streams);
}

void extend(std::vector<Stream>& sources, const std::vector<Stream>& more, Step length) {
  for (std::size_t source = 0; source < sources.size(); ++source) {
    Stream& changes = sources[source];
    if (starts_on(more[source]) != (changes.size() % 2 == 1)) changes.push_back(length);
    for (const Step change : more[source]) {
      if (change > 0) changes.push_back(length + change);
    }
  }
}

}  // namespace

void remember(Network& network, std::span<const Sequence> trials) {
  network.remembered.clear();
  network.fitted = network.unfitted = 0;
  const std::size_t most = most_remembered(network.streams);
  for (auto trial = trials.rbegin(); trial != trials.rend() && network.fitted < most; ++trial) {
    const std::size_t count = onset_count(*trial), room = most - network.fitted;
    const Step first = count > room ? onset_steps(*trial)[count - room] : 0;
    network.remembered.push_back(std::make_shared<Sequence>(part_of(*trial, first, trial->length)));
    network.fitted += std::min(count, room);
  }
  std::ranges::reverse(network.remembered);
}

void learn(Network& network, const Sequence& sequence, State& state, const Control& control) {
  check(network, sequence, state);
  if (sequence.length == 0) return;
  auto& remembered = network.remembered;
  Sequence latest = sequence;
  std::size_t counted = 0;  // of its onsets
  if (!state.circuits.empty() && !remembered.empty() &&
      remembered.back()->first + remembered.back()->length == sequence.first) {
    latest = *remembered.back();
    remembered.pop_back();
    counted = onset_count(latest);
    extend(latest.streams, sequence.streams, latest.length);
    extend(latest.stimuli, sequence.stimuli, latest.length);
    latest.length += sequence.length;
  }

  // Fits fall at counts of events that no chunk's bounds can move, and only the last is needed.
  std::size_t fitted = network.fitted, unfitted = network.unfitted + onset_count(latest) - counted;
  bool due = false;
  for (std::size_t more; unfitted >= (more = 1 + fitted / kFitsInDoubling); due = true) {
    unfitted -= more;
    fitted = std::min(fitted + more, most_remembered(network.streams));
  }
  if (due) {
    const std::vector<Step> onsets = onset_steps(latest);
    std::vector<Sequence> trials;
    for (const auto& trial : remembered) trials.push_back(*trial);
    trials.push_back(part_of(latest, 0, onsets[onsets.size() - 1 - unfitted] + 1));
    remember(network, trials);
    trials.clear();
    for (const auto& trial : remembered) trials.push_back(*trial);
    fit_circuits(network, trials, stage(control, 0, 0.9));
    latest = part_of(latest, remembered.back()->first - latest.first, latest.length);
    remembered.pop_back();
    follow(network, latest, state = {}, stage(control, 0.9, 1));
  } else {
    follow(network, sequence, state, control);
  }
  remembered.push_back(std::make_shared<Sequence>(std::move(latest)));
  network.fitted = fitted, network.unfitted = unfitted;
}

}  // namespace ltddm::timer_net
