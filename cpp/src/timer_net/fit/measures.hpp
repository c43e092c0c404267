#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

#include "timer_net/lanes.hpp"
#include "timer_net/run/track.hpp"

// Rough estimates of when events come, which need no model. The first two are the proposal
// densities from which a sample draws its points.
namespace ltddm::timer_net {

// The hazard of the gaps between all events together, in a few bins for each doubling.
class PooledHazard {
 public:
  explicit PooledHazard(const Past& past) {
    const auto bins = static_cast<std::size_t>(bin_of(past.longest)) + 1;
    for (std::size_t bin = 0; bin <= bins; ++bin) {
      starts_.push_back(std::ceil(log_bin_start<kInDoubling>(static_cast<int>(bin) + kFirst)) - 1);
    }
    std::vector<double> ended(bins), steps(bins);
    std::array<double, 2> longest{};
    for (const Track& track : past.tracks) {
      auto before = static_cast<double>(track.begin);
      each_step(track, [&](double step, std::span<const Event> present) {
        const double gap = step - std::exchange(before, step);
        const int bin = bin_of(gap);
        ++ended[bin], steps[bin] += gap - starts_[bin];
        ++gaps, ties += present.size() > 1;
        if (gap > longest[0]) longest[0] = gap, std::ranges::sort(longest);
      });
    }
    constexpr double kFewGaps = 8;
    most_counted = gaps < kFewGaps ? kNever : std::max(past.steps - longest[0] - longest[1], 1.0);
    counted = past.steps;
    for (const double gap : longest) counted -= std::max(gap - most_counted, 0.0);
    hazards_.resize(bins), sums_.resize(bins + 1);
    double longer = gaps;
    for (std::size_t bin = 0; bin < bins; ++bin) {
      const double width = starts_[bin + 1] - starts_[bin];
      longer -= ended[bin];
      hazards_[bin] = ended[bin] / std::max(steps[bin] + longer * width, 1.0);
      sums_[bin + 1] = sums_[bin] + hazards_[bin] * width;
    }
  }

  double at(double step) const { return hazards_[bin_of(step)]; }

  // The sum over the steps from 1 to this one.
  double through(double step) const {
    const int bin = bin_of(step);
    return sums_[bin] + hazards_[bin] * (step - starts_[bin]);
  }

  // The step at which that reaches a positive sum, which it does by the step `last`.
  double reaching(double sum, double last) const {
    int bin = 0;
    for (int count = bin_of(last) + 1; count > 1; count -= count / 2) {
      bin += sums_[bin + count / 2] < sum ? count / 2 : 0;
    }
    return std::min(starts_[bin] + std::ceil((sum - sums_[bin]) / hazards_[bin]), last);
  }

  double gaps = 0, ties = 0;
  // Gaps are capped, or an outage or a wrong date would outweigh all the rest.
  double most_counted, counted;

 private:
  static constexpr unsigned kInDoubling = 2;
  static constexpr int kFirst = 127 * kInDoubling;  // the bin of 1

  static int bin_of(double step) { return log_bin<kInDoubling>(static_cast<float>(step)) - kFirst; }

  std::vector<double> starts_;  // the last step before each bin
  std::vector<double> hazards_, sums_;
};

// A measure of time in which each day counts for 1, and the times of day at which events are dense
// count for more. Without a calendar, a day is as long as the longest track.
class DailyMeasure {
 public:
  DailyMeasure(const Past& past, double crowded_share)
      : calendar_(past.calendar),
        day_(calendar_.zone.dated ? kDay / calendar_.step : past.longest) {
    constexpr std::size_t kKnots = 192;
    // Every output has the same weight, so that the hours of a rare one are seen.
    const std::size_t each = 2 + kKnots / past.hearing.outputs;
    for (int output = 0; calendar_.zone.dated && day_ > 2 && past.hearing.is_output(output);
         ++output) {
      const std::vector<double>& places = past.line[output];
      for (std::size_t i = 0; i < places.size(); i += (1 + places.size() / each) | 1) {
        const double step = past.on_calendar(places[i]), time = step + shift(step);
        for (const double side : {-0.5, 0.5})
          knots_.push_back(time + side - day_ * std::floor((time + side) / day_));
      }
    }
    const double crowded = knots_.empty() ? 0 : crowded_share;
    knots_.insert(knots_.end(), {0, day_});
    std::ranges::sort(knots_);
    const auto parts = static_cast<double>(knots_.size() - 1);
    // Events that share a step leave no room between their knots, so that step gets their shares.
    std::vector<double> distinct;
    for (std::size_t i = 0; i < knots_.size(); ++i) {
      if (!distinct.empty() && knots_[i] - distinct.back() < kRounding && i + 1 < knots_.size())
        continue;
      distinct.push_back(knots_[i]);
      sums_.push_back(crowded * static_cast<double>(i) / parts + (1 - crowded) * knots_[i] / day_);
    }
    knots_ = std::move(distinct);
  }

  // What to add to a step of the calendar for its time from some midnight.
  double shift(double step) const {
    if (!calendar_.zone.dated) return 0;
    return std::fmod(calendar_.origin + Wall::offset(calendar_, step).origin, kDay) /
           calendar_.step;
  }

  double day() const { return day_; }
  double at(double time) const { return between(time, day_, knots_, 1, sums_); }
  // Of the step that ends at a time.
  double step_before(double time) const {
    const double in_day = time - std::floor(time / day_) * day_;
    return knots_.size() == 2 ? 1 / day_ : at(in_day) - at(in_day - 1);
  }
  double time_of(double measure) const { return between(measure, 1, sums_, day_, knots_); }

 private:
  static constexpr double kRounding = 1e-3;  // steps

  // Interpolates between two lists, each of which repeats in its own period.
  static double between(double x, double x_period, const std::vector<double>& xs, double y_period,
                        const std::vector<double>& ys) {
    const double turns = std::floor(x / x_period), rest = x - turns * x_period;
    std::size_t i = 0;
    for (std::size_t count = xs.size() - 1; count > 1; count -= count / 2) {
      i += xs[i + count / 2] <= rest ? count / 2 : 0;
    }
    const double width = xs[i + 1] - xs[i];
    return turns * y_period + ys[i] +
           (width > 0 ? (ys[i + 1] - ys[i]) * (rest - xs[i]) / width : 0);
  }

  const Calendar& calendar_;
  const double day_;  // in steps
  std::vector<double> knots_, sums_;
};

// The events of each day.
class DailyCounts {
 public:
  explicit DailyCounts(const Calendar& calendar) : calendar_(calendar) {}

  // Events at a step of the calendar.
  void add(double step, double events) {
    if (!calendar_.zone.dated) return;
    days_.try_emplace(days_.end(), Wall::day_of(calendar_, step))->second += events;
  }

  // The variance of a day's count over its mean, from the differences between days a week apart.
  // It is 1 for a Poisson process with any weekly pattern, and about the size of a burst.
  double dispersion() const {
    constexpr double kDaysInWeek = 7;
    double squares = 0, events = 1;
    const auto compare = [&](double a, double b) { squares += (a - b) * (a - b), events += a + b; };
    for (const auto& [day, count] : days_) {
      const auto before = days_.find(day - kDaysInWeek);
      if (day - kDaysInWeek >= days_.begin()->first)
        compare(count, before == days_.end() ? 0 : before->second);
      if (day + kDaysInWeek <= days_.rbegin()->first && !days_.contains(day + kDaysInWeek))
        compare(count, 0);
    }
    return squares / events;
  }

 private:
  const Calendar& calendar_;
  std::map<double, double> days_;
};

}  // namespace ltddm::timer_net
