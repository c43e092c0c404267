#include "timer_net/fit/endings.hpp"

#include <bit>
#include <numeric>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "timer_net/fit/base.hpp"
#include "timer_net/fit/search.hpp"
#include "timer_net/run/followers.hpp"

namespace ltddm::timer_net {
namespace {

// A network gets an ending if so many trials seem to have ended, and this share of them.
constexpr double kFewestEnded = 5, kLeastEnded = 0.02;
// EM stops once the trials' chances move by less than this on average.
constexpr double kSettled = 0.003;

// A trial's last switch, if it could have ended there, and the first in turn of those that it had.
struct Last {
  Step step = -1;
  std::size_t stream = 0;
};

Last last_of(const Sequence& trial, std::span<const Lasting> lasting) {
  Last last;
  for (std::size_t stream = 0; stream < trial.streams.size(); ++stream) {
    const Stream& changes = trial.streams[stream];
    const bool on = changes.size() % 2 == 1, lasts = lasting[stream] == Lasting::kAnyTime;
    if (on && lasts) return {};
    const Step step = changes.empty() ? -1 : (on ? trial.length : changes.back()) - !lasts;
    if (step >= last.step) last = {step, stream};
  }
  return last;
}

bool is_complete(const Sequence& trial) { return trial.silence == Sequence::kForEver; }

// The same trial over more or fewer steps, in which nothing happens.
Sequence lasting_for(Sequence trial, Step length, std::span<const Lasting> lasting) {
  for (std::size_t stream = 0; stream < trial.streams.size(); ++stream) {
    Stream& changes = trial.streams[stream];
    if (changes.size() % 2 == 1 && lasting[stream] != Lasting::kAnyTime)
      changes.push_back(trial.length);
    while (!changes.empty() && changes.back() >= length) changes.pop_back();
  }
  trial.length = length;
  return trial;
}

struct Wait {
  Step steps;
  std::ptrdiff_t trial;  // whose last silence it is, or -1 if an event ended it
  bool early;            // whether it began before nearly every trial's last event
  auto operator<=>(const Wait&) const = default;
};

// Extrapolates the cumulative hazard beyond the longest of some waits, which are in falling order.
// Each doubling of the wait is taken to add less than the one before, by the factor between the
// last two.
double hazard_beyond(std::span<const Wait> waits) {
  constexpr std::size_t kFewestWaiting = 10;  // for the hazard to be measured
  constexpr double kSlowestFading = 0.5;      // so that all the rest add no more than the last
  if (waits.empty()) return 0;
  const Step longest = waits[std::min(kFewestWaiting, waits.size()) - 1].steps;
  double last = 0, before = 0;
  for (double waiting = 0; const Wait wait : waits) {
    ++waiting;
    if (wait.trial >= 0 || wait.steps > longest || 4 * wait.steps <= longest) continue;
    (2 * wait.steps > longest ? last : before) += 1 / waiting;
  }
  const double fading = last < kSlowestFading * before ? last / before : kSlowestFading;
  return last * fading / (1 - fading);
}

// An export of the cases that were active in some period lacks those that had ended before it. Its
// early waits are then left-truncated: they are there only because the case went on. The log-rank
// test shows that, as a hazard far above that of the later waits. Each stratum is in falling order.
bool is_truncated(std::span<const std::vector<Wait>> strata) {
  constexpr double kHazardRatio = 2, kDeviations = 4;
  double came[2] = {}, expected[2] = {};  // of later waits, and of early ones
  for (const std::vector<Wait>& waits : strata) {
    for (double waiting[2] = {}; const Wait wait : waits) {
      ++waiting[wait.early];
      if (wait.trial >= 0) continue;
      ++came[wait.early];
      for (const int early : {0, 1}) expected[early] += waiting[early] / (waiting[0] + waiting[1]);
    }
  }
  const double variance = expected[0] * expected[1] / std::max(expected[0] + expected[1], 1.0);
  return came[1] * expected[0] > kHazardRatio * came[0] * expected[1] &&
         came[1] - expected[1] > kDeviations * std::sqrt(variance);
}

// The step of the calendar before which hardly any trial had its last event.
Step first_ending(std::span<const Sequence> trials, std::span<const Last> lasts) {
  constexpr std::size_t kOneIn = 100;
  std::vector<Step> steps;
  for (std::size_t index = 0; index < trials.size(); ++index)
    steps.push_back(trials[index].first + lasts[index].step);
  const auto first = steps.begin() + std::ssize(steps) / kOneIn;
  std::ranges::nth_element(steps, first);
  return *first;
}

// The first guess at each trial's chance of having ended. After each stream, Kaplan and Meier's
// curve of the waits for any next event levels off at the share that never has one. The likelihood
// says little about a hazard that the data is too short to see fade, so this guess matters.
std::vector<double> guess_ended(std::span<const Sequence> trials, std::span<const Last> lasts) {
  std::vector<double> ended(trials.size());
  if (std::ranges::all_of(trials, is_complete)) {
    std::ranges::transform(lasts, ended.begin(), [](Last last) { return last.step >= 0; });
    return ended;
  }
  // Waits are also sorted by how many events came before: 1, 2 or 3, 4 to 7, or more.
  constexpr std::size_t kClasses = 4;
  const std::size_t streams = trials[0].streams.size();
  std::vector<std::vector<Wait>> waits(kClasses * streams);
  const auto after = [&](std::size_t stream, std::size_t events) -> std::vector<Wait>& {
    return waits[kClasses * stream +
                 std::min<std::size_t>(std::bit_width(events / 2), kClasses - 1)];
  };
  std::vector<std::pair<Step, std::size_t>> starts;
  const Step onset = first_ending(trials, lasts);
  for (std::ptrdiff_t index = 0; const Sequence& trial : trials) {
    starts.clear();
    for (std::size_t stream = 0; stream < streams; ++stream) {
      const Stream& changes = trial.streams[stream];
      for (std::size_t i = 0; i < changes.size(); i += 2) starts.emplace_back(changes[i], stream);
    }
    std::ranges::sort(starts);
    for (std::size_t i = 1; i < starts.size(); ++i) {
      const Step steps = starts[i].first - starts[i - 1].first;
      const bool early = trial.first + starts[i - 1].first < onset;
      if (steps > 0) after(starts[i - 1].second, i).push_back({steps, -1, early});
    }
    if (const Last last = lasts[index]; last.step >= 0) {
      after(last.stream, starts.size())
          .push_back({trial.length + trial.silence - 1 - last.step, index, false});
    }
    ++index;
  }
  for (std::vector<Wait>& own : waits) std::ranges::sort(own, std::greater{});
  for (std::size_t stream = 0; stream < streams; ++stream) {
    const auto strata = std::span(waits).subspan(kClasses * stream, kClasses);
    if (!is_truncated(strata)) continue;
    for (std::vector<Wait>& own : strata) std::erase_if(own, [](Wait wait) { return wait.early; });
  }
  for (const std::vector<Wait>& own : waits) {
    double never = maths::decay(hazard_beyond(own)).left;  // given a wait as long as this one
    double waiting = 0;
    for (const Wait wait : own) {
      ++waiting;
      if (wait.trial < 0) never *= 1 - 1 / waiting;
      if (wait.trial >= 0) ended[wait.trial] = is_complete(trials[wait.trial]) ? 1 : never;
    }
  }
  return ended;
}

// Chooses the ending's timers as any others are, by Poisson regression. Each step with events is a
// point of exposure, and an event of "it ends" or "it goes on", or a fraction of each.
std::shared_ptr<const Circuit> train_ending(const Network& network, std::span<const Sequence> all,
                                            std::span<const double> all_ended,
                                            const Control& control) {
  constexpr float kExposure = 1024;  // of a point, beside which an event's own step is nothing
  constexpr float kLeastPart = 0.01f;
  const auto streams = static_cast<int>(network.streams);
  std::vector<Lasting> lasting = network.lasting;
  lasting.resize(streams + Ending::kOutputs, Lasting::kMostlyOneStep);
  std::vector<int> heard(streams);
  std::iota(heard.begin(), heard.end(), 0);
  const std::vector<int> outputs[] = {{streams}, {streams + 1}};
  Circuit circuit = blank_circuit(outputs, heard, lasting);
  circuit.examples = network.examples;

  // On large data it learns from a subset of the trials, spread evenly.
  double changes = 0;
  for (const Sequence& trial : all) {
    for (const Stream& stream : trial.streams) changes += static_cast<double>(stream.size());
  }
  std::vector<Track> tracks;
  std::vector<float> ended;
  for (std::size_t trial = 0; trial < all.size(); ++trial) {
    const bool taken = golden_share(trial) * changes < 2 * network.tuning.ending_events;
    if (!taken && (trial + 1 < all.size() || !tracks.empty())) continue;
    tracks.push_back(make_track(circuit, all[trial]));
    ended.push_back(static_cast<float>(all_ended[trial]));
  }
  Past past(circuit, tracks, *network.calendar);
  past.named = std::min(past.named, static_cast<int>(network.tuning.most_outputs));
  set_base(circuit, past, lasting);
  std::fill_n(&circuit.gains[circuit.tables[0].first_row * circuit.width()], Ending::kOutputs,
              static_cast<float>(-maths::log<double>(kExposure)));

  // Where trials are long, a few of the steps at which they went on stand for the rest.
  const double often = std::min(network.tuning.ending_points * static_cast<double>(tracks.size()) /
                                    static_cast<double>(past.events + 1),
                                1.0);
  Random random(network.seed, 0);
  Sample sample;
  sample.shares.assign(Ending::kOutputs, 1), sample.batches.assign(Ending::kOutputs, 0);
  sample.dispersions.assign(Ending::kOutputs, 0);
  for (std::uint32_t track = 0; track < tracks.size(); ++track) {
    const std::vector<Event>& events = tracks[track].events;
    int running = 0;
    for (std::uint32_t count = 1; count <= events.size(); ++count) {
      const Step step = events[count - 1].step;
      const int mark = events[count - 1].mark;
      if (circuit.marks[mark].partner >= 0) running += circuit.marks[mark].ends ? -1 : 1;
      if (running > 0 || (count < events.size() && events[count].step == step)) continue;
      const bool is_last = count == events.size();
      if (!is_last && !random.chance(often)) continue;
      const float times = is_last ? 1 : static_cast<float>(1 / often);
      const auto add = [&](float weight, std::int16_t first, std::int16_t last) {
        if (weight < kLeastPart) return;
        sample.moments.push_back(
            {static_cast<double>(step + 1), track, count, times * weight, first, last});
        ++(last < 0 ? sample.events : sample.points);
      };
      const float ends = is_last ? ended[track] : 0;
      add(kExposure, 0, Ending::kOutputs);
      add(ends, Ending::kEnds, -1), add(1 - ends, Ending::kGoesOn, -1);
    }
  }

  // Timers that predict an output's time, or read the wall clock, say nothing of an end.
  std::vector<Timer> timers;
  Clock::search(past, timers), Latest::search(past, timers);
  Counter::search(past, timers), Length::search(past, timers), Feature::search(past, timers);
  std::erase_if(timers, [&](const Timer& timer) {
    return timer.dial.has(kCued) || (timer.dial.has(kOfMark) && circuit.is_output(timer.dial.of));
  });
  regress(circuit, timers, past, sample, network.tuning, control);
  circuit.wire(*network.calendar);
  return std::make_shared<Circuit>(std::move(circuit));
}

}  // namespace

void train_with_endings(Network& network, std::span<const Sequence> trials, const Training& train,
                        const Control& control) {
  constexpr double kTrained = 0.85, kChosen = 0.95;  // shares of a round's time
  network.ending = nullptr;
  network.last_counts.assign(2 * network.streams, 0);
  // A stimulus could wake a trial at any time, and one with a start and an end of its own is a
  // window that was set for it.
  const auto is_window = [](const Sequence& trial) { return trial.window; };
  const bool joint = network.cues == Cues::all || network.streams == 1;
  if (!network.from_trials || !joint || network.lasting.size() > network.streams ||
      std::ranges::all_of(trials, is_window) || network.tuning.ending_rounds == 0) {
    return train(trials, control);
  }
  std::vector<Last> lasts;
  for (const Sequence& trial : trials) lasts.push_back(last_of(trial, network.lasting));
  std::vector<double> ended = guess_ended(trials, lasts);
  const auto count = static_cast<double>(trials.size());
  const bool ends = std::accumulate(ended.begin(), ended.end(), 0.0) >=
                    std::max(kFewestEnded, kLeastEnded * count);
  const bool complete = std::ranges::all_of(trials, is_complete);
  const double rounds = complete || !ends ? 1 : network.tuning.ending_rounds;
  const auto watched = [&](std::size_t index) {
    const Sequence& trial = trials[index];
    return lasting_for(trial, trial.length + trial.silence, network.lasting);
  };
  std::vector<Sequence> drawn;
  for (double round = 0; round < rounds; ++round) {
    const Control own = stage(control, round / rounds, (round + 1) / rounds);
    drawn.clear();
    for (std::size_t index = 0; index < trials.size() && !complete; ++index) {
      const bool over = ends && golden_share(index) < ended[index];
      drawn.push_back(is_complete(trials[index]) ? trials[index]
                      : over ? lasting_for(trials[index], lasts[index].step + 1, network.lasting)
                             : watched(index));
    }
    network.ending = nullptr;
    train(complete ? trials : drawn, stage(own, 0, kTrained));
    if (!ends) return;
    network.ending = train_ending(network, trials, ended, stage(own, kTrained, kChosen));
    if (round + 1 == rounds) break;
    const std::vector<double> before = ended;
    parallel_for(trials.size(), stage(own, kChosen, 1), [&](std::size_t index, const Control& its) {
      if (is_complete(trials[index]) || lasts[index].step < 0) return;
      const Sequence trial = watched(index);
      Followers followers(network, trial, {}, its);
      followers.run_to(trial.length - 1);
      ended[index] = followers.ended(static_cast<double>(trial.length - 1));
    });
    double moved = 0;
    for (std::size_t index = 0; index < ended.size(); ++index)
      moved += std::abs(ended[index] - before[index]);
    if (moved < kSettled * count) break;
  }
  for (std::size_t index = 0; index < ended.size(); ++index) {
    network.last_counts[lasts[index].stream] += ended[index];
    for (std::size_t stream = 0; stream < network.streams; ++stream) {
      const std::size_t starts = (trials[index].streams[stream].size() + 1) / 2;
      network.last_counts[network.streams + stream] += static_cast<double>(starts);
    }
  }
}

}  // namespace ltddm::timer_net
