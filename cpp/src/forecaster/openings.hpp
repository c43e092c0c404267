#pragma once

#include <optional>

#include "forecaster/weighting.hpp"
#include "intervals/cycle.hpp"
#include "intervals/months.hpp"

namespace ltddm::forecast {

// Keeps `months` for as long as a stream with datetimes runs seldom enough for it. `time` is that
// of the event that has just come, `gap` seconds after the one before.
void keep_months(intervals::Lazy<intervals::Months>& months, double time, double gap);

// The timer of a stream that comes in spells: office hours, or a nightly job that logs many lines.
//
// An opening is the event that ends a long silence. Openings are a series of their own, and are
// forecast as any series is, by a pace, a cycle and the calendar under a weighting. The lengths of
// earlier spells say when the present one may be over.
class Openings {
 public:
  // A silence is at least this many usual intervals.
  static constexpr double kLeast = 8;

  Openings() = default;

  // Begins with the first silence, after a spell that lasted `spell`.
  Openings(double spell, double silence, double usual, double time, double second);

  // `time` is on the stream's own clock, and `second` as in Terms. False if this interval shows
  // that the silences so far were of the wrong size to go by, so that it is better to begin again.
  bool learn(double gap, double usual, double time, double second);

  // Lets an interval go by that is known to be no silence.
  void pass(double gap) { spell_ += gap; }

  // Whether the spells are so short that each is one run, and this interval is between two lines.
  bool within_run(double gap) const { return brief() && gap < kAlike * silence(); }

  // Whether that is beyond doubt, since several runs have shown it and this one is like them.
  bool continues_run(double gap) const { return count_ > 1 && one_run() && within_run(gap); }

  // `pace` is the guess of the stream's own pace, and `time` that of its last event. It is
  // `steady` if a cycle has foreseen every event of late.
  std::optional<Guess> guess(const Guess& pace, bool steady, double time, const Terms& terms);

  void fields(auto& io) {
    using intervals::kLongest, intervals::kMostEvents;
    io("openings.count", count_, 1, kMostEvents);
    io("openings.gaps", std::span(gaps_, size()), intervals::kShortest, kLongest);
    io("openings.spells", std::span(spells_, std::min(size(), kSpells)), 0, kLongest);
    io("openings.silences", silences_, intervals::kShortest, kLongest);
    io("openings.spell", spell_, 0, kMostEvents * kLongest);
    io("openings.inner", inner_, 0, kLongest);
    law_.fields(io);
    cycle_.fields(io, size());
    months_.fields("openings.months", io);
    weighting_.fields(io);
    if (io.kReads) summarise();
  }

 private:
  static constexpr int kLength = 32, kSpells = 16, kMisses = 16;
  static constexpr double kAlike = 1. / 3;   // of the usual silence: the least that is another
  static constexpr double kBrief = 1. / 16;  // likewise: the longest spell that is one run

  static constexpr double kApart = 64;       // a silence is this many of the intervals inside a run
  static constexpr double kInnerMemory = 8;  // intervals

  int size() const { return static_cast<int>(std::min<std::int64_t>(count_, kLength)); }
  double silence() const { return intervals::middle(silences_[0], silences_[1], silences_[2]); }
  bool brief() const;
  bool one_run() const;
  bool regular() const;
  void open(double silence, double time, double second);
  void summarise();
  Verdict decide(double time, const Terms& terms);

  // All three are newest first.
  float gaps_[kLength] = {};    // from one opening to the next
  float spells_[kSpells] = {};  // from an opening, or from its slot, to the last event of its spell
  float silences_[3] = {};
  std::int64_t count_ = 0;
  double spell_ = 0;  // from the last opening to the last event
  double inner_ = 0;  // the mean interval inside a spell
  intervals::Law<kMisses> law_;
  intervals::Cycle<kLength, kMisses> cycle_;
  intervals::Lazy<intervals::Months> months_;
  Weighting weighting_;

  // These follow from the lists.
  float period_ = 0, longest_ = 0, longest_silence_ = 0;
  float shortest_spell_ = 0, usual_spell_ = 0, longest_spell_ = 0;
};

}  // namespace ltddm::forecast
