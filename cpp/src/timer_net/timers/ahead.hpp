#pragma once

#include "timer_net/timers/past.hpp"
#include "timer_net/timers/recent.hpp"

namespace ltddm::timer_net {

// The column `of` of the table of what is known ahead. Outside that table it is missing.
class Ahead {
 public:
  static constexpr int kNumber = 9;
  enum Form { kValue, kCategory };
  static constexpr unsigned kTraits = kGiven | kOnWall | kHearsNone;
  static constexpr Kind kKinds[] = {
      {"known", {"{column}", "when {column} is {range}"}, Unit::number, kTraits, kSturdyByItself},
      {"known category",
       {"{column}", "when {column} is {range}"},
       Unit::category,
       kTraits | kNominal,
       kSturdyByItself},
  };

  static void search(const Past& past, std::vector<Timer>& found) {
    for (int column = 0; const bool nominal : past.calendar.known.values.nominal) {
      found.push_back({{kNumber, nominal ? kCategory : kValue, column++}});
    }
  }

  static bool can_read(const Dial&, const Hearing&) { return true; }

  explicit Ahead(const Hearing&) {}
  int add(const Dial&, const Hearing&) { return 0; }
  void note(const Heard&, const Recent&) {}

  Reading read(const Dial& dial, int, const Recent& recent, double step) const {
    const auto& [steps, values] = recent.calendar->known;
    const auto is_reached = [&](Step own) {
      return static_cast<double>(own) <= recent.placed(step);
    };
    const std::size_t next = std::ranges::partition_point(steps, is_reached) - steps.begin();
    if (next == steps.size() || std::cmp_greater_equal(dial.of, values.width()))
      return {kNoReading};
    return {next == 0 ? kNoReading : values.row(next - 1)[dial.of], 0,
            static_cast<double>(steps[next]) - recent.first};
  }

  void fields(auto&) {}
};

}  // namespace ltddm::timer_net
