// Prints a hash of what each trainer and verb gives, for `make test-platforms` to compare between
// compilers and processors. By itself it checks that the number of threads changes nothing.
#include <bit>
#include <cinttypes>
#include <set>

#include "check.hpp"
#include "ltddm/explanation.hpp"
#include "ltddm/fields.hpp"
#include "ltddm/forecaster.hpp"
#include "ltddm/likelihood.hpp"
#include "ltddm/paper.hpp"
#include "ltddm/run.hpp"
#include "ltddm/timer_net.hpp"
#include "rhythms.hpp"

using namespace ltddm;

namespace {

struct Hash {
  std::uint64_t bits = 0;

  void add(auto... values) {
    ((bits = Random::mix(bits + 1 + std::bit_cast<std::uint64_t>(static_cast<double>(values)))),
     ...);
  }
};

// Four streams that flicker, and one that follows the first.
Sequence sample() {
  constexpr Step kLength = 300;
  Random random(0, 0);
  Sequence data{kLength + 3, std::vector<Stream>(4), {}};
  for (Stream& stream : data.streams) stream = flicker(kLength, 0.06, random);
  data.streams.push_back(data.streams[0]);
  for (Step& step : data.streams.back()) step += 3;
  return data;
}

constexpr Step kStepsInDay = 144;  // in steps of ten minutes
constexpr double kStepSeconds = 600, kNewYear = 1'704'067'200;
const Calendar kCalendar{{true, {kNewYear + 14 * 86400}, {0, 3600}}, kNewYear, kStepSeconds};

// Weeks in which timers of many kinds have something to find: a nightly job, visits in working
// hours, a pump with two intervals in turn, and food that comes as a tone stops.
Sequence weeks(Step count, std::uint64_t seed) {
  Random random(seed, 0);
  Sequence data{count * 7 * kStepsInDay, std::vector<Stream>(4), std::vector<Stream>(1)};
  const auto add = [&](Stream& stream, Step on, Step steps) {
    if (on + steps < data.length) stream.insert(stream.end(), {on, on + steps});
  };
  const auto jitter = [&](std::size_t most) { return static_cast<Step>(random.below(most)); };
  for (Step day = 0; day < data.length; day += kStepsInDay) {
    add(data.streams[0], day + 12 + jitter(2), 1);
    for (Step step = 54; day / kStepsInDay % 7 < 5 && step < 102; step += 2) {
      if (random.chance(0.25)) add(data.streams[1], day + step, 1);
    }
  }
  for (Step step = 9, turn = 0; step < data.length; step += ++turn % 2 ? 23 : 50) {
    const Step on = step + jitter(3);
    add(data.streams[2], on, 5 + jitter(3));
  }
  for (Step step = 30; step < data.length; step += 20 + jitter(150)) {
    add(data.stimuli[0], step, 8);
    add(data.streams[3], step + 8, 1);
  }
  return data;
}

std::uint64_t hash_of(auto network, const Sequence& data, auto state, const Control& control) {
  Hash hash;
  FieldWriter writer;
  network.fields(writer);
  for (const auto& [name, column] : writer.fields) {
    std::visit(
        [&](const auto& values) {
          for (const auto value : values) hash.add(value);
        },
        column);
  }
  for (const Outlook& row :
       forecast_switches(network, data, state, {{data.length / 2}, 10, 30}, control)) {
    hash.add(row.predicted, row.earliest, row.latest, row.chance, row.next);
  }
  auto other = state;
  for (const Span& span : predict(network, data, other, control)) hash.add(span.predicted);
  for (const Stream& stream : generate(network, data, other, {0.1, 1}, control).outputs) {
    for (const Step step : stream) hash.add(step);
  }
  for (const Surprise& row : assess(network, data, state, control).switches) {
    hash.add(row.nats, row.quantile);
  }
  for (const Stream& stream : simulate(network, data, state, 1, control).outputs) {
    for (const Step step : stream) hash.add(step);
  }
  return hash.bits;
}

// The network must have found so many kinds of timer, or its hash would say little about them.
void check_kinds_of_timer(const timer_net::Network& network, std::size_t least) {
  std::set<std::string> kinds;
  for (const timer_net::Effect& effect : timer_net::effects(network))
    kinds.emplace(effect.along.reads);
  CHECK(kinds.size() >= least);
}

std::uint64_t hash_of_forecaster(const Sequence& data, const Control& control) {
  std::vector<std::int64_t> streams;
  std::vector<double> times;
  for (std::size_t s = 0; s < data.streams.size(); ++s) {
    for (std::size_t i = 0; i < data.streams[s].size(); i += 2) {
      streams.push_back(static_cast<std::int64_t>(s));
      times.push_back(kNewYear + kStepSeconds * static_cast<double>(data.streams[s][i]));
    }
  }
  forecast::Forecaster forecaster;
  std::vector<forecast::Forecast> rows(times.size());
  forecaster.learn({streams, times, {}, forecaster.add_zone(kCalendar.zone)}, rows, control);
  Hash hash;
  for (const forecast::Forecast& row : rows) {
    if (!std::isnan(row.time)) hash.add(row.time, row.earliest, row.latest, row.deadline);
  }
  return hash.bits;
}

void report(const char* name, auto hash) {
  const std::uint64_t bits = hash(Control{1});
  CHECK(bits == hash(Control{2}));
  std::printf("%016" PRIx64 " %s\n", bits, name);
}

}  // namespace

