#include "timer_net/fit/base.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/groups.hpp"
#include "base/maths.hpp"

namespace ltddm::timer_net {
namespace {

constexpr float kBaseVariance = 1e4f;  // so wide as to be no prior
constexpr float kLeastFloor = 1e-25f;
constexpr double kUnseenEvents = 0.01;  // the base rate of an output that never switched
constexpr std::size_t kFewWaits = 24;
// A plain timer's floor, as a share of the usual one, which would shorten the waits of so few
// events.
constexpr float kPlainFloor = 0.002f;
// An output gets a gate if it has come kCertain times, and never first in its step. The gate fixes
// what followed a mark if that was the same in all of at least kFewestTurns turns.
constexpr double kCertain = 30, kFewestTurns = 10;
constexpr std::size_t kMostChained = 255;  // marks, for a gate with a phase for each

float log_gain(double gain) { return quantized(static_cast<float>(maths::log(gain))); }

// Whether an output has a cue, or more than weak evidence about its own waits.
bool has_pattern(const Circuit& circuit, std::size_t output) {
  constexpr float kPatternWorth = 1.5f;
  float worth = 0;
  for (std::size_t index = 0; index < circuit.tables.size(); ++index) {
    const Table& table = circuit.tables[index];
    if (!circuit.is_learned(index) || !circuit.drives(table, output)) continue;
    const Dial dial = circuit.timers[table.along].dial;
    const bool own = circuit.marks.size() == 1
                         ? !dial.has(kHearsNone)
                         : dial.has(kHearsNamed) && !dial.has(kCued) &&
                               circuit.same_source(dial.of, static_cast<int>(output));
    worth += own ? circuit.worth(index, output) : kPatternWorth;
  }
  return worth >= kPatternWorth;
}

// The cube roots of waits are close to symmetrical, whether those are regular or random. So they
// are given a logistic law, widened for the sampling error in its mean and scale.
void add_plain_timer(Circuit& circuit, std::size_t output, std::span<const double> waits) {
  constexpr double kUsualSpread = 0.1, kUsualWeight = 0.3, kDeviationInScale = 0.55;
  constexpr double kFarthestLogit = 6, kLogitStep = 0.75, kLeastOfFloor = 0.1;
  const auto count = static_cast<double>(waits.size());
  double mean = 0, squares = 0;
  const auto root = [](double wait) { return maths::exp(maths::log(wait) / 3); };
  for (const double wait : waits) mean += root(wait) / count;
  for (const double wait : waits) squares += (root(wait) - mean) * (root(wait) - mean);
  squares += kUsualWeight * (kUsualSpread * mean) * (kUsualSpread * mean);
  const double scale =
      kDeviationInScale * std::sqrt(squares / (count - 1 + kUsualWeight) * (1 + 2 / count));
  const double middle = mean * mean * mean, usual = 1 / middle;

  // The timer reads the wait over the one that the pace proposes, which is the middle at first.
  Mark& mark = circuit.marks[output];
  (mark.partner < 0 ? mark.interval : mark.span) = std::max(middle, 1.0);
  Timer timer{Length::pace(circuit, static_cast<int>(output))};
  const double floor = circuit.floors[output] *= kPlainFloor;  // which adds to every drift
  std::vector<double> drifts;
  double edge = 0, passed = 0;  // `passed` is minus the log of the chance of a longer wait
  for (double logit = -kFarthestLogit; logit <= kFarthestLogit; logit += kLogitStep) {
    const double at = std::max(mean + scale * logit, 0.0), next = std::floor(at * at * at);
    if (next < edge + 1) continue;
    const double nats =
        maths::log(1 + maths::exp(std::min((root(next + 0.5) - mean) / scale, 2 * kFarthestLogit)));
    drifts.push_back(std::max((nats - passed) / (next - edge) - floor, kLeastOfFloor * floor));
    passed += (drifts.back() + floor) * (next - edge);
    timer.edges.push_back(static_cast<float>(((edge = next) + 0.5) / middle));
  }
  drifts.push_back(std::max(usual, drifts.empty() ? 1 : drifts.back()));

  const std::size_t width = circuit.width();
  for (std::size_t index = 0; index < circuit.tables.size(); ++index) {
    const Table& table = circuit.tables[index];
    for (std::size_t row = 0; row < circuit.rows(table) && circuit.is_learned(index); ++row) {
      circuit.gains[(table.first_row + row) * width + output] = 0;
    }
    circuit.worths[index * width + output] = 0;
  }
  circuit.gains[circuit.tables[0].first_row * width + output] = log_gain(usual);
  circuit.freedoms[output] = 1;  // the spread, beside the base rate
  const Table table = circuit.add(timer);
  for (std::size_t phase = 0; phase < drifts.size(); ++phase) {
    circuit.gains[(table.first_row + phase) * width + output] = log_gain(drifts[phase] / usual);
  }
  for (const double wait : waits) {
    const auto phase = std::ranges::upper_bound(timer.edges, wait / middle) - timer.edges.begin();
    ++circuit.counts[(table.first_row + phase) * width + output];
  }
  // Against a random wait, its worth is about the log of how narrow it is.
  constexpr double kScalesInWidth = 8;
  circuit.worths[circuit.worths.size() - width + output] =
      static_cast<float>(maths::log(1 + mean / (kScalesInWidth * scale)));
}

}  // namespace

Circuit blank_circuit(std::span<const std::vector<int>> streams, std::span<const int> others,
                      std::span<const Lasting> lasting) {
  Circuit circuit;
  const auto add = [&](std::span<const int> sources) {
    std::vector<Mark>& marks = circuit.marks;
    int end = static_cast<int>(marks.size());
    for (const int source : sources) {
      if (lasting[source] == Lasting::kAnyTime) marks.push_back({source, true});
    }
    for (const int source : sources) {
      const bool lasts = lasting[source] == Lasting::kAnyTime;
      if (lasts) marks[end].partner = static_cast<int>(marks.size());
      marks.push_back({source, false, lasts ? end++ : -1});
    }
  };
  std::ranges::for_each(streams, add);
  circuit.outputs = circuit.marks.size();
  for (const int& source : others) add({&source, 1});
  circuit.chained = streams.size() > 1 || streams[0].size() > 1;
  return circuit;
}

std::vector<std::vector<int>> in_turn(std::span<const int> streams,
                                      std::span<const Sequence> trials,
                                      std::span<const Lasting> lasting) {
  constexpr std::size_t kMostCompared = 2000, kOneIn = 5;
  std::vector<std::tuple<std::size_t, Step, std::size_t>> changes;  // trial, step and stream
  std::vector<std::size_t> counts(streams.size());
  for (std::size_t trial = 0;
       trial < trials.size() && changes.size() < kMostCompared * streams.size(); ++trial) {
    for (std::size_t i = 0; i < streams.size(); ++i) {
      if (lasting[streams[i]] != Lasting::kAnyTime) continue;
      for (const Step step : trials[trial].streams[streams[i]])
        changes.emplace_back(trial, step, i), ++counts[i];
    }
  }
  std::ranges::sort(changes);
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> shared;
  for (std::size_t i = 1; i < changes.size(); ++i) {
    const auto [trial, step, stream] = changes[i];
    const auto [trial_before, step_before, before] = changes[i - 1];
    if (trial == trial_before && step == step_before) ++shared[{before, stream}];
  }
  Groups groups(streams.size());
  for (const auto& [pair, count] : shared) {
    if (kOneIn * count >= std::min(counts[pair.first], counts[pair.second]))
      groups.join(pair.first, pair.second);
  }
  std::vector<std::vector<int>> turns, instants;
  for (const std::vector<std::size_t>& group : groups.members()) {
    auto& own = (lasting[streams[group[0]]] == Lasting::kAnyTime ? turns : instants).emplace_back();
    for (const std::size_t i : group) own.push_back(streams[i]);
  }
  turns.insert(turns.end(), instants.begin(), instants.end());
  return turns;
}

void set_base(Circuit& circuit, const Past& past, std::span<const Lasting> lasting) {
  const std::size_t width = circuit.width(), base = circuit.add({}).first_row * width;
  std::fill_n(&circuit.gains[base], width, kShut);  // which stays in the padding
  circuit.floors.assign(width, kLeastFloor);
  circuit.freedoms.assign(width, 0);
  circuit.irregular.assign(width, 0);
  circuit.waited.assign(width, 1);
  for (int output = 0; circuit.is_output(output); ++output) {
    const double open = 1 + past.open[output];
    circuit.gains[base + output] = log_gain((past.counts[output] + kUnseenEvents) / open);
    circuit.variances[output] = kBaseVariance;
    circuit.floors[output] = static_cast<float>(kFloorEvents / open);
    circuit.waited[output] = static_cast<float>(open);

    const Mark mark = circuit.marks[output];
    if (lasting[mark.source] == Lasting::kOneStep) {
      const std::size_t just_after = circuit.add({Clock::since(output), {1.5f}}).first_row;
      circuit.gains[just_after * width + output] = kShut;
    } else if (mark.ends) {
      const Timer state{Counter::state(mark.partner), {-0.5f, 0.5f}};
      float* stopping = &circuit.gains[circuit.add(state).first_row * width];
      float *off = stopping + width, *on = off + width;
      stopping[output] = stopping[mark.partner] = off[output] = on[mark.partner] = kShut;
    }
  }
}

void set_exclusions(Circuit& circuit, const Past& past, double least_expected) {
  std::vector<int> starts;  // of the outputs that last
  for (int output = 0; circuit.is_output(output); ++output) {
    if (circuit.marks[output].ends) starts.push_back(circuit.marks[output].partner);
  }
  std::erase_if(starts, [](int start) { return start >= Mark::kMostRivals; });
  if (starts.size() < 2) return;
  const std::size_t outputs = circuit.outputs;
  std::vector<char> met(outputs * outputs);  // whether one has started while another was ON
  for (const Track& track : past.tracks) {
    std::vector<int> running;
    for (const auto [step, mark] : track.events) {
      if (!circuit.is_output(mark) || circuit.marks[mark].partner < 0) continue;
      if (circuit.marks[mark].ends) {
        std::erase(running, circuit.marks[mark].partner);
        continue;
      }
      for (const int other : running)
        met[other * outputs + mark] = met[mark * outputs + other] = true;
      running.push_back(mark);
    }
  }
  // The starts of one stream that would have come while another was ON, if that made no difference.
  const auto expected = [&](int start, int other) {
    return past.counts[start] * past.open[circuit.marks[other].partner] / (1 + past.open[start]);
  };
  for (const int start : starts) {
    std::size_t while_on = 0;
    for (const int other : starts) {
      const bool apart = other != start && !met[start * outputs + other];
      if (!apart || expected(start, other) + expected(other, start) < least_expected) continue;
      if (while_on == 0) while_on = circuit.add({Counter::excluding(start), {0.5f}}).first_row + 1;
      circuit.gains[while_on * circuit.width() + other] = kShut;
      circuit.marks[start].rivals |= std::uint64_t{1} << other;
    }
  }
}

void set_chain(Circuit& circuit, const Past& past, bool gated) {
  if (!circuit.chained || !gated) return;
  // For each output after each, or else first in its step: the turns that it had, and took.
  const std::size_t outputs = circuit.outputs, none = outputs;
  std::vector<double> turns((outputs + 1) * outputs), taken = turns;
  const bool lasts = std::ranges::any_of(circuit.marks, &Mark::ends);
  Recent recent(circuit);
  for (const Track& track : past.tracks) {
    if (lasts) recent = Recent(circuit);
    for (auto event = track.events.begin(); event != track.events.end(); ++event) {
      const auto [step, mark] = *event;
      if (!circuit.is_output(mark)) continue;
      if (lasts) recent.note(static_cast<double>(step), mark);
      if (step <= track.begin) continue;
      const bool first = event == track.events.begin() || event[-1].step < step;
      const bool last = event + 1 == track.events.end() || event[1].step > step ||
                        !circuit.is_output(event[1].mark);
      ++taken[(first ? none : event[-1].mark) * outputs + mark];
      for (int next = mark + 1; last ? circuit.is_output(next) : next <= event[1].mark; ++next) {
        turns[mark * outputs + next] += recent.awaits(next) && !circuit.same_source(mark, next);
      }
    }
  }
  Timer latest{Latest::in_step()};
  while (latest.edges.size() < outputs) latest.edges.push_back(0.5f + latest.edges.size());
  std::size_t gate = 0;
  for (std::size_t output = 0; output < outputs; ++output) {
    const double firsts = taken[none * outputs + output];
    if (firsts > 0 || past.counts[output] < kCertain || outputs > kMostChained) continue;
    if (gate == 0) gate = circuit.add(latest).first_row;
    for (std::size_t before = 0, i = output; before <= none; ++before, i += outputs) {
      if (before < none && (turns[i] < kFewestTurns || (taken[i] > 0 && taken[i] < turns[i])))
        continue;
      circuit.gains[(gate + before) * circuit.width() + output] = taken[i] > 0 ? kSure : kShut;
    }
  }
}

void time_plainly(Circuit& circuit, const Past& past, bool known_start) {
  for (int output = 0; circuit.is_output(output); ++output) {
    std::vector<double> waits = past.waits(output, kFewWaits);
    const std::vector<double>&own = past.line[output],
          &begins = past.line[circuit.following(output)];
    if (known_start && !own.empty() && own[0] > 0 && (begins.empty() || begins[0] >= own[0]))
      waits.push_back(own[0]);
    // Whole waits tell the story only if most of the events, and of the time, belong to them.
    const bool typical = 2 * static_cast<double>(waits.size()) >= past.counts[output] &&
                         2 * std::accumulate(waits.begin(), waits.end(), 0.0) >= past.open[output];
    if (!waits.empty() && waits.size() < kFewWaits && typical && !has_pattern(circuit, output)) {
      add_plain_timer(circuit, output, waits);
    }
  }
}

}  // namespace ltddm::timer_net
