#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ltddm/cells.hpp"

// Reads dates and times of day as people spell them. Unlike the parsers of libraries, it never
// chooses an order of day and month, and it takes no cell that it has understood only in part.
namespace ltddm::dates {

// A leap year, which a date without a year has until its own is known.
inline constexpr int kNoYear = 1680;

struct Moment {
  // Nanoseconds since 1970: in UTC if the offset is known, and else by the writer's clock. With a
  // problem, it is NumPy's "not a time".
  std::int64_t time = std::numeric_limits<std::int64_t>::min();
  // Seconds ahead of UTC: NaN for a local time, and infinite for a name such as CET.
  float offset = std::numeric_limits<float>::quiet_NaN();
  cells::Problem problem = cells::Problem::kUnreadable;
};

// Reads cells such as "Fri, 14 March 2025 1:05 pm +0100" or "14.03.25". The `order` of a date in
// numbers is "dmy", "mdy" or "ymd". If it is empty, a date that needs one is ambiguous.
class Reader {
 public:
  explicit Reader(std::string_view order) : order_(order) {}
  Moment operator()(std::string_view cell);

 private:
  Moment of_ascii(std::string_view cell);

  std::string order_;
  // Most rows of a log have the date of the row before, so it is kept with its midnight.
  std::string date_, year_;
  Moment midnight_;
};

// The seconds in cells such as "01:30:00" and "2 days 00:00:01", or NaN. "01:30" is an hour and a
// half, unless some cell is a stopwatch's, such as "26:23.8": then it is 90 seconds.
std::vector<double> lengths(std::span<const cells::Chunk> chunks);

}  // namespace ltddm::dates
