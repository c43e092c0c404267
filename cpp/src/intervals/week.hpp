#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "intervals/guess.hpp"
#include "intervals/history.hpp"

namespace ltddm::intervals {

// The timer of the time of week: a Poisson process with a rate for each hour. It abstains unless
// quiet hours are near. Across those it measures a silence by the events that were expected in it,
// and not by its length. Times are seconds on the wall clock.
class Week {
 public:
  static constexpr double kRange = 1e11;         // seconds from 1970, within which it works
  static constexpr double kSlowest = 3 * kHour;  // of the usual intervals that hours can describe

  Week() = default;
  explicit Week(double first);

  void learn(double time);

  // `last` is the time of the last event, and `usual` the usual interval. At the present pace, a
  // silence of `patience` would be a surprise.
  std::optional<Guess> guess(double last, double usual, double patience, double coverage) const;

  // The longest silence after `last` that chance could explain, at the usual rates of those hours.
  double longest_wait(double last) const;

  template <class Io>
  void fields(Io& io) {
    io("week.hour", hour_, -kRange / kHour - 1, kRange / kHour);
    io("week.seen", seen_, 0, kMostEvents);
    io("week.events", events_, 0, kMostEvents);
    std::uint16_t codes[kHours];  // which is the smallest type of column
    std::ranges::copy(codes_, codes);
    io("week.rates", codes, 0, UINT8_MAX);
    if constexpr (Io::kReads) {
      std::ranges::copy(codes, codes_);
      busiest_ = std::ranges::max(codes_);
    }
  }

 private:
  static constexpr int kHours = 7 * 24;

  double rate(std::int64_t hour) const;
  double until(double from, double events) const;

  std::int64_t hour_ = 0;            // the one that is under way, from 1970
  std::int64_t seen_ = 0;            // the hours before it that have been learned
  std::int64_t events_ = 0;          // in it so far
  std::uint8_t codes_[kHours] = {};  // each hour's mean events, on a log scale
  std::uint8_t busiest_ = 0;
};

}  // namespace ltddm::intervals
