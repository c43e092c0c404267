#pragma once

#include <algorithm>
#include <vector>

#include "ltddm/values.hpp"

namespace ltddm {

inline constexpr double kHour = 3600, kDay = 24 * kHour;  // in seconds

// How times read on a calendar. Dated times are seconds since 1970, in UTC.
struct Zone {
  bool dated = false;
  std::vector<double> changes;  // the times, ascending, at which the offset from UTC changes
  std::vector<double> offsets;  // before the first change, and after each; empty for none
  double second = 1;            // the forecaster also takes finer units: this many to a second

  double offset(double time) const {
    if (offsets.empty()) return 0;
    return offsets[std::ranges::upper_bound(changes, time) - changes.begin()];
  }
};

// Where a network's steps fall on the calendar: step k is at `origin + k * step` seconds.
struct Calendar {
  Zone zone;
  double origin = 0, step = 1;
  std::vector<double> holidays{};  // rising, as days since 1970
  Known known{};
};

}  // namespace ltddm
