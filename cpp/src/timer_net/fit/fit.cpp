#include "timer_net/fit/fit.hpp"

#include "base/parallel.hpp"
#include "timer_net/count/arrivals.hpp"
#include "timer_net/fit/endings.hpp"
#include "timer_net/fit/rehearsal.hpp"
#include "timer_net/fit/screen.hpp"
#include "timer_net/fit/train.hpp"
#include "timer_net/run/follower.hpp"

namespace ltddm::timer_net {
namespace {

// The screen's cost grows as the square of the streams, though it is very small.
constexpr std::size_t kMostScreened = 10'000;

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
    const bool instants =
        source < trials[0].streams.size() && std::ranges::any_of(trials, &Sequence::instants);
    all.push_back(steps == events                                     ? Lasting::kOneStep
                  : instants || steps <= kLongestMeanInstant * events ? Lasting::kMostlyOneStep
                                                                      : Lasting::kAnyTime);
  }
  return all;
}

}  // namespace

Network::Network(Cues own_cues, std::size_t own_streams, std::size_t stimuli, Calendar own_calendar,
                 std::uint64_t own_seed)
    : cues(own_cues),
      streams(own_streams),
      calendar(std::make_shared<Calendar>(std::move(own_calendar))),
      seed(own_seed),
      lasting(streams + stimuli, Lasting::kOneStep),
      last_counts(2 * streams),
      examples(std::make_shared<Examples>()),
      sizes(streams),
      known_from(lasting.size()) {
  require(streams > 0, "a network needs at least one stream");
  require(
      cues != Cues::all || streams <= kMostScreened,
      "cues='all' takes at most 10,000 streams: use cues='own', whose cost is linear in streams");
}

namespace {

void train_circuits(Network& network, std::span<const Sequence> trials, const Control& control) {
  constexpr double kScreened = 0.3, kTrained = 0.9;  // shares of the time
  const std::vector<Team> teams = screen(network, trials, stage(control, 0, kScreened));
  // Threads go where the work is: within the one circuit that has most of it, or else across them.
  const auto largest = std::ranges::max_element(teams, {}, &Team::share);
  const double lead = largest->share > 0.5 ? largest->share : 0;
  const double led = kScreened + lead * (kTrained - kScreened);
  std::vector<std::shared_ptr<Circuit>> circuits(teams.size());
  const auto train = [&](std::size_t index, const Control& own) {
    circuits[index] = std::make_shared<Circuit>(Trainer(network, teams[index], trials).train(own));
  };
  if (lead > 0) train(largest - teams.begin(), stage(control, kScreened, led));
  parallel_for(teams.size(), stage(control, led, kTrained), [&](std::size_t index, auto& own) {
    if (!circuits[index]) train(index, own);
  });
  network.circuits.assign(circuits.begin(), circuits.end());
  rehearse(network, circuits, trials, stage(control, kTrained, 1));
}

}  // namespace

void fit_circuits(Network& network, std::span<const Sequence> trials, const Control& control) {
  constexpr double kTimed = 0.95;  // a share of the time
  network.lasting = lasting_of(trials, network.lasting.size());
  network.from_trials = trials.size() > 1;
  network.examples = std::make_shared<Examples>(trials, network.streams);
  train_with_endings(network, trials, std::bind_front(train_circuits, std::ref(network)),
                     stage(control, 0, kTimed));
  fit_arrivals(network, trials, stage(control, kTimed, 1));
}

void fit(Network& network, std::span<const Sequence> trials, const Control& control) {
  require(!trials.empty(), "there are no trials to fit");
  for (const Sequence& trial : trials) check(network, trial, {});
  std::ranges::fill(network.known_from, 0);
  network.arrivals.clear();
  fit_circuits(network, trials, control);
  remember(network, trials);
}

}  // namespace ltddm::timer_net
