#include <algorithm>

#include "base/parallel.hpp"
#include "cue_rates.hpp"
#include "head_starts.hpp"
#include "holds.hpp"
#include "ltddm/error.hpp"
#include "ltddm/likelihood.hpp"
#include "paper_net/run/circuits.hpp"
#include "paper_net/run/error_sums.hpp"
#include "paper_net/run/law_fit.hpp"
#include "paper_net/run/predict.hpp"
#include "recruiter.hpp"

namespace ltddm::likelihood {
namespace {

constexpr std::size_t kAutoBudget = 24;  // hidden units, when the settings give no number
constexpr int kPatience = 3;  // recruitment gives up after so many rounds in a row with no recruit
// Data that repeats is fitted on this many cycles: two to settle, and two to show every span.
constexpr Step kCycles = 4;
constexpr Effort kQuick{384, 4}, kThorough{2048, 8};
// With more changes in the data than this for each hidden unit, an exact fit is unlikely.
constexpr std::size_t kChangesForEachUnit = 32;
// For reports of progress: the quick search's share of both, and recruitment's share of a search.
constexpr double kQuickShare = 0.2, kRecruiting = 0.9;

// Recruitment holds every problem in memory, and plays many candidates over each, so on long data
// it sees only the start. These limit the switches in that sample.
constexpr std::size_t kSampleSwitches = 8000, kSampleSwitchesForEachOutput = 200;
constexpr std::size_t kSampleSwitchesTimesInputs = 10'000'000;

struct Trained {
  Circuit circuit;
  Rounds errors;  // before any recruit, and after each
  bool exact = false;
};

std::optional<Period> period_of(std::span<const Sequence> trials) {
  return trials.size() == 1 ? find_period(trials[0]) : std::nullopt;
}

// The errors of `predict` on the trials, for each output.
std::vector<ErrorSum> training_error(const Circuit& circuit, std::span<const Sequence> trials,
                                     const Control& control) {
  std::vector<Span> spans;
  for (const Sequence& trial : trials) {
    CircuitState state = first_state(circuit, trial);
    const std::vector<Span> own = predict({circuit, trial, state, true, control}, state);
    spans.insert(spans.end(), own.begin(), own.end());
  }
  return error_sums(spans, circuit.outputs.size());
}

void drop_unused_hidden(Circuit& circuit) {
  for (auto h = std::ssize(circuit.hidden); h-- > 0;) {
    const auto channel = static_cast<std::ptrdiff_t>(circuit.inputs()) + h;
    const auto uses = [&](const Unit& unit) { return unit.hears(channel); };
    if (std::ranges::any_of(circuit.outputs, uses)) continue;
    circuit.hidden.erase(circuit.hidden.begin() + h);
    for (Unit& unit : circuit.outputs) {
      for (auto& rates : unit.rates) rates.erase(rates.begin() + channel);
    }
  }
}

// Chooses how to train one circuit, and does it.
class Trainer {
 public:
  Trainer(const Circuit& shape, std::span<const Sequence> trials, const Settings& settings)
      : shape_(shape),
        whole_(shape, trials),
        settings_(settings),
        period_(period_of(trials)),
        budget_(settings.hidden.value_or(period_ ? kAutoBudget : 0)) {}

  Trained train(const Control& control) const {
    if (period_) return memorize_cycle(control);
    if (budget_ == 0) return without_hidden_units(control);

    const std::vector<Sequence> data = sample();
    const Stops stops = find_stops(whole_, settings_.learn_unfinished ? budget_ : 0);
    if (stops.gates.empty()) return memorize(data, {}, control);
    // Gates use up hidden units. If that costs an exact fit, the fit comes first.
    Trained gated = memorize(data, stops, stage(control, 0, 0.5));
    if (gated.exact) return gated;
    Trained free = memorize(data, {}, stage(control, 0.5, 1));
    return std::move(free.exact ? free : gated);
  }

 private:
  Trained without_hidden_units(const Control& control) const {
    const Channels channels(shape_, whole_, settings_.learn_unfinished);
    Circuit circuit = channels.circuit();
    parallel_for(channels.problems(), control, [&](std::size_t index, const Control& inner) {
      fit_cue_rates(channels, index, settings_.seed, circuit, inner);
    });
    Rounds errors{training_error(circuit, whole_.sequences, stage(control, 1, 1))};
    return {std::move(circuit), std::move(errors)};
  }

  // A sequence may begin anywhere in its cycle, and so with a span unlike the rest. If the hidden
  // units cannot fit that too, it is left to the outputs' head starts.
  Trained memorize_cycle(const Control& control) const {
    Sequence cycles = repeat(whole_.sequences[0], *period_, kCycles);
    Trained all = memorize({&cycles, 1}, {}, stage(control, 0, 0.5));
    if (all.exact || budget_ == 0 || !cycles.known_start) return all;
    cycles.known_start = false;
    Trained later = memorize({&cycles, 1}, {}, stage(control, 0.5, 1));
    return std::move(later.exact && set_head_starts(later.circuit, cycles) ? later : all);
  }

