#include "timer_net/fit/train.hpp"

#include <algorithm>

#include "base/maths.hpp"
#include "base/parallel.hpp"
#include "base/random.hpp"
#include "timer_net/fit/base.hpp"
#include "timer_net/fit/optimiser.hpp"
#include "timer_net/fit/search.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kCheapEvents = 3000;  // on which more care takes little time

Circuit circuit_for(const Network& network, const Team& team, std::span<const Sequence> trials) {
  std::vector<int> others = team.cues;
  others.insert(others.end(), team.crowd.begin(), team.crowd.end());
  Circuit circuit =
      blank_circuit(in_turn(team.streams, trials, network.lasting), others, network.lasting);
  circuit.examples = network.examples;
  return circuit;
}

// With no cues, a stream knows of its own past only how long it has waited.
bool needs_cues(const Dial& dial, const Circuit& circuit) {
  const bool of_stimulus =
      dial.has(kCued) || (dial.has(kHearsNamed) && !circuit.is_output(dial.of));
  return !dial.has(kHearsNone) && dial != Clock::since(dial.of) && !of_stimulus;
}

}  // namespace

std::vector<Track> tracks_of(const Hearing& hearing, std::span<const Sequence> trials,
                             std::span<const Step> known_from) {
  std::vector<Track> tracks;
  tracks.reserve(trials.size());
  for (const Sequence& trial : trials) tracks.push_back(make_track(hearing, trial));
  for (const Mark& mark : known_from.empty() ? std::span<const Mark>() : hearing.marks) {
    tracks[0].begin = std::max(tracks[0].begin, known_from[mark.source]);
  }
  return tracks;
}

Trainer::Trainer(const Network& network, const Team& team, std::span<const Sequence> trials)
    : network_(network),
      base_(circuit_for(network, team, trials)),
      tracks_(tracks_of(base_, trials, network.known_from)),
      past_(base_, tracks_, *network.calendar),
      known_start_(trials.size() == 1 && trials[0].known_start && tracks_[0].begin == 0) {
  for (const int source : team.crowd) past_.named -= marks_for(network.lasting[source]);
  set_base(base_, past_, network.lasting);
  set_exclusions(base_, past_, network.tuning.excluding_events);
  set_chain(base_, past_, network.tuning.certainties != 0 && network.tuning.least_ties < 1);
  if (std::ranges::max(std::span(past_.counts).first(base_.outputs)) == 0) return;
  timers_ = search(past_);
  std::erase_if(timers_, [&](const Timer& timer) {
    return (network.cues == Cues::none && needs_cues(timer.dial, base_)) ||
           std::ranges::count(network.tuning.without, timer.dial.kind().name) > 0;
  });
}

Circuit Trainer::choose(const Sample& sample, bool quick,
                        const std::function<void(const Regression&)>& look,
                        const Control& control) const {
  constexpr double kSurveyed = 0.3;  // a share of the time
  Circuit circuit = base_;
  if (sample.events == 0) return circuit;
  std::vector<Timer> read = timers_;
  read.insert(read.end(), circuit.timers.begin(), circuit.timers.end());
  const Survey survey(circuit, read, past_, sample, stage(control, 0, kSurveyed));
  Regression regression(circuit, sample, survey);
  recruit(circuit, timers_, survey, regression, network_.tuning, quick,
          stage(control, kSurveyed, 1));
  look(regression);
  return circuit;
}

Circuit Trainer::sketch(SampleSize size, std::vector<std::vector<Residual>>& residuals) const {
  residuals.assign(base_.outputs, {});
  if (timers_.empty()) return base_;
  const Sample sample(base_, past_, network_.tuning, size, nullptr, network_.seed, {});
  const auto note_residuals = [&](const Regression& regression) {
    for (std::size_t point = 0, event = 0; const Sample::Moment& moment : sample.moments) {
      if (moment.is_event()) {
        const auto [weight, expected] = regression.hits[event++];
        residuals[moment.first].push_back({moment.track, moment.step, weight, expected});
        continue;
      }
      for (int output = moment.first; output < moment.last; ++output) {
        const float expected = regression.expected(point, output);
        if (expected > 0) residuals[output].push_back({moment.track, moment.step, 0, expected});
      }
      ++point;
    }
  };
  return choose(sample, true, note_residuals, {});
}

