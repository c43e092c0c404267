// The engine and verbs of the hidden-timer network, against its definition.
#include <map>
#include <set>

#include "check.hpp"
#include "timer_net/run/threshold.hpp"
#include "timer_net_oracle.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kTolerance = 1e-4;  // the engine's drift is a float, from a short polynomial
constexpr double kSureDrift = 1e4;

double drift_of(const Circuit& circuit, const Memory& memory, Step step,
                std::span<const std::size_t> rows, int output) {
  const double sum = log_drift(circuit, rows, output);
  double floor = circuit.floors[output];
  for (const Patience patience : circuit.patiences) {
    const bool overdue =
        memory.awaits(output) && step > memory.waits_since(output) + patience.steps;
    if (patience.output == output && overdue) floor = patience.floor;
  }
  if (sum < kShut / 2) return floor * 0x1p-16;
  if (sum > kSure / 2) return kSureDrift;
  // A running sum cannot bound the drift of each step.
  const double most = circuit.almanac.is_used() ? kNever : kMostLogDrift;
  return std::exp(std::clamp<double>(sum, kLeastLogDrift, most)) + floor;
}

// The chance that a threshold is above this evidence.
double outlasts(double evidence) {
  using threshold::kOverdue, threshold::kTail;
  if (evidence <= kOverdue) return std::exp(-evidence);
  return std::exp(-kOverdue) * std::pow(1 + (evidence - kOverdue) / kTail, -kTail);
}

