#include "timer_net/run/ending.hpp"

#include "base/maths.hpp"

namespace ltddm::timer_net {

Ending::Ending(const Circuit& circuit, const Memory* past)
    : memory(past ? *past : Memory(circuit, circuit.timers)),
      circuit_(&circuit),
      phases_(circuit) {}

// After its outputs, it hears each stream in order.
int Ending::mark_for(const Mark& mark) const {
  const auto heard = std::span(circuit_->marks).subspan(kOutputs);
  const auto first = std::ranges::lower_bound(heard, mark.source, {}, &Mark::source);
  return kOutputs + static_cast<int>(first - heard.begin()) + (first->ends != mark.ends);
}

bool Ending::settle(double step) {
  if (marks_.empty()) return false;
  if (marks_.size() > 1) std::ranges::sort(marks_);
  for (const int mark : marks_) memory.note(step, mark);
  marks_.clear();
  return true;
}

double Ending::chance() {
  constexpr float kSurest = 30;
  if (memory.count() == 0) return 0;
  for (int mark = kOutputs; mark < memory.marks(); ++mark) {
    if (circuit_->marks[mark].ends && memory.awaits(mark)) return 0;
  }
  const auto odds = [&](std::size_t row) {
    const float* gains = &circuit_->gains[row * circuit_->width()];
    return gains[kEnds] - gains[kGoesOn];
  };
  const auto moved = [&](std::size_t from, std::size_t to) { log_odds_ += odds(to) - odds(from); };
  simd::dispatch([&]<int W>() { phases_.restart<W>(memory, memory.steps[0] + 1, moved); });
  return 1 / (1 + maths::exp(-std::clamp(log_odds_, -kSurest, kSurest)));
}

double Ending::chance_after(double nats) {
  const double before = chance();
  return before / (before + (1 - before) * maths::decay(nats).left);
}

EndingFollower::EndingFollower(const Network& network, const Sequence& sequence, const State& state)
    : ending(*network.ending, state.ending.get()),
      track(make_track(*network.ending, sequence, state.ending.get(), state.elapsed)) {
  ending.memory.supply = track.supply;
}

bool EndingFollower::step(Step last) {
  const std::vector<Event>& events = track.events;
  if (next_ == events.size() || events[next_].step > last) return false;
  const Step own = events[next_].step;
  for (; next_ < events.size() && events[next_].step == own; ++next_)
    ending.hear(events[next_].mark);
  return ending.settle(static_cast<double>(own));
}

}  // namespace ltddm::timer_net
