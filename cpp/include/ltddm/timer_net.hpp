#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ltddm/control.hpp"
#include "ltddm/fields.hpp"
#include "ltddm/law.hpp"
#include "ltddm/run.hpp"
#include "ltddm/tuning.hpp"
#include "ltddm/zone.hpp"

// The network for data that does not repeat exactly: a point process whose log hazard is a sum of
// step functions.
//
// A hidden timer is restarted by an event and then passes through phases. Each phase has a gain for
// each output, and an output's drift is a base rate times the gains of all present phases. Evidence
// is the sum of the drift since the stream last switched, and the stream switches when that reaches
// a threshold whose law is exponential. So a step of drift r brings a switch with chance
// 1 - exp(-r), which makes every answer a probability.
namespace ltddm::timer_net {

struct Arrivals;
struct Circuit;
struct Examples;
struct Meter;
struct Standing;
class Memory;

// How long a source's events last. Unless that is any time, each ON step is an event of its own.
enum class Lasting : std::uint8_t { kOneStep, kMostlyOneStep, kAnyTime };

// How many events of one stream share a step, given that any do.
struct Size {
  double mean = 1, spread = 0;  // as `draw_size` takes them
};

// Copies share their parts, which never change.
struct Network {
  // It must be fitted or loaded before it runs.
  Network(Cues cues, std::size_t streams, std::size_t stimuli, Calendar calendar = {},
          std::uint64_t seed = 0);

  Cues cues;
  std::size_t streams;
  std::shared_ptr<const Calendar> calendar;
  std::uint64_t seed;
  std::vector<Lasting> lasting;  // of each stream, and then of each stimulus
  std::vector<std::shared_ptr<const Circuit>> circuits;
  bool from_trials = false;
  // If its trials end: the circuit that says when; and how many ended after each stream, followed
  // by how many times each came.
  std::shared_ptr<const Circuit> ending;
  std::vector<double> last_counts;
  std::shared_ptr<const Examples> examples;               // of features
  std::vector<Size> sizes;                                // of each stream
  std::vector<std::shared_ptr<const Arrivals>> arrivals;  // of the busy ones
  Tuning tuning;                                          // which is not saved

  // The latest training data, from which `learn` fits the network anew as more arrives.
  std::vector<std::shared_ptr<const Sequence>> remembered;
  // For each source, the step of the first of those before which its events have been forgotten.
  std::vector<Step> known_from;
  std::size_t fitted = 0, unfitted = 0;  // its events up to the last fit, and since

  Step longest = 0;  // of those sequences

  double events_in_trial() const {
    return static_cast<double>(fitted) /
           static_cast<double>(std::max<std::size_t>(remembered.size(), 1));
  }
  void measure_remembered();  // must be called when those have changed

