// How a Model comes to be, and how it learns on.

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "course.hpp"
#include "networks.hpp"
#include "paper_net/likelihood/period.hpp"

namespace ltddm {
namespace {

constexpr double kNoSwitch = std::numeric_limits<double>::infinity();
constexpr std::size_t kMostJointStreams = 2000;
constexpr double kMostRates = 1e8;
// The paper's rule starts with rates whose sum gathers this much evidence over a mean span, and
// aims no hidden span at less than a tenth of one. Fixed in steps, either would make hidden units
// switch constantly on a fine clock.
constexpr double kFirstEvidence = 0.1, kShortestSpansInMean = 10;
// The share of a fit's progress that is left for running through the data, to stand at its end.
constexpr double kPlacingShare = 0.05;

std::vector<Sequence> closed_sequences(const Trials& trials) {
  std::vector<Sequence> sequences;
  sequences.reserve(trials.all.size());
  for (const Trial& trial : trials.all) sequences.push_back(Course({}, trial, false).closed());
  return sequences;
}

// Hidden units for each circuit, or nothing if the solver is to choose.
std::optional<std::size_t> hidden_units(const Settings& settings, std::size_t streams) {
  if (settings.hidden || settings.solver != Solver::paper) return settings.hidden;
  return settings.cues == Cues::all ? streams : 1;
}

// Whether the data is a cycle that a network of rates can play back exactly. One of whole hours or
// days on a calendar is not: it is taken to keep to the wall clock, which rates cannot read.
bool is_cycle(Cues cues, std::span<const Sequence> sequences, const Calendar& calendar) {
  const Sequence& data = sequences.front();
  // Rates can read no values, and count no events that share a step.
  const bool detailed = data.instants || data.details.features.width() > 0 ||
                        calendar.known.values.width() > 0 || !calendar.holidays.empty();
  if (sequences.size() > 1 || detailed ||
      (cues == Cues::all && data.streams.size() > kMostJointStreams)) {
    return false;
  }
  if (const auto period = calendar.zone.dated ? likelihood::find_period(data) : std::nullopt) {
    constexpr double kRounding = 1e-9;
    const double hours = static_cast<double>(period->length) * calendar.step / kHour;
    if (calendar.step <= kDay && std::abs(hours - std::round(hours)) < kRounding * hours) {
      return false;
    }
  }
  return likelihood::repeats_exactly(Network(cues, data.streams.size(), data.stimuli.size()),
                                     sequences);
}

void check_size(Cues cues, std::size_t streams, std::size_t stimuli, std::size_t hidden) {
  require(cues != Cues::all || streams <= kMostJointStreams,
          "in the paper's network, cues='all' takes at most 2,000 streams: use cues='own', with "
          "which each stream sees only its own past");
  const std::size_t outputs = cues == Cues::all ? streams : 1, inputs = 1 + outputs + stimuli;
  const std::size_t in_circuit = 2 * (hidden * inputs + outputs * (2 * inputs + hidden));
  require(static_cast<double>(streams / outputs) * static_cast<double>(in_circuit) <= kMostRates,
          "the network would pass the limit of 100,000,000 drift rates: use fewer hidden units, "
          "streams or stimuli");
}

}  // namespace

double Tally::mean_span(std::size_t stream, bool on) const {
  const std::size_t i = 2 * stream + on;
  return spans.at(i) > 0 ? steps[i] / spans[i] : kNoSwitch;
}

bool Tally::is_instant(std::size_t stream) const {
  // The last event's step may have been counted before its end.
  return steps[2 * stream + 1] - 1 <= kLongestMeanInstant * spans[2 * stream + 1];
}

bool Model::is_instant(std::size_t stream) const {
  const auto* timed = std::get_if<timer_net::Network>(network_.get());
  return tally_.is_instant(stream) ||
         (timed && timed->lasting[stream] != timer_net::Lasting::kAnyTime);
}

Model::Model(const Settings& settings, const Trials& trials)
    : cues_(settings.cues), solver_(settings.solver) {
  require(!trials.all.empty(), "there are no trials to fit");
  const Trial& first = trials.all.front();
  streams_ = first.data.streams.size(), stimuli_ = first.stimuli.streams.size();
  opening_ = {first.data.first, first.known_start, std::vector<char>(streams_),
              std::vector<double>(streams_, kNoSwitch), std::vector<double>(stimuli_, kNoSwitch)};
  std::ranges::transform(first.data.streams, opening_.on.begin(), starts_on);
  tally_.spans = tally_.steps = std::vector<double>(2 * streams_);
}

Model Model::fit(const Settings& settings, const Trials& trials, const Calendar& calendar,
                 const Control& control) {
  Model model(settings, trials);
  const std::vector<Sequence> sequences = closed_sequences(trials);
  const Control fitting = stage(control, 0, 1 - kPlacingShare);
  if (settings.leaves_choice() && !is_cycle(settings.cues, sequences, calendar)) {
    model.fit_timers(settings, sequences, calendar, fitting);
  } else {
    model.fit_rates(settings, sequences, fitting);
  }

  model.note_opening(sequences.front(), 0);
  for (const Sequence& sequence : sequences) model.add_to_tally(sequence, {});
  if (!trials.afresh) model = model.after(trials.all.front(), stage(control, 1 - kPlacingShare, 1));
  model.position_.primed = false;
  return model;
}

Model Model::blank(const Settings& settings, const Trials& trials, const Calendar& calendar) {
  require(settings.solver == Solver::paper || settings.hidden.value_or(0) == 0,
          "with hidden=n, only fit can add the hidden units: call fit before partial_fit, or use "
          "hidden='auto' or solver='paper'");
  Model model(settings, trials);
  std::vector<Sequence> sequences;
  for (const Trial& trial : trials.all) sequences.push_back(Course({}, trial, false).sequence());
  if (settings.leaves_choice()) {
    const Sequence nothing = part_of(sequences.front(), 0, 0);
    model.fit_timers(settings, {&nothing, 1}, calendar, {});
    std::get<timer_net::Network>(*model.network_).remembered.clear();
  } else {
    model.start_rates(settings, sequences);
  }
  return model;
}

void Model::start_rates(const Settings& settings, std::span<const Sequence> sequences) {
  const std::size_t hidden = hidden_units(settings, streams_).value_or(0);
  check_size(cues_, streams_, stimuli_, hidden);
  Network network(cues_, streams_, stimuli_);
  if (solver_ == Solver::paper) {
    const double span = paper::mean_span(sequences);
    const double bound = kFirstEvidence / (static_cast<double>(streams_) * span);
    shortest_ = std::max(span / kShortestSpansInMean, 1.0);
    paper::randomize(network, hidden, settings.initial_rate.value_or(bound), settings.seed);
  }
  network_ = std::make_shared<AnyNetwork>(std::move(network));
}

void Model::fit_rates(const Settings& settings, std::span<const Sequence> sequences,
                      const Control& control) {
  start_rates(settings, sequences);
  Network& network = std::get<Network>(*network_);
  // A trial with no event is a probe, and the paper's rule waits for a switch.
  const bool unfinished =
      settings.learn_unfinished.value_or(solver_ == Solver::likelihood && sequences.size() == 1);
  if (solver_ == Solver::paper) {
    const paper::Rule rule{settings.learning_rate, shortest_, unfinished, settings.clamped};
    history_ = paper::fit(network, sequences, settings.epochs, rule, control);
  } else {
    const likelihood::Settings wanted{settings.hidden, unfinished, settings.seed};
    history_ = likelihood::fit(network, sequences, wanted, control);
  }
}

void Model::fit_timers(const Settings& settings, std::span<const Sequence> sequences,
                       const Calendar& calendar, const Control& control) {
  timer_net::Network network(cues_, streams_, stimuli_, calendar, settings.seed);
  network.tuning = settings.tuning;
  timer_net::fit(network, sequences, control);
  network_ = std::make_shared<AnyNetwork>(std::move(network));
}

Model Model::learned(const Settings& settings, const Trials& trials, const Control& control) const {
  const bool has_timers = std::holds_alternative<timer_net::Network>(*network_);
  require(settings.cues == cues_ && settings.solver == solver_ && !(has_timers && settings.hidden),
          "cues, solver or hidden has changed since the model was fitted, and partial_fit cannot "
          "change the network: set it back, or call fit again");
  // Only a trial's last span is unfinished: a chunk's goes on in the next.
  const kinds::Lesson lesson{solver_, settings.learning_rate, shortest_,
                             trials.afresh && settings.learn_unfinished.value_or(false),
                             settings.clamped};
  Model model = with_network(*network_);
  for (double done = 0; const Trial& trial : trials.all) {
    const auto count = static_cast<double>(trials.all.size());
    const Control own = stage(control, done / count, (done + 1) / count);
    own.report(0), ++done;
    if (trial.data.length == 0) continue;
    if (trials.afresh) model.position_ = {};

    const Course course(model.position_, trial, !trial.timed);
    const Sequence sequence = trials.afresh ? course.closed() : course.sequence();
    const Position& start = course.start();
    AnyState state = start.following;
    kinds::run(*model.network_, state, [&](auto& network, auto& at) {
      kinds::learn_online(network, sequence, at, lesson, own);
    });
    model.note_opening(sequence, start.end ? std::max<Step>(*start.end - opening_.first, 0) : 0);
    model.add_to_tally(sequence, start.on);
    if (trials.afresh) continue;
    const bool timed = start.end ? start.timed : trial.timed;
    model.position_ = {
        sequence.first + sequence.length, timed, false, last_states(sequence), state, state};
  }
  return model;
}

Model Model::with_network(AnyNetwork network) const {
  Model model = *this;
  model.network_ = std::make_shared<AnyNetwork>(std::move(network));
  return model;
}

Model Model::with_known(const Known& known) const {
  timer_net::Network network = std::get<timer_net::Network>(*network_);
  Calendar calendar = *network.calendar;
  auto& [steps, values] = calendar.known;
  require(values.width() > 0 && known.values.nominal == values.nominal && !known.steps.empty(),
          "the known table and the model differ in their columns");
  // A gap between the two tables gets a row of missing values.
  steps.erase(std::ranges::lower_bound(steps, known.steps[0]), steps.end());
  values.cells.resize(steps.size() * values.width(), Values::kMissing);
  steps.insert(steps.end(), known.steps.begin(), known.steps.end());
  values.add(known.values.cells);
  network.calendar = std::make_shared<Calendar>(std::move(calendar));
  return with_network(std::move(network));
}

// Notes the first switch of each stream and stimulus that has shown none yet. The sequence begins
// `offset` steps after the opening.
void Model::note_opening(const Sequence& sequence, Step offset) {
  if (opening_.known_start) return;
  for (std::size_t s = 0; s < stimuli_; ++s) {
    if (opening_.onsets[s] == kNoSwitch && !sequence.stimuli[s].empty()) {
      opening_.onsets[s] = static_cast<double>(sequence.stimuli[s].front() + offset);
    }
  }
  for (std::size_t s = 0; s < streams_; ++s) {
    if (opening_.switches[s] != kNoSwitch) continue;
    const Stream& stream = sequence.streams[s];
    const auto next = std::ranges::upper_bound(stream, 0);
    if (offset > 0 && starts_on(stream) != opening_.on[s]) {
      opening_.switches[s] = static_cast<double>(offset);
    } else if (next != stream.end()) {
      opening_.switches[s] = static_cast<double>(*next + offset);
    }
  }
}

// Adds a sequence to the tally. `before` has the streams' states before it, unless it is fresh.
void Model::add_to_tally(const Sequence& sequence, std::span<const char> before) {
  for (std::size_t s = 0; s < streams_; ++s) {
    bool on = false;
    Step since = 0;
    for (const Step change : sequence.streams[s]) {
      tally_.steps[2 * s + on] += static_cast<double>(change - since);
      tally_.spans[2 * s + on] += change > 0;
      on = !on, since = change;
    }
    tally_.steps[2 * s + on] += static_cast<double>(sequence.length - since);
    if (!before.empty() && before[s] != starts_on(sequence.streams[s])) {
      ++tally_.spans[2 * s + before[s]];
    }
  }
}

}  // namespace ltddm
