#pragma once

#include "timer_net/timers/past.hpp"
#include "timer_net/timers/recent.hpp"

namespace ltddm::timer_net {

// Which mark came last. With none, it reads one past the last mark.
class Latest {
 public:
  static constexpr int kNumber = 1;
  enum Form {
    kLatest,  // or the one that came `of` before it
    kInStep,  // only while its step lasts
  };
  static constexpr Kind kKinds[] = {
      {"latest",
       {"which switch came {back}", "when the switch that came {back} was {range}"},
       Unit::mark,
       kNominal | kListsAll},
      {"in step", {"which switch came last in the same step"}, Unit::mark, kNominal | kListsAll},
  };

  static Dial in_step() { return {kNumber, kInStep}; }

  static void search(const Past& past, std::vector<Timer>& found) {
    if (past.hearing.marks.size() == 1) return;
    for (int back = 0; back < Recent::kMarksKept; ++back) {
      found.push_back({{kNumber, kLatest, back}});
    }
  }

  static bool can_read(const Dial& dial, const Hearing&) { return dial.of < Recent::kMarksKept; }

  explicit Latest(const Hearing&) {}
  int add(const Dial&, const Hearing&) { return 0; }
  void note(const Heard&, const Recent&) {}

  Reading read(const Dial& dial, int, const Recent& recent, double step) const {
    const auto mark = static_cast<double>(recent.latest[dial.of]);
    if (dial.form == kLatest) return {mark};
    return step == recent.steps[0] ? Reading{mark, 0, step + 1}
                                   : Reading{static_cast<double>(recent.marks())};
  }

  void fields(auto&) {}
};

}  // namespace ltddm::timer_net