  void fields(FieldWriter& io);
  void fields(FieldReader& io);
};

// Where a network stands after a sequence. A function that takes one goes on from it, or starts
// afresh if it is empty, and leaves there the state at the end.
struct State {
  Step elapsed = 0;
  bool known_start = true;
  std::vector<std::shared_ptr<const Standing>> circuits;
  std::shared_ptr<const Memory> ending{};
  // For each of the network's arrivals. Only `follow` and `learn` keep these up.
  std::vector<std::shared_ptr<const Meter>> meters{};
};

void state_fields(FieldWriter& io, const Network& network, State& state);
void state_fields(FieldReader& io, const Network& network, State& state);

// Finds the timers that the trials give evidence for, and their gains. It forgets what came before.
void fit(Network& network, std::span<const Sequence> trials, const Control& control = {});

// Remembers the sequence, and fits anew each time that the remembered events have grown by a
// sixteenth. The result does not depend on how a sequence is cut into chunks.
void learn(Network& network, const Sequence& sequence, State& state, const Control& control = {});

// Only moves the state on.
void follow(const Network& network, const Sequence& sequence, State& state,
            const Control& control = {});

// The functions below have the arguments and results of their namesakes in ltddm/run.hpp.

// A span's prediction is the step at which its evidence reaches the median threshold. If the real
// switch comes first, the timers run on as though nothing had happened. An open span's is the
// median of its forecast.
std::vector<Span> predict(const Network& network, const Sequence& sequence, State& state,
                          const Control& control = {});

// The same with no futures, so that an open span is predicted only if it is past its median.
std::vector<Span> follow_spans(const Network& network, const Sequence& sequence, State& state,
                               const Control& control = {});

// Outputs switch where `predict` says. Evidence is in units of the median threshold. Given probes,
// each table is also a hidden unit: its evidence is its log gain for the output that it drives
// most, and it is ON while that is positive.
Playback replay(const Network& network, const Sequence& sequence, State& state,
                std::span<const Step> probes = {}, const Control& control = {});

// Every threshold is the median, unless that gave its output the wrong rate in training. Noise
// stretches or shrinks each gap between switches.
Playback generate(const Network& network, const Sequence& sequence, State& state, Noise noise = {},
                  const Control& control = {});

Playback simulate(const Network& network, const Sequence& sequence, State& state,
                  std::uint64_t seed, const Control& control = {});

Assessment assess(const Network& network, const Sequence& sequence, State& state,
                  const Control& control = {});

// It comes from played futures, but for what docs/timers.md says is exact.
std::vector<Outlook> forecast_switches(const Network& network, const Sequence& sequence,
                                       const State& state, const Questions& questions,
                                       const Control& control = {});

std::vector<Count> count(const Network& network, const Sequence& sequence, const State& state,
                         const Questions& questions, const Control& control = {});

// One for each moment. A network with no ending has no trial end, and infinite time left.
std::vector<Prospect> prospects(const Network& network, const Sequence& sequence,
                                const State& state, const Questions& questions,
                                const Control& control = {});

// The names of all the kinds of timer, which docs/timers.md lists.
std::vector<std::string> kinds_of_timer();

// What a timer's readings are.
enum class Unit : std::uint8_t {
  number,
  count,
  backlog,  // a count, of which a sentence says only whether it is above 0
  share,    // from 0 to 1
  ratio,    // to what is usual
  steps,
  log_steps,
  offset,    // steps, which may be negative
  hour,      // seconds from the start of an hour
  wall,      // seconds from the start of a day
  week,      // seconds from the start of Monday
  weekday,   // from 1 for Monday
  month,     // from 0 for January, in a period of `of` months
  mark,      // a place among the timer's `marks`, or one past them for none
  state,     // 1 for ON
  category,  // its number
  flag,      // 1 for true
};

// How a kind of timer is put into words. These are Python format strings, with the fields:
//
//   {}, {noun[k]}           its marks, as in "pump stops", and as in "pump's end"
//   {wait}                  the switch with which the wait for the mark `of` begins
//   {stream}, {switch}      what it drives, as in "fan", and as in "fan starts"
//   {of}, {of_and_one}      the dial's `of`, and one more
//   {back}                  `of` as a number of switches before the last
//   {length}, {offset}      its `period` as a length of time, and its `offset`
//   {column}, {sum}         the feature or known column `of`, and the sum of its `terms`
//   {range}, {degree}       some of its readings in its unit, or as "low" or "high"
//   {count}, {days}         how many readings those are, as in "3", and as in "3 days"
//
// A kind with neither `range` nor `gist` is told by the times since the marks that it names.
struct Words {
  std::string_view reading{};  // such as "the time since {}"
  std::string_view range{};    // what follows "fan starts", such as "{range} after {}"
  std::string_view zero{};     // the same for a reading of 0, if that has words of its own
  std::string_view own{};      // the same if what it drives is the mark `of`, likewise
  std::string_view gist{};     // a whole sentence, where the readings would mean little to a user
};

// For each stream, the switches of other sources that the timers of its starts name. Those that
// read any switch at all name none, and set `any`.
struct NamedCues {
  std::vector<std::pair<int, bool>> marks;
  bool any = false;
};
std::vector<NamedCues> named_cues(const Network& network);

std::size_t hidden_units(const Network& network);

// How many free parameters the gains are worth. Each counts for the share of it that the data has
// settled, and not the prior.
double free_gains(const Network& network);

// For each stream, while OFF and then while ON. A stream of instants has 1 for the second.
std::vector<double> base_rates(const Network& network);
void set_base_rates(Network& network, std::span<const double> rates);

}  // namespace ltddm::timer_net
