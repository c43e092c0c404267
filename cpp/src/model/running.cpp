// The verbs of a Model. Each finds where a trial takes up, runs the network from there, and gives
// the result in the model's own steps, without the gap.

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "base/order.hpp"
#include "base/parallel.hpp"
#include "course.hpp"
#include "networks.hpp"
#include "trace.hpp"

namespace ltddm {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
constexpr double kMostGenerated = 1e8;

// Gives work(course, trial, control) for each trial, on the control's threads.
template <class Work>
auto each_course(const Position& position, const Trials& trials, const Control& control,
                 Work work) {
  const Position fresh;
  const Position& from = trials.afresh ? fresh : position;
  std::vector<std::invoke_result_t<Work, Course&, Trial&, Control&>> results(trials.all.size());
  parallel_for(trials.all.size(), control, [&](std::size_t i, const Control& inner) {
    const Trial& trial = trials.all[i];
    require(!from.end || trial.data.streams.size() == from.on.size(),
            "the data and the model differ in their numbers of streams");
    results[i] = work(Course(from, trial, from.primed), trial, inner);
  });
  return results;
}

// Whether a log ends with the end of an event that lasted. That switch is one step past its data.
bool ends_with_a_switch(const Trial& trial, const Model& model) {
  for (std::size_t s = 0; trial.ended && s < trial.data.streams.size(); ++s) {
    if (ends_on(trial.data.streams[s]) && !model.is_instant(s)) return true;
  }
  return false;
}

// The onsets of a sequence. At step 0, those are of the streams that were OFF `before` it.
std::size_t onsets(const Sequence& sequence, std::span<const char> before) {
  std::size_t count = 0;
  for (std::size_t s = 0; s < sequence.streams.size(); ++s) {
    const bool given = starts_on(sequence.streams[s]) && (before.empty() || before[s]);
    count += (sequence.streams[s].size() + 1) / 2 - given;
  }
  return count;
}

// Whether each stimulus first comes when it did in training, as far as the sequence shows.
bool opens_alike(const Opening& opening, const Sequence& sequence) {
  const auto length = static_cast<double>(sequence.length);
  return std::ranges::equal(opening.onsets, sequence.stimuli, [&](double onset, const Stream& own) {
    const double given = own.empty() ? length : static_cast<double>(own.front());
    return onset == Opening::kAnyOnset || given == std::min(onset, length);
  });
}

void move_by(Outlook& row, double steps) {
  row.predicted += steps, row.earliest += steps, row.latest += steps;
}

void move_by(Count&, double) {}

void move_by(Prospect& row, double steps) { row.next_step += steps; }

}  // namespace

Model Model::after(const Trial& trial, const Control& control) const {
  const Course course(position_, trial, position_.primed);
  Model model = *this;
  Position& end = model.position_ = course.start();
  if (trial.data.length > 0) {
    const Sequence sequence = course.sequence();
    std::visit([&](const auto& network) { kinds::move_on(network, sequence, end, control); },
               *network_);
    end.end = trial.data.end(), end.timed = trial.timed, end.on = last_states(sequence);
  }
  end.primed = true;
  return model;
}

Model::Rows<Span> Model::predict(const Trials& trials, const Control& control) const {
  return spans(trials, true, control);
}

Model::Rows<Span> Model::spans(const Trials& trials, bool forecast, const Control& control) const {
  return each_course(position_, trials, control, [&](const Course& course, auto&, auto& inner) {
    AnyState state = course.start().following;
    std::vector<Span> spans = forecast
                                  ? kinds::predict(*network_, course.closed(), state, inner)
                                  : kinds::follow_spans(*network_, course.closed(), state, inner);
    const auto gap = static_cast<double>(course.gap()), first = static_cast<double>(course.first());
    std::erase_if(spans, [&](const Span& span) { return span.actual < gap; });
    for (Span& span : spans) {
      span.begin = gap > 0 && span.begin < gap ? kUnknown : span.begin + first;
      span.actual += first, span.predicted += first, span.due += first;
    }
    return spans;
  });
}