int main() {
  const Sequence data = sample();
  for (const std::size_t hidden : {0, 2}) {
    report(hidden ? "recruited hidden units" : "rates alone", [&](const Control& control) {
      Network network(Cues::all, data.streams.size(), 0);
      likelihood::fit(network, {&data, 1}, {hidden}, control);
      return hash_of(network, data, State{}, control);
    });
  }
  for (const bool clamped : {true, false}) {
    report(clamped ? "the paper's rule" : "the unclamped rule", [&](const Control& control) {
      Network network(Cues::all, data.streams.size(), 0);
      paper::randomize(network, 9, 0.01, 0);
      paper::fit(network, {&data, 1}, 5, {0.1, 2, false, clamped}, control);
      return hash_of(network, data, State{}, control);
    });
  }
  for (const Cues cues : {Cues::all, Cues::own}) {
    report(cues == Cues::all ? "hidden timers" : "hidden timers with no cues from other streams",
           [&](const Control& control) {
             timer_net::Network network(cues, data.streams.size(), 0);
             timer_net::fit(network, {&data, 1}, control);
             return hash_of(network, data, timer_net::State{}, control);
           });
  }

  const Sequence month = weeks(4, 0), next_week = weeks(1, 1);
  report("rates with a stimulus, and then online", [&](const Control& control) {
    Network network(Cues::all, month.streams.size(), 1);
    likelihood::fit(network, {&month, 1}, {0}, control);
    State state;
    likelihood::learn(network, next_week, state, {}, control);
    return hash_of(network, next_week, state, control);
  });
  report("hidden timers on a calendar, and then online", [&](const Control& control) {
    timer_net::Network network(Cues::all, month.streams.size(), 1, kCalendar);
    timer_net::fit(network, {&month, 1}, control);
    check_kinds_of_timer(network, 3);
    timer_net::State state;
    timer_net::learn(network, next_week, state, control);
    return hash_of(network, next_week, state, control);
  });
  report("hidden timers on trials", [&](const Control& control) {
    std::vector<Sequence> days;
    for (Step day = 0; day < 14 * kStepsInDay; day += kStepsInDay) {
      days.push_back(part_of(month, day, day + kStepsInDay));
    }
    timer_net::Network network(Cues::all, month.streams.size(), 1);
    timer_net::fit(network, days, control);
    check_kinds_of_timer(network, 2);
    return hash_of(network, days[0], timer_net::State{}, control);
  });
  report("the forecaster",
         [&](const Control& control) { return hash_of_forecaster(month, control); });
}
