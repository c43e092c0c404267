// The likelihood solver's parts: candidates, the rate solver, the screen, stops and recruitment.
#include "paper_net/likelihood/recruiter.hpp"

#include "check.hpp"
#include "ltddm/likelihood.hpp"
#include "ltddm/run.hpp"
#include "paper_net/likelihood/holds.hpp"
#include "paper_net/likelihood/screen.hpp"
#include "rhythms.hpp"

using namespace ltddm;
using namespace ltddm::likelihood;

namespace {

const Control kUnwatched;

Sequence flickering(Step length, std::size_t streams, std::uint64_t seed) {
  Random random(seed, 0);
  Sequence data{length, std::vector<Stream>(streams), {}};
  for (Stream& stream : data.streams) stream = flicker(length, 0.1, random);
  return data;
}

std::vector<Candidate> drawn(const Timeline& timeline, std::size_t count) {
  Proposer proposer(timeline, {});
  const std::vector<Row> rows = timeline.rows(0, false, true);
  proposer.aim_at(rows, std::vector<double>(rows.size(), 1));
  std::vector<Candidate> units;
  for (Random random(0, 1); units.size() < count;) {
    if (const auto unit = proposer.draw(random)) units.push_back(*unit);
  }
  return units;
}

void a_candidate_switches_where_its_unit_does() {
  Sequence data = flickering(120, 2, 0);
  data.stimuli = flickering(120, 2, 1).streams;
  Network network(Cues::all, 2, 2);
  Circuit& circuit = network.circuits[0];
  circuit.held = {true, false};
  circuit.reset(1);
  const Timeline timeline(circuit, {&data, 1});
  for (const Candidate& candidate : drawn(timeline, 50)) {
    Signal states;
    CHECK(candidate.play(timeline, 1000, states));
    circuit.hidden[0] = candidate.unit(circuit.inputs());
    State state;
    const Stream played = replay(network, data, state).hidden[0];
    Step count = 0;
    for (Step step = 1; step < data.length; ++step) {
      count += on_at(played, step);
      CHECK(states.at(step).on() == on_at(played, step) && states.count(0, step) == count);
    }
  }
}

void the_solver_finds_the_cue_that_makes_a_problem_exact() {
  // The second stream turns on 7 steps after the first, which waits for a different time each time.
  const Sequence data{
      200, {{10, 20, 50, 60, 71, 81, 150, 160}, {17, 25, 57, 65, 78, 86, 157, 165}}, {}};
  const Network network(Cues::all, 2, 0);
  const Timeline timeline(network.circuits[0], {&data, 1});
  const Channels channels(network.circuits[0], timeline, false);
  const Problem problem = *channels.problem(2);
  RateSolver solver(problem, kUnwatched);
  const Fit timer = solver.start(), fit = solver.polish(solver.select(timer, kTieBreak));
  CHECK(!timer.exact() && fit.exact() && fit.loss < timer.loss);
  Circuit circuit = channels.circuit();
  channels.write(problem, fit, 1, circuit);
  const double rate = circuit.outputs[1].rates[false][1];
  CHECK(rate > 1.0 / 8 && rate < 1.0 / 6);
}

// Short problems are weighed across candidates, and long ones across rows.
void the_screen_promises_what_each_column_does_alone() {
  for (const Step length : {200, 1500}) {
    const Sequence data = flickering(length, 2, 1);
    const Network network(Cues::all, 2, 0);
    const Timeline timeline(network.circuits[0], {&data, 1});
    const Problem problem = *Channels(network.circuits[0], timeline, true).problem(0);
    RateSolver solver(problem, kUnwatched);
    const Surface surface = solver.surface(solver.select(solver.start(), kTieBreak));
    const Screen screen({{&problem, &surface, false}});
    Screen::Tray tray = screen.tray();
    const std::vector<Candidate> units = drawn(timeline, 5 * Screen::kLanes);
    std::vector<double> expected;
    for (std::size_t i = 0; i < units.size(); ++i) {
      Signal states;
      Column column;
      units[i].play(timeline, 10'000, states);
      problem.fill(column, states);
      expected.push_back(std::max(surface.promise(column) - kLeastGain, 0.0));
      screen.place(tray, i % Screen::kLanes, states, false);
      if ((i + 1) % Screen::kLanes > 0) continue;
      screen.weigh(tray);
      for (std::size_t lane = 0; lane < Screen::kLanes; ++lane) {
        CHECK(std::abs(tray.promises[lane] - expected[i + 1 - Screen::kLanes + lane]) < 1e-6);
      }
    }
    CHECK(std::ranges::max(expected) > 0.1);
  }
}

void only_a_long_silence_is_a_stop() {
  const Network network(Cues::all, 1, 0);
  for (const Step silence : {22, 40}) {
    Sequence data = rhythm({19, 1}, 10);
    data.streams[0].push_back(data.length);
    data.length += silence;
    const Stops stops = find_stops(Timeline(network.circuits[0], {&data, 1}), 1);
    CHECK((stops.find(0, false) != nullptr) == (silence == 40) && !stops.find(0, true));
  }
}

void only_a_stimulus_that_stops_at_switches_is_held() {
  constexpr int kRuns = 40;
  int by_chance = 0;
  for (int seed = 0; seed < kRuns; ++seed) {
    Sequence data = flickering(2000, 2, seed);
    const Stream& food = data.streams[1];
    Stream tone;  // it stops at every fourth switch of the food
    for (std::size_t k = 4; k < food.size(); k += 4) {
      tone.insert(tone.end(), {food[k - 1], food[k]});
    }
    data.stimuli = {tone, {}, flickering(2000, 1, kRuns + seed).streams[0]};
    const std::vector<char> held =
        stimuli_to_hold(Network(Cues::all, 2, 3).circuits[0], {&data, 1});
    CHECK(held[0] && !held[1]);
    by_chance += held[2];
  }
  CHECK(by_chance <= kRuns / 10);
}

void recruits_make_a_rhythm_exact_on_any_number_of_threads() {
  const std::vector<Step> spans{5, 2, 20, 2, 11, 4};
  const Sequence data = rhythm(spans, 3), longer = rhythm(spans, 20);
  Network one(Cues::none, 1, 0), two = one;
  const History history = fit(one, {&data, 1}, {});
  fit(two, {&data, 1}, {}, {2});
  CHECK(history.overall.front() > 1 && history.overall.back() == 0);
  CHECK(one.circuits[0].outputs[0].rates == two.circuits[0].outputs[0].rates);
  State state;
  CHECK(generate(one, longer, state).outputs == longer.streams);
}

}  // namespace

int main() {
  a_candidate_switches_where_its_unit_does();
  the_solver_finds_the_cue_that_makes_a_problem_exact();
  the_screen_promises_what_each_column_does_alone();
  only_a_long_silence_is_a_stop();
  only_a_stimulus_that_stops_at_switches_is_held();
  recruits_make_a_rhythm_exact_on_any_number_of_threads();
}