  // On short or repeating data a quick search nearly always makes every span exact. A thorough one
  // needs fewer units, and gets closer where no exact fit is to be had.
  Trained memorize(std::span<const Sequence> data, const Stops& stops,
                   const Control& control) const {
    if (!period_ && whole_.changes.size() > kChangesForEachUnit * budget_) {
      return recruit(data, stops, kThorough, control);
    }
    Trained quick = recruit(data, stops, kQuick, stage(control, 0, kQuickShare));
    if (quick.exact || budget_ == 0) return quick;
    return recruit(data, stops, kThorough, stage(control, kQuickShare, 1));
  }

  // Recruits until every span is exact, or the budget is spent.
  Trained recruit(std::span<const Sequence> data, const Stops& stops, Effort effort,
                  const Control& control) const {
    const Timeline timeline(shape_, data);
    Channels channels(shape_, timeline, settings_.learn_unfinished, stops);
    const auto round = [&] {
      const double share = kRecruiting / static_cast<double>(budget_ + 1);
      const double done = share * static_cast<double>(channels.hidden.size());
      return stage(control, done, done + share);
    };
    Recruiter recruiter(channels, whole_, period_, settings_.seed, round());
    Rounds errors;
    for (int idle = 0; idle < kPatience;) {
      if (idle == 0) {
        errors.resize(channels.hidden.size() + 1,
                      training_error(recruiter.circuit(), data, round()));
      }
      if (channels.hidden.size() >= budget_ || recruiter.exact()) break;
      idle = recruiter.recruit(effort, round()) ? 0 : idle + 1;
    }
    const Control rest = stage(control, kRecruiting, 1);
    if (period_ || timeline.last_step() == whole_.last_step()) {
      recruiter.polish(rest);
      return {recruiter.circuit(), errors, recruiter.exact()};
    }
    Circuit circuit = fit_to_all(channels.hidden, stops, rest);
    errors.back() = training_error(circuit, whole_.sequences, stage(control, 1, 1));
    return {std::move(circuit), std::move(errors)};
  }

  // The output rates for hidden units that were recruited on a sample. It holds only one problem
  // in memory for each thread.
  Circuit fit_to_all(std::span<const Candidate> hidden, const Stops& stops,
                     const Control& control) const {
    Channels channels(shape_, whole_, settings_.learn_unfinished, stops);
    for (const Candidate& unit : hidden.subspan(stops.gates.size())) channels.add(unit);
    Circuit circuit = channels.circuit();
    parallel_for(channels.problems(), control, [&](std::size_t index, const Control& inner) {
      if (const std::optional<Problem> problem = channels.problem(index)) {
        RateSolver solver(*problem, inner);
        channels.write(*problem, solver.polish(solver.select(solver.start(), kTieBreak)), 1,
                       circuit);
      }
    });
    return circuit;
  }

  // As much of the start of the data as recruitment can afford.
  std::vector<Sequence> sample() const {
    const std::size_t most =
        std::min(std::max(kSampleSwitches, kSampleSwitchesForEachOutput * shape_.outputs.size()),
                 kSampleSwitchesTimesInputs / shape_.inputs());
    Step low = 0, high = whole_.last_step();
    while (low < high) {
      const Step middle = high - (high - low) / 2;
      if (whole_.switches(middle) <= most) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return whole_.head(low);
  }

  const Circuit& shape_;
  const Timeline whole_;
  const Settings& settings_;
  const std::optional<Period> period_;
  const std::size_t budget_;
};

}  // namespace

bool repeats_exactly(const Network& network, std::span<const Sequence> trials) {
  bool some = false, all = true;
  for_each_circuit(
      network, trials, {}, [&](std::size_t, std::span<const Sequence> own, const Control&) {
        // A stream that keeps one state throughout fits any period.
        const auto keeps_state = [](const Stream& stream) { return switches_of(stream).empty(); };
        if (!all || (own.size() == 1 && std::ranges::all_of(own[0].streams, keeps_state))) return;
        all = period_of(own).has_value();
        some = true;
      });
  return some && all;
}

History fit(Network& network, std::span<const Sequence> trials, const Settings& settings,
            const Control& control) {
  require(!trials.empty(), "there are no trials to fit");
  std::vector<Circuit> circuits(network.circuits.size());
  std::vector<Rounds> errors(circuits.size());
  for_each_circuit(network, trials, control,
                   [&](std::size_t i, std::span<const Sequence> own, const Control& inner) {
                     Circuit shape = network.circuits[i];
                     shape.held = stimuli_to_hold(shape, own);
                     Trained trained = Trainer(shape, own, settings).train(inner);
                     drop_unused_hidden(trained.circuit);
                     circuits[i] = std::move(trained.circuit);
                     errors[i] = std::move(trained.errors);
                   });
  network.circuits = std::move(circuits);
  fit_laws(network, trials, stage(control, 1, 1));
  return history_of(errors);
}

}  // namespace ltddm::likelihood
