#pragma once

#include <cmath>
#include <functional>
#include <numeric>

#include "check.hpp"
#include "ltddm/timer_net.hpp"
#include "rhythms.hpp"
#include "timer_net/fit/base.hpp"
#include "timer_net/run/track.hpp"
#include "timer_net/timers/memory.hpp"

// The hidden-timer network by its definition, a step at a time, and the data on which it is tested.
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

// Calls `visit(memory, step, first, last)` at each step but the first, which is given. The outputs
// from `first` up to `last` then have their turns. The memory holds the stimuli up to that step,
// the streams up to the one before, and in a chain the switches of the outputs before `first`.
inline void walk(const Circuit& circuit, const Calendar& calendar, const Sequence& data,
                 const std::function<void(const Memory&, Step, int, int)>& visit) {
  const int outputs = static_cast<int>(circuit.outputs);
  Memory memory(circuit, circuit.timers);
  memory.place(calendar, data.first);
  memory.supply = {&data.details};
  for (Step step = -1; step < data.length; ++step) {
    int first = 0;
    for (int index = 0; const Mark& mark : circuit.marks) {
      const bool stimulus = mark.source >= std::ssize(data.streams);
      const bool came = comes(mark, data, step + stimulus), own = index < outputs;
      const bool ends_turn = circuit.chained ? came || index + 1 == outputs : index == 0;
      if (step > 0 && own && ends_turn) {
        const int last = circuit.chained ? index + 1 : outputs;
        visit(memory, step, std::exchange(first, last), last);
      }
      if (came) memory.note(step, index);
      ++index;
    }
  }
}

inline double value_of(const Reading& reading, double step) {
  return reading.scale > 0 ? (step - reading.origin) / reading.scale : reading.origin;
}

// The present row of each table, from dials that are read afresh.
inline std::vector<std::size_t> rows_at(const Circuit& circuit, const Memory& memory, Step step) {
  std::vector<std::size_t> phases, rows;
  for (const Timer& timer : circuit.timers) {
    const auto [origin, scale, until] = memory.read(phases.size(), timer.dial, step);
    std::size_t reached = 0;
    for (const float edge : timer.edges) {
      reached += scale > 0 ? origin + edge * scale <= step : edge <= static_cast<float>(origin);
    }
    phases.push_back(reached);
  }
  for (const auto& [along, across, first_row] : circuit.tables) {
    rows.push_back(first_row + phases[across] * circuit.timers[along].phases() + phases[along]);
  }
  return rows;
}

inline double log_drift(const Circuit& circuit, std::span<const std::size_t> rows, int output) {
  double sum = 0;
  for (const std::size_t row : rows) sum += circuit.gains[row * circuit.width() + output];
  return sum;
}

// Steps from 29 March 2024, in central Europe. Within 200 of them the clocks go forward, and a week
// and a month end. An almanac can keep half hours, but the change is no whole number of odd steps.
inline constexpr double kHalfHour = 1800, kOddStep = 1500;
inline Calendar spring(double step) {
  constexpr double kEasterMonday = 19814;
  const Known known{{5, 40, 41, 90, 170}, {{false, true}, {1.5, 0, -2, 1, 7, 2, 0.5, 1}}};
  return {{true, {1711846800}, {3600, 7200}}, 1711670400, step, {kEasterMonday}, known};
}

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
// Each beat brings a number and a category.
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
  data.details.features.nominal = {false, true};
  for (std::size_t i = 0; i < beat.size(); i += 2) {
    data.details.rows.push_back({beat[i], 0, 1});
    for (const std::size_t count : {10, 3}) {
      data.details.features.cells.push_back(static_cast<float>(random.below(count)));
    }
  }
  return data;
}

// A circuit for some streams with only its base rates and gates, and the data as it hears that.
struct Plain {
  Plain(const Sequence& data, const std::vector<int>& streams, std::span<const Lasting> lasting)
      : circuit(blank_circuit({&streams, 1}, stimuli_of(data), lasting)),
        track(make_track(circuit, data)),
        past(circuit, {&track, 1}, calendar) {
    set_base(circuit, past, lasting);
  }
  Plain(const Plain&) = delete;

