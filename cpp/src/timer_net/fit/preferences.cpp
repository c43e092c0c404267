#include "timer_net/fit/preferences.hpp"

#include <algorithm>

namespace ltddm::timer_net {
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
// Jobs on a timetable follow one another at steady delays, which is no sign that one cues the next.
// So beside a timetable, a timer that reads events pays this much more for each event.
constexpr double kBesideTimetable = 0.25;
// A stream that keeps to its own pace may later run at any pace. A fixed wait would fit the
// training data a little better, and would then veto the pace, so it is barred. A cycle or an echo
// can keep the stream's place through lost and stray events, and pays this much more for each
// event.
constexpr double kBesidePace = 0.1;

// Favours, as factors on the evidence. A job keeps to the wall clock when the clocks change, and a
// pace survives a drift.
constexpr double kCalendarFavour = 1.5, kPaceFavour = 1.2;
// What follows a steady cue rests until the next one. The time since its own last event says as
// much, but only for as long as the cue keeps its pace.
constexpr double kOncePerCueFavour = 1.5;
// Further shares of the evidence. The latest event may be a stray, but a cue or a cycle still tells
// the time. That matters most to a stream that lasts, since one missed switch would strand it.
constexpr double kCueFavour = 0.9, kAnchorFavour = 4;
// For the same reason a recruit leaves this share of its gains to other timers that explain the
// same, so that no one of them is relied on. A stream of instants does rely on a cue, the calendar,
// its pace or its own cycle, since a second sharp timer could only veto the first.
constexpr double kLeftToOthers = 0.6;

// Gains in common need several outputs. Streams that last tend to take turns, so among those they
// also need plenty of events.
constexpr std::size_t kFewestSharing = 3;
constexpr double kPlenty = 1000;

// How much there is to fear from having only so many events: from 1 down to 0.
double scarcity(double events) { return kPlenty / (kPlenty + events); }

bool is_pace(Dial dial) {
  return dial.reads == Reads::kPace || dial.reads == Reads::kSpanPace || dial.reads == Reads::kLag;
}

bool is_relative(Dial dial) { return is_pace(dial) || dial.reads == Reads::kBurst; }

bool keeps_to_wall(Dial dial) { return dial.ignores_events() || dial.reads == Reads::kSameTime; }

bool is_calendar(Dial dial) {
  return dial.reads == Reads::kTimeOfDay || dial.reads == Reads::kWeekday ||
         dial.reads == Reads::kDayOfMonth || dial.reads == Reads::kDaysLeft;
}

}  // namespace

Preferences::Preferences(const Circuit& circuit, const Sample& sample,
                         std::vector<Reads> timetables)
    : circuit_(circuit),
      events_(circuit.outputs),
      all_events_(static_cast<double>(sample.outputs.size())),
      first_round_(circuit.learned_tables() == 0),
      timetables_(std::move(timetables)),
      paced_(circuit.outputs) {
  for (const int output : sample.outputs) ++events_[output];
  update();
}

void Preferences::update() {
  for (std::size_t output = 0; output < circuit_.outputs; ++output) {
    std::size_t best = 0;
    for (std::size_t table = 0; table < circuit_.tables.size(); ++table) {
      if (circuit_.worth(table, output) > circuit_.worth(best, output)) best = table;
    }
    const Timer& timer = circuit_.timers[circuit_.tables[best].along];
    paced_[output] = is_relative(timer.dial) && is_own_clock(timer, output) &&
                     circuit_.is_alone(output, std::numeric_limits<int>::max());
  }
}

bool Preferences::is_foreign(Dial dial, std::size_t output) const {
  return dial.names_mark() && circuit_.marks[dial.of].source != circuit_.marks[output].source;
}

// Whether a timer is a clock that only an output's own stream restarts.
bool Preferences::is_own_clock(const Timer& timer, std::size_t output) const {
  const Dial dial = timer.dial;
  if (!dial.is_clock() || keeps_to_wall(dial) || timer.phases() <= 2) return false;
  return dial.names_mark() ? !is_foreign(dial, output) : circuit_.marks.size() == 1;
}

bool Preferences::rivals_pace(const Timer& timer, std::size_t output) const {
  return paced_[output] && is_own_clock(timer, output) && !is_relative(timer.dial);
}

