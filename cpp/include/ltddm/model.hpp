#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <variant>
#include <vector>

#include "ltddm/control.hpp"
#include "ltddm/fields.hpp"
#include "ltddm/history.hpp"
#include "ltddm/law.hpp"
#include "ltddm/network.hpp"
#include "ltddm/run.hpp"
#include "ltddm/timer_net.hpp"
#include "ltddm/trial.hpp"
#include "ltddm/zone.hpp"

namespace ltddm {

// The kinds of network, and their states in the same order. Saved files hold a kind's place here.
using AnyNetwork = std::variant<Network, timer_net::Network>;
using AnyState = std::tuple<State, timer_net::State>;

enum class Solver { likelihood, paper };

struct Settings {
  Cues cues = Cues::all;
  Solver solver = Solver::likelihood;
  std::optional<std::size_t> hidden;  // units for each circuit; unset, the solver chooses
  double learning_rate = 0.1;
  std::size_t epochs = 200;              // of the paper's rule
  std::optional<double> initial_rate;    // the bound of the paper's starting rates
  std::optional<bool> learn_unfinished;  // whether the span that is open at the end is learned
  std::uint64_t seed = 0;
  bool clamped = true;  // whether the paper's rule keeps outputs from firing early
  timer_net::Tuning tuning{};

  // Whether a fit may choose hidden timers.
  bool leaves_choice() const { return solver == Solver::likelihood && !hidden; }
};

// Where a network stands, just before step `end`. With no `end` it starts afresh.
struct Position {
  std::optional<Step> end;
  bool timed = false;
  bool primed = false;   // whether any data goes on from here, and not only data that comes later
  std::vector<char> on;  // each stream's last state
  AnyState following;    // with outputs that follow the data
  AnyState playing;      // with outputs that switch by themselves
};

// How the training data begins, which is how `generate` and `simulate` do.
struct Opening {
  Step first = 0;
  bool known_start = true;
  std::vector<char> on;
  std::vector<double> switches;  // each stream's first, or infinity; for an unknown start
  // The step at which each stimulus was first ON, or infinity. Those switches are played only to
  // stimuli that begin alike. A file of release 0.1 has kAnyOnset.
  std::vector<double> onsets;
  static constexpr double kAnyOnset = -1;
};

// How long each stream has been in each state in training, at `2 * stream + on`.
struct Tally {
  std::vector<double> spans, steps;

  double mean_span(std::size_t stream, bool on) const;  // infinity if none has ended
  bool is_instant(std::size_t stream) const;            // whether its events last one step
};

// Every unit's state and evidence at some steps: one unit after another, outputs first.
struct Trace {
  std::vector<Step> steps;
  std::vector<std::uint8_t> states;
  std::vector<double> evidence;
};

struct Judgement : Assessment {
  std::size_t events = 0;  // the onsets that the log-likelihood covers
};

struct Answer : Outlook {
  Step at;  // the step from which it was seen
};

struct CountAnswer : Count {
  Step at;
};

struct CaseAnswer : Prospect {
  Step at;
};

// The timing errors of the spans of one stream in one state, as means in steps.
struct Evaluation {
  std::int64_t stream;
  bool on;
  std::int64_t spans = 0;
  double error = 0, plain_error = 0;
};

// A fitted network, with its place in time. It never changes: learning gives a new model, so a
// failure leaves the old one as it was, and threads can share one.
//
// A sequence that begins at or after the model's position goes on from there, across the gap
// between them. Any other starts afresh. For example, a model that has learned steps 0 to 99 and
// is given steps 130 to 150 first runs through 30 steps in which nothing happens.
//
// Each verb has a result for each trial. All steps in questions and results are the model's own.
class Model {
 public:
  template <class Row>
  using Rows = std::vector<std::vector<Row>>;

  static Model fit(const Settings& settings, const Trials& trials, const Calendar& calendar = {},
                   const Control& control = {});
  // A model for data like these trials that has learned nothing, for `learned` to begin with.
  static Model blank(const Settings& settings, const Trials& trials, const Calendar& calendar = {});
  // This model after one online pass. Data with no times always continues the sequence.
  Model learned(const Settings& settings, const Trials& trials, const Control& control = {}) const;
  // This model, primed: it has run through the trial without learning, and stands at its end.
  Model after(const Trial& trial, const Control& control = {}) const;

