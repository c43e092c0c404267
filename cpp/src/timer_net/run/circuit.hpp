#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ltddm/fields.hpp"
#include "timer_net/run/lanes.hpp"
#include "timer_net/timers/dial.hpp"

namespace ltddm::timer_net {

// One kind of switch in one source. Sources are the streams, and then the stimuli.
struct Mark {
  int source;
  bool ends;  // whether the source turns OFF
  // The mark that switches the source back. A source of instants has none: it has one mark, which
  // comes at each of its ON steps.
  int partner = -1;
  double gap = 1;                 // typical steps until the next mark of any kind
  double interval = 1, span = 1;  // typical steps since the same mark, and since its partner
};

// A hidden timer. Its phase is the number of edges that its dial's reading has reached.
struct Timer {
  Dial dial;
  std::vector<float> edges;

  std::size_t phases() const { return edges.size() + 1; }
  bool operator==(const Timer&) const = default;
};

// For each mark, the timers whose readings it can change.
std::vector<std::vector<int>> affected_by_marks(std::span<const Mark> marks,
                                                std::span<const Timer> timers);

// A row of log gains for each phase of one timer, within each phase of another. The row for the
// phases (a, b) is `b * along's phases + a`. Most tables are across timer 0, which has one phase.
struct Table {
  int along = 0, across = 0;
  std::size_t first_row = 0;
  std::size_t idle_rows = 0;  // while it is trained: so many of its first rows are left at zero
};

// Two outputs that switch in the same step more often than chance would have it, as two lamps on
// one switch do. At a strength of 1 they do so as often as their own chances allow. An output is
// the second of at most one tie, and comes after the first.
struct Tie {
  int first, second;
  double strength;
};

// Outputs of which at most one switches in a step, such as the outcomes of a choice or the notes of
// a tune. An output is in at most one such set.
using Rivals = std::vector<int>;

// Streams of which one is always ON, such as the modes of a machine: another starts in the very
// step in which one ends. These are the outputs for their ends.
using Relay = std::vector<int>;

// An output that has waited for longer than it ever did in training may have missed its cue. From
// then on its floor is a few switches in that time, so that it does not wait for ever.
struct Patience {
  static constexpr double kSwitches = 3;

  int output;
  double steps;
};

// Log gains are multiples of 2^-14, so their sums are exact. A sum therefore does not depend on the
// order in which rows were added and taken away.
inline float quantized(float log_gain) {
  constexpr float kRounder = 0x1.8p9f;
  return (log_gain + kRounder) - kRounder;
}

// The log gain that holds an output shut, as its stream's state may require.
inline constexpr float kShut = -256;

// No switch is impossible: an output's floor is the drift that would have given it this many more
// events in training.
inline constexpr double kFloorEvents = 0.5;

// Drift stays within these logs. At the upper one a switch is all but sure.
inline constexpr float kLeastLogDrift = -64, kMostLogDrift = 3;

// Outputs that share hidden timers. The drift of an output is the exponential of the sum of its log
// gains in every table's present row, plus a floor.
struct Circuit {
  std::vector<Mark> marks;  // all that it listens to, of which the first `outputs` are predicted
  std::size_t outputs = 0;
  double gap = 1;                 // typical steps between marks
  std::size_t longest_trial = 0;  // the most marks in any training sequence
  // For a bar: the log of how often each mark came at each of its beats.
  std::shared_ptr<const std::vector<float>> pattern;
  std::vector<Timer> timers{Timer{}};
  std::vector<Table> tables;  // the first has the base rates

  // Each has a row for each row of the tables. Row 0 belongs to no table, and is zero.
  Floats gains;
  Floats counts;  // of the training events that fell in the row
  // A row for each table: the variance of its prior. Gains whose variance is 0 are not learned.
  Floats variances;
  Floats worths;    // likewise: the evidence for which it was recruited, for each event
  Floats floors;    // one row
  Floats freedoms;  // one row: how many of each output's gains the data has settled, in effect

  std::vector<Tie> ties;  // in order of their second outputs
  std::vector<Rivals> rivals;
  std::vector<Relay> relays;
  std::vector<Patience> patiences;

  bool is_output(int mark) const { return static_cast<std::size_t>(mark) < outputs; }

  bool hears_several() const { return marks.front().source != marks.back().source; }  // sources

  // The rivals that an output is one of, which may be none.
  std::span<const int> rivals_with(int output) const;

  // The mark whose wait begins with this one.
  int following(int mark) const { return marks[mark].partner < 0 ? mark : marks[mark].partner; }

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

  // Adds a table of zeros with zero variance, and those of its timers that are new.
  Table add(const Timer& along, const Timer& across = {});

  // Drops the tables whose gains are all zero, and the timers that only they read.
  void prune();

  // Whether a table has any gain for an output.
  bool drives(const Table& table, std::size_t output) const;

  // Whether a table's gains were learned. The base rates and the gates do not count.
  bool is_learned(std::size_t table) const;
  std::size_t learned_tables() const;

  // Whether the events of no other stream can change an output's drift. Sources from `streams` on
  // are stimuli.
  bool is_alone(std::size_t output, std::size_t streams) const;

  // The steps that an output waited for each of its events in training.
  double mean_wait(std::size_t output) const {
    const double events = counts[tables[0].first_row * width() + output];
    return kFloorEvents / floors[output] / (events + kFloorEvents);
  }

  // Must be called after the tables change, and before the circuit runs.
  void wire();

  struct Reader {
    std::uint32_t table, stride;  // a change of one phase moves this table by so many rows
  };
  std::vector<std::vector<Reader>> readers;  // for each timer
  std::vector<std::vector<int>> affected;    // for each mark, the timers that it can move

  template <class Io>
  void fields(Io& io, std::size_t sources);
};

}  // namespace ltddm::timer_net
