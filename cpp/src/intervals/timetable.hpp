#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "intervals/law.hpp"
#include "intervals/repeats.hpp"

namespace ltddm::intervals {

// The slots of one cycle, and a stream's place among them. It keeps that place through missed,
// extra and late events, and learns none of them.
//
// A surprise has two readings. With slots at 9:00, 10:00 and 11:00, an event at 10:20 is a late run
// and the next is due at 11:00, or the whole timetable has moved and the next is due at 11:20. The
// second reading is the alternative, and the events that follow decide between the two.
template <int kMisses>
class Timetable {
 public:
  struct Place {
    int slot = 0;      // the interval that comes next
    double since = 0;  // from the end of the slot before it to the last event
  };

  Timetable() = default;

  // `mismatch` is the most by which its rounds have differed, and `age` for how long it has held.
  Timetable(std::span<const float> slots, double mismatch, double age, Place place = {})
      : slots_(slots.begin(), slots.end()), place_(place), age_(age) {
    std::vector<float> sorted = slots_;
    std::ranges::sort(sorted);
    median_ = sorted[(length() - 1) / 2];
    longest_ = sorted.back();
    uniform_ = longest_ < kUniform * sorted[0];
    Shape shape;
    for (const float slot : slots_) shape.add(slot);
    mean_ = static_cast<float>(shape.period() / length());
    allowed_ = static_cast<float>(shape.allowed());
    for (const double sign : {-0.5, 0.5}) law_.learn(1 + sign * mismatch / mean_);
  }

  int length() const { return static_cast<int>(slots_.size()); }
  double period() const { return mean_ * length(); }  // as it was found
  double since() const { return place_.since; }

  // `round_ago` is the interval that came `length()` intervals before `gap`.
  template <int W>
  void learn(double gap, double round_ago) {
    const double slack = tolerance();
    const auto fits = [&](const Place& place) { return std::abs(gap - wait(place)) <= slack; };
    age_ += gap;
    miss_ = static_cast<float>(std::min(std::abs(gap - wait(place_)), kFarthest));
    has_alternative_ = has_alternative_ && fits(alternative_);
    if (has_alternative_ && !fits(place_)) place_ = alternative_;
    has_alternative_ = has_alternative_ && alternative_.slot != place_.slot;
    if (has_alternative_) alternative_ = {after(alternative_.slot), 0};
    calm_[0] = std::min(calm_[0] + 1, kCalm), calm_[1] = std::min(calm_[1] + 1, kCalm);
    fits(place_) ? keep_time<W>(gap, slack) : take_surprise(gap, round_ago, slack);
  }

  // Lets a wait go by that is not to be learned.
  void pass(double gap) {
    alternative_ = {after(place_.slot), 0};
    has_alternative_ = uniform_;
    advance(place_, gap);
    if (uniform_) std::swap(place_, alternative_);
  }

  // The last gap, as another clock read it, was longer by `more`.
  void doubt(double more) {
    if (uniform_ || std::abs(more) > longest_) return;
    alternative_ = place_;
    for (int i = 0; i < length() && alternative_.since + more < -tolerance(); ++i) {
      alternative_.slot = (alternative_.slot ? alternative_.slot : length()) - 1;
      alternative_.since += slots_[alternative_.slot];
    }
    advance(alternative_, more);
    has_alternative_ = true;
  }

  // Whether it has missed so often or so widely that it is no timetable of this stream.
  bool spent() const {
    return trouble_ > kTrouble * (kPatience + length()) || law_.spread() * mean_ > allowed_;
  }

  // Whether two of the last `count` events surprised it.
  bool surprised_within(int count) const { return calm_[1] < count; }

  // Whether missed and extra runs have been rare of late.
  bool calm() const { return upset_ < kCalmShare; }

  // How far off it was at the last event, or at two of the last `count`.
  double miss(int count) const {
    return std::max(miss_, surprised_within(count) ? std::min(surprises_[0], surprises_[1]) : 0);
  }

  // The most that another cycle of this length may have been off, if it is to explain those two.
  double explained_by(int other) const {
    const double half = std::max(surprises_[0], surprises_[1]) / 2;
    return other == length() ? std::min(half, tolerance()) : half;
  }

