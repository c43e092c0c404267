#pragma once

#include <array>
#include <span>
#include <vector>

#include "intervals/committee.hpp"
#include "ltddm/zone.hpp"
#include "timer_net/run/circuit.hpp"
#include "timer_net/timers/backlog.hpp"
#include "timer_net/timers/bar.hpp"
#include "timer_net/timers/echo.hpp"
#include "timer_net/timers/queue.hpp"

namespace ltddm::timer_net {

// All that a circuit's dials remember of a sequence. Steps count from the sequence's first.
class Memory {
 public:
  // Moving averages of the gaps between marks move by these shares at each gap.
  static constexpr std::array kGapSpeeds = {1.0, 0.3, 0.08, 0.02};
  static constexpr int kLatestKept = 3, kStepsKept = 17;

  // It has seen nothing before the step `begin`, and keeps up only what these timers read.
  Memory(const Circuit& circuit, std::span<const Timer> timers, double begin = 0);

  // Whether a dial's `of` makes sense among these marks.
  static bool can_read(Dial dial, std::span<const Mark> marks);

  // Steps must not fall.
  void note(double step, int mark);

  // The reading at a step after the last that was noted.
  Reading read(const Dial& dial, double step) const;

  // What a term has come to by a step, from the beginning and without its weight.
  double total(Term term, double step) const;

  // Says where step 0 is on a calendar, which must outlive the reading of any dial.
  void place(const Calendar& calendar, double first) { calendar_ = &calendar, first_ = first; }

  // Whether the stream is in the state that this mark leaves.
  bool awaits(int mark) const {
    const Trace& own = traces_[mark];
    return own.partner < 0 || (own.ends ? own.last < traces_[own.partner].last
                                        : own.last <= traces_[own.partner].last);
  }

  // The step of a mark, or minus infinity if it has not come.
  double last(int mark) const { return traces_[mark].last; }

  // The step at which the wait for a mark began. That for a first event begins with the sequence.
  double waits_since(int mark) const {
    const int partner = traces_[mark].partner;
    return std::max(last(partner < 0 ? mark : partner), begin_);
  }

  template <class Io>
  void fields(Io& io);

 private:
  struct Trace {
    int partner;
    bool ends;
    double interval, earlier_interval, span;
    double log_gap;    // the typical one that follows it
    double habit = 0;  // a moving average of how far the log of that gap is from the typical one
    double last = -kNever, count = 0;
    double held = 0;  // the steps in the state that it begins, without the stay that is under way
    int pace = -1, span_pace = -1;  // places in `paces_`, if any timer reads them
  };

  // The forecaster's timers, proposing the next of a series of lengths.
  struct Pace {
    float proposal;
    intervals::History history{};
    intervals::Committee committee{};

    void learn(double length);
    void fields(auto& io);
  };

  struct Lag {
    Dial dial;
    Pace pace{1};
  };

  // A total, and what its terms had come to when the present wait began.
  struct Total {
    Dial dial;
    double before = 0;
  };

  // Each mark adds 1 to a count that fades by a factor of e in the dial's `period`. The clock reads
  // 0 when that count is 1, so a crowd of marks sets it further back than one does.
  struct Crowd {
    Dial dial;
    double origin = -kNever;

    void hear(double step);
  };

  double sum_of(const Dial& dial) const;
  Reading read_total(const Dial& dial) const;
  Reading read_calendar(Reads reads, double step) const;
  Reading read_same_time(int mark, double step) const;

  std::vector<Trace> traces_;
  double begin_, count_ = 0;
  std::array<double, kStepsKept> steps_;  // the latest that had marks, with the newest first
  std::array<int, kLatestKept> latest_;
  std::array<double, kGapSpeeds.size()> log_gaps_;
  double earlier_gap_;         // its log
  std::vector<float> shares_;  // a quick and a slow one for each mark
  std::vector<Pace> paces_;
  std::vector<Cycle> cycles_;
  std::vector<Bar> bars_;
  std::shared_ptr<const std::vector<float>> pattern_;  // the circuit's
  std::vector<Queue> queues_;
  std::vector<Lag> lags_;
  std::vector<Total> totals_;
  std::vector<Backlog> backlogs_;
  std::vector<Crowd> crowds_;
  Echo echo_;
  bool echoes_ = false, averages_ = false;
  const Calendar* calendar_ = nullptr;
  double first_ = 0;
};

}  // namespace ltddm::timer_net
