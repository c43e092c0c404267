#include "timer_net/run/engine.hpp"

#include <algorithm>

namespace ltddm::timer_net {
namespace {

// A shut output keeps this share of its floor, so that not even its switch is impossible.
constexpr float kLeak = 0x1p-16f;
// Rivals that have less drift than this between them hardly ever cross in one step.
constexpr float kSlowRace = 0.03f;
constexpr float kSurestRace = 0.9999f;

template <int W>
[[gnu::always_inline]] inline simd::Lanes<W> widened(const float* from) {
  return __builtin_convertvector(simd::load<W>(from), simd::Lanes<W>);
}

}  // namespace

template <int W>
auto Engine::mover() {
  return [gains = circuit_->gains.data(), sum = sum_.data(), width = sum_.size(),
          outputs = circuit_->outputs](std::size_t from, std::size_t to) {
    for (std::size_t i = 0; i < outputs; i += kFloats<W>) {
      add_to(sum + i, load<W>(gains + to * width + i) - load<W>(gains + from * width + i));
    }
  };
}

template <int W>
void Engine::accumulate(double step) {
  const double steps = step - std::exchange(now, step);
  for (std::size_t i = 0; i < circuit_->outputs; i += W) {
    simd::store(&evidence[i], simd::load<W>(&evidence[i]) + widened<W>(&drift[i]) * steps);
  }
}

template <int W>
void Engine::refresh() {
  for (std::size_t i = 0; i < circuit_->outputs; i += kFloats<W>) {
    const auto sum = load<W>(&sum_[i]), floor = load<W>(&floors_[i]);
    const auto open = exp(clamped(sum, kLeastLogDrift, kMostLogDrift)) + floor;
    simd::store(&drift[i], sum < kShut / 2 ? floor * kLeak : open);
  }
  for (std::size_t i = 0; racing_ && i < circuit_->rivals.size(); ++i) hasten(circuit_->rivals[i]);
  end = std::min(phases_.next_change<W>() - 1, patient_until_);
}

// A race has a winner with the chance 1 - exp(-its drift), which must be the sum of the rivals' own
// chances. Each wins in proportion to its drift.
void Engine::hasten(const Rivals& rivals) {
  float all = 0;
  for (const int output : rivals) all += drift[output];
  if (all < kSlowRace) return;
  double sum = 0;
  for (const int output : rivals) {
    sum += drift[output] = static_cast<float>(maths::decay<double>(drift[output]).lost);
  }
  const auto haste = static_cast<float>(-maths::log(1 - std::min<double>(sum, kSurestRace)) / sum);
  for (const int output : rivals) drift[output] *= haste;
}

void Engine::begin_races() {
  racing_ = !circuit_->rivals.empty();
  if (racing_) simd::dispatch([&]<int W>() { refresh<W>(); });
}

double Engine::race_drift(int output) const {
  double all = drift[output];
  for (const int other : racing_ ? circuit_->rivals_with(output) : std::span<const int>()) {
    if (other != output) all += drift[other];
  }
  return all;
}

void Engine::settle_races(double step) {
  const auto wait = [&](int output) { return (need[output] - evidence[output]) / drift[output]; };
  for (const Rivals& rivals : circuit_->rivals) {
    if (std::ranges::find_first_of(crossed, rivals) == crossed.end()) continue;
    const int winner = std::ranges::min(rivals, {}, wait);
    const double rest = std::clamp(step - now - wait(winner), 0.0, 1.0);
    for (const int output : rivals) {
      if (output == winner) continue;
      evidence[output] -= drift[output] * rest;
      std::erase(crossed, output);
    }
  }
}

void Engine::raise_floors() {
  patient_until_ = kNever;
  for (const auto [output, steps] : circuit_->patiences) {
    const double until = memory->awaits(output) ? memory->waits_since(output) + steps : kNever;
    floors_[output] =
        now < until ? circuit_->floors[output] : static_cast<float>(Patience::kSwitches / steps);
    if (now < until) patient_until_ = std::min(patient_until_, until);
  }
}

template <int W>
void Engine::advance() {
  accumulate<W>(end);
  phases_.change<W>(*memory, now + 1, mover<W>());
  if (now == patient_until_) raise_floors();
  refresh<W>();
}

template <int W>
double Engine::first_crossing(double last) {
  const double steps = std::min(last, end) - now;
  double first = kNever;
  for (std::size_t i = 0; i < circuit_->outputs && steps > 0; i += W) {
    const auto reached = simd::load<W>(&evidence[i]) + widened<W>(&drift[i]) * steps;
    for (unsigned bits = simd::at_least(reached, simd::load<W>(&need[i])); bits; bits &= bits - 1) {
      const int output = static_cast<int>(i) + std::countr_zero(bits);
      const double wait = std::ceil((need[output] - evidence[output]) / drift[output]);
      const double step = now + std::clamp(wait, 1.0, steps);
      if (step < first) first = step, crossed.clear();
      if (step == first) crossed.push_back(output);
    }
  }
  return first;
}

Engine::Engine(const Circuit& circuit, Memory& past, double step)
    : memory(&past),
      now(step),
      evidence(circuit.width()),
      need(circuit.width(), kNever),
      drift(circuit.width()),
      circuit_(&circuit),
      phases_(circuit),
      sum_(circuit.width()),
      floors_(circuit.floors) {
  raise_floors();
  simd::dispatch([&]<int W>() {
    phases_.restart(*memory, now + 1, mover<W>());
    refresh<W>();
  });
}

double Engine::run(double last) {
  return simd::dispatch([&]<int W>() {
    for (int segments = 0;; advance<W>()) {
      const double step = first_crossing<W>(last);
      if (step < kNever || end >= last || ++segments == kLongestRun) return step;
    }
  });
}

void Engine::next_segment() {
  simd::dispatch([&]<int W>() { advance<W>(); });
}

void Engine::stand(double step) { step < end ? accumulate<2>(step) : next_segment(); }

int Engine::note(double step, int mark) {
  memory->note(step, mark);
  simd::dispatch([&]<int W>() {
    if (step > now) accumulate<W>(step);
    phases_.after(mark, *memory, now + 1, mover<W>());
    if (now == end) phases_.change<W>(*memory, now + 1, mover<W>());
    raise_floors();
    refresh<W>();
  });
  if (!circuit_->is_output(mark)) return -1;
  const int next = circuit_->following(mark);
  evidence[mark] = evidence[next] = 0;
  need[mark] = kNever;
  return next;
}

// The calendar never runs out of phases, so after a long run the rest goes at its mean drift.
double Engine::reach(std::size_t output, double level, double last) {
  const double began = now, had = evidence[output];
  std::ranges::fill(need, kNever);
  need[output] = level;
  const double step = run(last);
  need[output] = kNever;
  if (step < kNever || end >= last) return step;
  const double guess = began + std::ceil((now - began) * (level - had) / (evidence[output] - had));
  return guess <= last ? guess : kNever;
}

double Engine::evidence_by(std::size_t output, double step) {
  const double began = now, had = evidence[output];
  std::ranges::fill(need, kNever);
  run(step);
  if (end >= step) return evidence_at(output, step);
  return had + (evidence[output] - had) * (step - began) / (now - began);
}

}  // namespace ltddm::timer_net