std::vector<Stretch> Model::replay(const Trials& trials, const Control& control) const {
  return each_course(position_, trials, control, [&](auto&& course, auto& trial, auto& inner) {
    AnyState state = course.start().playing;
    const Sequence sequence = course.sequence();
    const Stretch outputs{
        course.first(), sequence.length,
        kinds::replay(*network_, sequence, state, std::span<const Step>(), inner).outputs};
    return window(outputs, trial.data.first, trial.data.end());
  });
}

std::vector<Trace> Model::trace(const Trials& trials, const Control& control) const {
  return each_course(position_, trials, control, [&](const Course& course, auto&, auto& inner) {
    return trace_of(*network_, course, inner);
  });
}

std::vector<Judgement> Model::assess(const Trials& trials, const Control& control) const {
  return each_course(position_, trials, control, [&](auto&& course, auto& trial, auto& inner) {
    AnyState state = course.start().following;
    std::vector<char> before = course.start().on;
    Sequence sequence = course.sequence(ends_with_a_switch(trial, *this));
    std::set<std::int64_t> across_gap;  // the streams whose present span began before the data
    Step skipped = 0;
    if (course.gap() > 0) {
      skipped = std::min(course.gap() + 1, sequence.length);
      const Sequence given = part_of(sequence, 0, skipped);
      for (const Span& span : kinds::follow_spans(*network_, given, state, stage(inner, 0, 0))) {
        const bool began_before = span.begin < static_cast<double>(course.gap());
        if (std::isnan(span.actual) && began_before) across_gap.insert(span.stream);
      }
      before = last_states(given);
      sequence = part_of(sequence, skipped, sequence.length);
    }
    Judgement judgement{kinds::assess(*network_, sequence, state, inner), onsets(sequence, before)};
    std::vector<Surprise> kept;
    for (const Surprise& row : judgement.switches) {
      if (!across_gap.erase(row.stream)) kept.push_back(row);
    }
    judgement.switches = std::move(kept);
    for (auto* rows : {&judgement.switches, &judgement.open}) {
      for (Surprise& row : *rows) row.step += static_cast<double>(course.first() + skipped);
    }
    return judgement;
  });
}

// `verb(sequence, state, questions, control)` gives the rows for rising moments, in their order.
template <class Row>
Model::Rows<Row> Model::ask(const Trials& trials, const Questions& questions,
                            const Control& control, auto verb) const {
  require(questions.each == 0 || questions.at.size() == questions.each * trials.all.size(),
          "each trial needs the same number of moments");
  return each_course(position_, trials, control, [&](auto&& course, auto& trial, auto& inner) {
    const Step end = trial.data.end();
    const Step last = end - 1 + std::max<Step>(ends_with_a_switch(trial, *this), trial.silence());
    std::span<const Step> asked = questions.at.empty() ? std::span(&last, 1) : questions.at;
    if (questions.each > 0)
      asked = asked.subspan((&trial - trials.all.data()) * questions.each, questions.each);
    Questions own{{asked.begin(), asked.end()},
                  questions.within,
                  questions.horizon,
                  questions.coverage,
                  questions.targets};
    std::vector<Row> rows;
    if (trials.afresh) std::erase_if(own.at, [&](Step at) { return at < course.first(); });
    if (trials.afresh && (own.at.empty() || trial.data.length == 0)) return rows;
    keep_distinct(own.at);
    require(own.at.front() >= course.first(),
            "the time asked about is before the start of the data: ask about a later one, or give "
            "earlier data");

    // Past the data nothing happens. What was ON stays so, unless it is known to have ended.
    std::vector<char> lasting(streams_);
    for (std::size_t s = 0; s < streams_; ++s) lasting[s] = !trial.ended && !is_instant(s);
    const Sequence sequence = course.sequence(std::max<Step>(own.at.back() + 1 - end, 0), lasting);
    for (Step& moment : own.at) moment -= course.first();
    AnyState state = course.start().following;
    const auto found = verb(sequence, state, own, inner);

    const std::size_t each = found.size() / own.at.size();  // moment
    for (std::int64_t place = 0; const Step at : asked) {
      const auto moment = std::ranges::lower_bound(own.at, at - course.first()) - own.at.begin();
      for (std::size_t i = 0; at >= course.first() && i < each; ++i) {
        Row& row = rows.emplace_back(Row{found[moment * each + i], at});
        row.moment = place;
        move_by(row, static_cast<double>(course.first()));
      }
      ++place;
    }
    return rows;
  });
}