  static std::vector<int> stimuli_of(const Sequence& data) {
    std::vector<int> sources(data.stimuli.size());
    std::iota(sources.begin(), sources.end(), static_cast<int>(data.streams.size()));
    return sources;
  }

  const Calendar calendar{};
  Circuit circuit;
  const Track track;
  const Past past;
};

// Adds a table with log gains of up to half of `range` either way.
inline void add_random_table(Circuit& circuit, const Timer& along, const Timer& across, float range,
                             Random& random) {
  for (std::size_t row = circuit.add(along, across).first_row; row < circuit.rows(); ++row) {
    for (std::size_t output = 0; output < circuit.outputs; ++output) {
      circuit.gains[row * circuit.width() + output] =
          quantized(range * static_cast<float>(random.uniform() - 0.5));
    }
  }
}

// Each form of each primitive, with no other numbers.
inline std::vector<Dial> every_form() {
  std::vector<Dial> dials;
  const auto add = [&](int primitive, std::span<const Kind> kinds) {
    for (int form = 0; form < std::ssize(kinds); ++form) dials.push_back({primitive, form});
  };
  [&]<class... All>(std::tuple<All...>*) {
    (add(All::kNumber, All::kKinds), ...);
  }(static_cast<Primitives*>(nullptr));
  return dials;
}

struct Scramble {
  int copies = 1;  // of each kind of dial
  double step = kOddStep;
  bool chained = true;
  float range = 0.5f;  // of each table's log gains
};

// Gives a circuit every kind of dial, some of them in pairs, with random gains. Edges are readings
// from the data, so that each timer changes phase and some land on ties.
inline void add_every_dial(Circuit& circuit, const Sequence& data, Scramble how, Random& random) {
  constexpr float kPeriod = 11.3f, kSlack = 2.5f;
  constexpr int kBeats = 6;
  std::vector<float> pattern(kBeats * circuit.marks.size());
  for (float& log : pattern) log = static_cast<float>(random.uniform());
  circuit.pattern = std::make_shared<const std::vector<float>>(pattern);

  Circuit bare = circuit;
  bare.timers.clear();
  for (const Dial& form : every_form()) {
    const auto is = [&](int primitive, int own) { return form == Dial{primitive, own}; };
    for (int found = 0; found < how.copies && form != Dial{};) {
      const auto mark = [&] { return static_cast<int>(random.below(circuit.marks.size())); };
      const auto term = [&](bool counted) {
        return Term{static_cast<std::int16_t>(mark()), counted, 1.5f};
      };
      Dial dial{form.primitive, form.form, mark(), kPeriod, mark(), kSlack};
      if (form.primitive == Length::kNumber) dial.slack = 12 * kSlack, dial.offset = kSlack;
      if (is(Cycle::kNumber, Cycle::kBar)) dial.of = kBeats;
      if (is(Wall::kNumber, Wall::kOwnTime)) dial.period = kDay, dial.slack = kHour / 3;
      if (is(Counter::kNumber, Counter::kTotal)) {
        dial.terms = {term(true), term(false), {-1, false, found / 4.f}};
      }
      if (form.has(kGiven) || form.primitive == Feature::kNumber) dial.of = form.has(kNominal);
      if (is(Feature::kNumber, Feature::kSinceHigh)) dial.offset = 2 * kSlack;
      if (can_read(dial, circuit)) bare.timers.push_back({dial}), ++found;
    }
  }
  std::vector<std::vector<float>> seen(bare.timers.size());
  walk(bare, spring(how.step), data, [&](const Memory& memory, Step step, int, int) {
    for (std::size_t i = 0; i < seen.size() && step % 7 == 0; ++i) {
      const Dial& dial = bare.timers[i].dial;
      double reading = value_of(memory.read(i, dial, step), step);
      // The almanac rounds in its own way, so as in training its edges lie between readings.
      if (Wall::weekly_period(dial) > 0 && dial.has(kRuns)) reading += how.step / 2;
      if (reading < kNever) seen[i].push_back(static_cast<float>(reading));
    }
  });
  for (std::size_t i = 0; i < seen.size(); ++i) {
    std::vector<float>& edges = bare.timers[i].edges;
    for (int k = 0; k < 3 && !seen[i].empty(); ++k) {
      edges.push_back(seen[i][random.below(seen[i].size())]);
    }
    if (i % 2) edges.push_back(kNoReading);
    std::ranges::sort(edges);
    const Timer across = i % 5 == 4 ? bare.timers[random.below(i)] : Timer{};
    add_random_table(circuit, bare.timers[i], across, how.range, random);
  }
}

