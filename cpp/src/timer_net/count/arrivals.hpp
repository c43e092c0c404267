#pragma once

#include <optional>

#include "base/random.hpp"
#include "timer_net/count/level.hpp"
#include "timer_net/run/engine.hpp"

// How many events come. The network says at which steps a stream has any, and a size says how many
// share such a step. A busy stream also has a rate that needs no events played.
namespace ltddm::timer_net {

// A step at which a stream starts, and its events there.
struct Onset {
  double step, size;
};

// Their steps are moved by `shift`.
std::vector<Onset> onsets_of(const Sequence& sequence, int stream, Lasting lasting, Step shift = 0);

// A size with this mean. `spread` is its variance beyond rounding, over the mean of all but its
// first event.
double draw_size(double mean, double spread, Random& random);

// The rate of a busy stream: a baseline, from the timers that hear no events, times a level.
struct Arrivals {
  int stream = 0;
  Circuit baseline;  // with one output
  double scale = 1;  // the events for each unit of its evidence
  double bin = 1;  // the events that it expects in a bin, after each of which the level is revised
  Wandering wandering;
  double batch = 0;  // the mean size of the batches in which events come, or 0 if they come singly
  double spread = 0;
  // Whether it was learned from far more than the network remembers. `learn` then keeps it, since
  // the latest events of a busy stream may not even span a week.
  bool kept = false;

  // The mean size of a step with events, where so many come in each step.
  double size_at(double rate) const {
    return batch == 0 ? 1 : std::max(rate / maths::decay(rate / batch).lost, 1.0);
  }

  template <class Io>
  void fields(Io& io, const Network& network);
};

// Reads the baseline of some arrivals, in a sequence whose step 0 is at `first` on the calendar.
class Baseline {
 public:
  Baseline(const Arrivals& arrivals, const Calendar& calendar, Step first);
  Baseline(const Baseline&) = delete;

  // The steps after `from` that are expected to hold so many events. They may go on for ever.
  Bin reaching(double from, double events, double last = Engine::kFarthest);

  // The steps after `from` up to `to`, in at most so many bins of about equal lengths.
  std::vector<Bin> between(double from, double to, double parts);
  Bin whole(double from, double to);

  double midnights(double from, double to) const;

  // The events that are expected at a step, and each table's row there. Steps must not fall from
  // one call of these to the next.
  double rate_at(double step) { return arrivals_.scale * walk_to(step).drift_at(0, step); }
  void add_rows(double step, std::vector<std::size_t>& rows);

 private:
  const Engine& walk_to(double step);

  const Arrivals& arrivals_;
  Memory memory_;
  std::optional<Engine> walker_;
};

// A level, and the bin that is under way. Each bin is expected to hold the same number of events.
struct Meter {
  explicit Meter(const Arrivals& arrivals) : level(arrivals.wandering) {}

  // Goes through the onsets up to the step `last`, of which it drops those that it has counted.
  // It gives each whole bin to `closed`.
  void follow(const Arrivals& arrivals, Baseline& baseline, std::span<const Onset>& onsets,
              double last, std::vector<Bin>* closed = nullptr);

  // Closes the bin at the step `last`, and then passes steps that nobody watched, up to `next`.
  void leap(const Arrivals& arrivals, Baseline& baseline, double last, double next);

  void fields(auto& io) {
    level.fields(io);
    io("meter.begin", begin, 0, 2. * kMaxSteps);
    io("meter.events", events, 0, kNever);
    io("meter.empty_bins", empty_bins, 0, kMaxSteps);
  }

  Level level;
  double begin = 0, events = 0;  // the step before the bin, and its events so far
  double empty_bins = 0;         // in a row
};

// Takes a meter through a sequence, which goes on from a state.
class MeterFollower {
 public:
  // For the arrivals at this place among the network's.
  MeterFollower(const Network& network, std::size_t place, const Sequence& sequence,
                const State& state);

  // Steps count from the first that the state has seen, and must not fall.
  void run_to(double step);
  Level level_at(double step);

  // The meter at the end of the sequence.
  Meter finish();

  const Arrivals& arrivals;
  Baseline baseline;

 private:
  const std::vector<Onset> onsets_;
  std::span<const Onset> rest_;
  const double last_;  // that was watched
  Meter meter_;
};

// Learns the sizes of a network's streams, and the arrivals of its busy ones that have none kept.
void fit_arrivals(Network& network, std::span<const Sequence> trials, const Control& control);

// Gives a size to each start of a played sequence, which goes on from a state.
Details draw_sizes(const Network& network, const Sequence& played, const State& state,
                   std::uint64_t seed);

}  // namespace ltddm::timer_net
