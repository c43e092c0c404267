// The threshold's law of the network whose drift is a sum of rates, and the verbs that rest on it.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/random.hpp"
#include "check.hpp"
#include "ltddm/fields.hpp"
#include "ltddm/likelihood.hpp"
#include "ltddm/paper.hpp"
#include "ltddm/run.hpp"
#include "paper_net/run/inverse_gaussian.hpp"
#include "rhythms.hpp"

using namespace ltddm;

namespace {

bool near(double value, double aim, double tolerance) { return std::abs(value - aim) <= tolerance; }

// One-step events after each of these intervals.
Sequence beats(const std::vector<Step>& intervals) {
  Sequence sequence{0, {{}}, {}};
  for (const Step interval : intervals) {
    sequence.length += interval;
    sequence.streams[0].insert(sequence.streams[0].end(), {sequence.length, sequence.length + 1});
  }
  sequence.length += 2;
  return sequence;
}

Sequence noisy_beats(std::size_t count, double mean, double cv, std::uint64_t seed) {
  Random random(seed, 0);
  std::vector<Step> intervals(count);
  for (Step& interval : intervals) interval = 1 + std::llround(mean * random.inverse_gaussian(cv));
  return beats(intervals);
}

Network fitted(const Sequence& sequence, Cues cues, std::size_t hidden) {
  Network network(cues, sequence.streams.size(), sequence.stimuli.size());
  likelihood::fit(network, {&sequence, 1}, {hidden});
  return network;
}

// Two streams, a stimulus and a hidden unit, with some rates of zero and a head start.
Network random_network(Cues cues, std::uint64_t seed, double most_rate) {
  Random random(seed, 1);
  Network network(cues, 2, 1);
  scramble(network, 1, most_rate, random);
  for (int k = 0; k < 4; ++k) {
    network.laws.push_back({0.8 + 0.4 * random.uniform(),
                            0.02 + random.uniform() / 2,
                            0.01 + random.uniform() / 5,
                            1 + 5 * random.uniform(),
                            k == 3,
                            {}});
  }
  return network;
}

Assessment assessed(const Network& network, const Sequence& sequence) {
  State state;
  return assess(network, sequence, state);
}

void the_distribution_agrees_with_the_c_library() {
  const auto normal = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  for (const double cv : {0.1, 0.3, 1.0, 3.0}) {
    const InverseGaussian law{2, cv};
    for (double x = 0.3; x < 3; x *= 1.1) {
      const double root = cv * std::sqrt(x);
      const double below = normal((x - 1) / root) + std::exp(2 / cv / cv) * normal(-(x + 1) / root);
      CHECK(near(law.above(2 * x), 1 - below, 1e-12));
      CHECK(near(law.between(2 * x, 1e-9) * 1e9, law.between(2 * x + 5e-5, 1e-4) * 1e4, 1e-5));
    }
    for (const double share : {1e-20, 1e-3, 0.3, 0.5, 0.9, 1 - 1e-6}) {
      CHECK(near(law.above(law.exceeded_by(share)) / share, 1, 1e-6));
    }
  }
}

void the_likelihoods_of_all_continuations_sum_to_one() {
  constexpr int kFree = 4;  // steps after the first, in each of two streams
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const Network network = random_network(static_cast<Cues>(seed % 3), seed, 0.4);
    const Sequence before{3, {{1}, {}}, {{1}}, seed % 2 == 0};
    State going_on;
    assess(network, before, going_on);
    double fresh = 0, later = 0;
    for (unsigned pattern = 0; pattern < 1u << 2 * kFree; ++pattern) {
      Sequence whole{1 + kFree, {{}, {}}, {{2, 4}}, before.known_start};
      Sequence rest{kFree, {{}, {}}, {{0, 2}}};
      for (int bit = 0; bit < 2 * kFree; ++bit) {
        if (pattern >> bit & 1) whole.streams[bit / kFree].push_back(1 + bit % kFree);
        if (pattern >> bit & 1) rest.streams[bit / kFree].push_back(bit % kFree);
      }
      fresh += std::exp(assessed(network, whole).log_likelihood);
      State state = going_on;
      later += std::exp(assess(network, rest, state).log_likelihood);
    }
    CHECK(near(fresh, 1, 1e-9) && near(later, 1, 1e-9));
  }
}

void simulate_draws_sequences_as_often_as_their_likelihood_says() {
  constexpr int kRuns = 1500;
  const Network network = random_network(Cues::all, 7, 0.3);
  const Sequence blank{4, {{}, {}}, {{2}}};
  std::map<std::vector<Stream>, int> counts;
  for (int seed = 0; seed < kRuns; ++seed) {
    State state;
    ++counts[simulate(network, blank, state, seed).outputs];
  }
  CHECK(counts.size() > 5);
  for (const auto& [streams, count] : counts) {
    const double expected =
        kRuns * std::exp(assessed(network, {4, streams, blank.stimuli}).log_likelihood);
    CHECK(near(count, expected, 4 * std::sqrt(expected) + 2));
  }
}

