#include "trace.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "networks.hpp"

namespace ltddm {
namespace {

constexpr double kEveryStepRows = 2e6, kMostTraceRows = 5e7;
constexpr double kFirstReplay = 0.3;  // its share of the work

// The steps of every change of the data and the units, in order, and also `first` and the end.
Stream all_changes(const Sequence& sequence, const Playback& played, Step first) {
  std::vector<Stream> lists{{first, sequence.length}};
  for (const auto* streams :
       {&sequence.streams, &sequence.stimuli, &played.outputs, &played.hidden}) {
    lists.insert(lists.end(), streams->begin(), streams->end());
  }
  // Each is in order already, so two at a time are merged into one at the back.
  for (std::size_t i = 0; i + 1 < lists.size(); i += 2) {
    Stream both(lists[i].size() + lists[i + 1].size());
    std::ranges::merge(std::exchange(lists[i], {}), std::exchange(lists[i + 1], {}), both.begin());
    lists.push_back(std::move(both));
  }
  return std::move(lists.back());
}

// The steps from `first` up to `end` that are at or beside a change, and enough others that none is
// more than `stride` after the one before.
std::vector<Step> steps_around(const Stream& changes, Step first, Step end, Step stride) {
  std::vector<Step> steps;
  Step last = first - 1;
  for (const Step change : changes) {
    while (last < std::min(change + 1, end - 1)) {
      steps.push_back(last = std::clamp(change - 1, last + 1, last + stride));
    }
  }
  return steps;
}

}  // namespace

Trace trace_of(const AnyNetwork& network, const Course& course, const Control& control) {
  const Sequence sequence = course.sequence();
  const auto replay = [&](std::span<const Step> probes, double from, double to) {
    AnyState state = course.start().playing;
    return kinds::replay(network, sequence, state, probes, stage(control, from, to));
  };
  Playback played = replay({}, 0, kFirstReplay);
  const std::size_t units = played.outputs.size() + played.hidden.size();

  // A sum of rates changes only at a switch. Hidden timers also change phase between switches.
  const double every_step =
      static_cast<double>(sequence.length - course.gap()) * static_cast<double>(units);
  auto stride =
      static_cast<Step>(std::clamp<double>(std::ceil(every_step / kEveryStepRows), 1, kMaxSteps));
  if (stride > 1 && std::holds_alternative<Network>(network)) stride = kMaxSteps;
  Trace trace;
  trace.steps = steps_around(all_changes(sequence, played, course.gap()), course.gap(),
                             sequence.length, stride);
  const std::size_t rows = trace.steps.size() * units;
  require(static_cast<double>(rows) <= kMostTraceRows,
          "the trace would pass the limit of 50,000,000 rows: trace a slice of the data");

  played = replay(trace.steps, kFirstReplay, 1);
  trace.states.reserve(rows), trace.evidence.reserve(rows);
  for (std::vector<double>& unit : played.evidence) {
    trace.evidence.insert(trace.evidence.end(), unit.begin(), unit.end());
    std::vector<double>().swap(unit);
  }
  for (const auto* layer : {&played.outputs, &played.hidden}) {
    for (const Stream& unit : *layer) {
      std::size_t passed = 0;
      for (const Step step : trace.steps) {
        while (passed < unit.size() && unit[passed] <= step) ++passed;
        trace.states.push_back(passed % 2);
      }
    }
  }
  for (Step& step : trace.steps) step += course.first();
  return trace;
}

}  // namespace ltddm
