#include <cmath>
#include <stdexcept>

#include "ltddm/likelihood.hpp"
#include "network/circuits.hpp"
#include "network/predict.hpp"
#include "parallel.hpp"
#include "recruiter.hpp"

namespace ltddm::likelihood {
namespace {

constexpr std::size_t kAutoBudget = 24;
constexpr int kPatience = 3;  // rounds in a row that bring nothing
constexpr Step kCycles = 4;   // two to settle, and two to show every span

// Absolute `predict` errors, each capped at the larger of its span and the mean span.
struct Error {
  double sum = 0, spans = 0;
};

// By problem, for the spans that end in `steps`.
std::vector<Error> errors(const Circuit& circuit, const Timeline& timeline, Interval steps,
                          const Control& control) {
  std::vector<std::vector<Span>> spans(2 * circuit.outputs.size());
  for (std::size_t t = 0; t < timeline.trials.size(); ++t) {
    CircuitState state = first_state(circuit, timeline.sequences[t]);
    const auto outputs = predict(circuit, timeline.sequences[t], state, true, control);
    for (std::size_t u = 0; u < outputs.size(); ++u) {
      for (const Span& span : outputs[u]) {
        const double end = static_cast<double>(timeline.trials[t].begin) + span.actual;
        if (end > static_cast<double>(steps.begin) && end <= static_cast<double>(steps.end)) {
          spans[2 * u + span.on].push_back(span);
        }
      }
    }
  }
  std::vector<Error> found;
  for (const std::vector<Span>& problem : spans) {
    Error& error = found.emplace_back(Error{0, static_cast<double>(problem.size())});
    double mean = 0;
    for (const Span& span : problem) mean += (span.actual - span.begin) / error.spans;
    for (const Span& span : problem) {
      error.sum += std::min(std::abs(span.predicted - span.actual),
                            std::max(span.actual - span.begin, mean));
    }
  }
  return found;
}

Error total(const std::vector<Error>& parts) {
  Error all;
  for (const Error& part : parts) all.sum += part.sum, all.spans += part.spans;
  return all;
}

void drop_unused_hidden(Circuit& circuit) {
  for (std::size_t h = circuit.hidden.size(); h-- > 0;) {
    const std::size_t channel = circuit.inputs() + h;
    const auto uses = [&](const Unit& unit) {
      return unit.rates[0][channel] > 0 || unit.rates[1][channel] > 0;
    };
    if (std::ranges::any_of(circuit.outputs, uses)) continue;
    circuit.hidden.erase(circuit.hidden.begin() + static_cast<std::ptrdiff_t>(h));
    for (Unit& unit : circuit.outputs) {
      for (auto& rates : unit.rates)
        rates.erase(rates.begin() + static_cast<std::ptrdiff_t>(channel));
    }
  }
}

// Trains one circuit.
class Trainer {
 public:
  Trainer(const Circuit& shape, std::span<const Sequence> trials, const Settings& settings)
      : shape_(shape), whole_(shape, trials), settings_(settings) {}

  struct Result {
    Circuit circuit;
    std::vector<Error> history;
    bool exact = false;
  };

  Result train(const Control& control) const {
    const std::size_t budget = settings_.hidden.value_or(kAutoBudget);
    const bool unfinished = settings_.learn_unfinished;
    if (whole_.trials.size() == 1) {
      if (const auto period = find_period(whole_.sequences[0])) {
        const Sequence cycles = repeat(whole_.sequences[0], *period, kCycles);
        return memorize({&cycles, 1}, period, {unfinished, true, {}}, budget, control);
      }
    }
    if (budget == 0) return refit({}, {unfinished, false, {}}, {}, control);
    if (!settings_.hidden) return generalize(control);

    const std::vector<Sequence> data = sample();
    const Design::Terms terms{unfinished, true, find_stops(whole_, unfinished ? budget : 0)};
    if (terms.stops.gates.empty()) return memorize(data, {}, terms, budget, control);
    // Gates use up hidden units. If that costs an exact fit, the fit comes first.
    Result gated = memorize(data, {}, terms, budget, stage(control, 0, 0.5));
    if (gated.exact) return gated;
    Result free = memorize(data, {}, {unfinished, true, {}}, budget, stage(control, 0.5, 1));
    return std::move(free.exact ? free : gated);
  }

 private:
  // Recruitment holds every problem in memory, and runs thousands of candidates over each, so on
  // long data it sees only the start.
  std::vector<Sequence> sample() const {
    const std::size_t streams = shape_.outputs.size();
    const std::size_t most =
        std::min(std::max<std::size_t>(8000, 200 * streams), 20'000'000 / (2 * shape_.inputs()));
    Step low = 0, high = whole_.trials.back().end;
    while (low < high) {
      const Step middle = high - (high - low) / 2;
      whole_.switches(middle) <= most ? low = middle : high = middle - 1;
    }
    return whole_.head(low);
  }

