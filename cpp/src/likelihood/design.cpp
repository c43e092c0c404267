#include "design.hpp"

#include <limits>

#include "ltddm/error.hpp"

#include "base/maths.hpp"

namespace ltddm::likelihood {
namespace {

constexpr std::size_t kMostCells = 200'000'000;

Signal complement(const Signal& signal, Step last) {
  Signal other;
  other.add(0);
  for (std::size_t i = 0; i < signal.size(); ++i) other.add(signal.edge(i));
  other.add(last);
  return other;
}

// The best of n useless channels lowers the loss by about log n.
double penalty_for(std::size_t channels) { return 2 + maths::log(static_cast<double>(channels)); }

}  // namespace

Design::Design(const Circuit& circuit, const Timeline& line, const Terms& given)
    : timeline(line),
      terms(given),
      penalty(terms.memorize ? kTieBreak : penalty_for(2 * circuit.inputs())),
      shape_(circuit) {
  // What the stimuli do later is up to whoever gives them.
  const auto is_cue = [&](std::size_t input) { return input <= circuit.cues; };
  channels_.push_back({timeline.inputs[0], false});
  for (std::size_t i = 1; i < circuit.inputs(); ++i) {
    channels_.push_back({timeline.inputs[i], !is_cue(i) || terms.stops.find(i - 1, false)});
  }
  for (std::size_t i = 1; i < circuit.inputs(); ++i) {
    channels_.push_back({complement(timeline.inputs[i], timeline.trials.back().end),
                         is_cue(i) && terms.stops.find(i - 1, true)});
  }
  for (const Candidate& gate : terms.stops.gates) add(gate);
}

std::size_t Design::add(const Candidate& unit) {
  Signal states;
  unit.run(timeline, std::numeric_limits<std::size_t>::max(), states);
  const bool is_gate = hidden.size() < terms.stops.gates.size();
  const bool ending = is_gate || ends(unit, states);
  channels_.push_back({std::move(states), ending});
  hidden.push_back(unit);
  return channels_.size() - 1;
}

bool Design::ends(const Candidate& unit, const Signal& states) const {
  return !states.at(timeline.trials.back().end).on() &&
         (unit.rests(false) || channels_[unit.input[false]].ends);
}

bool Design::stopped(const Problem& problem) const {
  return terms.stops.find(problem.output, problem.on);
}

std::optional<Problem> Design::problem(std::size_t index, std::size_t hidden_units) const {
  std::vector<Row> rows = timeline.rows(index / 2, index % 2, terms.learn_unfinished);
  if (std::ranges::none_of(rows, &Row::finished)) return {};
  Problem made = problem(index, hidden_units, rows);
  if (terms.memorize || !ends_with_a_stimulus(rows)) return made;

  // A tone that stops as the food comes gives no drift at that step, so no rate on it can be
  // exact. Aiming one step early may then be far better than anything that is.
  for (Row& row : rows) row.end -= row.finished && row.length() > 1;
  Problem early = problem(index, hidden_units, rows);
  const auto cost = [&, unwatched = Control{}](const Problem& of) {
    Solver solver(of, unwatched);
    return solver.select(solver.start(), penalty).cost(penalty);
  };
  return std::move(cost(early) + static_cast<double>(rows.size()) < cost(made) ? early : made);
}

bool Design::ends_with_a_stimulus(std::span<const Row> rows) const {
  return std::ranges::any_of(
      std::span(timeline.inputs).last(shape_.stimuli), [&](const Signal& stimulus) {
        const auto ends = [&](const Row& row) {
          return row.finished && stimulus.at(row.end - 1).on() && !stimulus.at(row.end).on();
        };
        return 2 * std::ranges::count_if(rows, ends) >= std::ssize(rows);
      });
}

Problem Design::problem(std::size_t index, std::size_t hidden_units, std::vector<Row> rows) const {
  if (rows.size() * channels_.size() > kMostCells) {
    throw BadValue(
        "a stream's spans, times the channels that it sees, pass the limit of 200,000,000: use "
        "cues=\"own\", or less data");
  }
  Problem made(index / 2, index % 2, std::move(rows));
  const Stop* stop = terms.stops.find(made.output, made.on);
  const std::size_t base = stop ? first_hidden() + stop->gate : 0;
  made.add(base, signal(base));
  for (std::size_t c = 1; c < first_hidden() + hidden_units; ++c) {
    if (c != base && (!stop || channels_[c].ends)) made.add(c, signal(c));
  }
  return made;
}

Circuit Design::circuit() const {
  Circuit made{shape_.cues, shape_.stimuli, {}, std::vector<Unit>(shape_.outputs.size())};
  made.reset(hidden.size());
  for (std::size_t h = 0; h < hidden.size(); ++h) made.hidden[h] = hidden[h].unit(made.inputs());
  return made;
}

void Design::write(const Problem& problem, const Fit& fit, double share, Circuit& circuit) const {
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
