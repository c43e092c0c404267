#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "base/order.hpp"
#include "intervals/guess.hpp"

namespace ltddm::forecast {

inline constexpr double kWeekLong = 7 * kDay;

// The last silences that no timer foresaw, by the clock. One is expected again a day or a week
// later if it came on both of the last two such occasions, or on the only one that the stream has
// lived to see. That covers a young stream's nights and weekends, and a pause that is too short for
// the other timers. Times and lengths are seconds on the stream's own clock.
class Breaks {
 public:
  // The stream was `age` old when this silence began. Times within `slack` are the same.
  void learn(double start, double length, double age, double slack) {
    Break found{start, length};
    for (int i = 0; i < std::ssize(kPeriods); ++i) {
      const auto precedes = [&](const Break& other) {
        return std::abs(other.start + kPeriods[i] - start) < slack &&
               std::abs(other.length - length) < slack;
      };
      found.recurs[i] = length < kPeriods[i] &&
                        (age < kPeriods[i] - slack || std::ranges::any_of(known(), precedes));
    }
    put_first(breaks_, found);
    count_ = std::min(count_ + 1, kKept);
  }

  // For how long a silence may be expected after an event at `time`, which is 0 if none is.
  double after(double time, double slack) const {
    double longest = 0;
    for (const Break& one : known()) {
      for (int i = 0; i < std::ssize(kPeriods); ++i) {
        const double ahead = one.start + kPeriods[i] - time;
        if (one.recurs[i] && std::abs(ahead) < slack)
          longest = std::max(longest, ahead + one.length);
      }
    }
    return longest;
  }

  // Whether all are too old to come again.
  bool stale(double time) const { return time > breaks_[0].start + 2 * kWeekLong; }

  void fields(auto& io) {
    io("breaks.count", count_, 1, kKept);
    for (Break& one : std::span(breaks_, count_)) {
      io("breaks.start", one.start, -intervals::kNever, intervals::kNever);
      io("breaks.length", one.length, 0, intervals::kNever);
      io("breaks.recurs", one.recurs, 0, 1);
    }
  }

 private:
  static constexpr int kKept = 8;
  static constexpr double kPeriods[] = {kDay, kWeekLong};

  struct Break {
    double start = 0, length = 0;
    bool recurs[std::size(kPeriods)] = {};
  };

  std::span<const Break> known() const { return std::span(breaks_, count_); }

  Break breaks_[kKept];  // newest first
  int count_ = 0;
};

}  // namespace ltddm::forecast
