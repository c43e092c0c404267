#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "base/random.hpp"
#include "check.hpp"
#include "ltddm/fields.hpp"
#include "ltddm/likelihood.hpp"
#include "ltddm/metrics.hpp"
#include "ltddm/paper.hpp"
#include "ltddm/run.hpp"

using namespace ltddm;

namespace {

Stream random_stream(Random& random, Step length) {
  const std::size_t changes = random.log_below(60);
  const auto widest = static_cast<std::size_t>(length) / (changes + 1) * 2 + 1;
  Stream stream;
  Step step = static_cast<Step>(random.log_below(widest));
  for (; stream.size() < changes && step < length;
       step += 1 + static_cast<Step>(random.below(widest))) {
    stream.push_back(step);
  }
  return stream;
}

Sequence random_sequence(Random& random, Step length, std::size_t streams, std::size_t stimuli) {
  Sequence sequence{length, {}, {}, random.chance(0.7)};
  while (sequence.streams.size() < streams) {
    sequence.streams.push_back(random_stream(random, length));
  }
  while (sequence.stimuli.size() < stimuli) {
    sequence.stimuli.push_back(random_stream(random, length));
  }
  return sequence;
}

bool usable(const Network& network) {
  for (const Circuit& circuit : network.circuits) {
    for (const auto* layer : {&circuit.hidden, &circuit.outputs}) {
      for (const Unit& unit : *layer) {
        for (const auto& rates : unit.rates) {
          for (const double rate : rates) {
            if (!(rate >= 0 && std::isfinite(rate))) return false;
          }
        }
      }
    }
  }
  return true;
}

void a_perfect_unit_fires_on_time() {
  for (const Step interval : {Step{7}, Step{49}, Step{100'000}, Step{1'000'000'000'000}}) {
    Network network(Cues::none, 1, 0);
    network.circuits[0].outputs[0].rates = {{{1 / static_cast<double>(interval)}, {1}}};
    State state;
    const Stream expected{interval, interval + 1, 2 * interval + 1, 2 * interval + 2};
    CHECK(generate(network, {2 * interval + 5, {{}}, {}}, state).outputs[0] == expected);
  }
}

// Reading a network back checks that each number of its laws is within its range.
void check_laws(Network network, const Sequence& data, bool with_a_forecast) {
  FieldWriter writer;
  network.fields(writer);
  FieldReader reader(writer.fields);
  network.fields(reader);
  State state;
  const Assessment assessment = assess(network, data, state);
  CHECK(assessment.log_likelihood <= 1e-9 && std::isfinite(assessment.log_likelihood));
  for (const Surprise& at : assessment.switches) CHECK(at.quantile >= 0 && at.quantile <= 1);
  if (data.length <= 10'000) simulate(network, data, state, 0);
  if (data.length == 0 || !with_a_forecast) return;
  for (const Outlook& row : forecast_switches(network, data, {}, {{data.length / 2}, 5, 20})) {
    CHECK(row.earliest > data.length / 2 && row.earliest <= row.latest && row.chance <= 1);
  }
}

// Every solver and verb, on shapes from empty to a clock of 10^15 steps.
void any_data_gives_usable_rates() {
  constexpr Step kLengths[] = {0, 1, 2, 17, 300, 5000, 1'000'000'000, 1'000'000'000'000'000};
  for (std::uint64_t seed = 0; seed < 96; ++seed) {
    Random random(seed, 0);
    const Step length = kLengths[seed % 8];
    const std::size_t streams = 1 + random.log_below(9), stimuli = random.log_below(3);
    std::vector<Sequence> trials;
    while (trials.empty() || (trials.size() < 2 && random.chance(0.3))) {
      trials.push_back(random_sequence(random, length, streams, stimuli));
    }
    const Control control{1 + static_cast<int>(seed % 2)};
    Network network(static_cast<Cues>(seed % 3), streams, stimuli);
    State state;
    if (random.chance(0.5)) {
      const double span = paper::mean_span(trials);
      const paper::Rule rule{0.1, std::max(span / 10, 1.0), random.chance(0.5),
                             length > 10'000 || random.chance(0.5)};
      paper::randomize(network, random.below(10), 0.1 / span, seed);
      CHECK(paper::fit(network, trials, 3, rule, control).overall.size() == 3);
      paper::learn(network, trials[0], state, rule, control);
    } else {
      likelihood::Settings settings{{}, random.chance(0.5), seed};
      if (random.chance(0.6)) settings.hidden = random.below(4);
      CHECK(!likelihood::fit(network, trials, settings, control).overall.empty());
      if (length < 10'000) likelihood::learn(network, trials[0], state, {}, control);
    }
    CHECK(usable(network));
    check_laws(network, trials[0], seed % 9 == 0);

    state.clear();
    std::size_t open = 0;
    for (const Span& span : predict(network, trials[0], state, control)) {
      CHECK(span.predicted > span.begin && !(span.actual <= span.begin));
      open += std::isnan(span.actual);
    }
    CHECK(open == (length > 0 ? streams : 0));
    if (length > 10'000) continue;
    const std::vector<Step> probes(length > 0, length / 2);
    CHECK(replay(network, trials[0], state, probes, control).outputs.size() == streams);
    state.clear();
    for (const Stream& stream :
         generate(network, trials[0], state, {0.15, seed}, control).outputs) {
      CHECK(std::ranges::is_sorted(stream) && (stream.empty() || stream.back() < length));
    }
  }
}

void bad_input_is_refused() {
  const Network network(Cues::all, 1, 0);
  State state;
  CHECK_THROWS(predict(network, {9, {{3, 2}}, {}}, state));
  CHECK_THROWS(predict(network, {9, {{-1}}, {}}, state));
  CHECK_THROWS(predict(network, {9, {{9}}, {}}, state));
  CHECK_THROWS(predict(network, {9, {{}, {}}, {}}, state));
  CHECK_THROWS(predict(network, {std::numeric_limits<Step>::max(), {{}}, {}}, state));
  predict(Network(Cues::none, 1, 0), {9, {{}}, {}}, state);
  CHECK_THROWS(predict(network, {9, {{}}, {}}, state));
  CHECK_THROWS(Network(Cues::all, 0, 0));
}

void a_report_can_stop_the_work() {
  Random random(0, 0);
  const Sequence sequence = random_sequence(random, 5000, 6, 0);
  Network network(Cues::own, 6, 0);
  const Control control{2, [](double share) {
                          if (share > 0) throw std::runtime_error("stop");
                        }};
  CHECK_THROWS(paper::fit(network, {&sequence, 1}, 100'000'000, {}, control));
}

void ste_of_known_runs() {
  const Step on[] = {2, 10}, off[] = {5, 11}, other_on[] = {4}, other_off[] = {8};
  CHECK(ste({on, off}, {other_on, other_off}, 12) == (4 + 1 + 9 + 1 + 4 + 9) / 2.0);
  CHECK(ste({other_on, other_off}, {}, 12) == (64 + 49 + 49 + 64) / 2.0);
  CHECK(one_term_ste({on, off}, {other_on, other_off}, 12) == (4 + 1 + 9) / 2.0);
  CHECK(one_term_ste({}, {on, off}, 12) == 0);
  CHECK(overlap({on, off}, {other_on, other_off}) == 1);
}

}  // namespace

int main() {
  a_perfect_unit_fires_on_time();
  any_data_gives_usable_rates();
  bad_input_is_refused();
  a_report_can_stop_the_work();
  ste_of_known_runs();
}
