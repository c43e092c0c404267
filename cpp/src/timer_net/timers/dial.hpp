#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "ltddm/timer_net.hpp"
#include "timer_net/timers/examples.hpp"

// What a hidden timer is, whatever it reads. The other files of this folder are the primitives,
// which say what there is to read, and `memory.hpp` lists them.
namespace ltddm::timer_net {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

// One kind of switch in one source, as in a marked point process. Sources are the streams, and then
// the stimuli.
struct Mark {
  int source;
  bool ends;  // whether the source turns OFF
  // The mark that switches the source back. A source of instants has none: it has one mark, which
  // comes at each of its ON steps.
  int partner = -1;
  double gap = 1;                 // typical steps until the next mark of any kind
  double interval = 1, span = 1;  // typical steps since the same mark, and since its partner
  // For a start: a bit for the start of each stream that cannot come while this one is ON. Those
  // streams are its rivals.
  std::uint64_t rivals = 0;
  static constexpr int kMostRivals = 64;

  bool excludes(int mark) const { return mark < kMostRivals && (rivals >> mark & 1); }
};

// What a circuit listens to, and what was typical of that in training.
struct Hearing {
  std::vector<Mark> marks;  // of which the first `outputs` are predicted
  std::size_t outputs = 0;
  double gap = 1;  // typical steps between marks
  // For a bar: the log of how often each mark came at each of its beats.
  std::shared_ptr<const std::vector<float>> pattern;
  std::shared_ptr<const Examples> examples{};  // those of the network, if it has features

  bool is_output(int mark) const { return static_cast<std::size_t>(mark) < outputs; }
  bool same_source(int a, int b) const { return marks[a].source == marks[b].source; }

  // The mark whose wait begins with this one.
  int following(int mark) const { return marks[mark].partner < 0 ? mark : marks[mark].partner; }
};

// All that the learner and the engine know about a kind of dial.
enum Trait : unsigned {
  kRuns = 1,            // its reading grows as time passes, and is not a level that stands still
  kNominal = 2,         // its readings are categories, so the prior does not smooth over neighbours
  kOfMark = 4,          // `of` is a mark
  kForetells = 8,       // it is meant to say when the mark `of` comes
  kCued = 16,           // it reads the mark `cue`, or `terms`, that were chosen for the mark `of`
  kHearsNone = 32,      // no event can change its reading
  kHearsNamed = 64,     // only the sources of `of`, and of `cue` if it is cued, can
  kListsAll = 128,      // what it reads depends on which mark came, so its view lists them all
  kOnWall = 256,        // it reads the wall clock or the calendar
  kShared = 512,        // it is proposed only if all the streams keep to one rhythm
  kRests = 1024,        // it tells only whether the output `of` is in its refractory period
  kHearsOne = 2048,     // of the source of `of`, only that mark can change its reading
  kHearsRivals = 4096,  // and so can the rivals of that mark
  kGiven = 8192,        // it reads a value that the user gave, which may be missing at any time
};

// A timer with at least this favour stays right when its own stream is early or late.
inline constexpr float kSturdyByItself = 1.3f;

struct Kind {
  const char* name;
  Words words;
  Unit unit;
  unsigned traits;
  // Among timers that explain the same events, this factor on the evidence picks the one that holds
  // up best when the data changes.
  float favour = 1;
};

// One part of a total: the number of times that a mark has come, or the steps in the state that it
// begins. With no mark, it is the steps that have passed.
struct Term {
  std::int16_t mark = -1;
  bool counted = false;
  float weight = 0;

  auto operator<=>(const Term&) const = default;
};

inline constexpr std::size_t kMostTerms = 4;

// A dial is a covariate of the hazard: one form of one primitive, whose file says what the other
// numbers mean.
struct Dial {
  int primitive = 0, form = 0;
  int of = 0;
  float period = 0;
  int cue = 0;
  float slack = 0, offset = 0;
  std::array<Term, kMostTerms> terms{};  // of which the unused have no weight

  auto operator<=>(const Dial&) const = default;

  const Kind& kind() const;
  bool has(unsigned traits) const { return kind().traits & traits; }

  // The marks that it names.
  std::vector<int> marks() const;

  // Whether a mark can change its reading.
  bool hears(const Hearing& hearing, int mark) const;
};

// As a timer's last edge, it sets apart the phase in which there is no reading yet.
inline constexpr float kNoReading = Values::kMissing;

// A hidden timer, which is a dial cut into bins. Its phase is the present bin: the number of edges
// that the reading has reached.
struct Timer {
  Dial dial;
  std::vector<float> edges{};
  // While it is trained: whether its first phase is the very step of the event that restarts it.
  bool begins_in_step = false;

  std::size_t phases() const { return edges.size() + 1; }
  bool operator==(const Timer&) const = default;
};

// Where the features of a sequence's events are found.
struct Supply {
  const Details* details = nullptr;  // with none, they are drawn from the examples
  Step elapsed = 0;                  // the steps before those of the details
  std::uint64_t seed = 0;            // for drawing
};

// A dial's reading, from some step up to but not including `until`, if no event comes.
struct Reading {
  double origin;     // the step at which a running dial reads 0, or else the level itself
  double scale = 0;  // the steps in which a reading grows by 1, or 0 for a level
  double until = kNever;
};

inline constexpr Reading kNotYet{-kNever, 1};

}  // namespace ltddm::timer_net
