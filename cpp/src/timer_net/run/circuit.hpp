#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ltddm/fields.hpp"
#include "timer_net/lanes.hpp"
#include "timer_net/run/almanac.hpp"
#include "timer_net/timers/dial.hpp"

namespace ltddm::timer_net {

// A row of log gains for each phase of one timer, within each phase of another. The row for the
// phases (a, b) is `b * along's phases + a`. Most tables are across timer 0, which has one phase.
struct Table {
  int along = 0, across = 0;
  std::size_t first_row = 0;
};

// An output that has waited for longer than it ever did in training may have missed its cue. From
// then on its floor is higher, so that it does not wait for ever.
struct Patience {
  int output;
  double steps;
  float floor;
};

// Log gains are multiples of 2^-14, so their sums are exact. A sum therefore does not depend on the
// order in which rows were added and taken away.
inline float quantized(float log_gain) {
  constexpr float kRounder = 0x1.8p9f;
  return (log_gain + kRounder) - kRounder;
}

// The log gains of gates, which are set and not learned. The first holds an output shut, as its
// stream's state may require. The second makes its switch sure, unless it is shut.
inline constexpr float kShut = -256, kSure = 96;

// No switch is impossible: an output's floor is the drift that would have given it this many more
// events in training.
inline constexpr double kFloorEvents = 0.5;

// Drift stays within these logs. At the upper one a switch is all but sure.
inline constexpr float kLeastLogDrift = -64, kMostLogDrift = 3;

// Outputs that share hidden timers. An output's drift is its hazard for each step: the exponential
// of the sum of its log gains in every table's present row, plus a floor. Its evidence is the
// cumulative hazard.
//
// The outputs that switch in one step are a chain. They take their turns in the order of their
// marks, and the timers have heard those that have switched before the next has its turn.
struct Circuit : Hearing {
  bool chained = false;  // if not, all outputs go by the steps before alone
  std::vector<Timer> timers{Timer{}};
  std::vector<Table> tables;  // the first has the base rates

  // Each has a row for each row of the tables. Row 0 belongs to no table, and is zero.
  Floats gains;
  Floats counts;  // of the training events that fell in the row
  // A row for each table: the variance of its prior. Gains whose variance is 0 are not learned.
  Floats variances;
  Floats worths;    // likewise: the nats for each event that it gained when it was chosen
  Floats floors;    // one row
  Floats freedoms;  // one row: each output's effective degrees of freedom
  Floats waited;    // one row: each output's exposure in training, in steps
  // One row: 1 if median thresholds would give the output the wrong rate, as they do in bursts.
  Floats irregular;

  std::vector<Patience> patiences;

  // Whether any output has its turn after this mark, and hears it within the step.
  bool links(int mark) const { return chained && is_output(mark + 1); }

  // While a circuit is trained, the lane after the outputs has the part of their gains that they
  // have in common. So a rare output can learn from the others.
  std::size_t common() const { return outputs; }
  std::size_t width() const { return row_width(outputs + 1); }
  std::size_t rows(const Table& table) const {
    return timers[table.along].phases() * timers[table.across].phases();
  }
  std::size_t rows() const { return gains.size() / width(); }

  float worth(std::size_t table, std::size_t output) const {
    return worths[table * width() + output];
  }

  // The sum of an output's worths, or only of the tables with a timer that has one of some traits.
  float worth_of(std::size_t output, unsigned traits = 0) const;

  // Adds a table of zeros with zero variance, and those of its timers that are new.
  Table add(const Timer& along, const Timer& across = {});

  // Drops the tables whose gains are all zero, and the timers that only they read. It must then be
  // wired again.
  void prune();

  // Whether a table has any gain for an output.
  bool drives(const Table& table, std::size_t output) const;

  // Whether a table's gains were learned. The base rates and the gates do not count.
  bool is_learned(std::size_t table) const;
  std::size_t learned_tables() const;

  // Whether the events of no other stream can change the drift of an output's stream.
  bool is_alone(std::size_t output) const { return cues[output].empty(); }

  // The steps that an output waited for each of its events in training.
  double mean_wait(std::size_t output) const {
    return waited[output] / (events(output) + kFloorEvents);
  }
  double events(std::size_t output) const { return counts[tables[0].first_row * width() + output]; }

  // Must be called after the tables change, and before the circuit runs.
  void wire(const Calendar& calendar);
  void wire_timers();  // the same, with the almanac that it has

  // Must be called once the gains are final. Sources from `streams` on are stimuli.
  void find_cues(std::size_t streams);

  struct Reader {
    std::uint32_t table, stride;  // a change of one phase moves this table by so many rows
  };
  std::vector<std::vector<Reader>> readers;  // for each timer, but for the almanac's tables
  std::vector<std::vector<double>> edges;  // of each timer, and at least two that it never reaches
  std::vector<std::vector<int>> affected;  // for each mark, the timers that it can move
  // For each output, the other streams whose events can change its drift, or that of its partner.
  std::vector<std::vector<int>> cues;
  Almanac almanac;

  template <class Io>
  void fields(Io& io, std::size_t sources);
};

}  // namespace ltddm::timer_net