  Result memorize(std::span<const Sequence> data, std::optional<Period> period,
                  const Design::Terms& terms, std::size_t budget, const Control& control) const {
    const Timeline timeline(shape_, data);
    const Interval all{0, timeline.trials.back().end};
    Design design(shape_, timeline, terms);
    Recruiter recruiter(design, whole_, period, settings_.seed, round(control, 0, budget));
    std::vector<Error> history;
    for (int idle = 0; idle < kPatience;) {
      const Control now = round(control, design.hidden.size(), budget);
      if (idle == 0) history.push_back(total(errors(recruiter.circuit(), timeline, all, now)));
      if (design.hidden.size() >= budget || recruiter.exact()) break;
      idle = recruiter.recruit(now) ? 0 : idle + 1;
    }
    if (period || all.end == whole_.trials.back().end) {
      return {recruiter.circuit(true), history, recruiter.exact()};
    }
    const std::vector<std::size_t> usable(design.problems(), design.hidden.size());
    Result result = refit(design.hidden, terms, usable, stage(control, 0.9, 1));
    result.history.insert(result.history.begin(), history.begin(), history.end() - 1);
    return result;
  }

  // Recruits on three quarters of the data. Each problem then keeps the first units that did best
  // on the last quarter, and only if they at least halved its error there.
  Result generalize(const Control& control) const {
    const Design::Terms terms{settings_.learn_unfinished, false, {}};
    const std::vector<Sequence> data = sample();
    const Timeline timeline(shape_, data);
    if (timeline.marks.size() < 8) return refit({}, terms, {}, control);
    const Interval held_back{timeline.marks[timeline.marks.size() * 3 / 4],
                             timeline.trials.back().end};
    const std::vector<Sequence> head = timeline.head(held_back.begin);
    const Timeline training(shape_, head);
    Design design(shape_, training, terms);
    Recruiter recruiter(design, whole_, {}, settings_.seed, round(control, 0, kAutoBudget));

    const Control first = round(control, 0, kAutoBudget);
    const std::vector<Error> plain = errors(recruiter.circuit(), timeline, held_back, first);
    std::vector<Error> best = plain, history;
    std::vector<std::size_t> usable(design.problems());
    for (int idle = 0; idle <= kPatience && design.hidden.size() < kAutoBudget; ++idle) {
      const Control now = round(control, design.hidden.size(), kAutoBudget);
      history.push_back(total(errors(recruiter.circuit(), training, {0, held_back.begin}, now)));
      if (!recruiter.recruit(now)) break;
      const std::vector<Error> error = errors(recruiter.circuit(), timeline, held_back, now);
      if (total(error).sum < 0.9 * total(best).sum) idle = -1;
      for (std::size_t p = 0; p < error.size(); ++p) {
        if (error[p].sum >= best[p].sum) continue;
        if (error[p].sum < 0.5 * plain[p].sum && error[p].spans >= 4) {
          usable[p] = design.hidden.size();
          if (error[p].sum < 0.8 * best[p].sum) idle = -1;
        }
        best[p] = error[p];
      }
    }
    const std::size_t kept = std::ranges::max(usable);
    Result result =
        refit(std::span(design.hidden).first(kept), terms, usable, stage(control, 0.9, 1));
    result.history.insert(result.history.begin(), history.begin(),
                          history.begin() + static_cast<std::ptrdiff_t>(kept));
    return result;
  }

  // Fits the output rates on all the data, a problem at a time. Each may use so many hidden units.
  Result refit(std::span<const Candidate> hidden, const Design::Terms& terms,
               std::span<const std::size_t> usable, const Control& control) const {
    Design design(shape_, whole_, terms);
    for (const Candidate& unit : hidden.subspan(design.hidden.size())) design.add(unit);
    Circuit circuit = design.circuit();
    parallel_for(
        design.problems(), stage(control, 0, 0.9), [&](std::size_t p, const Control& inner) {
          if (const auto problem = design.problem(p, usable.empty() ? 0 : usable[p])) {
            design.write(*problem, Solver(*problem, inner).polish(design.solve(*problem, inner)),
                         circuit);
          }
        });
    const Error error =
        total(errors(circuit, whole_, {0, whole_.trials.back().end}, stage(control, 0.9, 1)));
    return {std::move(circuit), {error}};
  }

  static Control round(const Control& control, std::size_t done, std::size_t budget) {
    const double share = 0.9 / static_cast<double>(budget + 1);
    return stage(control, static_cast<double>(done) * share, static_cast<double>(done + 1) * share);
  }

  const Circuit& shape_;
  const Timeline whole_;
  const Settings& settings_;
};

}  // namespace

std::vector<double> fit(Network& network, std::span<const Sequence> trials,
                        const Settings& settings, const Control& control) {
  if (trials.empty()) throw std::invalid_argument("there are no trials to fit");
  std::vector<Trainer::Result> results(network.circuits.size());
  for_each_circuit(network, trials, control,
                   [&](std::size_t i, std::span<const Sequence> own, const Control& inner) {
                     results[i] = Trainer(network.circuits[i], own, settings).train(inner);
                     drop_unused_hidden(results[i].circuit);
                   });

  std::size_t rounds = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    network.circuits[i] = std::move(results[i].circuit);
    rounds = std::max(rounds, results[i].history.size());
  }
  std::vector<double> history;
  for (std::size_t round = 0; round < rounds; ++round) {
    double sum = 0, spans = 0;
    for (const Trainer::Result& result : results) {
      const Error& error = result.history[std::min(round, result.history.size() - 1)];
      sum += error.sum, spans += error.spans;
    }
    history.push_back(sum / std::max(spans, 1.0));
  }
  return history;
}

}  // namespace ltddm::likelihood
