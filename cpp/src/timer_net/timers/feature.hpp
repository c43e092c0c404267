#pragma once

#include "timer_net/timers/past.hpp"
#include "timer_net/timers/recent.hpp"

namespace ltddm::timer_net {

// The feature `of`, as the events that a circuit hears have brought it. A value holds from the step
// after its event, until another replaces it.
class Feature {
 public:
  static constexpr int kNumber = 8;
  enum Form {
    kValue,
    kCategory,
    kSinceHigh,  // the steps since it was at least `offset`, as aftershocks follow a large shock
  };
  static constexpr Kind kKinds[] = {
      {"feature", {"{column}", "when {column} is {range}"}, Unit::number, kGiven},
      {"category", {"{column}", "when {column} is {range}"}, Unit::category, kGiven | kNominal},
      {"since high",
       {"the time since {column} was {offset} or more",
        "{range} after {column} was {offset} or more"},
       Unit::steps,
       kRuns},
  };

  static void search(const Past& past, std::vector<Timer>& found);

  static bool can_read(const Dial& dial, const Hearing& hearing) {
    return hearing.examples && std::cmp_less(dial.of, hearing.examples->values.width());
  }

  explicit Feature(const Hearing&) {}
  int add(const Dial& dial, const Hearing& hearing);

  void note(const Heard& heard, const Recent& recent) {
    if (!held_.empty()) take(heard, recent.supply);
  }

  Reading read(const Dial& dial, int part, const Recent&, double step) const {
    const Held& held = held_[part];
    const bool seen = step > held.step;
    const double own = seen ? held.latest : held.before, until = seen ? kNever : step + 1;
    if (dial.form == kSinceHigh) return {own, 1, until};
    return {own == -kNever ? kNoReading : own, 0, until};
  }

  void fields(auto& io) {
    for (Held& held : held_) {
      io("memory.feature", held.latest, -kNever, kNoReading);
      io("memory.feature_before", held.before, -kNever, kNoReading);
      io("memory.feature_step", held.step, -kNever, 2. * kMaxSteps);
    }
  }

 private:
  // A value, or the step of a high one: as it is from the step after `step`, and as it was before.
  struct Held {
    Dial dial;
    double latest = -kNever, before = -kNever, step = -kNever;
  };

  void take(const Heard& heard, const Supply& supply);

  std::vector<Held> held_;
  std::vector<int> streams_;  // that each mark is a start of, or -1
  std::shared_ptr<const Examples> examples_;
};

}  // namespace ltddm::timer_net
