#include "timer_net/run/engine.hpp"

#include <algorithm>

namespace ltddm::timer_net {
namespace {

// A shut output keeps this share of its floor, so that not even its switch is impossible.
constexpr float kLeak = 0x1p-16f;
constexpr float kSureDrift = 1e4;
// A running sum cannot be clamped step by step. So with an almanac the bound is on the hazard in
// its highest cell, and is wide enough to leave the other cells alone.
constexpr float kMostLogPeak = 10;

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

// The evidence of W outputs after so many more steps. If the drift varies, they end at that place.
template <int W>
[[gnu::always_inline]] inline simd::Lanes<W> Engine::reached(std::size_t output,
                                                             const Almanac::Place& place,
                                                             double steps) const {
  return simd::load<W>(&evidence[output]) +
         (varies_ ? gathered<W>(output, place, steps) : widened<W>(&drift_[output]) * steps);
}

template <int W>
void Engine::accumulate(double step) {
  const double steps = step - std::exchange(now, step);
  const Almanac::Place& place = varies_ ? place_ahead(step + 1) : place_;
  for (std::size_t i = 0; i < circuit_->outputs; i += W) {
    simd::store(&evidence[i], reached<W>(i, place, steps));
  }
  if (varies_) enter<W>(place, 0);
}

// Outputs before the first keep the drift that they have.
template <int W>
void Engine::refresh(std::size_t first_output) {
  const Almanac& almanac = circuit_->almanac;
  end = std::min(phases_.next_change() - 1, patient_until_);
  if (almanac.is_used()) page_ = phases_.page();
  for (std::size_t i = 0; i < circuit_->outputs; i += kFloats<W>) {
    const auto sum = load<W>(&sum_[i]), floor = load<W>(&floors_[i]);
    const Lanes<W> steady = sum < kShut / 2 ? floor * kLeak : floor;
    const Lanes<W> open = sum < kShut / 2 ? 0 : Lanes<W>{} + 1;
    const Lanes<W> sure = sum > kSure / 2 ? Lanes<W>{} + kSureDrift : 0;
    if (almanac.is_used()) {
      const auto peak = sum + load<W>(&almanac.peaks[page_ * sum_.size() + i]);
      simd::store(&peak_[i], open * exp(clamped(peak, kLeastLogDrift, kMostLogPeak)));
      simd::store(&steady_[i], steady + sure);
    } else {
      const Lanes<W> drift =
          open * exp(clamped(sum, kLeastLogDrift, kMostLogDrift)) + steady + sure;
      if (i >= first_output) {
        simd::store(&drift_[i], drift);
      } else {
        const auto kept = numbered<W>(i) < static_cast<float>(first_output);
        simd::store(&drift_[i], kept ? load<W>(&drift_[i]) : drift);
      }
    }
  }
  if (almanac.is_used()) enter<W>(place_ahead(now + 1), first_output);
}

template <int W>
void Engine::enter(const Almanac::Place& place, std::size_t first_output) {
  const Almanac& almanac = circuit_->almanac;
  place_ = place;
  varies_ = end - now > almanac.length(place.cell) - place.into;
  const double* gains = almanac.gains(almanac.slot(page_, place.cell));
  std::size_t i = first_output;
  for (; i % W != 0 && i < circuit_->outputs; ++i) {
    drift_[i] = static_cast<float>(peak_[i] * gains[i] + steady_[i]);
  }
  for (; i < circuit_->outputs; i += W) {
    const auto drift = widened<W>(&peak_[i]) * simd::load<W>(gains + i) + widened<W>(&steady_[i]);
    simd::store(&drift_[i], __builtin_convertvector(drift, simd::Lanes<W, float>));
  }
}

void Engine::raise_floors() {
  patient_until_ = kNever;
  for (const auto [output, steps, floor] : circuit_->patiences) {
    const double until = memory->awaits(output) ? memory->waits_since(output) + steps : kNever;
    floors_[output] = now < until ? circuit_->floors[output] : floor;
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

// It skips whole periods, and then bisects the cells of the next.
double Engine::varying_wait(std::size_t output) const {
  const Almanac& almanac = circuit_->almanac;
  const double period = almanac.starts.back(), wanted = need[output] - evidence[output];
  Almanac::Place place = place_;
  ++place.turns;
  const double skipped = std::floor(wanted / gathered<1>(output, place, period)[0]);
  double steps = 0;
  const auto by_start_of = [&](std::size_t cell) {  // which may be of the period after
    const bool next = cell >= almanac.cells();
    place = {place_.turns + skipped + next, cell - next * almanac.cells(), 0};
    steps = (skipped + next) * period + almanac.starts[place.cell] - almanac.starts[place_.cell] -
            place_.into;
    return peak_[output] * almanac.between<1>(page_, output, place_, place)[0] +
           steady_[output] * steps;
  };
  std::size_t cell = place_.cell;
  for (std::size_t count = almanac.cells() + 1; count > 1; count -= count / 2) {
    if (by_start_of(cell + count / 2) < wanted) cell += count / 2;
  }
  const double left = wanted - by_start_of(cell);
  const double gain = almanac.gains(almanac.slot(page_, place.cell))[output];
  return steps + std::min(std::ceil(left / (peak_[output] * gain + steady_[output])),
                          almanac.length(place.cell));
}

template <int W>
double Engine::first_crossing(double last) {
  const double steps = std::min({last, end, kFarthest}) - now;
  double first = kNever;
  const auto cross = [&](std::size_t output, double wait) {
    const double step = now + std::clamp(wait, 1.0, steps);
    if (step < first) first = step, crossed.clear();
    if (step == first) crossed.push_back(static_cast<int>(output));
  };
  if (steps <= 0) return first;
  const Almanac::Place& place = varies_ ? place_ahead(now + steps + 1) : place_;
  for (std::size_t i = 0; i < circuit_->outputs; i += W) {
    unsigned bits = simd::at_least(reached<W>(i, place, steps), simd::load<W>(&need[i]));
    for (; bits; bits &= bits - 1) {
      const std::size_t output = i + std::countr_zero(bits);
      const double wanted = need[output] - evidence[output];
      if (wanted > 0) {
        cross(output, varies_ ? varying_wait(output) : std::ceil(wanted / drift_[output]));
      } else {
        cross(output, 1);
      }
    }
  }
  return first;
}

Engine::Engine(const Circuit& circuit, Memory& past, double step)
    : memory(&past),
      now(step),
      evidence(circuit.width()),
      need(circuit.width(), kNever),
      circuit_(&circuit),
      phases_(circuit),
      sum_(circuit.width()),
      drift_(sum_),
      floors_(circuit.floors) {
  if (circuit.almanac.is_used()) peak_ = steady_ = sum_;
  raise_floors();
  simd::dispatch([&]<int W>() {
    phases_.restart<W>(*memory, now + 1, mover<W>());
    refresh<W>();
  });
}

double Engine::drift_at(std::size_t output, double step) const {
  if (!varies_) return drift_[output];
  const Almanac& almanac = circuit_->almanac;
  return peak_[output] * almanac.gains(almanac.slot(page_, place_of(step).cell))[output] +
         steady_[output];
}

std::size_t Engine::row_at(std::size_t table, double step) const {
  const Almanac& almanac = circuit_->almanac;
  const auto place = std::ranges::find(almanac.tables, table);
  if (place == almanac.tables.end()) return phases_.rows()[table];
  return almanac.rows(almanac.slot(page_, place_of(step).cell))[place - almanac.tables.begin()];
}

double Engine::run(double last, double safe) {
  return simd::dispatch([&]<int W>() {
    for (int segments = 0;; advance<W>()) {
      const double step = first_crossing<W>(last);
      if (step < kNever || end >= safe || ++segments == kLongestRun) return step;
    }
  });
}

void Engine::next_segment() {
  simd::dispatch([&]<int W>() { advance<W>(); });
}

void Engine::stand(double step) {
  if (step > now) step < end ? accumulate<2>(step) : next_segment();
}

int Engine::note(double step, int mark) {
  const bool own = circuit_->is_output(mark), links = circuit_->links(mark);
  memory->note(step, mark);
  simd::dispatch([&]<int W>() {
    if (step - own > now) accumulate<W>(step - own);
    phases_.after<W>(mark, *memory, links ? step : step + 1, mover<W>());
    if (now == end) phases_.change<W>(*memory, now + 1, mover<W>());
    raise_floors();
    if (links || !own) refresh<W>(own ? mark + 1 : 0);
  });
  if (!own) return -1;
  const int next = circuit_->following(mark);
  end = step, varies_ = false;
  evidence[mark] = evidence[next] = drift_[mark] = drift_[next] = 0;
  need[mark] = kNever;
  return next;
}

// Periodic timers change phase for ever, so after a long run the rest goes at the mean hazard.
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