Model::Rows<Answer> Model::forecast(const Trials& trials, const Questions& questions,
                                    const Control& control) const {
  return ask<Answer>(trials, questions, control,
                     [&](auto& sequence, auto& state, auto& own, auto& inner) {
                       return kinds::forecast_switches(*network_, sequence, state, own, inner);
                     });
}

Model::Rows<CountAnswer> Model::count(const Trials& trials, const Questions& questions,
                                      const Control& control) const {
  return ask<CountAnswer>(trials, questions, control,
                          [&](auto& sequence, auto& state, auto& own, auto& inner) {
                            return kinds::count(*network_, sequence, state, own, inner);
                          });
}

Model::Rows<CaseAnswer> Model::outlook(const Trials& trials, const Questions& questions,
                                       const Control& control) const {
  const auto* network = std::get_if<timer_net::Network>(network_.get());
  require(network,
          "outlook needs hidden timers, and this model has the paper's network: use forecast, or "
          "fit LTDDM() at its defaults on a list of trials");
  return ask<CaseAnswer>(
      trials, questions, control, [&](auto& sequence, auto& state, auto& own, auto& inner) {
        return prospects(*network, sequence, kinds::state_of(*network, state), own, inner);
      });
}

template <class Play>
std::vector<Stretch> Model::play(const Trials& trials, std::span<const std::uint64_t> seeds,
                                 const Control& control, Play verb) const {
  require(!trials.all.empty() && seeds.size() % trials.all.size() == 0,
          "each trial needs the same number of seeds");
  const std::size_t copies = seeds.size() / trials.all.size();
  double events = 0;  // in each step
  for (std::size_t s = 0; s < streams_; ++s) {
    events += 1 / (tally_.mean_span(s, false) + tally_.mean_span(s, true));
  }
  double steps = 0;
  for (const Trial& trial : trials.all) steps += static_cast<double>(trial.data.length);
  require(events * steps * static_cast<double>(copies) <= kMostGenerated,
          "that would pass the limit of 100,000,000 events: generate fewer steps");

  const bool primed = position_.primed && position_.end;
  std::vector<Stretch> played(seeds.size());
  parallel_for(seeds.size(), control, [&](std::size_t i, const Control& inner) {
    const Stretch &data = trials.all[i / copies].data, &stimuli = trials.all[i / copies].stimuli;
    Sequence sequence{data.length, std::vector<Stream>(streams_),
                      window(stimuli, data.first, data.end()).streams, opening_.known_start,
                      data.first};
    // A stream whose first span began at an unknown step first switches when it did in training.
    // With other stimuli that would mean nothing, so its span begins with the sequence.
    if (!primed && !opens_alike(opening_, sequence)) sequence.known_start = true;
    for (std::size_t s = 0; s < streams_ && data.length > 0; ++s) {
      if (primed ? position_.on[s] : opening_.on[s]) sequence.streams[s].push_back(0);
      if (!primed && !sequence.known_start &&
          opening_.switches[s] < static_cast<double>(data.length)) {
        sequence.streams[s].push_back(static_cast<Step>(opening_.switches[s]));
      }
    }
    AnyState state = primed ? position_.following : AnyState{};
    Playback playback = verb(sequence, state, seeds[i], inner);
    played[i] = {data.first, data.length, std::move(playback.outputs), std::move(playback.details)};
  });
  return played;
}

std::vector<Stretch> Model::generate(const Trials& trials, double noise,
                                     std::span<const std::uint64_t> seeds,
                                     const Control& control) const {
  return play(trials, seeds, control, [&](auto& start, auto& state, auto seed, auto& inner) {
    return kinds::generate(*network_, start, state, Noise{noise, seed}, inner);
  });
}

std::vector<Stretch> Model::simulate(const Trials& trials, std::span<const std::uint64_t> seeds,
                                     const Control& control) const {
  return play(trials, seeds, control, [&](auto& start, auto& state, auto seed, auto& inner) {
    return kinds::simulate(*network_, start, state, seed, inner);
  });
}

}  // namespace ltddm
