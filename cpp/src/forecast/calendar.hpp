#pragma once

#include <optional>
#include <span>

namespace ltddm::forecast {

inline constexpr double kDay = 86400;

// The next event of a schedule that goes by months, such as the 1st and 15th, the last day, the
// second Tuesday or the first weekday. Times are on the wall clock, in seconds, newest first.
std::optional<double> next_by_calendar(std::span<const double> times);

}  // namespace ltddm::forecast
