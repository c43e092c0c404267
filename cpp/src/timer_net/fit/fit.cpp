#include "timer_net/fit/fit.hpp"

#include <numeric>

#include "base/parallel.hpp"
#include "timer_net/fit/rehearsal.hpp"
#include "timer_net/fit/screen.hpp"
#include "timer_net/fit/train.hpp"
#include "timer_net/run/follower.hpp"

namespace ltddm::timer_net {
namespace {

// Up to this many sources, each stream listens to all that `cues` allows. Among more, it listens to
// those that pass a screening, whose cost grows as the square of the streams but is very small.
constexpr std::size_t kMostHeard = 40, kMostScreened = 10'000;

std::vector<Lasting> lasting_of(std::span<const Sequence> trials, std::size_t sources) {
  std::vector<Lasting> all;
  for (std::size_t source = 0; source < sources; ++source) {
    double events = 0, steps = 0;
    for (const Sequence& trial : trials) {
      const Stream& changes = source_of(trial, source);
      for (std::size_t i = 0; i < changes.size(); i += 2, ++events) {
        steps += static_cast<double>((i + 1 < changes.size() ? changes[i + 1] : trial.length) -
                                     changes[i]);
      }
    }
    all.push_back(steps == events                         ? Lasting::kOneStep
                  : steps <= kLongestMeanInstant * events ? Lasting::kMostlyOneStep
                                                          : Lasting::kAnyTime);
  }
  return all;
}

void train_circuits(Network& network, std::span<const Sequence> trials, const Control& control) {
  std::vector<int> sources(network.lasting.size());
  std::iota(sources.begin(), sources.end(), 0);
  const auto streams = std::span(sources).first(network.streams),
             stimuli = std::span(sources).subspan(network.streams);
  const auto trained = [&](std::span<const int> own, std::span<const int> others,
                           const Control& inner) {
    return std::make_shared<const Circuit>(train(network, own, others, trials, inner));
  };

  const std::size_t first_cue = network.cues == Cues::all ? 0 : streams.size();
  const bool few = sources.size() - first_cue <= kMostHeard;
  if (few && network.cues == Cues::all) {
    network.circuits = {trained(streams, stimuli, control)};
    return;
  }
  const Screen screen(trials, *network.calendar, few ? sources.size() : first_cue);
  network.circuits.resize(streams.size());
  parallel_for(streams.size(), control, [&](std::size_t stream, const Control& inner) {
    auto& circuit = network.circuits[stream] =
        trained(streams.subspan(stream, 1), few ? stimuli : stimuli.first(0), stage(inner, 0, 0.5));
    if (few) return;
    const std::vector<int> cues = screen.cues_of(*circuit, network.seed);
    if (!cues.empty()) circuit = trained(streams.subspan(stream, 1), cues, stage(inner, 0.5, 1));
  });
}

}  // namespace

Network::Network(Cues own_cues, std::size_t own_streams, std::size_t stimuli, Calendar own_calendar,
                 std::uint64_t own_seed)
    : cues(own_cues),
      streams(own_streams),
      calendar(std::make_shared<Calendar>(std::move(own_calendar))),
      seed(own_seed),
      lasting(streams + stimuli, Lasting::kOneStep) {
  require(streams > 0, "a network needs at least one stream");
  require(
      cues != Cues::all || streams <= kMostScreened,
      "cues='all' takes at most 10,000 streams: use cues='own', whose cost is linear in streams");
}

void fit_circuits(Network& network, std::span<const Sequence> trials, const Control& control) {
  constexpr double kTrainingShare = 0.97;  // of the time
  network.lasting = lasting_of(trials, network.lasting.size());
  network.from_trials = trials.size() > 1;
  train_circuits(network, trials, stage(control, 0, kTrainingShare));
  // In a trial, an event may rightly never come.
  if (!network.from_trials) set_patiences(network, trials[0], stage(control, kTrainingShare, 1));
}

void fit(Network& network, std::span<const Sequence> trials, const Control& control) {
  require(!trials.empty(), "there are no trials to fit");
  for (const Sequence& trial : trials) check(network, trial, {});
  fit_circuits(network, trials, control);
  remember(network, trials);
}

}  // namespace ltddm::timer_net
