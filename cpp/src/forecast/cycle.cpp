#include "forecast/cycle.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace ltddm::forecast {
namespace {

double sum(const float* values, int count) { return std::accumulate(values, values + count, 0.); }

}  // namespace

void Cycle::review(const Repeats& repeats, const History& history, double coverage) {
  const int length = repeats.best(history);
  if (!length) return;
  if (length_) {
    if (!strained() && !(length == length_ ? outdated_ : repeats.beats(length, length_))) return;
    if (steady_surprises_ >= 2 && length > 1) return;
    // A part of the week, such as its days, holds for less than a week, and must not replace it.
    const double held = repeats.run(length) * (sum(history.gaps, length) / length);
    if (repeats.run(length) < length_ && held < 1.5 * sum(slots_, length_)) return;
  }
  // Runs tolerate small mismatches, so one may outlast the cycle that it found.
  const float variance = repeats.variance(length);
  for (int age = 0; age < 4 && age + length < history.size(); ++age) {
    const float miss = history.gaps[age] - history.gaps[age + length];
    if (miss * miss > 9 * variance) return;
  }
  adopt(length, variance, history, coverage);
}

void Cycle::adopt(int length, float variance, const History& history, double coverage) {
  *this = {};
  length_ = length;
  for (int slot = 0; slot < length; ++slot) {
    const int age = length - 1 - slot;
    const float* gap = history.gaps + age;
    const bool thrice = age + 2 * length < history.size();
    slots_[slot] = thrice ? middle(gap[0], gap[length], gap[2 * length]) : gap[0];
  }
  float sorted[History::kLength] = {};
  std::sort(sorted, std::copy_n(slots_, length, sorted));
  median_ = sorted[(length - 1) / 2];
  mean_ = static_cast<float>(sum(slots_, length) / length);
  longest_ = sorted[length - 1];
  drifts_ = uniform_ = longest_ < 1.1f * sorted[0];
  allowed_ = allowance(slots_, length);
  variance_ = std::min(variance, allowed_ * allowed_);
  loss_ = std::sqrt(variance_);
  committee_loss_ = uniform_ ? loss_ : allowed_;
  // The logistic quantile stands in for the normal one until the band has calibrated itself.
  const double width = 0.55 * maths::log<double>((1 + coverage) / (1 - coverage));
  width_ = std::clamp(static_cast<float>(width), kThinnest, kWidest);
}

double Cycle::tolerance() const { return std::max(5 * std::sqrt(variance_), 5e-4f * median_); }

double Cycle::grace(int slot) const {
  return std::max({kGrace * std::min(slots_[slot], median_), 2 * tolerance(), 0.02 * mean_});
}

bool Cycle::strained() const { return steady_surprises_ >= 2 || std::popcount(strays_ & 15u) >= 3; }

bool Cycle::leads() const {
  // The committee is likely to be misled by a surprise, and by the turns of an uneven cycle.
  if (!length_ || strained()) return false;
  return uniform_ ? surprised_ || 0.8f * loss_ <= committee_loss_ : 0.7f * loss_ <= committee_loss_;
}

bool Cycle::expects(double gap) const {
  return leads() && std::abs(gap - wait(place_)) <= tolerance();
}

// Moves on to the last slot that an event `gap` later has reached, and counts the slots passed.
int Cycle::advance(Place& place, double gap) const {
  const double period = sum(slots_, length_);
  int passed = 0;
  place.since += gap;
  if (place.since > 2 * period) {
    place.since = period + std::fmod(place.since, period);
    passed = length_;
  }
  for (; passed < 4 * length_; ++passed, place.slot = after(place.slot)) {
    const double slot = slots_[place.slot];
    if (place.since < slot - std::min(grace(place.slot), slot / 2)) break;
    place.since -= slot;
  }
  return passed;
}

