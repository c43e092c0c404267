#pragma once

#include <algorithm>
#include <cmath>

#include "intervals/guess.hpp"
#include "intervals/history.hpp"

namespace ltddm::forecast {

inline constexpr double kSameSlot = 0.5;  // of an interval: closer times stand for one event

// How a series has kept its timers' deadlines, and so what deadline it has earned.
//
// A punctual series is seldom waited for, and when it misses a run that is news each time. Any
// other deadline that is broken twice was too tight, and is widened. A series that is not punctual
// has earned no deadline at all until it has outlived its long waits many times over.
//
// The worst of everything is left out, since one outage says nothing of a stream's ways.
class Record {
 public:
  // What the timers say of the next interval.
  struct Promise {
    double time = 0;              // when it is likeliest to end
    double due = 0, allowed = 0;  // when it ends at the latest, and by how much it may be late
    double scale = 0;             // the interval of which its misses are a share
    double slot = 0;              // the same, or the usual interval if that is shorter
    double hour = 0;              // the length of one, or 0 for plain numbers
  };

  void note(const Promise& promise) { promise_ = promise; }

  // Judges the last promise by the interval that came, when the series was `age` old. What is older
  // than `memory` fades, and its waits fade sooner while it is young, since its timers are
  // learning.
  void learn(double gap, double age, double memory) {
    const auto [time, due, allowed, scale, slot, hour] = promise_;
    const double late = std::max(gap - due, 0.);
    const double lasting = memory / (memory + gap),
                 kept = age < memory ? age / (age + gap) : lasting;
    const bool broke = late > allowed;
    // Each breach widens the deadline by a step at most, so two outages do not excuse a third.
    breaches_.add(broke ? std::min(late, kStep * std::max(allowance(), scale)) : 0, kept);
    slips_.add(broke && late < slip() ? late : 0, lasting);
    waits_.add(late, kept);
    alarms_ = alarms_ * lasting + (broke ? runs_missed(late) : 0);
    lived_ = (lived_ + gap) * lasting;

    // An interval is to its credit only as far as it was foreseen. Of one that a rough promise got
    // wrong, such as a night, no more than a slot counts at all.
    const bool exact = allowed < scale;
    const bool near = std::abs(gap - due) < kNear * scale || std::abs(gap - time) < kNear * slot;
    const double counted = exact ? gap : std::min(gap, late + (near ? scale : slot));
    watched_ = watched_ * kept + counted;
    waited_ = waited_ * kept + (exact || near ? late : counted);
  }

  bool punctual() const {
    const auto few = [&](double alarms) { return alarms * kHoursApart * promise_.hour <= lived_; };
    return waited_ - waits_.worst <= kPunctual * life() &&
           (few(alarms_) || few(alarms_ - runs_missed(waits_.worst)));
  }

  bool earned() const { return punctual() || life() > kLives * waits_.next; }

  // Whether it comes in fits and starts: its longest waits are ones that no timer allowed for.
  bool fitful() const {
    return !punctual() && (!earned() || kMargin * breaches_.next > waits_.next);
  }

  // By how much the next event may be later than it is due.
  double allowance() const {
    const double widened =
        punctual() ? std::min(kMargin * slips_.next, slip()) : kMargin * breaches_.next;
    return std::max(promise_.allowed, widened);
  }

  // The same, by the waits that it is used to, whether or not they broke a deadline.
  double patience() const { return kMargin * waits_.next; }

  void fields(auto& io) {
    for (double* sum : {&alarms_, &lived_, &waited_, &watched_, &waits_.worst, &waits_.next,
                        &breaches_.worst, &breaches_.next, &slips_.worst, &slips_.next}) {
      io("record.sums", *sum, 0, intervals::kMostEvents * intervals::kLongest);
    }
  }

 private:
  // A punctual series is waited for in at most this share of its time, and misses a run at most
  // once in so many hours. One outage counts for no more than kMostMissed.
  static constexpr double kPunctual = 1. / 6, kHoursApart = 7, kMostMissed = 3;
  static constexpr double kMargin = 3;       // times what has happened twice
  static constexpr double kStep = 2;         // times the allowance that stood
  static constexpr double kLives = 12;       // of its second longest wait, to earn a deadline
  static constexpr double kBrief = 1. / 15;  // of an hour
  static constexpr double kNear = 0.25;      // of its scale: a rough promise has then come true

  // The two longest of some lengths, which fade alike.
  struct Longest {
    double worst = 0, next = 0;

    void add(double length, double kept) {
      next = std::max(next * kept, std::min(length, worst * kept));
      worst = std::max(worst * kept, length);
    }
  };

  // An event that is later than this has missed its run. To be back within minutes is no outage.
  double slip() const { return std::max(kSameSlot * promise_.slot, kBrief * promise_.hour); }

  // What a breach counts for among `alarms_`.
  double runs_missed(double late) const {
    return late > promise_.slot ? std::min(late / promise_.slot, kMostMissed) : 1;
  }

  double life() const { return std::max(watched_ - waits_.worst, 0.); }

  double alarms_ = 0, lived_ = 0;  // its breaches, and the time in which they came
  double waited_ = 0;              // the time for which events were late, or came as they pleased
  double watched_ = 0;             // that, and the time that is to its credit
  // How late events have been: all of them, those that broke a deadline, and those that did so
  // by a slip.
  Longest waits_, breaches_, slips_;
  Promise promise_;  // which follows from the timers
};

}  // namespace ltddm::forecast