struct Oracle {
  // The most evidence that a span was foreseen to have by each step from `begin`. That goes by the
  // steps before alone, and past its switch it is as though nothing happened.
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
    const int outputs = static_cast<int>(circuit.outputs);
    std::vector<Course> open(outputs);
    std::vector<double> evidence(outputs);
    Course leader;  // of the last switch in this step that no other brought about
    walk(circuit, calendar, data, [&](const Memory& memory, Step step, int first, int last) {
      const auto rows = rows_at(circuit, memory, step);
      for (int output = 0; first == 0 && output < outputs; ++output) {
        auto& foreseen = open[output].evidence;
        const double next = evidence[output] + drift_of(circuit, memory, step, rows, output);
        foreseen.push_back(std::max(foreseen.back(), next));
        if (comes(circuit.marks[output], data, step)) {
          run_on(circuit, memory, step, output, next, foreseen);
        }
      }
      for (int output = first; output < last; ++output) {
        if (open[output].begin == step) continue;  // its stream has just switched
        const Mark& mark = circuit.marks[output];
        const double before = evidence[output];
        const double after = evidence[output] += drift_of(circuit, memory, step, rows, output);
        if (!comes(mark, data, step)) continue;
        add_switch(mark, data, step, outlasts(before), outlasts(after));
        const double foreseen = open[output].evidence[step - open[output].begin];
        if (foreseen >= std::log(2) || after < std::log(2)) leader = open[output];
        courses[{mark.source, step}] = leader;
        const int next = mark.partner < 0 ? output : mark.partner;
        open[next] = {step}, evidence[next] = 0;
      }
    });
    for (int output = 0; output < outputs; ++output) {
      const Mark& mark = circuit.marks[output];
      if (mark.partner < 0 || mark.ends == on_at(data.streams[mark.source], data.length - 1)) {
        log_likelihood += std::log(outlasts(evidence[output]));
      }
    }
  }

  static void run_on(const Circuit& circuit, const Memory& memory, Step step, int output,
                     double evidence, std::vector<double>& foreseen) {
    const Step most = circuit.timers.size() < 16 ? 200 : 6;  // many timers are slow to read
    const double wait = circuit.mean_wait(output);
    for (Step on = step + 1; on <= step + most && foreseen.back() < 1; ++on) {
      const bool timed = on - step <= std::ceil(wait) || circuit.is_alone(output);
      evidence +=
          timed ? drift_of(circuit, memory, on, rows_at(circuit, memory, on), output) : 1 / wait;
      foreseen.push_back(std::max(foreseen.back(), evidence));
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

// Three copies are more timers than two words of bits, and seven flickers more outputs than one
// register.
void every_kind_of_dial_runs_as_defined() {
  const std::pair<Scramble, std::size_t> cases[] = {{{1, kOddStep, false}, 0},
                                                    {{3, kOddStep}, 0},
                                                    {{1, kOddStep}, 7},
                                                    {{1, kHalfHour, false}, 0},
                                                    {{1, kHalfHour}, 7}};
  for (std::uint64_t seed = 0; const auto& [how, flickers] : cases) {
    const Network network = scrambled(household(200, flickers, seed), how, seed);
    Sequence data = household(200, flickers, ++seed);
    data.first = 11 * seed;
    data.streams[3] = {0, 1, 50, 53};  // a stream of instants that does not keep to one step
    equals_the_oracle(network, data);
    chunks_equal_one_pass(network, data);
  }
}

void waits_leap_over_the_almanac_as_defined() {
  for (const bool weekly : {false, true}) {
    const Network network = on_the_wall(quiet_weeks(0), weekly, weekly);
    Sequence data = quiet_weeks(1 + weekly);
    data.first = -37;
    equals_the_oracle(network, data);
    chunks_equal_one_pass(network, data);
  }
}

void fitted_networks_run_as_defined() {
  const Sequence training = household(700, 0, 10), data = household(300, 0, 11);
  for (const Cues cues : {Cues::all, Cues::own}) {
    Network network(cues, training.streams.size(), training.stimuli.size(), spring(kOddStep));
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
  const Network network = scrambled(data, {}, 0);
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

// Two streams switch at steady chances, but for the second in a step in which the first has. So a
// chain can join switches, leave them be, or keep them apart.
void a_played_chain_keeps_its_chances() {
  constexpr Step kLength = 20'000;
  constexpr double kFirst = 0.5, kAlone = 0.2;
  const auto log_drift_for = [](double chance) { return std::log(-std::log1p(-chance)); };
  const Sequence silence{kLength, {{}, {}}, {}};
  for (const double joined : {0.0, kAlone, 0.7, 1.0}) {
    Network network(Cues::all, 2, 0);
    std::ranges::fill(network.lasting, Lasting::kMostlyOneStep);
    Circuit circuit = Plain(silence, {0, 1}, network.lasting).circuit;
    const std::size_t width = circuit.width();
    const std::size_t after_first = circuit.add({Latest::in_step(), {0.5f}}).first_row;
    circuit.gains[width] = quantized(log_drift_for(kFirst));
    circuit.gains[width + 1] = quantized(log_drift_for(kAlone));
    circuit.gains[after_first * width + 1] =
        quantized(std::clamp<double>(log_drift_for(joined) - log_drift_for(kAlone), kShut, kSure));
    circuit.wire(*network.calendar);
    network.circuits = {std::make_shared<Circuit>(circuit)};

    State state;
    const std::vector<Stream> played = simulate(network, silence, state, 0).outputs;
    double first = 0, alone = 0, both = 0;
    for (Step step = 0; step < kLength; ++step) {
      const bool a = on_at(played[0], step), b = on_at(played[1], step);
      first += a, alone += b && !a, both += a && b;
    }
    CHECK(near(first / kLength, kFirst, 0.01) &&
          near(alone / kLength, (1 - kFirst) * kAlone, 0.01));
    CHECK(joined == 0 || joined == 1 ? both == joined * first
                                     : near(both / kLength, kFirst * joined, 0.01));
  }
}

}  // namespace
}  // namespace ltddm::timer_net

int main() {
  using namespace ltddm::timer_net;
  the_law_of_the_threshold_agrees_with_itself();
  every_kind_of_dial_runs_as_defined();
  waits_leap_over_the_almanac_as_defined();
  fitted_networks_run_as_defined();
  learning_in_chunks_equals_one_pass();
  damaged_fields_are_refused();
  a_played_chain_keeps_its_chances();
}