void forecast_agrees_with_simulate_and_ignores_what_follows() {
  constexpr int kRuns = 400;
  constexpr Step kAt = 9, kWithin = 12;
  for (const Cues cues : {Cues::all, Cues::own}) {
    const Network network = random_network(cues, 3, 0.04);
    const Sequence past{kAt + 1, {{2, 6}, {4, 5}}, {{3}}};
    const Sequence longer{40, {{2, 6, 10, 30}, {4, 5, 11, 12}}, {{3, 10}}};
    const auto outlooks = forecast_switches(network, past, {}, {{kAt}, kWithin});
    const auto again = forecast_switches(network, longer, {}, {{3, kAt, 20}, kWithin}, {2});
    CHECK(outlooks.size() == 3 && again.size() == 9);
    State now;
    assess(network, past, now);
    double next = 0;
    for (std::size_t row = 0; row < 3; ++row) {
      const Outlook &outlook = outlooks[row], &same = again[3 + row];
      CHECK(outlook.predicted == same.predicted && outlook.earliest == same.earliest &&
            outlook.latest == same.latest && outlook.chance == same.chance &&
            outlook.next == same.next);
      CHECK(kAt < outlook.earliest && outlook.earliest <= outlook.predicted);
      next += outlook.next;
      double within = 0, by_median = 0, before_median = 0;
      for (int seed = 0; seed < kRuns; ++seed) {
        State state = now;
        const Stream played =
            simulate(network, {100, {{}, {}}, {{0}}}, state, seed).outputs[outlook.stream];
        if (played.size() <= outlook.on) continue;
        const auto step = static_cast<double>(kAt + 1 + played[outlook.on]);
        within += step <= kAt + kWithin;
        by_median += step <= outlook.predicted;
        before_median += step < outlook.predicted;
      }
      CHECK(near(within / kRuns, outlook.chance, 0.12));
      CHECK(before_median / kRuns < 0.62 && by_median / kRuns > 0.38);
    }
    CHECK(near(next, 1, 0.02));
  }
}

void every_solver_finds_the_weber_fraction() {
  for (const double cv : {0.05, 0.3}) {
    const Sequence data = noisy_beats(1500, 40, cv, 1);
    Network online(Cues::none, 1, 0), paper_fit = online, paper_online = online;
    State state, other;
    likelihood::learn(online, data, state, {});
    paper::fit(paper_fit, {&data, 1}, 2, {});
    paper::learn(paper_online, data, other, {});
    for (const Network& network : {fitted(data, Cues::own, 0), online, paper_fit, paper_online}) {
      CHECK(near(law_of(network, 0, false).cv / cv, 1, 0.1));
      CHECK(law_of(network, 0, true).one_step);
    }
  }
}

// The longer sequence goes on until the oldest spans have been forgotten more than once.
void an_online_law_does_not_depend_on_the_chunks() {
  for (const int count : {110, 2700}) {
    const Sequence data = noisy_beats(count, 40, 0.2, 4);
    Network whole(Cues::none, 1, 0), chunked = whole;
    State state, other;
    paper::learn(whole, data, state, {});
    const Step chunk = data.length / 7;
    for (Step begin = 0; begin < data.length; begin += chunk) {
      paper::learn(chunked, part_of(data, begin, std::min(begin + chunk, data.length)), other, {});
    }
    FieldWriter one, many;
    whole.fields(one), chunked.fields(many);
    CHECK(one.fields == many.fields);
  }
}

void quantiles_are_uniform_on_unseen_data() {
  const Network network = fitted(noisy_beats(1000, 500, 0.2, 2), Cues::none, 0);
  std::vector<double> quantiles;
  for (const Surprise& at : assessed(network, noisy_beats(1000, 500, 0.2, 3)).switches) {
    quantiles.push_back(at.quantile);
  }
  CHECK(quantiles.size() == 1000);
  std::ranges::sort(quantiles);
  for (std::size_t k = 0; k < 1000; ++k) CHECK(near(quantiles[k], k / 1000.0, 0.07));
}