  // Every span that ends within the data, and each stream's open one. Nothing is known of a gap, so
  // one that began in or before a gap has a `begin` of NaN.
  Rows<Span> predict(const Trials& trials, const Control& control = {}) const;
  // The same, but unless it is to `forecast`, it may leave an open span unpredicted, which is
  // quick.
  Rows<Span> spans(const Trials& trials, bool forecast, const Control& control = {}) const;
  std::vector<Stretch> replay(const Trials& trials, const Control& control = {}) const;
  // At every step, unless that makes over 2,000,000 rows. It is then at the steps at and beside
  // each switch, and for hidden timers also at an even spread of steps that makes as many rows.
  std::vector<Trace> trace(const Trials& trials, const Control& control = {}) const;

  // After a gap the first step is taken as given, and the spans that cross it are left out.
  std::vector<Judgement> assess(const Trials& trials, const Control& control = {}) const;
  // `questions.at` may be in any order and lie past the data's end. Empty, it is the last step that
  // was watched. One of a list of trials has no rows for a moment before it began.
  Rows<Answer> forecast(const Trials& trials, const Questions& questions,
                        const Control& control = {}) const;
  Rows<CountAnswer> count(const Trials& trials, const Questions& questions,
                          const Control& control = {}) const;
  // It needs hidden timers.
  Rows<CaseAnswer> outlook(const Trials& trials, const Questions& questions,
                           const Control& control = {}) const;

  // These read only the steps and stimuli of each trial, and play once for each seed: the
  // trials take equal shares of those in turn. They begin as the training data did, unless the
  // model is primed.
  std::vector<Stretch> generate(const Trials& trials, double noise,
                                std::span<const std::uint64_t> seeds,
                                const Control& control = {}) const;
  std::vector<Stretch> simulate(const Trials& trials, std::span<const std::uint64_t> seeds,
                                const Control& control = {}) const;

  Fields save() const;
  static Model load(const Fields& fields);

  const AnyNetwork& network() const { return *network_; }
  // This model with other rates, in a network of the same shape.
  Model with_network(AnyNetwork network) const;

  // This model with more that is known ahead, which replaces what it knew from its first row on.
  Model with_known(const Known& known) const;

  Cues cues() const { return cues_; }
  Solver solver() const { return solver_; }
  const Position& position() const { return position_; }
  const Opening& opening() const { return opening_; }
  const Tally& tally() const { return tally_; }
  bool is_instant(std::size_t stream) const;  // whether each of its ON steps is an event
  History history() const;

 private:
  Model() = default;
  Model(const Settings& settings, const Trials& trials);

  void start_rates(const Settings& settings, std::span<const Sequence> sequences);
  void fit_rates(const Settings& settings, std::span<const Sequence> sequences,
                 const Control& control);
  void fit_timers(const Settings& settings, std::span<const Sequence> sequences,
                  const Calendar& calendar, const Control& control);
  void note_opening(const Sequence& sequence, Step offset);
  void add_to_tally(const Sequence& sequence, std::span<const char> before);
  template <class Play>
  std::vector<Stretch> play(const Trials& trials, std::span<const std::uint64_t> seeds,
                            const Control& control, Play verb) const;
  template <class Row>
  Rows<Row> ask(const Trials& trials, const Questions& questions, const Control& control,
                auto verb) const;
  template <class Part>
  void parts(Part part);

  std::size_t streams_ = 0, stimuli_ = 0;
  Cues cues_ = Cues::all;
  Solver solver_ = Solver::likelihood;
  double shortest_ = 1;                  // the paper's rule aims no hidden span at fewer steps
  std::shared_ptr<AnyNetwork> network_;  // copies of a model share it, so it is never changed
  Position position_;
  Opening opening_;
  Tally tally_;
  History history_;
};

// Judges the whole spans that `predict` gave, as ltddm/timing.hpp says. The plain timer and the cap
// are those of all the trials together.
Model::Rows<Evaluation> evaluate(const Model::Rows<Span>& trials);

}  // namespace ltddm