// A network for households like this one, with one circuit that has every kind of dial.
inline Network scrambled(const Sequence& data, Scramble how, std::uint64_t seed) {
  Network network(Cues::all, data.streams.size(), data.stimuli.size(), spring(how.step));
  std::ranges::fill(network.lasting, Lasting::kAnyTime);
  network.lasting[0] = network.lasting[3] = network.lasting[network.streams] = Lasting::kOneStep;
  network.lasting[2] = Lasting::kMostlyOneStep;
  std::vector<int> streams(network.streams);
  std::iota(streams.begin(), streams.end(), 0);
  Circuit circuit = Plain(data, streams, network.lasting).circuit;
  circuit.chained = how.chained;
  circuit.examples = network.examples =
      std::make_shared<Examples>(std::span(&data, 1), network.streams);
  Random random(seed, 1);
  add_every_dial(circuit, data, how, random);
  circuit.patiences = {{0, 9, 0.2f}, {1, 12, 0.15f}, {2, 3, 0.6f}};
  circuit.wire(*network.calendar);
  circuit.find_cues(network.streams);
  CHECK(circuit.almanac.is_used() == (how.step == kHalfHour));
  network.circuits = {std::make_shared<Circuit>(circuit)};
  return network;
}

// Half hours in which two streams of instants and one that lasts switch seldom, and often together.
// All are silent for more than two weeks, before which the clocks change.
inline Sequence quiet_weeks(std::uint64_t seed) {
  constexpr Step kLength = 1500, kSilentFrom = 400, kSilentUntil = 1150;
  Random random(seed, 0);
  Sequence data{kLength, std::vector<Stream>(3), {}};
  for (Step step = 1; step < kLength; ++step) {
    if ((step > kSilentFrom && step < kSilentUntil) || !random.chance(0.04)) continue;
    for (int stream = 0; stream < 3; ++stream) {
      if (random.chance(0.5)) add_event(data.streams[stream], step, stream == 2 ? 9 : 1, kLength);
    }
  }
  return data;
}

// A network for those weeks, with so few timers that a wait leaps over whole periods of its
// almanac. That has several pages, one set of which is turned within a step.
inline Network on_the_wall(const Sequence& data, bool weekly, std::uint64_t seed) {
  Network network(Cues::all, 3, 0, spring(kHalfHour));
  network.lasting[2] = Lasting::kAnyTime;
  Circuit circuit = Plain(data, {0, 1, 2}, network.lasting).circuit;
  const auto wall = [](Wall::Form form, std::vector<float> hours) {
    for (float& edge : hours) edge = (edge + 0.25f) * static_cast<float>(kHour);
    return Timer{{Wall::kNumber, form}, hours};
  };
  Random random(seed, 1);
  const auto add = [&](const Timer& along, const Timer& across) {
    add_random_table(circuit, along, across, 1, random);
  };
  add(wall(Wall::kTimeOfHour, {0}), {});
  add(wall(Wall::kTimeOfDay, {2, 7, 8, 19}), {Clock::since(0), {20.5f}});
  add({Latest::in_step(), {0.5f, 1.5f, 3.5f}}, wall(Wall::kTimeOfDay, {12}));
  if (weekly) {
    add(wall(Wall::kTimeOfWeek, {30, 100, 150}), {});
    add(wall(Wall::kTimeOfDay, {9}), {{Wall::kNumber, Wall::kWeekday}, {1.5f, 5.5f}});
  }
  circuit.wire(*network.calendar);
  circuit.find_cues(network.streams);
  CHECK(circuit.almanac.pages == 8);
  network.circuits = {std::make_shared<Circuit>(circuit)};
  return network;
}

}  // namespace ltddm::timer_net
