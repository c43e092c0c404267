#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "forecast/band.hpp"

namespace ltddm::forecast {

// The long silences that a stream's series failed to foresee. Those that recur, such as the nights
// of a job that runs each minute of office hours, can be foreseen however many events lie between.
class Silences {
 public:
  static constexpr double kLeast = 8;  // usual intervals, in a silence

  void learn(double start, double length, double usual);

  // The interval after an event at this time, if three evenly spaced silences point to it.
  std::optional<Outlook> after(double time);

  void fields(auto& io) {
    auto count = static_cast<int>(kept_.size());
    io(count, 0, kMost);
    kept_.resize(count);
    for (Silence& silence : kept_) {
      io(silence.start, -2 * kLargestTime, 2 * kLargestTime);
      io(silence.length, 0, 4 * kLargestTime);
    }
    if (count) io(usual_, 0, kLargestTime), io(due_, -kNever, kNever);
  }

 private:
  static constexpr int kMost = 22;  // three weeks of nights
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  struct Silence {
    double start = 0, length = 0;
  };

  std::vector<Silence> kept_;  // oldest first
  double usual_ = 0;
  double due_ = kNever;  // none can begin before this
};

}  // namespace ltddm::forecast
