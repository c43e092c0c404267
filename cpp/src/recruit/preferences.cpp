#include "recruit/preferences.hpp"

#include <algorithm>

namespace ltddm::gains {
namespace {

// Tolls, in nats. A table pays one, and each output that it drives pays another, which grows with
// the log of the number of other sources that it might have been a cue from.
constexpr double kTableToll = 1, kPairToll = 4, kOutputToll = 1.5, kForeignToll = 0.5,
                 kCommonToll = 3;
// An output's toll falls to half as its events grow, since more of the small effects are then real.
// A pair's falls to a single table's, and takes this many times the events to do so.
constexpr double kEventsForPair = 5;
// With a handful of events, even a plain timer has little evidence. Its toll is cut by this over
// their number, and so is that of a stimulus, which the user has said is a cue.
constexpr double kTrust = 8;
// A stream whose calendar timer is worth this many nats for each event runs to a schedule.
constexpr float kScheduleWorth = 2;
constexpr float kBarred = std::numeric_limits<float>::max();

// Favours, as factors on the evidence. A job keeps to the wall clock when the clocks change, and a
// pace survives a drift.
constexpr double kCalendarFavour = 1.5, kPaceFavour = 1.2;
// Further shares of the evidence. The latest event may be a stray, but a cue or a cycle still tells
// the time. That matters most to a stream that lasts, since one missed switch would strand it.
constexpr double kCueFavour = 0.9, kAnchorFavour = 4;
// For the same reason a recruit leaves this share of its gains to other timers that explain the
// same, so that no one of them is relied on. A stream of instants does rely on a cue, the calendar
// or its pace, since a second sharp timer could only veto the first.
constexpr double kLeftToOthers = 0.6;

// Gains in common need several outputs. Streams that last tend to take turns, so among those they
// also need plenty of events.
constexpr std::size_t kFewestSharing = 3;
constexpr double kPlenty = 1000;

// How much there is to fear from having only so many events: from 1 down to 0.
double scarcity(double events) { return kPlenty / (kPlenty + events); }

bool is_pace(Dial dial) { return dial.reads == Reads::kPace || dial.reads == Reads::kSpanPace; }

}  // namespace

Preferences::Preferences(const Circuit& circuit, const Sample& sample)
    : circuit_(circuit),
      events_(circuit.outputs),
      all_events_(static_cast<double>(sample.outputs.size())) {
  for (const int output : sample.outputs) ++events_[output];
  update();
}

void Preferences::update() {
  alone_.clear();
  for (std::size_t output = 0; output < circuit_.outputs; ++output) {
    alone_.push_back(circuit_.is_alone(output, std::numeric_limits<int>::max()));
  }
}

bool Preferences::is_foreign(Dial dial, std::size_t output) const {
  return dial.names_mark() && circuit_.marks[dial.of].source != circuit_.marks[output].source;
}

// A stream that keeps to its own pace may later run at any pace, and a job that is late today is
// on time tomorrow. A second clock on the stream's own wait would fit the training data a little
// better, and would then veto the first. So the clock that is worth most to an output bars those
// that can disagree with it in that way.
bool Preferences::is_barred(const Timer& timer, std::size_t output) const {
  const Dial dial = timer.dial;
  const bool own = dial.names_mark() ? !is_foreign(dial, output) : circuit_.marks.size() == 1;
  if (!own || !dial.is_clock() || dial.ignores_events() || timer.phases() <= 2) return false;
  std::size_t best = 0;
  const auto worth = [&](std::size_t table) {
    return circuit_.worths[table * circuit_.width() + output];
  };
  for (std::size_t table = 0; table < circuit_.tables.size(); ++table) {
    if (worth(table) > worth(best)) best = table;
  }
  const Dial first = circuit_.timers[circuit_.tables[best].along].dial;
  if (first.reads == Reads::kTimeOfDay) return worth(best) > kScheduleWorth;
  const auto is_relative = [&](Dial one) {
    return one.reads == Reads::kBurst ? circuit_.marks.size() == 1
                                      : is_pace(one) && !is_foreign(one, output);
  };
  return is_relative(first) && !is_relative(dial) && alone_[output];
}

Floats Preferences::tolls(const Candidate& candidate) const {
  const Dial along = candidate.along->timer.dial, across = candidate.across->timer.dial;
  const double foreign_toll = kForeignToll * maths::log(static_cast<double>(circuit_.marks.size()));
  Floats tolls(circuit_.width(), kBarred);
  for (std::size_t output = 0; output < circuit_.outputs; ++output) {
    const double events = events_[output];
    double toll =
        kOutputToll + (is_foreign(along, output) + is_foreign(across, output)) * foreign_toll;
    toll *= (1 + scarcity(events)) / 2;
    const bool own = !is_foreign(along, output),
               given = along.of >= static_cast<int>(circuit_.outputs);
    if (along.reads == Reads::kSince && across == Dial{} && (own || given) && events > 1)
      toll -= kTrust / (events + 1);
    tolls[output] =
        is_barred(candidate.along->timer, output) || is_barred(candidate.across->timer, output)
            ? kBarred
            : static_cast<float>(toll);
  }
  const bool lasting =
      std::ranges::any_of(std::span(circuit_.marks).first(circuit_.outputs), &Mark::ends);
  if (circuit_.outputs >= kFewestSharing && (!lasting || all_events_ > kPlenty))
    tolls[circuit_.common()] = kCommonToll;
  return tolls;
}

double Preferences::merit(const Candidate& candidate, double evidence) const {
  const Dial dial = candidate.along->timer.dial;
  const bool pair = candidate.across->timer.phases() > 1;
  double merit = evidence - kTableToll -
                 (pair ? (kPairToll - kTableToll) * scarcity(all_events_ / kEventsForPair) : 0);
  if (merit <= 0) return merit;
  const bool anchors = !pair && (dial.reads == Reads::kSince || dial.reads == Reads::kCycle);
  for (std::size_t output = 0; output < circuit_.outputs && anchors; ++output) {
    if (!is_foreign(dial, output)) continue;
    // The start of a stimulus gives more warning than its end.
    const bool given =
        dial.of >= static_cast<int>(circuit_.outputs) && !circuit_.marks[dial.of].ends;
    const bool anchor = given || dial.reads == Reads::kCycle || circuit_.marks[output].partner >= 0;
    const double favour = anchor ? kAnchorFavour * scarcity(all_events_) : kCueFavour;
    merit += favour * scarcity(events_[output]) * candidate.evidences[output];
  }
  const bool calendar = dial.reads == Reads::kTimeOfDay || dial.reads == Reads::kWeekday ||
                        dial.reads == Reads::kDayOfMonth;
  return merit * (calendar ? kCalendarFavour : is_pace(dial) ? kPaceFavour : 1);
}

float Preferences::left(const Candidate& candidate, std::size_t output) const {
  const Dial dial = candidate.along->timer.dial;
  const bool cue = dial.reads == Reads::kSince && is_foreign(dial, output);
  const bool sturdy = cue || dial.ignores_events() || is_pace(dial) || circuit_.outputs == 1;
  const bool shared = circuit_.marks[output].partner >= 0 || !sturdy;
  return shared ? static_cast<float>(kLeftToOthers * scarcity(events_[output])) : 0;
}

}  // namespace ltddm::gains