// A job keeps to the wall clock when the clocks change, and is on time tomorrow if it is late
// today. A clock of its own would fit the training data as well, and would then veto the timetable.
bool Preferences::is_barred(const Timer& timer, std::size_t output) const {
  const Dial dial = timer.dial;
  if (dial == Dial{}) return false;
  const bool made_for_one = dial.is_cued() && dial.is_clock();
  if (made_for_one && static_cast<std::size_t>(dial.of) != output) return true;
  // Only once a timetable has been fitted can it be seen whether it leaves anything to explain.
  // Until then, only the month may say when it is in force.
  if (awaits_timetable(output)) {
    return dial.reads != Reads::kDayOfMonth && dial.reads != Reads::kDaysLeft;
  }
  if (has_timetable(output)) return is_own_clock(timer, output);
  return rivals_pace(timer, output) && dial.reads != Reads::kCycle && !dial.reads_echo();
}

double Preferences::toll(Dial along, Dial across, std::size_t output) const {
  const double events = events_[output];
  const double foreign = is_foreign(along, output) + is_foreign(across, output);
  const double rivals = maths::log(static_cast<double>(circuit_.marks.size()));
  const double toll = (kOutputToll + foreign * kForeignToll * rivals) * (1 + scarcity(events)) / 2;
  if (has_timetable(output) && !(keeps_to_wall(along) && keeps_to_wall(across))) {
    return toll + kBesideTimetable * events;
  }
  const bool trusted = along.reads == Reads::kSince && across == Dial{} && events > 1 &&
                       (!is_foreign(along, output) || !circuit_.is_output(along.of));
  return trusted ? toll - kTrust / (events + 1) : toll;
}

Floats Preferences::tolls(const Candidate& candidate) const {
  const Timer &along = candidate.along->timer, &across = candidate.across->timer;
  Floats tolls(circuit_.width(), kBarred);
  for (std::size_t output = 0; output < circuit_.outputs; ++output) {
    if (is_barred(along, output) || is_barred(across, output)) continue;
    const bool rival = rivals_pace(along, output) || rivals_pace(across, output);
    tolls[output] = static_cast<float>(toll(along.dial, across.dial, output) +
                                       rival * kBesidePace * events_[output]);
  }
  const bool lasting =
      std::ranges::any_of(std::span(circuit_.marks).first(circuit_.outputs), &Mark::ends);
  const bool timetabled =
      std::ranges::count(timetables_, Reads::kNothing) < std::ssize(timetables_);
  if (circuit_.outputs >= kFewestSharing && (!lasting || all_events_ > kPlenty) && !timetabled) {
    tolls[circuit_.common()] = kCommonToll;
  }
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
    // A stream's own cycle must not lose to the same one, kept by a noisier stream that follows it.
    if (dial.reads == Reads::kCycle ? !circuit_.hears_several() : !is_foreign(dial, output))
      continue;
    // The start of a stimulus gives more warning than its end.
    const bool given = !circuit_.is_output(dial.of) && !circuit_.marks[dial.of].ends;
    const bool anchor = given || dial.reads == Reads::kCycle || circuit_.marks[output].partner >= 0;
    const double favour = anchor ? kAnchorFavour * scarcity(all_events_) : kCueFavour;
    merit += favour * scarcity(events_[output]) * candidate.evidences[output];
  }
  const bool once_per_cue = dial.reads == Reads::kBacklog && dial.period == 1;
  if (!pair && once_per_cue && circuit_.marks[dial.of].partner < 0) merit *= kOncePerCueFavour;
  return merit * (is_calendar(dial) ? kCalendarFavour : is_pace(dial) ? kPaceFavour : 1);
}

float Preferences::left(const Candidate& candidate, std::size_t output) const {
  const Dial dial = candidate.along->timer.dial;
  const bool cue_or_own_cycle =
      dial.reads == (is_foreign(dial, output) ? Reads::kSince : Reads::kCycle);
  const bool sturdy =
      cue_or_own_cycle || dial.ignores_events() || is_pace(dial) || circuit_.outputs == 1;
  const bool shared = (circuit_.marks[output].partner >= 0 || !sturdy) && !has_timetable(output);
  return shared ? static_cast<float>(kLeftToOthers * scarcity(events_[output])) : 0;
}

}  // namespace ltddm::timer_net
