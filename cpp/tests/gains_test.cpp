// The engine and verbs of the gain network, against its definition.
#include <ctime>
#include <map>
#include <set>

#include "check.hpp"
#include "gains_oracle.hpp"
#include "timer_net/fit/ties.hpp"
#include "timer_net/run/threshold.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kTolerance = 1e-4;  // the engine's drift is a float, from a short polynomial

double drift_of(const Circuit& circuit, const Memory& memory, Step step,
                std::span<const std::size_t> rows, int output) {
  const double sum = log_drift(circuit, rows, output);
  double floor = circuit.floors[output];
  for (const Patience patience : circuit.patiences) {
    const bool overdue =
        memory.awaits(output) && step > memory.waits_since(output) + patience.steps;
    if (patience.output == output && overdue) floor = Patience::kSwitches / patience.steps;
  }
  if (sum < kShut / 2) return floor * 0x1p-16;
  return std::exp(std::clamp<double>(sum, kLeastLogDrift, kMostLogDrift)) + floor;
}

// The chance that a threshold is above this evidence.
double outlasts(double evidence) {
  using threshold::kOverdue, threshold::kTail;
  if (evidence <= kOverdue) return std::exp(-evidence);
  return std::exp(-kOverdue) * std::pow(1 + (evidence - kOverdue) / kTail, -kTail);
}

struct Oracle {
  // A span's evidence at each step from `begin`. Past its switch, it is as though nothing happened.
  struct Course {
    Step begin = 0;
    std::vector<double> evidence{0};
  };

  Oracle(const Network& network, const Sequence& data) {
    for (const auto& circuit : network.circuits) run(*circuit, *network.calendar, data);
    std::ranges::stable_sort(switches, {},
                             [](const Surprise& row) { return std::pair(row.step, row.stream); });
  }

  void run(const Circuit& circuit, const Calendar& calendar, const Sequence& data) {
    constexpr Step kRunOn = 6;
    const int outputs = static_cast<int>(circuit.outputs);
    std::vector<Course> open(outputs);
    walk(circuit, calendar, data, [&](const Memory& memory, Step step) {
      const auto rows = rows_at(circuit, memory, step);
      for (int output = 0; output < outputs; ++output) {
        auto& evidence = open[output].evidence;
        evidence.push_back(evidence.back() + drift_of(circuit, memory, step, rows, output));
      }
      std::vector<int> restarted;
      for (int output = 0; output < outputs; ++output) {
        const Mark& mark = circuit.marks[output];
        if (!comes(mark, data, step)) continue;
        auto& evidence = open[output].evidence;
        add_switch(mark, data, step, outlasts(evidence.end()[-2]), outlasts(evidence.back()));
        for (Step on = step + 1; on <= step + kRunOn && evidence.back() < 1; ++on) {
          const double wait = circuit.mean_wait(output);
          const bool timed =
              on - step <= std::ceil(wait) || circuit.is_alone(output, data.streams.size());
          evidence.push_back(
              evidence.back() +
              (timed ? drift_of(circuit, memory, on, rows_at(circuit, memory, on), output)
                     : 1 / wait));
        }
        courses[{mark.source, step}] = open[output];
        restarted.push_back(mark.partner < 0 ? output : mark.partner);
      }
      for (const int output : restarted) open[output] = {step};
    });
    for (int output = 0; output < outputs; ++output) {
      const Mark& mark = circuit.marks[output];
      if (mark.partner < 0 || mark.ends == on_at(data.streams[mark.source], data.length - 1)) {
        log_likelihood += std::log(outlasts(open[output].evidence.back()));
      }
    }
  }

  void add_switch(const Mark& mark, const Sequence& data, Step step, double before, double after) {
    Surprise row{mark.source, mark.ends, static_cast<double>(step), -std::log(before - after),
                 1 - (before + after) / 2};
    // An instant that follows another at once is told as the late end of their one ON span.
    if (mark.partner < 0 && comes(mark, data, step - 1)) {
      row.on = true, row.step = std::min(step + 1, data.length - 1), row.quantile = (1 + after) / 2;
    }
    log_likelihood -= row.nats;
    switches.push_back(row);
  }

  double log_likelihood = 0;
  std::vector<Surprise> switches;
  std::map<std::pair<std::int64_t, Step>, Course> courses;  // by stream, and step of the switch
};