// `sureness` is roughly the mean hazard at the events, under the chosen gains. It returns how far
// the exact likelihood has lowered the log hazard at an event, as a mean over the outputs.
double Trainer::finish(Circuit& circuit, const Sample& sample, double sureness,
                       const Control& control) const {
  // The gains of an event that is all but sure go on rising slowly, so they get more updates.
  constexpr double kSureSteps = 0.2, kMoreUpdates = 4;
  constexpr float kMostlySampled = 0.9f;
  const Tuning& tuning = network_.tuning;
  // The chain takes time, so it is left out if steps are not shared and hardly could have been.
  const bool gated = std::ranges::count(circuit.timers, Latest::in_step(), &Timer::dial) > 0 ||
                     std::ranges::any_of(circuit.marks, &Mark::rivals);
  circuit.chained &= gated || std::min(sureness + past_.ties / static_cast<double>(past_.events),
                                       1.0) > tuning.least_ties;
  // The finish sees more of a busy output than the sample did, so every table may drive it.
  for (std::size_t table = 0; table < circuit.tables.size(); ++table) {
    for (std::size_t output = 0; circuit.is_learned(table) && output < circuit.outputs; ++output) {
      float& variance = circuit.variances[table * circuit.width() + output];
      if (variance == 0 && sample.shares[output] < kMostlySampled)
        variance = static_cast<float>(tuning.second_say);
    }
  }
  const bool longer = sureness > kSureSteps && past_.events < kCheapEvents;
  const std::vector<double> falls = optimise(
      circuit, past_, tuning,
      (tuning.updates + tuning.more_updates * std::sqrt(static_cast<double>(past_.events))) *
          (longer ? kMoreUpdates : 1),
      control);
  double sum = 0;
  for (std::size_t output = 0; output < falls.size(); ++output)
    sum += falls[output] / (past_.counts[output] + 1);
  return sum / static_cast<double>(falls.size());
}

// If the finish lowers the hazard at the events by much, the gains had peaks in narrow windows
// where the sample had too few points. The timers are then chosen again, with more points there.
Circuit Trainer::train(const Control& control) const {
  constexpr double kChosen = 0.5;  // a share of the time
  const Tuning& tuning = network_.tuning;
  const double grown = maths::exp(tuning.sample_growth * maths::log(past_.events + 1.0));
  const SampleSize size{
      tuning.sample_events * grown / std::sqrt(static_cast<double>(base_.outputs)),
      tuning.least_points};
  const bool cheap =
      static_cast<double>(base_.outputs) <= tuning.resampled_outputs || past_.events < kCheapEvents;
  Circuit circuit = base_;
  for (int round = 0; round < (cheap ? tuning.most_samples : 1) && !timers_.empty(); ++round) {
    const Control own = stage(control, round > 0, 1);
    if (round > 0) circuit.prune(), circuit.wire(past_.calendar);
    const Sample sample(base_, past_, tuning, size, round > 0 ? &circuit : nullptr,
                        Random::mix(network_.seed) + round, stage(own, 0, 0));
    double events = 0, expected = 0;
    const auto add_hits = [&](const Regression& regression) {
      for (const Regression::Hit hit : regression.hits)
        events += hit.weight, expected += hit.expected;
    };
    circuit = choose(sample, false, add_hits, stage(own, 0, kChosen));
    if (finish(circuit, sample, expected / std::max(events, 1.0), stage(own, kChosen, 1)) <
        tuning.missed_nats)
      break;
  }
  if (tuning.plain_timers) time_plainly(circuit, past_, known_start_);
  circuit.prune();
  circuit.wire(past_.calendar);
  circuit.find_cues(network_.streams);
  return circuit;
}

}  // namespace ltddm::timer_net
