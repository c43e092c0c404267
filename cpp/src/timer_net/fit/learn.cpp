// `learn`: the network remembers its latest data, and is fitted anew as that grows.

#include <algorithm>

#include "base/parallel.hpp"
#include "base/random.hpp"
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

std::size_t onset_count(std::span<const Sequence> trials) {
  std::size_t count = 0;
  for (const Sequence& trial : trials) count += onset_count(trial);
  return count;
}

// A network remembers its latest events. Where that cuts a sequence short, each source also keeps
// its own latest, so that a busy one cannot crowd out a rare one.
constexpr std::size_t kEventsRemembered = 50'000, kEventsOfSource = 1000;

std::size_t most_remembered(std::size_t streams) {
  return std::max(kEventsRemembered, kEventsOfSource * streams);
}

// The share of the trials to remember. Of cases that were all watched up to one date, the latest
// are the youngest, and have shown only their shortest waits. So those are forgotten evenly.
double share_remembered(std::span<const Sequence> trials, std::size_t most) {
  const auto is_censored = [](const Sequence& trial) {
    return 0 < trial.silence && trial.silence < Sequence::kForEver;
  };
  if (std::ranges::none_of(trials, is_censored)) return 1;
  return static_cast<double>(most) / static_cast<double>(std::max(onset_count(trials), most));
}

// The end of a sequence from step `cut`, with each source's own latest events from before that.
// `known_from` counts from the first step of the sequence that is given, and then of the result.
Sequence thinned(Sequence sequence, Step cut, std::vector<Step>& known_from) {
  auto from = known_from.begin();
  for (auto* sources : {&sequence.streams, &sequence.stimuli}) {
    for (Stream& changes : *sources) {
      const std::size_t events = (changes.size() + 1) / 2;
      const Step own = events > kEventsOfSource ? changes[2 * (events - kEventsOfSource)] : 0;
      *from = std::max(*from, std::min(own, cut));
      const auto forgotten = std::ranges::upper_bound(changes, *from++) - changes.begin();
      changes.erase(changes.begin(), changes.begin() + forgotten / 2 * 2);
    }
  }
  const Details all =
      std::exchange(sequence.details, {{}, {sequence.details.features.nominal, {}}});
  for (std::size_t row = 0; row < all.rows.size(); ++row) {
    if (all.rows[row].step < known_from[all.rows[row].stream]) continue;
    sequence.details.rows.push_back(all.rows[row]);
    sequence.details.features.add(all.features.row(row));
  }
  const Step first = std::ranges::min(known_from);
  for (Step& step : known_from) step -= first;
  return part_of(sequence, first, sequence.length);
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

void extend(Sequence& sequence, const Sequence& more) {
  if (more.length == 0) return;
  extend(sequence.streams, more.streams, sequence.length);
  extend(sequence.stimuli, more.stimuli, sequence.length);
  sequence.details.add(more.details, 0, more.length, sequence.length);
  sequence.length += more.length;
  sequence.silence = more.silence;
}

}  // namespace

// What it remembers never does, even with each source's own latest events.
bool outgrows_memory(const Network& network, std::span<const Sequence> trials) {
  return onset_count(trials) > 2 * most_remembered(network.streams);
}

void remember(Network& network, std::span<const Sequence> trials) {
  network.remembered.clear();
  network.fitted = network.unfitted = 0;
  const std::size_t most = most_remembered(network.streams);
  const double share = share_remembered(trials, most);
  for (std::size_t index = trials.size(); index-- > 0 && network.fitted < most;) {
    if (index + 1 < trials.size() && golden_share(index) >= share) {
      if (index == 0) std::ranges::fill(network.known_from, 0);
      continue;
    }
    const Sequence& trial = trials[index];
    const std::size_t count = onset_count(trial), room = most - network.fitted;
    network.fitted += std::min(count, room);
    if (index > 0 && network.fitted == most) std::ranges::fill(network.known_from, 0);
    network.remembered.push_back(std::make_shared<Sequence>(
        count > room ? thinned(trial, onset_steps(trial)[count - room], network.known_from)
                     : trial));
  }
  std::ranges::reverse(network.remembered);
  network.measure_remembered();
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
    extend(latest, sequence);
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
    const Step end = onsets[onsets.size() - 1 - unfitted] + 1;
    trials.push_back(part_of(latest, 0, end));
    remember(network, trials);
    trials.clear();
    for (const auto& trial : remembered) trials.push_back(*trial);
    fit_circuits(network, trials, stage(control, 0, 0.9));
    const Sequence rest = part_of(latest, end, latest.length);
    latest = *remembered.back();
    remembered.pop_back();
    extend(latest, rest);
    follow(network, latest, state = {}, stage(control, 0.9, 1));
  } else {
    follow(network, sequence, state, control);
  }
  network.longest = std::max(network.longest, latest.length);
  remembered.push_back(std::make_shared<Sequence>(std::move(latest)));
  network.fitted = fitted, network.unfitted = unfitted;
}

}  // namespace ltddm::timer_net
