#include <cmath>

#include "base/maths.hpp"
#include "base/parallel.hpp"
#include "errors.hpp"
#include "estimate.hpp"
#include "finishing.hpp"
#include "ltddm/error.hpp"
#include "ltddm/likelihood.hpp"
#include "network/circuits.hpp"
#include "network/law_fit.hpp"
#include "recruiter.hpp"

namespace ltddm::likelihood {
namespace {

constexpr std::size_t kAutoBudget = 24;
constexpr int kPatience = 3;  // rounds in a row that bring nothing
constexpr Step kCycles = 4;   // two to settle, and two to show every span

struct Result {
  Circuit circuit;
  std::vector<Error> history;
  bool exact = false;
};

// Whether hidden units beat, by more than chance, both the model without them and any fixed
// interval. The second stops a change of pace from passing for a pattern.
bool convincing(const Error& with, const Error& without) {
  if (with.spans < 3) return false;
  const double ratio = 0.9 * maths::exp(-2 / std::sqrt(with.spans));
  return with.sum < ratio * std::min(without.sum, without.spread);
}

Control round(const Control& control, std::size_t done, std::size_t budget) {
  const double share = 0.9 / static_cast<double>(budget + 1);
  return stage(control, static_cast<double>(done) * share, static_cast<double>(done + 1) * share);
}

// Chooses how to train one circuit, and does it.
class Trainer {
 public:
  Trainer(const Circuit& shape, std::span<const Sequence> trials, const Settings& settings)
      : shape_(shape), whole_(shape, trials), settings_(settings) {}

  Result train(const Control& control) const {
    const std::size_t budget = settings_.hidden.value_or(kAutoBudget);
    const bool unfinished = settings_.learn_unfinished;
    if (whole_.trials.size() == 1) {
      if (const auto period = find_period(whole_.sequences[0])) {
        return repeating(*period, budget, control);
      }
    }
    if (budget == 0) return refit({}, {unfinished, false, {}}, {}, {}, control);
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
    const std::size_t most = std::min(std::max<std::size_t>(8000, 200 * shape_.outputs.size()),
                                      10'000'000 / shape_.inputs());
    Step low = 0, high = whole_.steps().end;
    while (low < high) {
      const Step middle = high - (high - low) / 2;
      whole_.switches(middle) <= most ? low = middle : high = middle - 1;
    }
    return whole_.head(low);
  }

  // A sequence may begin anywhere in its cycle, and so with a span unlike the rest. If the hidden
  // units cannot fit that too, it is left to the outputs' head starts.
  Result repeating(Period period, std::size_t budget, const Control& control) const {
    const Design::Terms terms{settings_.learn_unfinished, true, {}};
    Sequence cycles = repeat(whole_.sequences[0], period, kCycles);
    Result whole = memorize({&cycles, 1}, period, terms, budget, stage(control, 0, 0.5));
    if (whole.exact || budget == 0 || !cycles.known_start) return whole;
    cycles.known_start = false;
    Result later = memorize({&cycles, 1}, period, terms, budget, stage(control, 0.5, 1));
    return std::move(later.exact && set_head_starts(later.circuit, cycles) ? later : whole);
  }

  // Recruits until every span is exact, or the budget is spent.
  Result memorize(std::span<const Sequence> data, std::optional<Period> period,
                  const Design::Terms& terms, std::size_t budget, const Control& control) const {
    const Timeline timeline(shape_, data);
    Design design(shape_, timeline, terms);
    Recruiter recruiter(design, whole_, period, settings_.seed, round(control, 0, budget));
    std::vector<Error> history;
    for (int idle = 0; idle < kPatience;) {
      const Control now = round(control, design.hidden.size(), budget);
      history.resize(design.hidden.size() + 1,
                     total(errors(recruiter.circuit(), timeline, timeline.steps(), now)));
      if (design.hidden.size() >= budget || recruiter.exact()) break;
      idle = recruiter.recruit(now) ? 0 : idle + 1;
    }
    if (period || timeline.steps().end == whole_.steps().end) {
      recruiter.polish(stage(control, 0.9, 1));
      return {recruiter.circuit(), history, recruiter.exact()};
    }
    const std::vector<std::size_t> usable(design.problems(), design.hidden.size());
    return refit(design.hidden, terms, usable, history, stage(control, 0.9, 1));
  }

