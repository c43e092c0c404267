#include "timer_net/timers/cycle.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths.hpp"
#include "timer_net/lanes.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kMostLags = 512, kFewestLags = 16, kMostCycles = 12;
// Periods are first tried on lags of a few events, and then refined on ever longer ones.
constexpr std::size_t kReaches[] = {4, 16, 64};
constexpr int kTries = 96;
constexpr float kShortestPeriod = 8;  // steps
constexpr float kLeastFit = 0.25f;
// Periods are first tried from this many times shorter than the typical gap to as many times
// longer.
constexpr double kFirstRange = 3;
// After that, the range is what would shift the last lags by this share of a period.
constexpr double kLaterShift = 0.1;
constexpr float kMostTurns = 0x1p20f;  // beyond which a float has no fraction to speak of

constexpr int kBeatsInBar[] = {4, 6, 8, 12, 16, 24, 32, 48, 64};
constexpr std::size_t kEventsForBar = 12'000;
constexpr double kUnheard = 0.5;         // the prior count of each mark at each beat
constexpr double kLeastBarWorth = 0.05;  // in nats for each event

// Lags between events that are up to `reach` places apart, spread over the line.
Floats lags_of(const Past& past, std::span<const double> places, std::size_t reach) {
  const std::size_t pairs = places.size() * reach;
  Floats lags;
  for (std::size_t i = 0; i < pairs; i += (1 + pairs / kMostLags) | 1) {
    const std::size_t first = i / reach, second = first + 1 + i % reach;
    if (second < places.size() && places[second] - places[first] < past.longest) {
      lags.push_back(static_cast<float>(places[second] - places[first]));
    }
  }
  return lags;
}

// How near the lags are to whole numbers of periods: 1 if all are, and 0 by chance.
float fit_of(const Floats& lags, float period) {
  constexpr int W = 2;
  Lanes<W> sum{}, count{};
  for (std::size_t i = 0; i + kFloats<W> <= lags.size(); i += kFloats<W>) {
    const Lanes<W> turns = clamped(load<W>(&lags[i]) * (1 / period), 0, kMostTurns);
    const Lanes<W> whole = (turns + kWholeRounder) - kWholeRounder;
    const Lanes<W> off = turns > whole ? turns - whole : whole - turns;
    sum += whole > 0 ? 1 - 4 * off : 0;
    count += whole > 0 ? Lanes<W>{} + 1 : 0;
  }
  return (sum[0] + sum[1] + sum[2] + sum[3]) /
         (count[0] + count[1] + count[2] + count[3] + kFewestLags);
}

struct Round {
  float fit = 0, period = 0;
};

// Events that keep to a period keep to a half or a third of it too, which says less.
Round longest_like(Round found, const Floats& lags, double most) {
  constexpr float kAboutAsWell = 0.6f;
  Round longest = found;
  for (float period = 2 * found.period; found.fit > 0 && period <= most; period += found.period) {
    if (const float fit = fit_of(lags, period); fit > kAboutAsWell * found.fit) {
      longest = {fit, period};
    }
  }
  return longest;
}

Round best_cycle(const Past& past, std::span<const double> places, double typical) {
  Round best{0, static_cast<float>(typical)};
  double range = kFirstRange;
  for (const std::size_t reach : kReaches) {
    const Floats lags = lags_of(past, places, reach);
    const double factor = maths::exp(2 * maths::log(range) / kTries);
    Round found;
    double period = best.period / range;
    for (int i = 0; i <= kTries; ++i, period *= factor) {
      const float fit = period < kShortestPeriod ? 0 : fit_of(lags, static_cast<float>(period));
      if (fit > found.fit) found = {fit, static_cast<float>(period)};
    }
    if (reach == kReaches[0]) found = longest_like(found, lags, typical * kFirstRange);
    // The phase may slip now and then. That spoils the long lags, but the loop recovers from it.
    if (found.fit < kLeastFit) break;
    best = {best.fit > 0 ? best.fit : found.fit, found.period};
    range = 1 + kLaterShift / static_cast<double>(reach);
  }
  // The calendar tells all that a cycle of whole days would, and stays right when the clocks
  // change.
  constexpr double kNearlyWhole = 0.03;
  const double days = best.period * past.calendar.step / kDay;
  const bool daily = std::abs(days - std::round(days)) < kNearlyWhole * std::min(days, 1.0);
  return past.calendar.zone.dated && daily ? Round{} : best;
}

// Learns a pattern while a bar follows it, and gives the nats that it saved on each event, which is
// scored before it is learned.
double learn_pattern(const Dial& dial, const Past& past, std::vector<float>& pattern) {
  const std::size_t beats = dial.of, marks = past.hearing.marks.size();
  std::vector<double> counts(marks * beats, kUnheard), totals(marks, kUnheard);  // for each beat
  pattern.assign(counts.size(), static_cast<float>(maths::log(kUnheard)));
  double saved = 0;
  std::size_t events = 0;
  for (const Track& track : past.tracks) {
    Cycle::Bar bar{dial};
    for (const auto [at, mark] : track.events) {
      if (events == kEventsForBar) break;
      const auto step = static_cast<double>(at);
      const auto row = std::span(pattern).subspan(mark * beats, beats);
      const auto expected = static_cast<std::size_t>(bar.read(step).origin);
      if (expected < beats) saved += row[expected] - maths::log(totals[mark]);
      bar.hear(step, row);
      const auto place = static_cast<std::size_t>(bar.read(step).origin);
      row[place] = static_cast<float>(maths::log(++counts[mark * beats + place]));
      totals[mark] += 1 / static_cast<double>(beats);
      ++events;
    }
  }
  return saved / static_cast<double>(events);
}

