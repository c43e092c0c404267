#pragma once

#include "timer_net/timers/past.hpp"
#include "timer_net/timers/recent.hpp"

namespace ltddm::timer_net {

// The steps past the moment at which the mark `of` is due, `period` steps after the mark `cue`.
// Several cues can be under way at once, like parcels on a belt, so that the time since the latest
// says nothing. One that goes unanswered for `slack` steps more is given up.
class Due {
 public:
  static constexpr int kNumber = 4;
  static constexpr Kind kKinds[] = {{"delay",
                                     {"the time past {length} after {}", "{range} after {}"},
                                     Unit::offset,
                                     kRuns | kOfMark | kForetells | kCued | kHearsNamed}};

  static void search(const Past& past, std::vector<Timer>& found);
  static bool can_read(const Dial&, const Hearing&) { return true; }

  explicit Due(const Hearing&) {}
  int add(const Dial& dial, const Hearing&) { return part_for(queues_, dial); }
  void note(const Heard& heard, const Recent&);
  Reading read(const Dial& dial, int part, const Recent&, double step) const;

  void fields(auto& io) {
    for (Queue& queue : queues_) {
      io.size("queue.size", queue.due, kLongest);
      io("queue.due", queue.due, -1, kNever);
    }
  }

 private:
  static constexpr std::size_t kLongest = 256;

  struct Queue {
    Dial dial;
    std::vector<double> due{};  // in rising order

    auto first_open(double step) const {
      return std::ranges::find_if(due, [&](double at) { return at + dial.slack >= step; });
    }
  };

  std::vector<Queue> queues_;
};

}  // namespace ltddm::timer_net