void equals_the_oracle(const Network& network, const Sequence& data) {
  const Oracle oracle(network, data);
  State state;
  const Assessment found = assess(network, data, state);
  CHECK(near(found.log_likelihood, oracle.log_likelihood, kTolerance / 10));
  CHECK(found.switches.size() == oracle.switches.size());
  for (std::size_t i = 0; const Surprise& row : found.switches) {
    const Surprise& right = oracle.switches[i++];
    CHECK(row.stream == right.stream && row.on == right.on && row.step == right.step);
    CHECK(near(row.nats, right.nats, kTolerance) && near(row.quantile, right.quantile, kTolerance));
  }

  const double low = std::log(2) - kTolerance, high = std::log(2) + kTolerance;
  int early = 0, late = 0;
  for (const Span& span : predict(network, data, state = {})) {
    const bool instant = span.on && network.lasting[span.stream] != Lasting::kAnyTime;
    if (instant || !(span.actual > 0)) continue;
    const auto& [begin, evidence] = oracle.courses.at({span.stream, span.actual});
    if (span.predicted - begin >= evidence.size()) {
      CHECK(evidence.back() < high);
      continue;
    }
    const auto crossing = static_cast<std::size_t>(span.predicted - begin);
    CHECK(evidence[crossing] > low);
    CHECK(evidence[crossing - 1] < high || span.predicted == span.begin + 1);
    early += span.predicted<span.actual, late += span.predicted> span.actual;
  }
  CHECK(early > 0 && late > 0);
}

struct Saved {
  Saved(Network network, State own) {
    FieldWriter first, second;
    network.fields(first);
    state_fields(second, network, own);
    parts = {first.fields, second.fields};
  }

  std::pair<Network, State> load(const Network& like) const {
    Network network(like.cues, like.streams, like.lasting.size() - like.streams);
    State state;
    FieldReader first(parts[0]), second(parts[1]);
    network.fields(first), first.finish();
    state_fields(second, network, state), second.finish();
    return {network, state};
  }

  bool operator==(const Saved&) const = default;
  std::array<Fields, 2> parts;
};

// The rest of the data goes on from a state that has been saved and loaded.
void chunks_equal_one_pass(const Network& network, const Sequence& data) {
  struct Results {
    void add(const Network& own, const Sequence& chunk, Step begin) {
      State before = state;
      const Assessment found = assess(own, chunk, state);
      log_likelihood += found.log_likelihood;
      for (const Surprise& row : found.switches) nats.insert(row.nats);
      // Replaying leaves out the forecast of open spans, which is most of what `predict` costs.
      std::vector<Step> probes;
      for (Step step = 0; step < chunk.length; ++step) {
        if ((begin + step) % 5 == 0) probes.push_back(step);
      }
      const auto traces = replay(own, chunk, before, probes).evidence;
      evidence.resize(traces.size());
      for (std::size_t i = 0; i < traces.size(); ++i) {
        evidence[i].insert(evidence[i].end(), traces[i].begin(), traces[i].end());
      }
    }

    State state;
    double log_likelihood = 0;
    std::multiset<double> nats;
    std::vector<std::vector<double>> evidence;
  } whole, chunked;

  whole.add(network, data, 0);
  Random random(0, 0);
  Network loaded = network;
  for (Step begin = 0, end, count = 0; begin < data.length; begin = end) {
    end = std::min<Step>(begin + 1 + random.log_below(60), data.length);
    chunked.add(loaded, part_of(data, begin, end), begin);
    if (++count == 6) std::tie(loaded, chunked.state) = Saved(loaded, chunked.state).load(network);
  }
  CHECK(near(chunked.log_likelihood, whole.log_likelihood, 1e-12));
  CHECK(chunked.nats == whole.nats);
  CHECK(chunked.evidence == whole.evidence);
  CHECK(Saved(loaded, chunked.state) == Saved(network, whole.state));
}

// The second has more timers than one word of bits, and the third more outputs than one register.
void every_kind_of_dial_runs_as_defined() {
  for (std::uint64_t seed = 0; const auto& [copies, flickers] : {std::pair(1, 0), {3, 0}, {1, 7}}) {
    const Network network = scrambled(household(200, flickers, seed), copies, seed);
    Sequence data = household(200, flickers, ++seed);
    data.first = 11 * seed;
    data.streams[3] = {0, 1, 50, 53};  // a stream of instants that does not keep to one step
    equals_the_oracle(network, data);
    chunks_equal_one_pass(network, data);
  }
}

void fitted_networks_run_as_defined() {
  const Sequence training = household(700, 0, 10), data = household(300, 0, 11);
  for (const Cues cues : {Cues::all, Cues::own}) {
    Network network(cues, training.streams.size(), training.stimuli.size(), spring());
    fit(network, {&training, 1});
    CHECK(hidden_units(network) >= 3);
    equals_the_oracle(network, data);
    chunks_equal_one_pass(network, data);
  }
}

