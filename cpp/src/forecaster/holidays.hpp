#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>

#include "ltddm/forecaster.hpp"

namespace ltddm::forecast {

struct Holiday {
  double day;         // from 1970
  double start, end;  // in its zone's times
};

// The holiday on which a time falls, by its zone's clock.
inline std::optional<Holiday> holiday_at(double time, const Zone& zone,
                                         std::span<const std::int64_t> days) {
  if (days.empty() || !zone.dated) return {};
  const double length = kDay * zone.second, offset = zone.offset(time);
  const double day = std::floor((time + offset) / length), start = day * length - offset;
  const auto as_double = [](std::int64_t other) { return static_cast<double>(other); };
  if (!std::ranges::binary_search(days, day, {}, as_double)) return {};
  return Holiday{day, start, start + length};
}

// Whether a stream works on holidays. It is not missed on one until it has shown that it does.
class HolidayWork {
 public:
  bool works() const { return balance_ > 0; }

  // It has had an event on that day, and `enough` of them show that it has worked.
  void ran(const Holiday& holiday, double enough) {
    turn_to(holiday);
    if (++events_ >= enough && !settled_) settled_ = true, balance_ = std::min(balance_ + 1, kSure);
  }

  // It has been missed on that day, which outweighs the day's events.
  void rested(const Holiday& holiday) {
    turn_to(holiday);
    balance_ = std::max(balance_ - (settled_ ? 2 : 1), -kSure);
    settled_ = true;
  }

  void fields(auto& io) {
    io("holidays.day", day_, -kLargestTime, kLargestTime);
    io("holidays.events", events_, 0, kLargestTime);
    io("holidays.settled", settled_, 0, 1);
    io("holidays.balance", balance_, -kSure, kSure);
  }

 private:
  static constexpr int kSure = 2;  // holidays, which outweigh one that was otherwise

  void turn_to(const Holiday& holiday) {
    if (holiday.day != day_) day_ = holiday.day, events_ = 0, settled_ = false;
  }

  double day_ = 0, events_ = 0;  // the last holiday that told of it, and its events then
  bool settled_ = false;         // whether that day has been counted
  int balance_ = 0;              // the holidays that it worked, less those that it did not
};

}  // namespace ltddm::forecast