// It also stores the bar's pattern in the hearing.
void find_bar(const Past& past, float beat, std::vector<Timer>& found) {
  Dial best;
  double most = kLeastBarWorth;
  for (const int beats : kBeatsInBar) {
    const Dial dial{Cycle::kNumber, Cycle::kBar, beats, beat};
    std::vector<float> pattern;
    const double worth = learn_pattern(dial, past, pattern);
    if (worth <= most) continue;
    most = worth, best = dial;
    past.hearing.pattern = std::make_shared<const std::vector<float>>(std::move(pattern));
  }
  if (best != Dial{}) found.push_back({best});
}

}  // namespace

void Cycle::search(const Past& past, std::vector<Timer>& found) {
  std::vector<std::pair<float, Dial>> all;
  for (int mark = 0; mark < past.named; ++mark) {
    const auto [fit, period] = best_cycle(past, past.line[mark], past.hearing.marks[mark].interval);
    if (fit > 0) all.push_back({-fit, {kNumber, kCycle, mark, period}});
  }
  std::ranges::sort(all);
  all.resize(std::min(all.size(), kMostCycles));
  for (const auto& [fit, dial] : all) found.push_back({dial});
  if (past.hearing.marks.size() == 1) return;
  if (const auto [fit, period] = best_cycle(past, past.line.back(), past.hearing.gap); fit > 0) {
    found.push_back({{kNumber, kBeat, 0, period}});
    find_bar(past, period, found);
  }
}

bool Cycle::can_read(const Dial& dial, const Hearing& hearing) {
  const std::size_t cells = hearing.pattern ? hearing.pattern->size() : 0;
  return dial.period >= 2 && (dial.form != kBar || (dial.of > 0 && dial.of <= Bar::kMostBeats &&
                                                    cells == dial.of * hearing.marks.size()));
}

int Cycle::add(const Dial& dial, const Hearing& hearing) {
  if (dial.form != kBar) return part_for(locks_, dial);
  pattern_ = hearing.pattern;
  return part_for(bars_, dial);
}

void Cycle::note(const Heard& heard, const Recent&) {
  for (Lock& lock : locks_) {
    if (lock.dial.form == kBeat || lock.dial.of == heard.mark) lock.hear(heard.step);
  }
  for (Bar& bar : bars_) {
    bar.hear(heard.step, std::span(*pattern_).subspan(heard.mark * bar.dial.of));
  }
}

// An event's weight falls as its error grows beside the usual one, so outliers and events between
// the beats do not drag the phase. A run of large errors raises the usual one, so a slip is made
// up.
void Cycle::Lock::hear(double step) {
  // The share of an event's error by which the phase moves. A beat hears many more events.
  constexpr double kSpeed = 0.4, kBeatSpeed = 0.15;
  constexpr double kReach = 1.3;  // an error of this many usual ones pulls half as hard
  constexpr double kUsualSpeed = 0.25;
  constexpr double kLeastError = 0.25;  // in steps, which rounding alone gives
  const double period = dial.period;
  if (step - origin >= kCoasted * period) origin = step, heard = 0, usual = period / 8;
  const double more = turns_to(step);
  turns += more;
  origin += period * more;
  const double off = step - origin, size = std::abs(off), odd = size / (kReach * usual);
  const double speed = std::max(1 / ++heard, dial.form == kCycle ? kSpeed : kBeatSpeed);
  origin += std::copysign(std::min(size, period / 2 - size), off) * speed / (1 + odd * odd);
  usual += kUsualSpeed * (std::min(size, 2 * usual) + kLeastError - usual);
}

double Cycle::Lock::turns_to(double step) const {
  return std::floor((step - origin) / dial.period + 0.5);
}

Reading Cycle::Lock::read(double step) const {
  const double beat = origin + dial.period * turns_to(step);
  if (!(beat - origin < kCoasted * dial.period)) return kNotYet;
  return {beat, 1, std::max(std::ceil(beat + dial.period / 2.), step + 1)};
}

void Cycle::Bar::hear(double step, std::span<const float> pattern) {
  constexpr float kKept = 0.995f;  // of a fit, at each mark
  if (beat.read(step).origin == -kNever) fits.fill(0);
  beat.hear(step);
  const int beats = dial.of, counted = count(step), wraps = beats - counted;
  for (int i = 0; i < wraps; ++i) fits[i] = kKept * fits[i] + pattern[counted + i];
  for (int i = wraps; i < beats; ++i) fits[i] = kKept * fits[i] + pattern[i - wraps];
  shift = static_cast<int>(std::max_element(fits.data(), fits.data() + beats) - fits.data());
}

int Cycle::Bar::count(double step) const {
  const double number = beat.turns + beat.turns_to(step);
  return static_cast<int>(number - dial.of * std::floor(number / dial.of));
}

Reading Cycle::Bar::read(double step) const {
  const Reading nearest = beat.read(step);
  const int place = nearest.origin == -kNever ? dial.of : (count(step) + shift) % dial.of;
  return {static_cast<double>(place), 0, nearest.until};
}

}  // namespace ltddm::timer_net