void learning_in_chunks_equals_one_pass() {
  const Sequence data = rhythm({5, 2, 9, 3, 6, 2}, 8);
  Network whole(Cues::own, 1, 0);
  const Sequence first = part_of(data, 0, 60);
  fit(whole, {&first, 1});
  State state;
  follow(whole, first, state);
  Network chunked = whole;
  State other = state;
  learn(whole, part_of(data, 60, data.length), state);
  learn(chunked, part_of(data, 60, 141), other);
  learn(chunked, part_of(data, 141, data.length - 3), other);
  learn(chunked, part_of(data, data.length - 3, data.length), other);
  CHECK(whole.fitted > 20);
  CHECK(Saved(whole, state) == Saved(chunked, other));
}

// A number that is wrong but within its range may pass. The network must then still run.
void damaged_fields_are_refused() {
  const Sequence data = household(60, 0, 0);
  const Network network = scrambled(data, 1, 0);
  State state;
  follow(network, part_of(data, 0, 55), state);
  Saved saved(network, state);
  Random random(0, 0);
  const auto loads = [&] {
    try {
      auto [loaded, own] = saved.load(network);
      CHECK(assess(loaded, part_of(data, 55, 60), own).log_likelihood <= 0);
      return true;
    } catch (const BadValue&) {
      return false;
    }
  };
  const auto damage = [&](auto& values) {
    if (values.empty()) return;
    using Value = std::ranges::range_value_t<decltype(values)>;
    const auto whole = values;
    if (random.chance(0.5)) {
      values.pop_back();
    } else if constexpr (std::is_floating_point_v<Value>) {
      values[random.below(values.size())] = std::numeric_limits<Value>::quiet_NaN();
    } else {
      values.push_back(0);
    }
    CHECK(!loads());
    values = whole;
    values[random.below(values.size())] = static_cast<Value>(random.below(4));
    loads();
    values = whole;
  };
  for (Fields& part : saved.parts) {
    for (auto& [name, column] : part) std::visit(damage, column);
  }
  CHECK(loads());
}

// The bar is played for long enough that the weights of the votes are scaled down.
void an_echo_finds_the_bar_and_follows_a_change() {
  constexpr std::pair<int, int> kHits[] = {{0, 0}, {7, 1}, {18, 0}, {31, 1}};
  Echo echo(2, 12);
  CHECK(echo.read(0, 1, 1).origin == -kNever && echo.match() == 0);
  double start = 0;
  for (const double bar : {48, 57}) {
    for (int count = 0; count < 100; ++count, start += bar) {
      for (const auto& [offset, mark] : kHits) {
        if (count == 99) CHECK(echo.read(mark, 1, start + offset - 3).origin == start + offset);
        if (count == 99) CHECK(echo.read(mark, 2, start + offset - 3).origin == start + offset);
        echo.note(start + offset, mark);
      }
    }
    CHECK(echo.match() > 0.6 && echo.hits(0) > 0.99 && echo.hits(1) > 0.99);
  }
  // It waits a little for a hit that is left out, and then looks to the next.
  const Reading missed = echo.read(0, 1, start);
  CHECK(echo.read(0, 1, missed.until - 1).origin == start);
  CHECK(echo.read(0, 1, missed.until).origin == start + 18);

  Random random(0, 0);
  for (int i = 0; i < 200; ++i) echo.note(start += 1 + random.below(24), random.below(2));
  CHECK(echo.match() < 0.4);
}

void the_law_of_the_threshold_agrees_with_itself() {
  for (const double evidence : {0.0, 1e-9, 0.5, 5.99, 6.0, 6.01, 40.0, 1e9}) {
    CHECK(near(threshold::nats(evidence), -std::log(outlasts(evidence)), 1e-9));
    CHECK(near(threshold::evidence(threshold::nats(evidence)), evidence, 1e-9));
    for (const double share : {0.001, 0.5, 0.999}) {
      const double level = threshold::quantile(share, evidence);
      CHECK(near(outlasts(level) / outlasts(evidence), 1 - share, 1e-9));
      CHECK(near(threshold::chance(level - evidence, evidence), share, 1e-9));
    }
    // A drift far below the rounding of the evidence still has its chance.
    const double late = std::max(evidence - threshold::kOverdue, 0.0);
    CHECK(near(threshold::chance(1e-20, evidence) * 1e20 * (1 + late / threshold::kTail), 1, 1e-6));
  }
  CHECK(near(threshold::quantile(0.5), threshold::kMedian, 1e-12));
}

// Two streams that each switch at a steady chance, whatever has happened.
class SteadyPair {
 public:
  static constexpr double kChances[] = {0.5, 0.2};

