#pragma once

#include <cstdint>

#include "forecast/band.hpp"
#include "forecast/repeats.hpp"

namespace ltddm::forecast {

// A timetable: the slots of a cycle that the intervals were found to repeat, and the stream's place
// among them. It keeps that place through missed, extra and late events, and learns none of them.
class Cycle {
 public:
  // Takes up the best cycle, if that is better than the present one.
  void review(const Repeats& repeats, const History& history, double coverage);

  // Before `gap` joins the history. `committee` is what the committee had forecast.
  void learn(double gap, const History& history, float committee, double coverage);

  // Lets a declared pause go by.
  void pass(double gap);

  // The last gap, as the clock that was not believed read it, was longer by `more`.
  void doubt(double more);

  bool exists() const { return length_ > 0; }
  float longest() const { return longest_; }

  // Whether its forecast is to be preferred to the committee's.
  bool leads() const;

  // Whether it has a slot this long after the last event.
  bool expects(double gap) const;

  Outlook outlook() const;

  template <class Io>
  void fields(Io& io) {
    io(length_, 0, History::kLength);
    if (!length_) return;
    each(io, slots_, length_, kShortest, kLongest);
    for (float* gap : {&mean_, &median_, &longest_}) io(*gap, kShortest, kLongest);
    io(allowed_, 0, kLongest), io(variance_, 0, 1e38), io(width_, kThinnest, kWidest);
    io(loss_, 0, 1e38), io(committee_loss_, 0, 1e38);
    for (Place* place : {&place_, &rival_}) {
      io(place->slot, 0, length_ - 1), io(place->since, -4. * kLongest, 4. * kLongest);
    }
    io(count_, 0, kMostEvents), io(strays_, 0, 255), io(steady_surprises_, 0, 2);
    io(trouble_, 0, 4 * History::kLength);
    for (bool* flag : {&rivalled_, &moved_, &drifts_, &uniform_, &outdated_, &surprised_})
      io(*flag, 0, 1);
  }

 private:
  static constexpr float kThinnest = 1e-3f, kWidest = 6;

  struct Place {
    int slot = 0;      // the interval that comes next
    double since = 0;  // from the slot before it to the last event
  };

  enum class Fit { kOnSlot, kSkipped, kOffSlot, kExtra };

  void adopt(int length, float variance, const History& history, double coverage);
  Fit follow(double gap, const History& history);
  int advance(Place& place, double gap) const;
  void keep_score(Fit fit, double gap, double miss, const History& history, float committee,
                  double coverage);

  int after(int slot) const { return slot + 1 < length_ ? slot + 1 : 0; }
  double wait(const Place& place) const { return slots_[place.slot] - place.since; }
  double expected() const { return moved_ && drifts_ ? slots_[place_.slot] : wait(place_); }
  double tolerance() const;
  double grace(int slot) const;
  bool strained() const;

  float slots_[History::kLength] = {};
  int length_ = 0;  // none
  float mean_ = 0, median_ = 0, longest_ = 0;
  float allowed_ = 0, variance_ = 0;  // the jitter that it may have, and the square of what it has
  float width_ = 0;                   // of its band, in standard deviations
  float loss_ = 0, committee_loss_ = 0;
  Place place_, rival_;  // the rival is where it would be if the whole timetable had shifted
  std::int64_t count_ = 0;
  std::uint8_t strays_ = 0;            // a bit for each recent event that was on no slot
  std::uint8_t steady_surprises_ = 0;  // since the intervals last differed from one another
  int trouble_ = 0;
  bool rivalled_ = false;
  bool moved_ = false;      // the last event stood for a slot, but was not on it
  bool drifts_ = false;     // after such an event the next is timed from it, and not from the slot
  bool uniform_ = false;    // all slots are alike
  bool outdated_ = false;   // the same surprise has come in two rounds running
  bool surprised_ = false;  // by the last event
};

}  // namespace ltddm::forecast
