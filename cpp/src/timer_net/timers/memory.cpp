#include "timer_net/timers/memory.hpp"

#include <chrono>

#include "base/maths.hpp"
#include "base/order.hpp"

namespace ltddm::timer_net {
namespace {

constexpr float kShareSpeeds[] = {0.25f, 0.04f};
constexpr double kHabitSpeed = 0.1;
constexpr float kLeastShare = 1e-20f;  // keeps a fading share from becoming denormal
constexpr double kMostDays = 1e6;      // from 1970: the calendar stands still beyond

// Several timers may read one dial.
template <class Part>
void add_once(std::vector<Part>& parts, Dial dial) {
  if (std::ranges::count(parts, dial, &Part::dial) == 0) parts.push_back(Part{dial});
}

}  // namespace

Memory::Memory(const Circuit& circuit, std::span<const Timer> timers, double begin)
    : begin_(begin) {
  for (const Mark& mark : circuit.marks) {
    traces_.push_back(
        {mark.partner, mark.ends, mark.interval, mark.interval, mark.span, maths::log(mark.gap)});
  }
  steps_.fill(-kNever);
  steps_[0] = begin;
  latest_.fill(static_cast<int>(traces_.size()));  // the start counts as a mark of its own
  log_gaps_.fill(earlier_gap_ = maths::log(circuit.gap));
  const auto add_pace = [&](int& place, double typical) {
    if (place >= 0) return;
    place = static_cast<int>(paces_.size());
    paces_.push_back({static_cast<float>(typical)});
  };
  for (const Timer& timer : timers) {
    const Reads reads = timer.dial.reads;
    const int of = timer.dial.of;
    if (reads == Reads::kCycle || reads == Reads::kBeat) add_once(cycles_, timer.dial);
    if (reads == Reads::kBar) add_once(bars_, timer.dial), pattern_ = circuit.pattern;
    if (reads == Reads::kDelay) add_once(queues_, timer.dial);
    if (reads == Reads::kLag) add_once(lags_, timer.dial);
    if (reads == Reads::kTotal) add_once(totals_, timer.dial);
    if (reads == Reads::kBacklog) add_once(backlogs_, timer.dial);
    if (reads == Reads::kSinceCrowd) add_once(crowds_, timer.dial);
    if (reads == Reads::kPace) add_pace(traces_[of].pace, traces_[of].interval);
    if (reads == Reads::kSpanPace) add_pace(traces_[of].span_pace, traces_[of].span);
    if (reads == Reads::kShare || reads == Reads::kSlowShare) shares_.resize(2 * traces_.size());
    averages_ |= reads == Reads::kBurst || reads == Reads::kHabit || reads == Reads::kGap ||
                 reads == Reads::kEarlierGap || reads == Reads::kHabitGap;
    echoes_ |= timer.dial.reads_echo();
  }
  if (echoes_) echo_ = Echo(traces_.size(), circuit.gap);
}

bool Memory::can_read(Dial dial, std::span<const Mark> marks) {
  switch (dial.reads) {
    case Reads::kBurst:
    case Reads::kGap:
      return dial.of < std::ssize(kGapSpeeds);
    case Reads::kCycle:
    case Reads::kBeat:
      return dial.of < std::ssize(marks) && dial.period >= 2;
    case Reads::kBar:
      return dial.of > 0 && dial.of <= Bar::kMostBeats && dial.period >= 2;
    case Reads::kSinceCrowd:
      return dial.period > 0;
    case Reads::kSinceEarlier:
      return dial.of < kStepsKept;
    case Reads::kLatest:
      return dial.of < kLatestKept;
    case Reads::kSpanPace:
    case Reads::kSpan:
    case Reads::kState:
      return dial.of < std::ssize(marks) && marks[dial.of].partner >= 0;
    default:
      return dial.of < std::ssize(marks);
  }
}

void Memory::Pace::learn(double length) {
  simd::dispatch([&]<int W>() {
    history.push<W>(static_cast<float>(std::max(length, 1.0)));
    proposal = committee.next<W>(history);
  });
}

void Memory::Pace::fields(auto& io) {
  io("memory.proposal", proposal, intervals::kShortest, intervals::kLongest);
  history.fields(io);
  committee.fields(io, history);
}

void Memory::Crowd::hear(double step) {
  constexpr double kFaded = -40;  // a log that is lost in rounding beside that of 1
  const double left = maths::exp(std::max((origin - step) / dial.period, kFaded));
  origin = step + dial.period * maths::log(1 + left);
}

void Memory::note(double step, int mark) {
  Trace& own = traces_[mark];
  for (auto& [dial, pace] : lags_) {
    const double cued = last(dial.cue);
    if (dial.of == mark && own.last <= cued && cued > -kNever && cued < step) {
      pace.learn(step - cued);
    }
  }
  if (own.last > -kNever) {
    own.earlier_interval = std::exchange(own.interval, step - own.last);
    if (own.pace >= 0) paces_[own.pace].learn(own.interval);
  }
  if (own.partner >= 0 && traces_[own.partner].last > -kNever) {
    own.span = step - traces_[own.partner].last;
    if (own.span_pace >= 0) paces_[own.span_pace].learn(own.span);
  }
  if (own.partner >= 0) traces_[own.partner].held += step - waits_since(mark);
  own.last = step;
  ++own.count, ++count_;

  if (averages_ && step > steps_[0]) {
    const double log_gap = maths::log(step - steps_[0]);
    earlier_gap_ = log_gaps_[0];
    for (std::size_t i = 0; i < log_gaps_.size(); ++i) {
      log_gaps_[i] += kGapSpeeds[i] * (log_gap - log_gaps_[i]);
    }
    if (latest_[0] < std::ssize(traces_)) {
      Trace& before = traces_[latest_[0]];
      before.habit += kHabitSpeed * (log_gap - before.log_gap - before.habit);
    }
  }
  if (step > steps_[0]) put_first(steps_, step);
  put_first(latest_, mark);
  for (std::size_t speed = 0; speed < 2 && !shares_.empty(); ++speed) {
    const float pace = kShareSpeeds[speed];
    const std::span shares(&shares_[speed * traces_.size()], traces_.size());
    for (float& share : shares) share = share > kLeastShare ? share * (1 - pace) : 0;
    shares[mark] += pace;
  }
  for (Cycle& cycle : cycles_) {
    if (cycle.dial.reads == Reads::kBeat || cycle.dial.of == mark) cycle.hear(step);
  }
  for (Bar& bar : bars_) bar.hear(step, std::span(*pattern_).subspan(mark * bar.dial.of));
  for (Queue& queue : queues_) queue.note(step, mark);
  for (Total& total : totals_) {
    if (total.dial.of == (own.partner < 0 ? mark : own.partner)) total.before = sum_of(total.dial);
  }
  for (Backlog& backlog : backlogs_) backlog.note(step, mark);
  for (Crowd& crowd : crowds_) crowd.hear(step);
  if (echoes_) echo_.note(step, mark);
}

double Memory::total(Term term, double step) const {
  if (term.mark < 0) return step - begin_;
  const Trace& own = traces_[term.mark];
  if (term.counted) return own.count;
  return own.held + (awaits(term.mark) ? 0 : step - std::max(own.last, begin_));
}

// As of the latest mark, so that a reading does not depend on when it is taken.
double Memory::sum_of(const Dial& dial) const {
  double sum = 0;
  for (const Term term : dial.terms) sum += term.weight * total(term, steps_[0]);
  return sum;
}

Reading Memory::read_total(const Dial& dial) const {
  const double sum = sum_of(dial) - std::ranges::find(totals_, dial, &Total::dial)->before;
  double rate = 0;
  for (const auto [mark, counted, weight] : dial.terms) {
    if (mark < 0 || !(counted || awaits(mark))) rate += weight;
  }
  return rate > 0 ? Reading{steps_[0] - sum / rate, 1 / rate} : Reading{sum};
}

[[gnu::noinline]] Reading Memory::read(const Dial& dial, double step) const {
  const int of = dial.of;
  switch (dial.reads) {
    case Reads::kNothing:
      return {0};
    case Reads::kSince:
      return {traces_[of].last, 1};
    case Reads::kSinceAny:
      return {steps_[0], 1};
    case Reads::kSinceEarlier:
      return {steps_[of], 1};
    case Reads::kBurst:
      return {steps_[0], maths::exp(log_gaps_[of])};
    case Reads::kPace:
      return {std::max(traces_[of].last, begin_), paces_[traces_[of].pace].proposal};
    case Reads::kSpanPace:
      return {waits_since(of), paces_[traces_[of].span_pace].proposal};
    case Reads::kHabit:
      if (latest_[0] == std::ssize(traces_)) return {steps_[0], maths::exp(log_gaps_[0])};
      return {steps_[0], maths::exp(traces_[latest_[0]].log_gap + traces_[latest_[0]].habit)};
    case Reads::kHabitGap:
      return {latest_[0] == std::ssize(traces_) ? 0 : traces_[latest_[0]].habit};
    case Reads::kEcho:
      return echo_.read(of, 1, step);
    case Reads::kSecondEcho:
      return echo_.read(of, 2, step);
    case Reads::kCycle:
    case Reads::kBeat:
      return std::ranges::find(cycles_, dial, &Cycle::dial)->read(step);
    case Reads::kBar:
      return std::ranges::find(bars_, dial, &Bar::dial)->read(step);
    case Reads::kDelay:
      return std::ranges::find(queues_, dial, &Queue::dial)->read(step);
    case Reads::kLag: {
      const Pace& pace = std::ranges::find(lags_, dial, &Lag::dial)->pace;
      const bool open = pace.history.count > 0 && last(of) <= last(dial.cue);
      return {open ? last(dial.cue) : -kNever, pace.proposal};
    }
    case Reads::kTotal:
      return read_total(dial);
    case Reads::kSameTime:
      return read_same_time(of, step);
    case Reads::kAge:
      return {0, 1};
    case Reads::kTimeOfDay:
    case Reads::kTimeOfHour:
    case Reads::kWeekday:
    case Reads::kDayOfMonth:
    case Reads::kDaysLeft:
      return read_calendar(dial.reads, step);
    case Reads::kLatest:
      return {static_cast<double>(latest_[of])};
    case Reads::kGap:
      return {log_gaps_[of]};
    case Reads::kEarlierGap:
      return {earlier_gap_};
    case Reads::kCount:
      return {count_};
    case Reads::kCountOf:
      return {traces_[of].count};
    case Reads::kShare:
      return {shares_[of]};
    case Reads::kSlowShare:
      return {shares_[traces_.size() + of]};
    case Reads::kInterval:
      return {traces_[of].interval};
    case Reads::kEarlierInterval:
      return {traces_[of].earlier_interval};
    case Reads::kSpan:
      return {traces_[of].span};
    case Reads::kState:
      return {awaits(of) ? 0. : 1.};
    case Reads::kBacklog:
      return std::ranges::find(backlogs_, dial, &Backlog::dial)->read(step);
    case Reads::kSinceCrowd:
      return {std::ranges::find(crowds_, dial, &Crowd::dial)->origin, 1};
    case Reads::kEchoMatch:
      return {echo_.match()};
    case Reads::kEchoHits:
      return {echo_.hits(of)};
  }
  return {0};
}

// A reading holds until the hour or day ends, or the zone's offset changes.
Reading Memory::read_calendar(Reads reads, double step) const {
  const Calendar& calendar = *calendar_;
  const auto step_of = [&](double time) {
    return (time - calendar.origin) / calendar.step - first_;
  };
  // The middle of the step is clear of any rounding at midnight.
  const double time = calendar.origin + (first_ + step + 0.5) * calendar.step;
  if (!(std::abs(time) < kMostDays * kDay)) return {0};
  const double offset = calendar.zone.offset(time);
  const double period = reads == Reads::kTimeOfHour ? kHour : kDay;
  const double periods = std::floor((time + offset) / period), begin = periods * period - offset;
  const auto change = std::ranges::upper_bound(calendar.zone.changes, time);
  const double end =
      std::min(begin + period, change == calendar.zone.changes.end() ? kNever : *change);
  const double until = std::max(std::ceil(step_of(end) - 0.5), step + 1);
  if (reads == Reads::kTimeOfDay || reads == Reads::kTimeOfHour) {
    return {step_of(begin), 1 / calendar.step, until};
  }
  using namespace std::chrono;
  const sys_days today{days(static_cast<int>(periods))};
  const year_month_day date(today);
  const unsigned last_day{(date.year() / date.month() / std::chrono::last).day()};
  const unsigned day = reads == Reads::kWeekday      ? weekday(today).iso_encoding()
                       : reads == Reads::kDayOfMonth ? unsigned{date.day()}
                                                     : last_day - unsigned{date.day()};
  return {static_cast<double>(day), 0, until};
}

// It turns over half a day from that time.
Reading Memory::read_same_time(int mark, double step) const {
  const double then = last(mark), day = kDay / calendar_->step;
  if (then == -kNever) return {-kNever, 1};
  const Reading today = read_calendar(Reads::kTimeOfDay, step);
  const double same = today.origin + (then - read_calendar(Reads::kTimeOfDay, then).origin);
  const double nearest = same + day * std::floor((step - same) / day + 0.5);
  return {nearest, 1, std::min(std::max(std::ceil(nearest + day / 2), step + 1), today.until)};
}

template <class Io>
void Memory::fields(Io& io) {
  constexpr double kMost = 2. * kMaxSteps;
  for (Trace& trace : traces_) {
    io("memory.last", trace.last, -kNever, kMost);
    io("memory.habit", trace.habit, -100, 100);
    io("memory.count", trace.count, 0, kMost);
    io("memory.held", trace.held, -1, kMost);
    for (double* length : {&trace.interval, &trace.earlier_interval, &trace.span}) {
      io("memory.lengths", *length, 0, kMost);
    }
  }
  io("memory.steps", steps_, -kNever, kMost);
  io.require(steps_[0] >= 0);
  io("memory.count_of_all", count_, 0, kNever);
  io("memory.latest", latest_, 0, static_cast<double>(traces_.size()));
  io("memory.log_gaps", log_gaps_, -1, 100);
  io("memory.earlier_gap", earlier_gap_, -1, 100);
  io("memory.shares", shares_, 0, 2);
  for (Pace& pace : paces_) pace.fields(io);
  for (Lag& lag : lags_) lag.pace.fields(io);
  for (Cycle& cycle : cycles_) cycle.fields(io);
  for (Bar& bar : bars_) bar.fields(io);
  for (Queue& queue : queues_) queue.fields(io);
  for (Crowd& crowd : crowds_) io("memory.crowd", crowd.origin, -kNever, kNever);
  for (Total& total : totals_) io("memory.total", total.before, -kNever, kNever);
  for (Backlog& backlog : backlogs_) backlog.fields(io);
  if (echoes_) echo_.fields(io);
}

template void Memory::fields(FieldWriter&);
template void Memory::fields(FieldReader&);

}  // namespace ltddm::timer_net