  SteadyPair() {
    std::ranges::fill(network_.lasting, Lasting::kMostlyOneStep);
    const int streams[] = {0, 1};
    circuit = blank_circuit(streams, {}, network_.lasting);
    const Track track = make_track(circuit, silence_);
    set_base(circuit, {&track, 1}, network_.lasting);
    for (const int output : streams) {
      circuit.gains[circuit.width() + output] = quantized(std::log(-std::log1p(-kChances[output])));
    }
  }

  // Plays them, and checks that each keeps its chance. Then it finds the circuit's ties and rivals
  // anew from what was played, and returns the share of the steps at which both switched.
  double play() {
    network_.circuits = {std::make_shared<Circuit>(circuit)};
    State state;
    const Sequence played{kLength, simulate(network_, silence_, state, 0).outputs, {}};
    double first = 0, second = 0, both = 0;
    for (Step step = 0; step < kLength; ++step) {
      const bool a = on_at(played.streams[0], step), b = on_at(played.streams[1], step);
      first += a, second += b, both += a && b;
    }
    CHECK(near(first / kLength, kChances[0], 0.01) && near(second / kLength, kChances[1], 0.01));
    const Track seen = make_track(circuit, played);
    find_ties_and_rivals(circuit, {{&seen, 1}, *network_.calendar});
    return both / kLength;
  }

  Circuit circuit;

 private:
  static constexpr Step kLength = 20'000;
  Network network_{Cues::all, 2, 0};
  const Sequence silence_{kLength, {{}, {}}, {}};
};

void a_tie_joins_switches_and_leaves_their_chances() {
  for (const double strength : {0.0, 0.5, 1.0}) {
    SteadyPair pair;
    pair.circuit.ties = {{0, 1, strength}};
    const double by_chance = pair.kChances[0] * pair.kChances[1];
    CHECK(near(pair.play(), by_chance + strength * (pair.kChances[1] - by_chance), 0.01));
    const auto& found = pair.circuit.ties;
    CHECK(strength == 0 ? found.empty()
                        : found.size() == 1 && near(found[0].strength, strength, 0.05));
    CHECK(pair.circuit.rivals.empty());
  }
}

void rivals_keep_apart_and_keep_their_chances() {
  SteadyPair pair;
  pair.circuit.rivals = {{0, 1}};
  CHECK(pair.play() == 0);
  CHECK(pair.circuit.ties.empty() && pair.circuit.rivals == std::vector<Rivals>{{0, 1}});
}

// Each dial is read only when its last reading has run out, as the engine reads it.
void the_calendar_follows_the_wall_clock_when_it_changes() {
  constexpr double kChange = 1711846800, kStep = 900;  // 01:00 UTC on Sunday 31 March 2024
  const Circuit circuit;
  for (const auto& [before, after] : {std::pair(3600., 7200.), {7200, 3600}, {-3600, -5400}}) {
    const Calendar calendar{{true, {kChange}, {before, after}}, kChange - 200 * kStep, kStep};
    Memory memory(circuit, {});
    memory.place(calendar, 50);
    std::map<Reads, Reading> held;
    for (int step = 0; step < 300; ++step) {
      const double time = calendar.origin + (50 + step) * kStep;
      const auto local = static_cast<std::time_t>(time + (time < kChange ? before : after));
      const std::tm wall = *std::gmtime(&local);
      const std::pair<Reads, int> expected[] = {
          {Reads::kTimeOfHour, 60 * wall.tm_min},
          {Reads::kTimeOfDay, 3600 * wall.tm_hour + 60 * wall.tm_min},
          {Reads::kWeekday, wall.tm_wday == 0 ? 7 : wall.tm_wday},
          {Reads::kDayOfMonth, wall.tm_mday},
          {Reads::kDaysLeft, (wall.tm_mon == 2 ? 31 : 30) - wall.tm_mday}};
      for (const auto& [reads, right] : expected) {
        if (step == 0 || step >= held[reads].until) held[reads] = memory.read({reads}, step);
        const auto [origin, scale, until] = held[reads];
        CHECK(near(scale > 0 ? (step - origin) / scale : origin, right, 1e-9));
      }
    }
  }
}

}  // namespace
}  // namespace ltddm::timer_net

int main() {
  using namespace ltddm::timer_net;
  the_law_of_the_threshold_agrees_with_itself();
  the_calendar_follows_the_wall_clock_when_it_changes();
  every_kind_of_dial_runs_as_defined();
  fitted_networks_run_as_defined();
  learning_in_chunks_equals_one_pass();
  damaged_fields_are_refused();
  a_tie_joins_switches_and_leaves_their_chances();
  rivals_keep_apart_and_keep_their_chances();
  an_echo_finds_the_bar_and_follows_a_change();
}
