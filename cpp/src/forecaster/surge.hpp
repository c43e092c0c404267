#pragma once

#include <algorithm>
#include <cmath>

#include "intervals/history.hpp"

namespace ltddm::forecast {

// Surprise in the other direction: whether the last events came far faster than any as many have
// before. Retries are too few for that, and a stream that always comes in bursts has a fast record.
class Surge {
 public:
  // `history` has just been given an interval.
  template <int W>
  void learn(const intervals::History& history, float usual) {
    const float gap = history.gaps[0];
    age_ += gap;
    if (history.count < kSpan + kLeastRecord) return;
    const auto recent = [&] { return Stretch::of<W>(history.gaps, kSpan).mean; };
    if (on_) {
      const float mean = recent();
      on_ = mean < kRelief * limit_ && gap < kPause * usual;
      // A rate that has lasted as long as the one before it is the stream's new rate.
      if (age_ > 2 * began_ || (!on_ && ++surges_ >= kHabit)) {
        on_ = false, held_ = 0, note(mean / kWary);
      }
      return;
    }
    held_ = std::max(held_ - 1, 0);
    if (held_ == 0 && history.count % kLeastRecord == 0) keep_record<W>(history);
    // Bursts of retries that are days apart also have a short mean, but are soon over.
    const auto fast = [&](float other) { return other < limit_; };
    on_ = sure_ && std::all_of(history.gaps, history.gaps + kUnbroken, fast) && recent() < limit_;
    if (on_) began_ = age_, held_ = 2 * kSpan;
  }

  double age() const { return age_; }

  // For how long after the last event the stream is too frequent, which is 0 if it is not.
  double lasts(double usual) const { return on_ ? kPause * usual : 0; }

  void fields(auto& io) {
    for (double* age : {&age_, &began_, &recorded_}) {
      io("surge.age", *age, 0, intervals::kMostEvents * intervals::kLongest);
    }
    io("surge.limit", limit_, 0, intervals::kLongest);
    io("surge.held", held_, 0, 2 * kSpan);
    io("surge.surges", surges_, 0, intervals::kMostEvents);
    io("surge.on", on_, 0, 1);
    io("surge.sure", sure_, 0, 1);
  }

 private:
  static constexpr int kSpan = 32;      // intervals, which are judged together
  static constexpr int kUnbroken = 16;  // of which the last so many must all be fast
  // A record needs kLeastRecord even intervals before those, or else kFullRecord of any kind.
  static constexpr int kLeastRecord = 8, kFullRecord = 64;
  static constexpr float kEven = 3;  // the longest interval is then within this many of the mean
  // A surge is kFaster times the record of a steady stream, and up to kWary times an uneven one's.
  static constexpr float kFaster = 1.6f, kWary = 3.2f;
  static constexpr float kRelief = 1.25f;  // times the limit: a surge ends at this mean interval,
  static constexpr float kPause = 12;      // or with a silence of this many of its own intervals
  static constexpr int kHabit = 3;         // so many surges are the stream's way

  struct Stretch {
    float mean;    // without the longest interval, which may be a night
    float uneven;  // the longest over the mean of all

    // Of kSpan intervals, which are zero beyond the first `count`.
    template <int W>
    static Stretch of(const float* gaps, int count) {
      float clipped[kSpan];
      const float longest = intervals::fold<W, kSpan>(gaps, intervals::greater);
      int ties = 0;
      for (int i = 0; i < kSpan; ++i) {
        clipped[i] = gaps[i] < longest ? gaps[i] : 0, ties += gaps[i] == longest;
      }
      const float rest = intervals::fold<W, kSpan>(clipped, intervals::plus) +
                         longest * static_cast<float>(ties - 1);
      return {rest / static_cast<float>(count - 1),
              longest * static_cast<float>(count) / (rest + longest)};
    }
  };

  // The record is of the stretch before the last, so that a surge does not set its own. Stretches
  // overlap so much that a look at every kLeastRecord-th is enough.
  template <int W>
  void keep_record(const intervals::History& history) {
    const int count = std::min(history.size() - kSpan, kSpan);
    const Stretch before = Stretch::of<W>(history.gaps + kSpan, count);
    // A record that has not been neared for half of the stream's life is of other times.
    if (age_ > 2 * recorded_) limit_ = intervals::kLongest, surges_ = 0;
    note(before.mean / std::min(kFaster * std::sqrt(before.uneven), kWary));
    sure_ = sure_ || before.uneven < kEven || history.count >= kSpan + kFullRecord;
  }

  void note(float limit) {
    if (limit < kWary * limit_) recorded_ = age_;
    limit_ = std::min(limit_, limit);
  }

  // Ages of the stream: now, when the last surge began, and when the record was last neared.
  double age_ = 0, began_ = 0, recorded_ = 0;
  float limit_ = intervals::kLongest;  // a mean interval below this is a surge
  int held_ = 0;                       // the record stands until a surge has left the history
  std::int64_t surges_ = 0;
  bool on_ = false, sure_ = false;
};

}  // namespace ltddm::forecast
