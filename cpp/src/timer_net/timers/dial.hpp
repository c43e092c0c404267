#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <iterator>
#include <limits>

namespace ltddm::timer_net {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

// What a hidden timer reads from the past. A mark is one kind of switch in one stream or stimulus.
// These numbers are saved, so a new kind goes at the end.
enum class Reads {
  kNothing,
  // Clocks, whose readings grow as time passes.
  kSince,     // the steps since a mark
  kSinceAny,  // the steps since any mark
  kBurst,     // the same, over a moving average of the gaps between marks
  kPace,      // the steps since a mark, over the interval that the pace timers propose for it
  kSpanPace,  // the same for the span that the mark ends
  kHabit,     // the steps since any mark, over a moving average of the gaps that followed that mark
  kEcho,      // the steps past the moment at which a mark is due if the past repeats itself
  kSecondEcho,    // the same, if it repeats what happened twice as long ago
  kSinceEarlier,  // the steps since the mark that came so many before the latest, with ties as one
  kSinceCrowd,    // the steps since the latest mark, less more the more marks came just before it
  kDelay,         // the steps past the moment at which a mark is due, a fixed delay after a cue
  kLag,       // the steps since a cue that a mark has not answered, over the delay that is proposed
  kTotal,     // what has added up since the wait for a mark began, which stands still in between
  kSameTime,  // the steps past the time of day at which a mark last came
  kCycle,     // the steps into a cycle of fixed length, which is kept in phase with a mark
  kBeat,      // the same, in phase with all marks
  kAge,       // the steps since the sequence began
  kTimeOfDay,  // in seconds, on the wall clock
  kTimeOfHour,
  // Levels, which stand still between their changes.
  kWeekday,
  kDayOfMonth,
  kDaysLeft,    // in the month
  kBar,         // the beat of the bar
  kLatest,      // which mark came last, or before that
  kGap,         // a moving average of the gaps between marks
  kEarlierGap,  // the gap before the last
  kHabitGap,    // a moving average of the gaps that followed the latest mark
  kCount,       // of all marks so far
  kCountOf,     // of one mark
  kShare,       // a mark's recent share of all marks
  kSlowShare,
  kInterval,  // between a mark's last two times
  kEarlierInterval,
  kSpan,       // the length of the last span that a mark ended
  kState,      // whether the stream that a mark starts is ON
  kBacklog,    // the cues that a mark has yet to answer, one each, up to a limit
  kEchoMatch,  // how closely the past has been repeating itself
  kEchoHits,   // how often a mark has come when its echo was due
};

inline constexpr Reads kLastReads = Reads::kEchoHits;

// What is known of each kind of dial. The questions that a Dial answers say what the traits mean.
namespace dial_kinds {

inline constexpr unsigned kClock = 1, kNominal = 2, kEchoes = 4, kAfterAny = 8, kForetells = 16,
                          kOfMark = 32, kOneStream = 64, kNoEvents = 128, kCued = 256;

struct Kind {
  const char* name;
  unsigned traits;
};

// In the order of `Reads`.
inline constexpr Kind kAll[] = {
    {"nothing", kNoEvents},
    {"since", kClock | kOneStream},
    {"since any", kClock | kAfterAny},
    {"burst", kClock | kAfterAny},
    {"pace", kClock | kOneStream | kForetells},
    {"span pace", kClock | kOneStream | kForetells},
    {"habit", kClock | kAfterAny},
    {"echo", kClock | kOfMark | kForetells | kEchoes},
    {"second echo", kClock | kOfMark | kForetells | kEchoes},
    {"since earlier", kClock},
    {"since crowd", kClock},
    {"delay", kClock | kForetells | kCued},
    {"lag", kClock | kForetells | kCued},
    {"total", kClock | kForetells | kCued},
    {"same time", kClock | kOneStream | kForetells},
    {"cycle", kClock | kOneStream},
    {"beat", kClock},
    {"age", kClock | kNoEvents},
    {"time of day", kClock | kNoEvents},
    {"time of hour", kClock | kNoEvents},
    {"weekday", kNoEvents},
    {"day of month", kNoEvents},
    {"days left", kNoEvents},
    {"bar", kNominal},
    {"latest", kNominal},
    {"gap", 0},
    {"earlier gap", 0},
    {"habit gap", 0},
    {"count", 0},
    {"count of", kOneStream},
    {"share", kOfMark},
    {"slow share", kOfMark},
    {"interval", kOneStream},
    {"earlier interval", kOneStream},
    {"span", kOneStream},
    {"state", kOneStream | kNominal},
    {"backlog", kCued},
    {"echo match", kEchoes},
    {"echo hits", kOfMark | kEchoes},
};
static_assert(std::size(kAll) == static_cast<std::size_t>(kLastReads) + 1);

}  // namespace dial_kinds

// One part of a total: the number of times that a mark has come, or the steps in the state that it
// begins. With no mark, it is the steps that have passed.
struct Term {
  std::int16_t mark = -1;
  bool counted = false;
  float weight = 0;

  auto operator<=>(const Term&) const = default;
};

inline constexpr std::size_t kMostTerms = 4;

struct Dial {
  Reads reads = Reads::kNothing;
  int of = 0;  // a mark, a speed of averaging, how many marks back, or the beats in a bar
  // The steps of a cycle, a delay or a fading; or what a total comes to, or a backlog can hold.
  float period = 0;
  int cue = 0;                           // the mark that a delay, a lag or a backlog counts from
  float slack = 0;                       // the steps after which such a cue is given up
  std::array<Term, kMostTerms> terms{};  // of a total, of which the unused have no weight

  auto operator<=>(const Dial&) const = default;

  const char* name() const { return dial_kinds::kAll[static_cast<int>(reads)].name; }
  bool is_clock() const { return has(dial_kinds::kClock); }
  bool reads_echo() const { return has(dial_kinds::kEchoes); }
  bool restarts_at_any() const { return has(dial_kinds::kAfterAny); }

  // Whether readings name things, so that neighbouring ones need not be alike.
  bool is_nominal() const { return has(dial_kinds::kNominal); }

  // Whether it is a clock that is meant to say when the mark `of` comes.
  bool foretells_mark() const { return has(dial_kinds::kForetells); }

  // Whether `of` is a mark.
  bool names_mark() const { return has(dial_kinds::kOfMark | dial_kinds::kOneStream); }

  // Whether only the switches of the stream of mark `of` can change the reading.
  bool follows_one_stream() const { return has(dial_kinds::kOneStream); }

  // Whether it reads cues that were chosen for the mark `of`.
  bool is_cued() const { return has(dial_kinds::kCued); }

  // Whether no event can change the reading.
  bool ignores_events() const { return has(dial_kinds::kNoEvents); }

  bool has(unsigned traits) const {
    return dial_kinds::kAll[static_cast<int>(reads)].traits & traits;
  }
};

// A dial's reading, from some step up to but not including `until`, if no event comes.
struct Reading {
  double origin;     // the step at which a clock reads 0, or else the level itself
  double scale = 0;  // the steps in which a clock's reading grows by 1, or 0 for a level
  double until = kNever;
};

}  // namespace ltddm::timer_net