  // For how long another cycle must have held, to replace it. A part of the week, such as its days,
  // holds for less than a week. A burst of retries is over long before kPatience slots are.
  double proof() const {
    return std::max(kRounds * mean_ * length(), std::min(age_ / 2, 1. * kPatience * mean_));
  }

  Guess guess(double coverage) const {
    const double slot = slots_[place_.slot];
    // Slots that are closer than the jitter are the lines of one run, which move together.
    const double due = slot < tolerance() ? slot : std::max(wait(place_), kSoon * slot);
    // The law knows nothing of missed and extra runs, so the band holds more of the others.
    const double share = std::max(coverage, std::min(coverage / (1 - upset_), kWidest));
    Guess next = law_.around(due, mean_, share);
    if (has_alternative_) next.deadline += std::max(wait(alternative_) - due, 0.);
    // A further line of a run is no run, and may be left out.
    if (slot < kLine * mean_) next.deadline += slots_[after(place_.slot)];
    next.period = period();
    return next;
  }

  void fields(auto& io) {
    io.size("timetable.length", slots_, History::kLength);
    io.require(length() > 0);
    io("timetable.slots", slots_, kShortest, kLongest);
    io("timetable.mean", mean_, kShortest, kLongest);
    io("timetable.median", median_, kShortest, kLongest);
    io("timetable.longest", longest_, kShortest, kLongest);
    io("timetable.allowed", allowed_, 0, kLongest);
    for (Place* place : {&place_, &alternative_}) {
      io("timetable.slot", place->slot, 0, length() - 1);
      io("timetable.since", place->since, -kFarthest, kFarthest);
    }
    io("timetable.uniform", uniform_, 0, 1);
    io("timetable.rivalled", has_alternative_, 0, 1);
    io("timetable.age", age_, 0, kMostEvents * kLongest);
    io("timetable.hits", hits_, 0, kMostEvents);
    io("timetable.drift", drift_, kLeastDrift, 1);
    io("timetable.was_late", was_late_, 0, 1);
    io("timetable.trouble", trouble_, 0, kCalm);
    io("timetable.calm", calm_, 0, kCalm);
    io("timetable.surprises", surprises_, 0, kFarthest);
    io("timetable.miss", miss_, 0, kFarthest);
    io("timetable.upset", upset_, 0, 1);
    law_.fields(io);
  }

 private:
  // An event is on its slot within kSpreads of the usual miss, plus kOfMedian of the median slot.
  static constexpr double kSpreads = 5, kOfMedian = 5e-4;
  static constexpr double kLeeway = 0.25;   // of a slot: an event this near stands for it
  static constexpr double kLine = 1. / 16;  // of the mean slot: a shorter one is inside a run
  static constexpr double kSoon = 1e-3;     // of a slot: the least that is ever left to wait
  static constexpr double kShift = 0.125;   // of the longest slot: the most that a timetable moves
  static constexpr double kLeastDrift = 0.2, kDriftStep = 0.05;  // see `keep_time`
  // A slot learns as if kFirstRounds had been seen when it was found, and never stops learning.
  static constexpr double kFirstRounds = 3, kLeastLearning = 0.03;
  static constexpr int kTrouble = 2;       // kept slots, that one missed slot undoes
  static constexpr int kPatience = 16;     // slots, for which an upset is taken to be passing
  static constexpr int kFarSkip = 4;       // slots, beyond which a steady pulse loses its phase
  static constexpr float kUniform = 1.1f;  // the longest slot over the shortest, in a steady pulse
  static constexpr double kWidest = 0.98;  // the coverage up to which upsets widen a band
  static constexpr double kCalmShare = 0.025;  // of events: fewer upsets than this are rare
  static constexpr double kRounds = 1.5;       // of this cycle, for which another must have held
  static constexpr int kCalm = 1 << 14;        // events, after which a surprise is forgotten
  static constexpr double kFarthest = 4. * History::kLength * kLongest;  // of any miss

  int after(int slot) const { return slot + 1 < length() ? slot + 1 : 0; }
  double wait(const Place& place) const { return slots_[place.slot] - place.since; }
  double tolerance() const { return kSpreads * law_.spread() * mean_ + kOfMedian * median_; }

  double leeway(int slot, double slack) const {
    return std::max(kLeeway * std::min(slots_[slot], median_), 2 * slack);
  }