  // Recruits on three quarters of the data. Each problem then keeps the first units that did best
  // on the last quarter, if they are convincing.
  Result generalize(const Control& control) const {
    const Design::Terms terms{settings_.learn_unfinished, false, {}};
    const std::vector<Sequence> data = sample();
    const Timeline timeline(shape_, data);
    if (timeline.marks.size() < 8) return refit({}, terms, {}, {}, control);
    const Interval held_back{timeline.marks[timeline.marks.size() * 3 / 4], timeline.steps().end};
    const std::vector<Sequence> head = timeline.head(held_back.begin);
    const Timeline training(shape_, head);
    Design design(shape_, training, terms);
    const Control first = round(control, 0, kAutoBudget);
    Recruiter recruiter(design, whole_, {}, settings_.seed, first);

    const std::vector<Error> without = errors(recruiter.circuit(), timeline, held_back, first);
    std::vector<Error> best = without, history;
    std::vector<std::size_t> usable(design.problems());
    for (int idle = 0; idle <= kPatience && design.hidden.size() < kAutoBudget; ++idle) {
      const Control now = round(control, design.hidden.size(), kAutoBudget);
      history.push_back(total(errors(recruiter.circuit(), training, training.steps(), now)));
      if (!recruiter.recruit(now)) break;
      const std::vector<Error> with = errors(recruiter.circuit(), timeline, held_back, now);
      if (total(with).sum < 0.9 * total(best).sum) idle = -1;
      for (std::size_t p = 0; p < with.size(); ++p) {
        if (with[p].sum >= best[p].sum) continue;
        if (convincing(with[p], without[p])) {
          usable[p] = design.hidden.size();
          if (with[p].sum < 0.8 * best[p].sum) idle = -1;
        }
        best[p] = with[p];
      }
    }
    const std::span kept = std::span(design.hidden).first(std::ranges::max(usable));
    return refit(kept, terms, usable, history, stage(control, 0.9, 1));
  }

  // Fits the output rates on all the data, a problem at a time, each with its `usable` units.
  Result refit(std::span<const Candidate> hidden, const Design::Terms& terms,
               std::span<const std::size_t> usable, std::vector<Error> history,
               const Control& control) const {
    Design design(shape_, whole_, terms);
    for (const Candidate& unit : hidden.subspan(design.hidden.size())) design.add(unit);
    Circuit circuit = design.circuit();
    parallel_for(design.problems(), stage(control, 0, 0.9), [&](std::size_t p, const Control& own) {
      estimate(design, p, usable.empty() ? 0 : usable[p], settings_.seed, circuit, own);
    });
    history.resize(hidden.size());
    history.push_back(total(errors(circuit, whole_, whole_.steps(), stage(control, 0.9, 1))));
    return {std::move(circuit), std::move(history)};
  }

  const Circuit& shape_;
  const Timeline whole_;
  const Settings& settings_;
};

}  // namespace

std::vector<double> fit(Network& network, std::span<const Sequence> trials,
                        const Settings& settings, const Control& control) {
  require(!trials.empty(), "there are no trials to fit");
  std::vector<Result> results(network.circuits.size());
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
  fit_laws(network, trials, stage(control, 1, 1));
  std::vector<double> history;
  for (std::size_t recruits = 0; recruits < rounds; ++recruits) {
    std::vector<Error> parts;
    for (const Result& result : results) {
      parts.push_back(result.history[std::min(recruits, result.history.size() - 1)]);
    }
    history.push_back(total(parts).sum / std::max(total(parts).spans, 1.0));
  }
  return history;
}

}  // namespace ltddm::likelihood
