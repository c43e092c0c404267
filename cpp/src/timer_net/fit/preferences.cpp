#include "timer_net/fit/preferences.hpp"

#include <algorithm>

namespace ltddm::timer_net {
namespace {

constexpr float kBarred = std::numeric_limits<float>::max();  // as a toll
constexpr std::size_t kFewestSharing = 3;                     // outputs, for gains in common
constexpr double kRareWorth = 0.3;  // nats for each event, above which no price is charged
// A timer is sharp if it earns kSharp nats for each event. Evidence beyond kVerySharp gets no
// favour, since it comes mostly from silences that any timer explains.
constexpr double kSharp = 2.2, kVerySharp = 3.5;
constexpr float kClearlySturdier = 0.05f;  // a difference in favour
// A cue is near if most of an output's events follow it within kNear of their interval. But a delay
// that varies by under kLeastSpread of itself suggests two timetables and no cause, unless it is
// within kVeryNear.
constexpr double kNear = 0.4, kVeryNear = 0.05, kLeastSpread = 0.03;

// Falls from 1 with no events to 0 with many, and is a half at `plenty`.
double scarcity(double events, double plenty = 1000) { return plenty / (plenty + events); }

bool is_time_since_mark(const Dial& dial) {
  return dial.kind().unit == Unit::steps && dial.has(kRuns) && dial.has(kOfMark);
}

}  // namespace

Preferences::Preferences(const Circuit& circuit, const Regression& regression, const Tuning& tuning)
    : excused(circuit.outputs),
      circuit_(circuit),
      regression_(regression),
      tuning_(tuning),
      all_events_(static_cast<double>(regression.hits.size())),
      best_(circuit.outputs) {}

bool Preferences::is_foreign(const Dial& dial, std::size_t output) const {
  return dial.has(kOfMark) && !circuit_.same_source(dial.of, static_cast<int>(output));
}

double Preferences::wariness(double events) const {
  return 1 + tuning_.scarce_tolls * scarcity(events);
}

// The extra toll on a less robust clock, once an output has a sharp pace, cue or timetable. That
// clock would fit the training data a little better, but gains multiply, so it would suppress the
// event when the pace or the hour changes. Beside a pace, only the stream's own clocks are charged.
// Streams that last are exempt, since they do better with many timers.
double Preferences::frail_toll(const Timer& timer, std::size_t output) const {
  constexpr double kShowsAllChanges = 5000;  // events
  const Dial& dial = timer.dial;
  const auto [worth, favour] = best_[output];
  if (!dial.has(kRuns) || dial.has(kCued) || timer.phases() <= 2 ||
      circuit_.marks[output].partner >= 0 || dial.kind().favour + kClearlySturdier > favour) {
    return 0;
  }
  const bool own = circuit_.marks.size() == 1 || (dial.has(kOfMark) && !is_foreign(dial, output));
  if (!own && favour < kSturdyByItself) return 0;
  const double events = regression_.counts[output];
  return tuning_.frail_toll * std::clamp(worth - kSharp, 0.0, 1.0) * events *
         scarcity(events / regression_.shares[output], kShowsAllChanges);
}

// A row: what each output, and the gains in common, must pay.
Floats Preferences::tolls(const Candidate& candidate) const {
  const Timer &along = candidate.along->timer, &across = candidate.across->timer;
  Floats tolls(circuit_.width(), kBarred);
  const double for_foreign =
      tuning_.foreign_toll * maths::log(static_cast<double>(circuit_.marks.size()));
  const auto made_for = [](const Dial& dial) {
    return dial.has(kCued) && dial.has(kForetells) ? dial.of : -1;
  };
  const int only = std::max(made_for(along.dial), made_for(across.dial));
  const bool plain = is_time_since_mark(along.dial) && across.phases() == 1;
  // A clerk who deals with a thousand cases on one day is one piece of evidence about dates, and
  // not a thousand. So each row that reads a date pays for a batch, which chance alone could put
  // there.
  const auto reads_date = [](const Dial& dial) {
    return dial.has(kOnWall) && Wall::weekly_period(dial) == 0;
  };
  const double dated_rows = reads_date(along.dial) || reads_date(across.dial)
                                ? tuning_.batch_toll * static_cast<double>(candidate.rows())
                                : 0;
  // The more features there are, the less likely is each to matter.
  const auto for_given = [&](const Dial& dial) {
    if (!dial.has(kGiven) || dial.has(kHearsNone)) return 0.0;
    return tuning_.given_toll * maths::log(static_cast<double>(circuit_.examples->values.width()));
  };
  const double given = for_given(along.dial) + for_given(across.dial);
  double frailest = 0, batches = 0;
  for (std::size_t output = 0; output < circuit_.outputs; ++output) {
    if (excused[output] || (only >= 0 && std::cmp_not_equal(only, output))) continue;
    const double events = regression_.counts[output];
    const int foreign = is_foreign(along.dial, output) + is_foreign(across.dial, output);
    double toll = (tuning_.output_toll + foreign * for_foreign) * wariness(events);
    // A handful of events gives little evidence even for a true timer. So the time since the
    // stream's own event, or since a stimulus, gets a head start.
    if (plain && events > 1 && (!foreign || !circuit_.is_output(along.dial.of)))
      toll -= tuning_.trust / (events + 1);
    if (best_[output].worth > kSharp) {
      const double frail = std::max(frail_toll(along, output), frail_toll(across, output));
      toll += frail, frailest = std::max(frailest, frail);
    }
    const double batch = dated_rows * regression_.batches[output] * regression_.shares[output];
    batches += batch;
    tolls[output] = static_cast<float>(toll + batch + given);
  }
  if (circuit_.outputs >= kFewestSharing && std::ranges::count(excused, true) == 0) {
    tolls[circuit_.common()] = static_cast<float>(frailest + batches + given +
                                                  tuning_.common_toll * wariness(all_events_));
  }
  return tolls;
}

bool Preferences::comes_soon(const Timer& timer, const Totals& totals, std::size_t output) const {
  const std::size_t width = circuit_.width();
  double all = 0;
  for (std::size_t i = output; i < totals.events.size(); i += width) all += totals.events[i];
  // The reading that a share of the output's events are below, to the nearest edge.
  const auto quantile = [&](double share) {
    double left = share * all;
    for (std::size_t phase = 0; phase < timer.edges.size(); ++phase) {
      if ((left -= totals.events[phase * width + output]) <= 0) return timer.edges[phase];
    }
    return kNoReading;
  };
  constexpr double kFew = 0.1, kMost = 0.8;
  const double late = quantile(kMost), interval = circuit_.marks[output].interval;
  return late < kNear * interval &&
         (late < kVeryNear * interval || quantile(kFew) < (1 - kLeastSpread) * late);
}

bool Preferences::is_near_cue(const Contender& contender, std::size_t output) const {
  return contender.favours[output] == static_cast<float>(tuning_.near_cue_favour);
}

// Bursts alone give each row of a table on the calendar about half of their size in evidence. Such
// a table must wait until other timers have explained the bursts.
bool Preferences::may_be_bursts(const Candidate& candidate) const {
  const std::vector<float> worth = worths(candidate);
  for (std::size_t output = 0; output < worth.size(); ++output) {
    const double evidence = worth[output] * regression_.counts[output] / regression_.shares[output];
    const double burst = std::max(regression_.dispersions[output] - 1, 0.0);
    if (evidence > tuning_.burst_toll * burst * static_cast<double>(candidate.rows())) return false;
  }
  return true;
}

std::vector<float> Preferences::worths(const Candidate& candidate) const {
  const double common = candidate.evidences[circuit_.common()] / (all_events_ + 1);
  std::vector<float> found(circuit_.outputs);
  for (std::size_t output = 0; output < found.size(); ++output) {
    found[output] =
        static_cast<float>(common + candidate.evidences[output] / (regression_.counts[output] + 1));
  }
  return found;
}

void Preferences::judge(Contender& contender, const Totals& totals, std::size_t stride) const {
  const Timer& along = contender.along->timer;
  const bool pair = contender.across->timer.phases() > 1;
  const auto times = static_cast<float>(stride);
  Floats own_tolls = tolls(contender);
  for (float& toll : own_tolls) toll /= times;
  regression_.weigh(contender, totals, own_tolls);

  double evidence = contender.evidences[circuit_.common()], favoured = evidence;
  contender.favours.assign(circuit_.outputs, along.dial.kind().favour);
  for (std::size_t output = 0; output < circuit_.outputs; ++output) {
    const double own = contender.evidences[output];
    if (own == 0) continue;
    float& favour = contender.favours[output];
    if (!pair && is_time_since_mark(along.dial) && is_foreign(along.dial, output)) {
      // A stimulus that lasts cues by its start, since the event itself may be what stops it.
      const Mark& cue = circuit_.marks[along.dial.of];
      const bool lasts = cue.partner >= 0 && !circuit_.is_output(along.dial.of);
      if (lasts ? !cue.ends : comes_soon(along, totals, output)) {
        favour = static_cast<float>(tuning_.near_cue_favour);
      }
    }
    evidence += own;
    favoured += own + tuning_.favours * (favour - 1) *
                          std::min(own, kVerySharp * regression_.counts[output]);
  }
  const double price =
      tuning_.table_price * all_events_ +
      tuning_.row_price * static_cast<double>(contender.rows()) +
      tuning_.change_price * (contender.along->changes + contender.across->changes);
  if (stride > 1) {  // which only ranks them
    contender.merit = std::max(favoured * times - price, favoured / times);
    return;
  }
  const double toll = (pair ? tuning_.pair_toll : tuning_.table_toll) * wariness(all_events_);
  const bool pays =
      evidence > toll + (std::ranges::max(worths(contender)) < kRareWorth ? price : 0);
  contender.merit = pays ? std::max(favoured - toll - price, favoured * kRareWorth) : 0;
}

// With few events, a recruit's gains are shrunk, so that other timers which explain the same events
// share the work. That matters most to a stream that lasts, which one missed switch would leave
// stuck. A robust timer is not shrunk, since a second sharp one could only suppress its events.
Floats Preferences::admit(const Contender& recruit) {
  Floats taken(circuit_.width(), 1);
  const std::vector<float> worth = worths(recruit);
  for (std::size_t output = 0; output < circuit_.outputs; ++output) {
    if (worth[output] > best_[output].worth)
      best_[output] = {worth[output], recruit.favours[output]};
    const bool relied_on = circuit_.marks[output].partner >= 0
                               ? is_near_cue(recruit, output) && worth[output] > kVerySharp
                               : recruit.favours[output] > 1 || circuit_.marks.size() == 1;
    if (relied_on || recruit.along->timer.dial.has(kOnWall)) continue;
    taken[output] -=
        static_cast<float>(tuning_.left_to_others * scarcity(regression_.counts[output]));
  }
  return taken;
}

}  // namespace ltddm::timer_net