  // Moves on to the last slot that an event `gap` later has reached, and counts the slots passed.
  int advance(Place& place, double gap) const {
    const double period = std::accumulate(slots_.begin(), slots_.end(), 0.), slack = tolerance();
    int passed = 0;
    place.since += gap;
    if (place.since > (uniform_ ? kFarSkip : 2) * period) {
      place.since = period + std::fmod(place.since, period);
      passed = kFarSkip + length();
    }
    for (; passed < 2 * kFarSkip * length() + kFarSkip; ++passed, place.slot = after(place.slot)) {
      const double slot = slots_[place.slot];
      if (place.since < slot - std::min(leeway(place.slot, slack), slot / 2)) break;
      place.since -= slot;
    }
    return passed;
  }

  // A cron job makes up for being late, and a loop that sleeps does not. `drift_` is the share of a
  // miss that moves all later slots, and it grows for as long as misses keep their sign.
  template <int W>
  void keep_time(double gap, double slack) {
    float& slot = slots_[place_.slot];
    const bool in_run = slot < slack;
    const double miss = gap - wait(place_), own_miss = in_run ? gap - slot : miss;
    const double rounds = static_cast<double>(hits_++ / length());
    const double learning = std::max(kLeastLearning, drift_ / (kFirstRounds + rounds));
    slot = std::clamp(static_cast<float>(slot + learning * own_miss), kShortest, kLongest);
    place_ = {after(place_.slot), in_run ? miss : miss * (1 - drift_)};
    trouble_ = std::max(trouble_ - 1, 0);
    upset_ -= upset_ / kMisses;
    if (in_run) return;
    law_.template learn<W>(1 + miss / mean_);
    const bool late = miss > 0;
    drift_ = std::clamp(drift_ + (late == was_late_ ? kDriftStep : -kDriftStep), kLeastDrift, 1.);
    was_late_ = late;
  }

  void take_surprise(double gap, double round_ago, double slack) {
    const Place before = place_;
    const double miss = gap - wait(before);
    calm_[1] = std::exchange(calm_[0], 0);
    surprises_[1] =
        std::exchange(surprises_[0], static_cast<float>(std::min(std::abs(miss), kFarthest)));
    int passed = advance(place_, gap);
    if (passed > 1 && std::abs(place_.since) > slack &&
        std::abs(miss) <= leeway(before.slot, slack)) {
      // It is a little late for this slot, and not early for a close one.
      place_ = {after(before.slot), miss};
      passed = 1;
    }
    if (passed > 0) trouble_ += kTrouble;
    if (passed == 1 && std::abs(before.since) <= slack && std::abs(gap - round_ago) <= slack) {
      slots_[before.slot] = static_cast<float>(gap);  // the same surprise twice: the slot has moved
      place_.since = 0;
      return;
    }
    // Among a few misses, one outlier would pass for the usual spread.
    const double most = law_.size() < kPatience ? 2 * slack : kNever;
    if (passed == 1) law_.learn(1 + std::clamp(miss, -most, most) / mean_);
    if (passed != 1 && std::abs(miss) > slots_[before.slot] / 2) upset_ += (1 - upset_) / kMisses;
    alternative_ = {after(before.slot), 0};
    has_alternative_ = uniform_ || passed == 1 || std::abs(miss) <= kShift * longest_;
    // Over many slots of a steady pulse small errors add up, and the event is the better guide.
    if (uniform_ && passed > kFarSkip) std::swap(place_, alternative_);
  }

  std::vector<float> slots_;
  float mean_ = 0, median_ = 0, longest_ = 0, allowed_ = 0;  // of the slots, as they were found
  Place place_, alternative_;
  double age_ = 0, drift_ = 0.5;
  std::int64_t hits_ = 0;
  int trouble_ = 0;
  int calm_[2] = {kCalm, kCalm};  // events since the last surprise, and since the one before
  float miss_ = 0;                // of the last event
  float surprises_[2] = {};       // how far off those were
  double upset_ = 0;  // the share of recent events that were extra, or came after a missed one
  bool uniform_ = false, has_alternative_ = false, was_late_ = false;
  Law<kMisses> law_;
};

}  // namespace ltddm::intervals
