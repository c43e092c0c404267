#include "timer_net/run/follower.hpp"

#include "base/parallel.hpp"
#include "timer_net/count/arrivals.hpp"
#include "timer_net/run/ending.hpp"

namespace ltddm::timer_net {
namespace {

const Standing* standing_of(const State& state, std::size_t index) {
  return state.circuits.empty() ? nullptr : state.circuits[index].get();
}

Track track_of(const Circuit& circuit, const Sequence& sequence, const Standing* standing,
               Step elapsed) {
  return make_track(circuit, sequence, standing ? &standing->memory : nullptr, elapsed);
}

}  // namespace

void check(const Network& network, const Sequence& sequence, const State& state) {
  require(sequence.length >= 0 && sequence.length <= kMaxSteps - state.elapsed,
          "the sequence has too many steps: use a coarser step");
  require(sequence.streams.size() == network.streams &&
              sequence.stimuli.size() == network.lasting.size() - network.streams,
          "the sequence and the network differ in their numbers of streams or stimuli");
  require(state.circuits.empty() || state.circuits.size() == network.circuits.size(),
          "the state is that of another network");
  const Values& features = sequence.details.features;
  require(features.width() == 0 || network.circuits.empty() ||
              features.nominal == network.examples->values.nominal,
          "the sequence and the network differ in their features");
  for (const Stream& stream : sequence.streams) check_steps(stream, sequence.length);
  for (const Stream& stimulus : sequence.stimuli) check_steps(stimulus, sequence.length);
}

Follower::Follower(const Network& network, std::size_t place, const Sequence& sequence,
                   const State& state, const Control& control)
    : index(place),
      circuit(*network.circuits[index]),
      track(track_of(circuit, sequence, standing_of(state, index), state.elapsed)),
      streams_(static_cast<int>(network.streams)),
      next_(track.events.begin()),
      memory(recall(network, standing_of(state, index))),
      engine(circuit, memory, state.circuits.empty() ? 0 : state.circuits[index]->now),
      anchors(circuit.outputs),
      crossings(circuit.outputs, kNever),
      control_(control) {
  if (const Standing* standing = standing_of(state, index)) {
    std::ranges::copy(standing->evidence, engine.evidence.begin());
    anchors = standing->anchors, crossings = standing->crossings;
  }
  for (int output = 0; output < std::ssize(crossings); ++output) {
    if (memory.awaits(output) && crossings[output] == kNever) {
      engine.need[output] = threshold::kMedian;
    }
  }
}

// The memory to go on from. The first step of a fresh sequence is given, and not predicted.
Memory Follower::recall(const Network& network, const Standing* standing) {
  Memory past = standing ? standing->memory : Memory(circuit, circuit.timers);
  past.place(*network.calendar, track);
  for (; !standing && next_ != track.events.end() && is_seen(*next_, 0); ++next_) {
    past.note(static_cast<double>(next_->step), next_->mark);
  }
  return past;
}

std::shared_ptr<const Standing> Follower::standing() const {
  const auto evidence = std::span(engine.evidence).first(circuit.outputs);
  return std::make_shared<Standing>(
      Standing{memory, engine.now, {evidence.begin(), evidence.end()}, anchors, crossings});
}

std::vector<Event> Follower::stimuli_to_come() const {
  std::vector<Event> stimuli;
  std::copy_if(next_, track.events.end(), std::back_inserter(stimuli),
               [&](const Event& event) { return is_stimulus(event); });
  return stimuli;
}

void Follower::run_to(Step last, const Listener& switched, const Listener& coming) {
  constexpr std::ptrdiff_t kEventsInReport = 1 << 14;
  for (const auto end = track.events.end(); next_ != end && is_seen(*next_, last);) {
    const auto first = next_;
    const auto step = static_cast<double>(first->step);
    wait_until(step);
    for (; next_ != end && next_->step == first->step && is_seen(*next_, last); ++next_) {
      if (coming && circuit.is_output(next_->mark)) coming(next_->mark, step);
      if ((end - next_) % kEventsInReport == 0) report();
    }
    for (auto event = first; event != next_; ++event) {
      if (switched && circuit.is_output(event->mark)) switched(event->mark, step);
      const int following = engine.note(step, event->mark);
      if (following < 0) continue;
      crossings[event->mark] = kNever;
      engine.need[following] = threshold::kMedian;
      // A crossing that this event causes could not have been forecast before its step.
      if (!circuit.links(event->mark) || engine.run(step) != step) continue;
      // The outputs after the next event have not had their turns yet.
      if (event + 1 != next_)
        std::erase_if(engine.crossed, [&](int output) { return output > event[1].mark; });
      note_crossings(step + 1);
    }
    engine.stand(step);
    if (next_seen() > static_cast<double>(last)) {
      std::copy_n(engine.evidence.begin(), anchors.size(), anchors.begin());
    }
  }
  wait_until(static_cast<double>(last));
}

void Follower::note_crossings(double step) {
  for (const int output : engine.crossed) crossings[output] = step, engine.need[output] = kNever;
}

void Follower::wait_until(double step) {
  for (;;) {
    if (const double crossing = engine.run(step); crossing < kNever) {
      note_crossings(crossing);
    } else if (engine.end >= step) {
      return;
    } else {
      ++long_runs_;
      report();
    }
  }
}

// Also refuses a silence so long that stepping the calendar's timers through it would take hours.
void Follower::report() const {
  constexpr double kFewLongRuns = 100, kMostSegments = 2e9;
  const auto begin = static_cast<double>(track.begin), last = static_cast<double>(track.end);
  const double done = std::clamp((engine.now - begin + 1) / (last - begin + 1), 0.0, 1.0);
  require(long_runs_ < std::max(kFewLongRuns, kMostSegments / Engine::kLongestRun * done),
          "the calendar's timers would change phase more than 2,000,000,000 times in this many "
          "steps: leave out the long silence");
  control_.report(done);
}

void follow_each(const Network& network, const Sequence& sequence, State& state,
                 const Control& control, const std::function<void(std::size_t, Follower&)>& work) {
  check(network, sequence, state);
  if (sequence.length == 0 && state.circuits.empty()) return;
  State next{state.elapsed + sequence.length, knows_start(sequence, state), {}};
  next.circuits.resize(network.circuits.size());
  parallel_for(next.circuits.size(), control, [&](std::size_t index, const Control& own) {
    Follower follower(network, index, sequence, state, own);
    work(index, follower);
    next.circuits[index] = follower.standing();
  });
  if (network.ending) {
    EndingFollower follower(network, sequence, state);
    follower.run_to(follower.track.end);
    next.ending = std::make_shared<Memory>(std::move(follower.ending.memory));
  }
  state = std::move(next);
}

void follow(const Network& network, const Sequence& sequence, State& state,
            const Control& control) {
  const State before = state;
  follow_each(network, sequence, state, control,
              [](std::size_t, Follower& follower) { follower.run_to(follower.track.end); });
  for (std::size_t place = 0; place < network.arrivals.size() && state.elapsed > 0; ++place) {
    state.meters.push_back(
        std::make_shared<Meter>(MeterFollower(network, place, sequence, before).finish()));
  }
}

}  // namespace ltddm::timer_net