void exact_data_is_forecast_exactly_and_nothing_is_impossible() {
  for (const Step unit : {Step{1}, Step{1'000'000'000}}) {
    const Sequence data = beats({20 * unit, 50 * unit, 20 * unit, 50 * unit, 20 * unit, 50 * unit});
    const Network network = fitted(data, Cues::none, 2);
    const auto outlooks =
        forecast_switches(network, data, {}, {{75 * unit, 95 * unit}, 20.0 * unit});
    CHECK(outlooks[0].predicted == 90 * unit && outlooks[0].chance > 0.9);
    CHECK(outlooks[1].predicted == 140 * unit && outlooks[1].chance < 0.1);
    CHECK(assessed(network, data).log_likelihood > -0.5);
    CHECK(assessed(network, beats({3})).log_likelihood > -40);
  }
  const Network metronome = fitted(beats(std::vector<Step>(50, 10)), Cues::none, 0);
  const Sequence silence{1'000'000'000'000, {{}}, {}};
  CHECK(assessed(metronome, silence).log_likelihood > -40);
  CHECK(forecast_switches(metronome, silence, {}, {{500}})[0].earliest > 500);
  State state;
  CHECK(predict(metronome, {500, {{}}, {}}, state)[0].predicted == 500);
  CHECK(assessed(Network(Cues::none, 1, 0), beats({5})).log_likelihood > -40);
}

// A bell rings about every 600 steps, and a light comes on 5 steps into each ring. A third stream
// ticks all the while.
void a_forecast_follows_cues_into_the_future() {
  Sequence data = noisy_beats(40, 600, 0.05, 4);
  data.streams.resize(3);
  for (std::size_t k = 0; k < data.streams[0].size(); k += 2) {
    const Step bell = data.streams[0][k];
    data.streams[0][k + 1] = bell + 10;
    data.streams[1].insert(data.streams[1].end(), {bell + 5, bell + 6});
  }
  data.length += 500;
  for (Step step = 2; step + 1 < data.length; step += 40) {
    data.streams[2].insert(data.streams[2].end(), {step, step + 1});
  }
  const auto outlooks =
      forecast_switches(fitted(data, Cues::all, 0), data, {}, {{data.length - 1}});
  CHECK(outlooks.size() == 4 && outlooks[2].stream == 1);
  CHECK(near(outlooks[0].predicted, static_cast<double>(data.length + 100), 20));
  CHECK(near(outlooks[2].predicted, outlooks[0].predicted + 5, 1));
}

void a_tone_that_stops_as_the_food_comes_is_still_timed() {
  std::vector<Sequence> trials;
  for (Step onset = 20; onset < 200; onset += 13) {
    trials.push_back({400, {{onset + 100, onset + 101}}, {{onset, onset + 100}}});
  }
  Network network(Cues::none, 1, 1);
  likelihood::fit(network, trials, {0, false});
  CHECK(forecast_switches(network, trials[0], {}, {{25}})[0].predicted == 120);
  CHECK(assessed(network, trials[0]).switches.at(0).nats < 0.01);
  State state;
  CHECK(simulate(network, trials[0], state, 0).outputs[0].at(0) == 120);
}

void noise_keeps_a_rhythm() {
  const Sequence data = beats({200, 1000, 200, 1000, 200, 1000, 200, 1000});
  for (const Cues cues : {Cues::own, Cues::none}) {
    State state;
    const Stream played =
        generate(fitted(data, cues, 4), {600'000, {{}}, {}}, state, {0.15, 1}).outputs[0];
    CHECK(played.back() > 597'000);
    for (const std::size_t first : {2, 4}) {
      double count = 0, sum = 0, squares = 0;
      for (std::size_t k = first; k < played.size(); k += 4) {
        const auto interval = static_cast<double>(played[k] - played[k - 2]);
        count += 1, sum += interval, squares += interval * interval;
      }
      CHECK(near(sum / count / (first == 2 ? 1000 : 200), 1, 0.025));
      CHECK(near(std::sqrt(squares * count / (sum * sum) - 1), 0.15, 0.02));
    }
  }
}

void a_network_and_its_state_survive_saving() {
  const Sequence data = noisy_beats(30, 20, 0.2, 5);
  Network network = fitted(data, Cues::own, 1), loaded(Cues::own, 1, 0);
  State state, restored;
  assess(network, data, state);
  FieldWriter writer;
  network.fields(writer);
  state_fields(writer, network, state);
  FieldReader reader(writer.fields);
  loaded.fields(reader);
  state_fields(reader, loaded, restored);
  reader.finish();
  likelihood::learn(network, data, state, {});
  likelihood::learn(loaded, data, restored, {});
  CHECK(assess(network, data, state).log_likelihood ==
        assess(loaded, data, restored).log_likelihood);
}

}  // namespace

int main() {
  the_distribution_agrees_with_the_c_library();
  the_likelihoods_of_all_continuations_sum_to_one();
  simulate_draws_sequences_as_often_as_their_likelihood_says();
  forecast_agrees_with_simulate_and_ignores_what_follows();
  every_solver_finds_the_weber_fraction();
  an_online_law_does_not_depend_on_the_chunks();
  quantiles_are_uniform_on_unseen_data();
  exact_data_is_forecast_exactly_and_nothing_is_impossible();
  a_forecast_follows_cues_into_the_future();
  a_tone_that_stops_as_the_food_comes_is_still_timed();
  noise_keeps_a_rhythm();
  a_network_and_its_state_survive_saving();
}
