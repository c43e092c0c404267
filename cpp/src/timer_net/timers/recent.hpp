#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/order.hpp"
#include "timer_net/timers/dial.hpp"

namespace ltddm::timer_net {

// A mark that has just come, with what it took the place of.
struct Heard {
  double step;
  int mark;
  double last;    // its own step before this one, or minus infinity
  double gap;     // since the last mark of any kind, which may be 0
  int preceding;  // that mark
};

// The plain facts of a sequence so far, which every primitive may read. Steps count from its first.
class Recent {
 public:
  static constexpr int kMarksKept = 3, kStepsKept = 17;

  explicit Recent(const Hearing& hearing) {
    for (const Mark& mark : hearing.marks) traces_.push_back({mark.partner, mark.ends});
    steps.fill(-kNever);
    steps[0] = 0;
    latest.fill(marks());  // the start counts as a mark of its own
  }

  // Steps must not fall.
  Heard note(double step, int mark) {
    Trace& own = traces_[mark];
    if (own.partner >= 0) traces_[own.partner].held += step - waits_since(mark);
    const Heard heard{step, mark, std::exchange(own.last, step), step - steps[0], latest[0]};
    ++own.count, ++count_;
    if (heard.gap > 0) put_first(steps, step);
    put_first(latest, mark);
    return heard;
  }

  int marks() const { return static_cast<int>(traces_.size()); }
  int partner(int mark) const { return traces_[mark].partner; }

  // The step of a mark, or minus infinity if it has not come.
  double last(int mark) const { return traces_[mark].last; }

  double count() const { return count_; }
  double count(int mark) const { return traces_[mark].count; }

  // Whether the stream is in the state that this mark leaves.
  bool awaits(int mark) const {
    const Trace& own = traces_[mark];
    return own.partner < 0 ||
           (own.ends ? own.last < last(own.partner) : own.last <= last(own.partner));
  }

  // The step at which the wait for a mark began. That for a first event begins with the sequence.
  double waits_since(int mark) const {
    return std::max(last(partner(mark) < 0 ? mark : partner(mark)), 0.0);
  }

  // The steps in the state that a mark begins, up to the latest mark of any kind.
  double held(int mark) const {
    return traces_[mark].held + (awaits(mark) ? 0 : steps[0] - std::max(last(mark), 0.0));
  }

  // Where a step is on the calendar.
  double placed(double step) const { return first + step; }

  void fields(auto& io) {
    constexpr double kMost = 2. * kMaxSteps;
    for (Trace& trace : traces_) {
      io("memory.last", trace.last, -kNever, kMost);
      io("memory.count", trace.count, 0, kMost);
      io("memory.held", trace.held, -1, kMost);
    }
    io("memory.steps", steps, -kNever, kMost);
    io.require(steps[0] >= 0);
    io("memory.count_of_all", count_, 0, kNever);
    io("memory.latest", latest, 0, marks());
  }

  std::array<double, kStepsKept> steps;  // the latest that had marks, with the newest first
  std::array<int, kMarksKept> latest;    // marks, likewise
  const Calendar* calendar = nullptr;
  double first = 0;  // where step 0 is on it
  Supply supply;

 private:
  struct Trace {
    int partner;
    bool ends;
    double last = -kNever, count = 0;
    double held = 0;  // the steps in the state that it begins, without the stay that is under way
  };

  std::vector<Trace> traces_;
  double count_ = 0;
};

// Several timers may read one dial, and then share the part that keeps its state. This gives the
// place of that part.
template <class Part>
int part_for(std::vector<Part>& parts, const Dial& dial) {
  const auto place = std::ranges::find(parts, dial, &Part::dial) - parts.begin();
  if (place == std::ssize(parts)) parts.push_back(Part{dial});
  return static_cast<int>(place);
}

}  // namespace ltddm::timer_net
