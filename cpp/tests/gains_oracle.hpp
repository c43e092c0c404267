#pragma once

#include <cmath>
#include <functional>

#include "ltddm/timer_net.hpp"
#include "rhythms.hpp"
#include "timer_net/fit/plain.hpp"
#include "timer_net/run/track.hpp"
#include "timer_net/timers/memory.hpp"

// The gain network by its definition, a step at a time, and the data on which it is tested.
namespace ltddm::timer_net {

inline bool near(double a, double b, double tolerance) {
  return std::abs(a - b) <= tolerance * (1 + std::abs(b));
}

// Whether a mark comes at a step.
inline bool comes(const Mark& mark, const Sequence& data, Step step) {
  const Stream& source = source_of(data, mark.source);
  const bool on = on_at(source, step);
  return mark.partner < 0 ? on : on != mark.ends && on != on_at(source, step - 1);
}

// Calls `visit(memory, step)` at each step but the first, which is given. The memory holds the
// stimuli up to that step, and the streams up to the one before.
inline void walk(const Circuit& circuit, const Calendar& calendar, const Sequence& data,
                 const std::function<void(const Memory&, Step)>& visit) {
  Memory memory(circuit, circuit.timers);
  memory.place(calendar, static_cast<double>(data.first));
  for (Step step = 0; step < data.length; ++step) {
    for (int index = 0; const Mark& mark : circuit.marks) {
      const bool stimulus = mark.source >= std::ssize(data.streams);
      if (comes(mark, data, stimulus ? step : step - 1)) memory.note(step - 1, index);
      ++index;
    }
    if (step > 0) visit(memory, step);
  }
}

inline double reading_at(const Memory& memory, Dial dial, Step step) {
  const Reading reading = memory.read(dial, step);
  return reading.scale > 0 ? (step - reading.origin) / reading.scale : reading.origin;
}

// The present row of each table, from dials that are read afresh.
inline std::vector<std::size_t> rows_at(const Circuit& circuit, const Memory& memory, Step step) {
  std::vector<std::size_t> phases, rows;
  for (const Timer& timer : circuit.timers) {
    const auto [origin, scale, until] = memory.read(timer.dial, step);
    std::size_t reached = 0;
    for (const float edge : timer.edges) {
      reached += scale > 0 ? origin + edge * scale <= step : edge <= static_cast<float>(origin);
    }
    phases.push_back(reached);
  }
  for (const auto& [along, across, first_row, idle_rows] : circuit.tables) {
    rows.push_back(first_row + phases[across] * circuit.timers[along].phases() + phases[along]);
  }
  return rows;
}

inline double log_drift(const Circuit& circuit, std::span<const std::size_t> rows, int output) {
  double sum = 0;
  for (const std::size_t row : rows) sum += circuit.gains[row * circuit.width() + output];
  return sum;
}

// Steps of 25 minutes from 29 March 2024, in central Europe. Within 200 of them the clocks go
// forward, and a week and a month end.
inline Calendar spring() { return {{true, {1711846800}, {3600, 7200}}, 1711670400, 1500}; }

// Adds an event to a stream, if it begins after the last one has ended, and ends within the data.
inline void add_event(Stream& stream, Step begin, Step steps, Step length) {
  if ((stream.empty() || begin > stream.back()) && begin + steps < length) {
    stream.insert(stream.end(), {begin, begin + steps});
  }
}

inline Stream random_instants(Step length, double chance, Random& random) {
  Stream stream;
  for (Step step = 0; step < length; ++step) {
    if (random.chance(chance)) add_event(stream, step, 1, length);
  }
  return stream;
}

// The streams are a limping beat, a lamp that follows it, a response to a stimulus that now and
// then lasts two steps, a daily job, and some that flicker. The stimuli are instants and a flicker.
inline Sequence household(Step length, std::size_t flickers, std::uint64_t seed) {
  constexpr double kStepsInDay = 57.6;
  Random random(seed, 0);
  const auto jitter = [&] { return static_cast<Step>(random.below(2)); };
  Stream beat, lamp, response, job;
  for (Step step = jitter(), count = 0; step < length; step += (++count % 3 ? 8 : 17) + jitter()) {
    add_event(beat, step, 1, length);
    if (random.chance(0.6)) add_event(lamp, step + 2 + jitter(), 3 + jitter(), length);
  }
  const Stream bell = random_instants(length, 0.08, random);
  for (std::size_t i = 0; i < bell.size(); i += 2) {
    add_event(response, bell[i] + 3 * jitter(), i % 32 == 30 ? 2 : 1, length);
  }
  for (double step = 20; step < length; step += kStepsInDay) add_event(job, step, 1, length);
  Sequence data{length, {beat, lamp, response, job}, {bell, flicker(length, 0.1, random)}};
  while (flickers-- > 0) data.streams.push_back(flicker(length, 0.05, random));
  return data;
}

// A circuit for a household that reads every kind of dial, some of them in pairs, with random
// gains. Edges are readings from the data, so that each timer changes phase and some land on ties.
inline Circuit every_dial(const Sequence& data, std::span<const Lasting> lasting, int copies,
                          Random& random) {
  constexpr float kPeriod = 11.3f, kSlack = 2.5f, kGainRange = 0.5f;
  constexpr int kBeats = 6;
  std::vector<int> sources;
  while (sources.size() < lasting.size()) sources.push_back(static_cast<int>(sources.size()));
  Circuit circuit = blank_circuit(std::span(sources).first(data.streams.size()),
                                  std::span(sources).subspan(data.streams.size()), lasting);
  const Track track = make_track(circuit, data);
  set_base(circuit, {&track, 1}, lasting);

  std::vector<float> pattern(kBeats * circuit.marks.size());
  for (float& log : pattern) log = static_cast<float>(random.uniform());
  circuit.pattern = std::make_shared<const std::vector<float>>(pattern);

  Circuit bare = circuit;
  bare.timers.clear();
  for (int kind = 1; kind <= static_cast<int>(kLastReads); ++kind) {
    const auto reads = static_cast<Reads>(kind);
    for (int found = 0; found < copies;) {
      const auto mark = [&] { return static_cast<int>(random.below(circuit.marks.size())); };
      Dial dial{reads, reads == Reads::kBar ? kBeats : mark(), kPeriod, mark(), kSlack};
      const auto term = [&](bool counted) {
        return Term{static_cast<std::int16_t>(mark()), counted, 1.5f};
      };
      if (reads == Reads::kTotal) dial.terms = {term(true), term(false), {-1, false, found / 4.f}};
      if (Memory::can_read(dial, circuit.marks)) bare.timers.push_back({dial, {}}), ++found;
    }
  }
  std::vector<std::vector<float>> seen(bare.timers.size());
  walk(bare, spring(), data, [&](const Memory& memory, Step step) {
    for (std::size_t i = 0; i < seen.size() && step % 7 == 0; ++i) {
      const double reading = reading_at(memory, bare.timers[i].dial, step);
      if (reading < kNever) seen[i].push_back(static_cast<float>(reading));
    }
  });
  for (std::size_t i = 0; i < seen.size(); ++i) {
    std::vector<float>& edges = bare.timers[i].edges;
    for (int k = 0; k < 3 && !seen[i].empty(); ++k) {
      edges.push_back(seen[i][random.below(seen[i].size())]);
    }
    if (i % 2) edges.push_back(std::numeric_limits<float>::max());
    std::ranges::sort(edges);
    const Table table =
        circuit.add(bare.timers[i], i % 5 == 4 ? bare.timers[random.below(i)] : Timer{});
    for (std::size_t row = table.first_row; row < circuit.rows(); ++row) {
      for (std::size_t output = 0; output < circuit.outputs; ++output) {
        circuit.gains[row * circuit.width() + output] =
            quantized(kGainRange * static_cast<float>(random.uniform() - 0.5));
      }
    }
  }
  circuit.patiences = {{0, 9}, {1, 12}, {2, 3}};
  circuit.ties = {{0, 3, 0.5}};
  circuit.rivals = {{1, 4}};
  circuit.relays = {{2}};
  circuit.wire();
  return circuit;
}

// A network for households like this one, whose circuit is `every_dial`.
inline Network scrambled(const Sequence& data, int copies, std::uint64_t seed) {
  Network network(Cues::all, data.streams.size(), data.stimuli.size(), spring());
  std::ranges::fill(network.lasting, Lasting::kAnyTime);
  network.lasting[0] = network.lasting[3] = network.lasting[network.streams] = Lasting::kOneStep;
  network.lasting[2] = Lasting::kMostlyOneStep;
  Random random(seed, 1);
  network.circuits = {std::make_shared<Circuit>(every_dial(data, network.lasting, copies, random))};
  return network;
}

}  // namespace ltddm::timer_net
