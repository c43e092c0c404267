#include "channels.hpp"

#include <limits>

#include "ltddm/error.hpp"

namespace ltddm::likelihood {
namespace {

constexpr std::size_t kMostCells = 200'000'000;

}  // namespace

Channels::Channels(const Circuit& shape, const Timeline& line, bool learn_unfinished, Stops stops)
    : timeline(line), shape_(shape), learn_unfinished_(learn_unfinished), stops_(std::move(stops)) {
  // A stimulus counts as falling silent, since what it does later is up to whoever gives it.
  const auto is_cue = [&](std::size_t input) { return input <= shape.cues; };
  channels_.push_back({timeline.inputs[0], false});
  for (std::size_t i = 1; i < shape.inputs(); ++i) {
    channels_.push_back({timeline.inputs[i], !is_cue(i) || stops_.find(i - 1, false)});
  }
  for (std::size_t i = 1; i < shape.inputs(); ++i) {
    channels_.push_back({timeline.complement(i), is_cue(i) && stops_.find(i - 1, true)});
  }
  for (const Candidate& gate : stops_.gates) add(gate);
}

void Channels::add(const Candidate& unit) {
  Signal states;
  unit.play(timeline, std::numeric_limits<std::size_t>::max(), states);
  const bool is_gate = hidden.size() < stops_.gates.size();
  const bool silent = is_gate || falls_silent(unit, states);
  channels_.push_back({std::move(states), silent});
  hidden.push_back(unit);
}

bool Channels::falls_silent(const Candidate& unit, const Signal& states) const {
  return (unit.rests(false) || channels_[unit.input[false]].falls_silent) &&
         !states.at(timeline.last_step()).on();
}

bool Channels::stopped(const Problem& problem) const {
  return stops_.find(problem.output, problem.on);
}

std::optional<Problem> Channels::problem(std::size_t index) const {
  std::vector<Row> rows = timeline.rows(index / 2, index % 2, learn_unfinished_);
  if (std::ranges::none_of(rows, &Row::finished)) return {};
  return problem(index, std::move(rows));
}

Problem Channels::problem(std::size_t index, std::vector<Row> rows) const {
  require(rows.size() * channels_.size() <= kMostCells,
          "a stream's spans, times the cues and stimuli that it sees, pass the paper's network's "
          "limit of 200,000,000: use cues='own', or less data");
  Problem made(index / 2, index % 2, std::move(rows));
  // The first column is the plain timer's: the bias, or for a stopped output, its gate.
  const Stop* stop = stops_.find(made.output, made.on);
  const std::size_t first = stop ? first_hidden() + stop->gate : 0;
  made.add(first, channels_[first].signal);
  for (std::size_t c = 1; c < channels_.size(); ++c) {
    if (c != first && (!stop || channels_[c].falls_silent)) made.add(c, channels_[c].signal);
  }
  return made;
}

Circuit Channels::circuit() const {
  Circuit made = shape_;
  made.reset(hidden.size());
  for (std::size_t h = 0; h < hidden.size(); ++h) made.hidden[h] = hidden[h].unit(made.inputs());
  return made;
}

void Channels::write(const Problem& problem, const Fit& fit, double share, Circuit& circuit) const {
  const std::size_t inputs = circuit.inputs();
  for (std::size_t k = 1; k < fit.columns.size(); ++k) {
    const std::size_t c = fit.columns[k]->channel;
    const std::size_t place = c < inputs           ? c
                              : c < first_hidden() ? circuit.complement(c - inputs + 1)
                                                   : inputs + c - first_hidden();
    circuit.outputs[problem.output].rates[problem.on][place] += share * fit.rate(k);
  }
}

}  // namespace ltddm::likelihood