Cycle::Fit Cycle::follow(double gap, const History& history) {
  const double slack = tolerance();
  const auto near = [&](double other) { return std::abs(gap - other) <= slack; };
  const auto settle = [&](int slot, Fit fit) {
    place_ = {after(slot), 0};
    moved_ = false;
    return fit;
  };
  const bool rival_right = rivalled_ && near(wait(rival_));
  const int slot = place_.slot, rival_slot = rival_.slot;
  rival_ = {after(rival_slot), 0};
  rivalled_ = rival_right;

  if (const bool on_grid = near(wait(place_)); on_grid || near(slots_[slot])) {
    if (moved_) drifts_ = !on_grid;
    if (place_.since == 0) {
      const double share = std::max(0.1, 1 / (2 + static_cast<double>(count_ / length_)));
      const auto learned = static_cast<float>(slots_[slot] + share * (gap - slots_[slot]));
      slots_[slot] = std::clamp(learned, kShortest, kLongest);
    }
    return settle(slot, Fit::kOnSlot);
  }
  if (rival_right) {
    rivalled_ = false;
    return settle(rival_slot, Fit::kOnSlot);
  }

  const bool again = near(history.gaps[length_ - 1]), was_on_slot = place_.since == 0;
  const double shift = gap - wait(place_);
  int passed = advance(place_, gap);
  if (passed > 1 && std::abs(place_.since) > slack && std::abs(shift) <= grace(slot)) {
    place_ = {after(slot), shift};  // a little late for this slot, not early for a close one
    passed = 1;
  }
  if (passed == 1 && again && was_on_slot && std::abs(place_.since) <= grace(slot)) {
    slots_[slot] = static_cast<float>(gap);  // the slot has moved
    return settle(slot, Fit::kOnSlot);
  }
  outdated_ = outdated_ || again;
  if (passed != 1 && gap > slack && std::abs(shift) <= longest_ / 8) {
    rival_ = {after(slot), 0};
    rivalled_ = true;
  }
  if (passed == 0) return Fit::kExtra;
  moved_ = std::abs(place_.since) > slack;
  if (moved_) return Fit::kOffSlot;
  place_.since = 0;
  return Fit::kSkipped;
}

void Cycle::keep_score(Fit fit, double gap, double miss, const History& history, float committee,
                       double coverage) {
  ++count_;
  surprised_ = fit != Fit::kOnSlot;
  strays_ = static_cast<std::uint8_t>(strays_ << 1 | (fit == Fit::kOffSlot || fit == Fit::kExtra));
  if (std::abs(gap - history.gaps[0]) > 0.1 * gap) steady_surprises_ = 0;
  const bool merely_late = fit == Fit::kOffSlot && miss < 0.1 * gap && !(strays_ & 2);
  if (surprised_ && !merely_late && steady_surprises_ < 2) ++steady_surprises_;
  trouble_ = std::max(0, trouble_ + (surprised_ ? 2 : -1));

  const double outside = miss > width_ * std::sqrt(variance_) + kNarrowest * gap;
  const double step = count_ < 50 ? 0.2 : 0.05;
  const auto width = static_cast<float>(width_ * (1 + step * (outside - (1 - coverage))));
  width_ = std::clamp(width, kThinnest, kWidest);

  const auto blend = [](float& mean, double value, double span) {
    mean = static_cast<float>(mean + (std::max(value, 1e-36) - mean) / span);
  };
  if (fit == Fit::kOnSlot || (fit == Fit::kOffSlot && std::abs(place_.since) == miss)) {
    const double jitter = std::min(miss, tolerance());
    blend(variance_, jitter * jitter, std::min(static_cast<double>(count_) + 4, 64.));
  }
  if (fit != Fit::kExtra || !(strays_ & 2)) {  // a flurry of extra runs counts once
    // A new cycle may be a coincidence, so its first mistakes weigh more.
    const double span =
        std::min<double>(static_cast<double>(count_) + length_, std::max(2 * length_, 32));
    blend(loss_, std::min<double>(miss, longest_), span);
    blend(committee_loss_, std::min<double>(std::abs(gap - committee), longest_), span);
  }
}

void Cycle::learn(double gap, const History& history, float committee, double coverage) {
  if (!length_) return;
  const double miss = std::abs(gap - expected());
  keep_score(follow(gap, history), gap, miss, history, committee, coverage);
  if (trouble_ > 2 * (16 + length_) || variance_ > 4 * allowed_ * allowed_) *this = {};
}

void Cycle::pass(double gap) {
  if (!length_) return;
  advance(place_, gap);
  moved_ = std::abs(place_.since) > tolerance();
  if (!moved_) place_.since = 0;
  rivalled_ = false;
  surprised_ = true;
}

void Cycle::doubt(double more) {
  if (!length_ || uniform_ || std::abs(more) > longest_) return;
  rival_ = place_;
  for (int i = 0; i < length_ && rival_.since + more < -tolerance(); ++i) {
    rival_.slot = (rival_.slot ? rival_.slot : length_) - 1;
    rival_.since += slots_[rival_.slot];
  }
  advance(rival_, more);
  rivalled_ = true;
}

Outlook Cycle::outlook() const {
  const double gap = std::max(expected(), 1e-3 * slots_[place_.slot]);
  const double half = width_ * std::sqrt(variance_) + kNarrowest * gap;
  // Nothing is overdue while a likely reading of the last surprise still allows it.
  double last = std::max(gap, wait(place_));
  if (uniform_ || std::abs(place_.since) <= longest_ / 8)
    last = std::max<double>(last, slots_[place_.slot]);
  if (rivalled_) last = std::max(last, wait(rival_));
  const double slack = std::max(grace(place_.slot), half);
  return {gap, std::max(gap - half, 0.), gap + half, std::min(gap, wait(place_)) - slack,
          last + slack};
}

}  // namespace ltddm::forecast
