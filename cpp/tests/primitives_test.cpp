// What each kind of dial reads, against a slow definition that goes over the whole past each time.
#include <ctime>
#include <map>
#include <set>

#include "check.hpp"
#include "timer_net_oracle.hpp"

namespace ltddm::timer_net {
namespace {

using Events = std::vector<Event>;
using Numbers = std::vector<double>;

// The end and the start of a stream that lasts, and two streams of instants.
constexpr int kEnd = 0, kStart = 1, kTick = 2, kTock = 3, kMarks = 4, kAny = -1;

Hearing four_marks(double gap = 3) {
  return {{{0, true, kStart, 2, 21, 9},
           {0, false, kEnd, 3, 22, 12, 1 << kTock},
           {1, false, -1, 4, 8, 8},
           {2, false, -1, 5, 11, 11}},
          kMarks,
          gap,
          {}};
}

// Many share a step, and there is a silence in the middle.
Events random_events(Step length, std::uint64_t seed) {
  Random random(seed, 0);
  Events events;
  bool on = false;
  for (Step step = 3; step < length; step += step == length / 2 ? 50 : 1) {
    const double chance = random.chance(0.3) ? 0.4 : 0.02;
    if (random.chance(chance)) events.push_back({step, (on = !on) ? kStart : kEnd});
    for (const int mark : {kTick, kTock}) {
      if (random.chance(chance)) events.push_back({step, mark});
    }
  }
  return events;
}

// The events so far, at the step at which a dial is read.
struct Seen {
  Numbers steps_of(int mark) const {
    Numbers steps;
    for (const Event& event : events) {
      if (mark == kAny || event.mark == mark) steps.push_back(event.step);
    }
    return steps;
  }

  double last(int mark) const {
    for (std::size_t i = events.size(); i-- > 0;) {
      if (mark == kAny || events[i].mark == mark) return events[i].step;
    }
    return -kNever;
  }

  // The start counts as one.
  Numbers steps_with_marks() const {
    Numbers steps{0};
    for (const Event& event : events) {
      if (event.step > steps.back()) steps.push_back(event.step);
    }
    return steps;
  }

  // To each event of `mark` from the latest of `since` before it.
  Numbers lengths(int since, int mark) const {
    Numbers all;
    for (std::size_t i = 0; i < events.size(); ++i) {
      const double then = events[i].mark == mark ? before(i).last(since) : -kNever;
      if (then > -kNever) all.push_back(events[i].step - then);
    }
    return all;
  }

  Seen before(std::size_t event) const { return {hearing, events.first(event), now}; }

  const Hearing& hearing;
  std::span<const Event> events;
  double now;
};

double from_end(const Numbers& numbers, std::size_t back, double otherwise) {
  return back < numbers.size() ? numbers[numbers.size() - 1 - back] : otherwise;
}

double modulo(double value, double period) { return value - period * std::floor(value / period); }

std::set<std::string> compared;  // the names of the kinds

struct Trial {
  Hearing hearing;
  Events events;
  Step length, from = 0;  // of the steps at which readings are compared
  Calendar calendar{};
  Step first = 0;
  Details details{};
};

// Each dial is read at each step and after each event. So that it is also read as the engine does,
// a reading is held until it has run out or the dial hears a mark. Infinity is no reading.
void compare(const Trial& trial, const std::vector<Dial>& dials,
             const std::function<double(const Dial&, const Seen&)>& defined) {
  std::vector<Timer> timers;
  for (const Dial& dial : dials) {
    CHECK(can_read(dial, trial.hearing));
    timers.push_back({dial});
  }
  Memory memory(trial.hearing, timers);
  memory.place(trial.calendar, trial.first);
  memory.supply = {&trial.details};
  std::vector<Reading> held(dials.size(), {0, 0, -kNever});
  std::size_t noted = 0;
  const auto read_all = [&](double step) {
    const Seen seen{trial.hearing, std::span(trial.events).first(noted), step};
    for (std::size_t i = 0; i < dials.size() && step >= trial.from; ++i) {
      const Reading fresh = memory.read(i, dials[i], step);
      if (step >= held[i].until) held[i] = fresh;
      const double right = defined(dials[i], seen);
      for (const Reading& reading : {fresh, held[i]}) {
        const double found = value_of(reading, step);
        const bool same = right == kNever ? found == kNever : near(found, right, 1e-5);
        if (!same) {
          std::fprintf(stderr, "%s of %d at step %g reads %g, not %g\n", dials[i].kind().name,
                       dials[i].of, step, found, right);
        }
        CHECK(same && reading.until > step);
      }
    }
  };
  for (Step step = 0; step < trial.length; ++step) {
    read_all(step);
    while (noted < trial.events.size() && trial.events[noted].step == step) {
      const int mark = trial.events[noted++].mark;
      memory.note(step, mark);
      for (std::size_t i = 0; i < dials.size(); ++i) {
        if (dials[i].hears(trial.hearing, mark)) held[i].until = -kNever;
      }
      read_all(step);
    }
  }
  for (const Dial& dial : dials) compared.insert(dial.kind().name);
}

// Each of these forms with each of these as its `of`.
template <class Primitive>
void add(std::vector<Dial>& dials, std::initializer_list<int> forms,
         std::initializer_list<int> each_of = {0}) {
  for (const int form : forms) {
    for (const int of : each_of) dials.push_back({Primitive::kNumber, form, of});
  }
}

void clocks_read_as_defined(const Trial& trial) {
  std::vector<Dial> dials{{Clock::kNumber, Clock::kSinceCrowd, 0, 1.5f},
                          {Clock::kNumber, Clock::kSinceCrowd, 0, 20}};
  add<Clock>(dials, {Clock::kNothing, Clock::kSinceAny, Clock::kAge});
  add<Clock>(dials, {Clock::kSince, Clock::kRest}, {kEnd, kStart, kTock});
  dials.push_back({Clock::kNumber, Clock::kMeanGap, 0, 7.5f});
  add<Clock>(dials, {Clock::kSinceEarlier}, {1, 4, 16});
  compare(trial, dials, [](const Dial& dial, const Seen& seen) -> double {
    switch (dial.form) {
      case Clock::kNothing:
        return 0;
      case Clock::kMeanGap:
        return (seen.now / dial.period + 1) / (std::max<double>(seen.events.size(), 1) - 0.5);
      case Clock::kAge:
        return seen.now;
      case Clock::kSince:
      case Clock::kRest:
        return seen.now - seen.last(dial.of);
      case Clock::kSinceCrowd: {
        double count = 0;
        for (const Event& event : seen.events)
          count += std::exp((event.step - seen.now) / dial.period);
        return -dial.period * std::log(count);
      }
      default:
        return seen.now - from_end(seen.steps_with_marks(), dial.of, -kNever);
    }
  });
}

void the_latest_marks_read_as_defined(const Trial& trial) {
  std::vector<Dial> dials{Latest::in_step()};
  add<Latest>(dials, {Latest::kLatest}, {0, 1, 2});
  compare(trial, dials, [](const Dial& dial, const Seen& seen) {
    if (dial.of >= std::ssize(seen.events)) return kMarks;
    const Event event = seen.events.rbegin()[dial.of];
    return dial.form == Latest::kLatest || event.step == seen.now ? event.mark : kMarks;
  });
}

// What the committee, which has its own tests, proposes after some lengths.
double proposal(const Numbers& lengths, double at_first) {
  static std::map<Numbers, float> known;
  if (lengths.empty()) return at_first;
  if (!known.contains(lengths)) {
    Length::Pace pace{};
    for (const double length : lengths) pace.learn(length);
    known[lengths] = pace.proposal;
  }
  return known[lengths];
}

double length_by_definition(const Dial& dial, const Seen& seen) {
  constexpr double kSpeeds[] = {1, 0.3, 0.08, 0.02}, kHabitSpeed = 0.1;
  const Mark& mark = seen.hearing.marks[dial.of];
  const int latest = seen.events.empty() ? kAny : seen.events.back().mark;
  const double silence = seen.now - std::max(seen.last(kAny), 0.0);
  // The logs of the gaps between steps with marks, or of those that came right after one mark.
  const auto log_gaps = [&](int after) {
    Numbers logs;
    for (Event before{0, kAny}; const Event& event : seen.events) {
      if (event.step > before.step && (after == kAny || before.mark == after)) {
        logs.push_back(std::log(event.step - before.step));
      }
      before = event;
    }
    return logs;
  };
  const auto typical = [&](int after) {
    return std::log(after == kAny ? seen.hearing.gap : seen.hearing.marks[after].gap);
  };
  const auto average = [&](int after, double speed) {
    double mean = typical(after);
    for (const double log : log_gaps(after)) mean = (1 - speed) * mean + speed * log;
    return mean;
  };
  switch (dial.form) {
    case Length::kGap:
      return average(kAny, kSpeeds[dial.of]);
    case Length::kEarlierGap:
      return from_end(log_gaps(kAny), 1, typical(kAny));
    case Length::kHabitGap:
      return average(latest, kHabitSpeed) - typical(latest);
    case Length::kInterval:
      return from_end(seen.lengths(dial.of, dial.of), 0, mark.interval);
    case Length::kEarlierInterval:
      return from_end(seen.lengths(dial.of, dial.of), 1, mark.interval);
    case Length::kSpan:
      return from_end(seen.lengths(mark.partner, dial.of), 0, mark.span);
    case Length::kBurst:
      return silence / std::exp(average(kAny, kSpeeds[dial.of]));
    case Length::kHabit:
      return silence / std::exp(average(latest, kHabitSpeed));
    case Length::kPace:
      return (seen.now - std::max(seen.last(dial.of), 0.0)) /
             proposal(seen.lengths(dial.of, dial.of), mark.interval);
    case Length::kSpanPace:
      return (seen.now - std::max(seen.last(mark.partner), 0.0)) /
             proposal(seen.lengths(mark.partner, dial.of), mark.span);
    default: {  // a cue is answered by the first event in a later step
      Numbers delays;
      double open = -kNever;
      for (const Event& event : seen.events) {
        if (event.mark == dial.cue) open = event.step;
        if (event.mark != dial.of || open == -kNever || open == event.step) continue;
        delays.push_back(event.step - std::exchange(open, -kNever));
      }
      return delays.empty() ? kNever : (seen.now - open) / proposal(delays, 0);
    }
  }
}

void lengths_read_as_defined(const Trial& trial) {
  std::vector<Dial> dials{{Length::kNumber, Length::kLag, kTock, 0, kStart},
                          {Length::kNumber, Length::kLag, kTick, 0, kTock}};
  add<Length>(dials, {Length::kGap, Length::kBurst}, {0, 1, 2, 3});
  add<Length>(dials, {Length::kEarlierGap, Length::kHabitGap, Length::kHabit});
  add<Length>(dials, {Length::kInterval, Length::kEarlierInterval, Length::kPace}, {kEnd, kTick});
  add<Length>(dials, {Length::kSpan, Length::kSpanPace}, {kEnd, kStart});
  compare(trial, dials, length_by_definition);
}

double backlog_by_definition(const Dial& dial, const Seen& seen) {
  double cues = 0, since = 0;
  auto event = seen.events.begin();
  for (double step = 0; step <= seen.now; ++step) {
    if (cues > 0 && step - since > dial.slack) --cues, since = step;
    for (; event != seen.events.end() && event->step == step; ++event) {
      if (cues == 0) since = step;
      if (event->mark == dial.cue && cues < dial.period) ++cues;
      if (event->mark == dial.of && cues > 0) --cues;
    }
  }
  return cues;
}

double total_by_definition(const Dial& dial, const Seen& seen) {
  double sum = 0;
  int state = kEnd;  // the mark that began it
  auto event = seen.events.begin();
  for (double step = 0; step <= seen.now; ++step) {
    for (const Term& term : dial.terms) {
      if (step > 0 && !term.counted && (term.mark < 0 || term.mark == state)) sum += term.weight;
    }
    for (; event != seen.events.end() && event->step == step; ++event) {
      for (const Term& term : dial.terms)
        sum += term.counted && term.mark == event->mark ? term.weight : 0;
      if (event->mark <= kStart) state = event->mark;
      if (event->mark == seen.hearing.following(dial.of)) sum = 0;
    }
  }
  return sum;
}

// Steady lengths keep to their usual pace through jitter and nights, and still follow a real
// change.
void a_pace_lets_pauses_and_jitter_go_by() {
  Length::Pace pace{{}, 100};
  pace.pause = 1600, pace.jitter = 5, pace.usual = 100;
  Random random(0, 0);
  for (int i = 0; i < 300; ++i) {
    pace.learn(i % 50 >= 47 ? 50'000 : 92 + 16 * random.uniform());
    CHECK(i < 20 || std::abs(pace.proposal - 100) < 6);
  }
  for (int i = 0; i < 10; ++i) pace.learn(5000);
  CHECK(near(pace.proposal, 5000, 0.01));
}

void counters_read_as_defined(const Trial& trial) {
  const auto total = [](int of, std::array<Term, kMostTerms> terms) {
    return Dial{Counter::kNumber, Counter::kTotal, of, 10, 0, 0, 0, terms};
  };
  std::vector<Dial> dials{Counter::state(kStart),
                          Counter::excluding(kStart),
                          {Counter::kNumber, Counter::kBacklog, kTock, 3, kTick, 12.5f},
                          {Counter::kNumber, Counter::kBacklog, kEnd, 1, kTock, 1000},
                          total(kTock, {{{kStart, false, 2}, {kTick, true, 1.5f}}}),
                          total(kTick, {{{kEnd, false, 1}}}),
                          total(kEnd, {{{kTock, true, 3}, {-1, false, 0.25f}}})};
  add<Counter>(dials, {Counter::kCount});
  add<Counter>(dials, {Counter::kCountOf, Counter::kShare, Counter::kSlowShare}, {kEnd, kTock});
  compare(trial, dials, [](const Dial& dial, const Seen& seen) -> double {
    switch (dial.form) {
      case Counter::kCount:
        return seen.events.size();
      case Counter::kCountOf:
        return seen.steps_of(dial.of).size();
      case Counter::kState:
        return seen.last(kEnd) == seen.now ? -1 : seen.last(kStart) > seen.last(kEnd);
      case Counter::kExcluding:
        return seen.last(kStart) > seen.last(kEnd) && seen.last(kTock) <= seen.last(kStart);
      case Counter::kBacklog:
        return backlog_by_definition(dial, seen);
      case Counter::kTotal:
        return total_by_definition(dial, seen);
      default: {
        const double speed = dial.form == Counter::kShare ? 0.25 : 0.04;
        double share = 0;
        for (double age = seen.events.size(); const Event& event : seen.events) {
          --age;
          if (event.mark == dial.of) share += speed * std::pow(1 - speed, age);
        }
        return share;
      }
    }
  });
}

// An event answers the open cue that is due nearest to it, if that is within the slack.
void delays_read_as_defined(const Trial& trial) {
  const std::vector<Dial> dials{{Due::kNumber, 0, kTock, 30, kTick, 5},
                                {Due::kNumber, 0, kEnd, 7.3f, kTock, 2.5f}};
  compare(trial, dials, [](const Dial& dial, const Seen& seen) -> double {
    Numbers due;
    for (const Event& event : seen.events) {
      const auto miss = [&](double at) { return std::abs(at - event.step); };
      if (event.mark == dial.of && !due.empty()) {
        const auto nearest = std::ranges::min_element(due, {}, miss);
        if (miss(*nearest) <= dial.slack) due.erase(nearest);
      }
      if (event.mark == dial.cue) due.push_back(event.step + double{dial.period});
    }
    for (const double at : due) {
      if (seen.now - at <= dial.slack) return seen.now - at;
    }
    return -dial.period;
  });
}

// One dial of a primitive by itself, for the cases that are worked out by hand.
struct Lone {
  explicit Lone(const Dial& dial) : timer{dial}, memory(four_marks(), {&timer, 1}) {}

  Reading read(double step) const { return memory.read(0, timer.dial, step); }

  Timer timer;
  Memory memory;
};

void a_cue_is_answered_once_and_given_up_after_the_slack() {
  Lone queue({Due::kNumber, 0, kTock, 100, kTick, 5});
  for (const double step : {0, 30, 60}) queue.memory.note(step, kTick);
  CHECK(queue.read(61).origin == 100);
  queue.memory.note(98, kTock);
  CHECK(queue.read(99).origin == 130 && queue.read(135).origin == 130);
  CHECK(queue.read(136).origin == 160 && queue.read(166).origin == -100);
}

void a_backlog_counts_up_and_down_and_lapses() {
  Counter::Backlog backlog{{Counter::kNumber, Counter::kBacklog, 1, 3, 0, 10}};
  backlog.note(1, 1);
  for (const double step : {2, 3, 4, 5}) backlog.note(step, 0);
  CHECK(backlog.read(6).origin == 3);
  backlog.note(7, 1), backlog.note(8, 2);
  // It has not been empty since step 2, so it gives up a cue at 13 and another at 24.
  CHECK(backlog.read(12).origin == 2 && backlog.read(13).origin == 1);
  CHECK(backlog.read(23).origin == 1 && backlog.read(24).origin == 0);
  backlog.note(30, 0);
  CHECK(backlog.read(40).origin == 1 && backlog.read(41).origin == 0);
}

// A random bar repeats, with some hits left out. A grain is one step, so two bars are too long a
// lag to be voted for, and the lag is known.
void echoes_read_as_defined(std::uint64_t seed) {
  static constexpr Step kBar = 300, kBars = 12, kPatience = 3;
  Random random(seed, 0);
  Events bar;
  for (Step step = 8; step < kBar; step += 8 + random.below(9)) {
    bar.push_back({step, random.chance(0.5) ? kTick : kTock});
  }
  Trial trial{four_marks(8), {}, kBars * kBar, (kBars - 1) * kBar};
  for (Step start = 0; start < trial.length; start += kBar) {
    for (const Event& hit : bar) {
      if (random.chance(0.9)) trial.events.push_back({start + hit.step, hit.mark});
    }
  }
  std::set<std::pair<Step, int>> played;
  for (const Event& event : trial.events) played.emplace(event.step, event.mark);
  std::vector<char> repeats;
  for (const Event& event : trial.events)
    repeats.push_back(played.contains({event.step - kBar, event.mark}));

  std::vector<Dial> dials{{Echo::kNumber, Echo::kMatch}};
  add<Echo>(dials, {Echo::kEcho, Echo::kSecondEcho, Echo::kHits}, {kTick, kTock});
  compare(trial, dials, [&](const Dial& dial, const Seen& seen) {
    double votes = 0, all = 0, hits = 0;
    for (std::size_t i = 0; i < seen.events.size(); ++i) {
      votes = votes * 24 / 25 + repeats[i], all = all * 24 / 25 + 1;
      if (seen.events[i].mark == dial.of) hits = 0.75 * hits + 0.25 * repeats[i];
    }
    if (dial.form == Echo::kMatch) return votes / all;
    if (dial.form == Echo::kHits) return hits;
    const double answered = seen.last(dial.of) + kPatience;
    for (const double step : seen.steps_of(dial.of)) {
      const double due = step + (dial.form == Echo::kEcho ? kBar : 2 * kBar);
      if (due >= answered && seen.now - due <= kPatience) return seen.now - due;
    }
    return kNever;
  });
}

// The bar is played for long enough that the weights of the votes are scaled down.
void an_echo_finds_the_bar_and_follows_a_change() {
  constexpr std::pair<int, int> kHits[] = {{0, kTick}, {7, kTock}, {18, kTick}, {31, kTock}};
  const Timer timer{{Echo::kNumber}};
  Memory memory(four_marks(12), {&timer, 1});
  const auto read = [&](Echo::Form form, int mark = 0, double step = 0) {
    return memory.read(0, {Echo::kNumber, form, mark}, step);
  };
  CHECK(read(Echo::kEcho, kTick, 1).origin == -kNever && read(Echo::kMatch).origin == 0);
  double start = 0;
  for (const double bar : {48, 57}) {
    for (int count = 0; count < 100; ++count, start += bar) {
      for (const auto& [offset, mark] : kHits) {
        for (const Echo::Form form : {Echo::kEcho, Echo::kSecondEcho}) {
          if (count == 99) CHECK(read(form, mark, start + offset - 3).origin == start + offset);
        }
        memory.note(start + offset, mark);
      }
    }
    CHECK(read(Echo::kMatch).origin > 0.6);
    CHECK(read(Echo::kHits, kTick).origin > 0.99 && read(Echo::kHits, kTock).origin > 0.99);
  }
  // It waits a little for a hit that is left out, and then looks to the next.
  const Reading missed = read(Echo::kEcho, kTick, start);
  CHECK(read(Echo::kEcho, kTick, missed.until - 1).origin == start);
  CHECK(read(Echo::kEcho, kTick, missed.until).origin == start + 18);

  Random random(0, 0);
  for (int i = 0; i < 200; ++i) {
    start += 1 + random.below(24);
    memory.note(start, kTick + random.below(2));
  }
  CHECK(read(Echo::kMatch).origin < 0.4);
}

// Each beat of a bar has a mark of its own, which is often left out. After a silence in which the
// beat is lost, it goes on in another phase.
void cycles_read_as_defined(std::uint64_t seed) {
  static constexpr Step kBeat = 7, kCoasted = 64;
  Trial trial{four_marks(), {}, 900};
  for (Mark& mark : trial.hearing.marks) mark.partner = -1, mark.ends = false;
  std::vector<float> pattern(kMarks * kMarks, -3);
  for (int mark = 0; mark < kMarks; ++mark) pattern[mark * kMarks + mark] = 0;
  trial.hearing.pattern = std::make_shared<const std::vector<float>>(pattern);
  Random random(seed, 0);
  for (const Step begin : {5, 700}) {
    int mark = static_cast<int>(random.below(kMarks));
    for (Step step = begin; step < begin + 200; step += kBeat, mark = (mark + 1) % kMarks) {
      if (random.chance(0.6)) trial.events.push_back({step, mark});
    }
  }
  const std::vector<Dial> dials{{Cycle::kNumber, Cycle::kCycle, kTick, kBeat},
                                {Cycle::kNumber, Cycle::kBeat, 0, kBeat},
                                {Cycle::kNumber, Cycle::kBar, kMarks, kBeat}};
  compare(trial, dials, [](const Dial& dial, const Seen& seen) -> double {
    const double since = seen.now - seen.last(dial.form == Cycle::kCycle ? dial.of : kAny);
    const double beats = std::round(since / kBeat);
    if (beats >= kCoasted) return dial.form == Cycle::kBar ? kMarks : kNever;
    return dial.form == Cycle::kBar ? modulo(seen.events.back().mark + beats, kMarks)
                                    : since - beats * kBeat;
  });
}

void a_cycle_shrugs_off_a_stray_and_makes_up_a_slip() {
  constexpr double kPeriod = 100, kSlip = 20;
  Lone cycle({Cycle::kNumber, Cycle::kCycle, kTick, kPeriod});
  double beat = 0;
  const auto play = [&](int beats) {
    while (beats-- > 0) cycle.memory.note(beat += kPeriod, kTick);
  };
  const auto error = [&] { return std::abs(cycle.read(beat + kPeriod).origin - beat - kPeriod); };
  play(20);
  cycle.memory.note(beat + kSlip, kTick);
  CHECK(error() < 0.5);
  beat += kSlip;
  play(30);
  CHECK(error() < 0.5);
}

// The wall clock at the start of a step, from the C library.
std::tm wall_at(const Trial& trial, double step) {
  const Zone& zone = trial.calendar.zone;
  const double time = trial.calendar.origin + (trial.first + step) * trial.calendar.step;
  const bool changed = !zone.changes.empty() && time >= zone.changes[0];
  const auto local = static_cast<std::time_t>(time + zone.offsets[changed]);
  return *std::gmtime(&local);
}

double time_of_day(const std::tm& wall) { return kHour * wall.tm_hour + 60 * wall.tm_min; }
double time_of_week(const std::tm& wall) {
  return kDay * ((wall.tm_wday + 6) % 7) + time_of_day(wall);
}

double wall_by_definition(const Trial& trial, const Dial& dial, const Seen& seen) {
  constexpr int kDaysInMonth[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  const std::tm wall = wall_at(trial, seen.now);
  switch (dial.form) {
    case Wall::kTimeOfHour:
      return 60 * wall.tm_min;
    case Wall::kTimeOfDay:
      return time_of_day(wall);
    case Wall::kTimeOfWeek:
      return time_of_week(wall);
    case Wall::kWeekday:
      return wall.tm_wday == 0 ? 7 : wall.tm_wday;
    case Wall::kDayOfMonth:
      return wall.tm_mday;
    case Wall::kDaysLeft:  // the only February here is of a leap year
      return kDaysInMonth[wall.tm_mon] - wall.tm_mday;
    case Wall::kRota: {
      int days = wall.tm_yday;
      for (int year = 70; year < wall.tm_year; ++year) days += year % 4 == 0 ? 366 : 365;
      return days % dial.of;
    }
    case Wall::kSeason:
      return wall.tm_mon % dial.of;
    case Wall::kHoliday:
      return (wall.tm_mon == 3 && wall.tm_mday == 1) || (wall.tm_mon == 11 && wall.tm_mday == 25);
    default: {
      if (seen.last(dial.of) == -kNever) return kNever;
      const double past = time_of_day(wall) - time_of_day(wall_at(trial, seen.last(dial.of)));
      return (modulo(past + kDay / 2, kDay) - kDay / 2) / trial.calendar.step;
    }
  }
}

void the_calendar_follows_the_wall_clock_when_it_changes() {
  constexpr double kChange = 1711846800, kStep = 900;  // 01:00 UTC on Sunday 31 March 2024
  std::vector<Dial> dials;
  add<Wall>(dials, {Wall::kTimeOfHour, Wall::kTimeOfDay, Wall::kTimeOfWeek, Wall::kWeekday,
                    Wall::kDayOfMonth, Wall::kDaysLeft, Wall::kHoliday});
  add<Wall>(dials, {Wall::kRota, Wall::kSeason}, {3, 12});
  add<Wall>(dials, {Wall::kSameTime}, {kTick});
  const auto run = [&](Calendar calendar, Step length) {
    calendar.holidays = {19716, 19814};  // 25 December 2023 and 1 April 2024
    const Trial trial{four_marks(), {{20, kTick}, {31, kTock}, {133, kTick}, {270, kTick}},
                      length,       0,
                      calendar,     50};
    compare(trial, dials, [&](const Dial& dial, const Seen& seen) {
      return wall_by_definition(trial, dial, seen);
    });
  };
  for (const auto& [before, after] : {std::pair(3600., 7200.), {7200, 3600}, {-3600, -5400}}) {
    run({{true, {kChange}, {before, after}}, kChange - 200 * kStep, kStep}, 300);
  }
  dials.erase(dials.begin());  // the time past the hour needs finer steps
  run({{true, {}, {-7 * kHour}}, kChange - 200 * kDay, kDay / 4}, 1400);  // most of a year
}

// A daily job is now and then moved, by an hour or to any time of the morning. Then it stops.
void a_clock_of_its_own_reads_as_defined(bool summer_time, std::uint64_t seed) {
  constexpr Step kStepsInDay = 48, kDays = 80, kMissed = 64;
  constexpr float kOffset = 6 * kHour;
  constexpr double kMidnight = 1711670400;
  Zone zone{true, {}, {0}};
  if (summer_time) zone = {true, {kMidnight + 9.75 * kDay}, {0, kHour}};
  Trial trial{
      four_marks(), {}, (kDays + kMissed + 1) * kStepsInDay, 0, {zone, kMidnight, kHalfHour}};
  Random random(seed, 0);
  for (Step day = 0, time = 12; day < kDays; ++day) {
    if (random.chance(0.4))
      time = random.chance(0.5) ? time + (time < 12 ? 2 : -2) : 4 + random.below(16);
    trial.events.push_back({day * kStepsInDay + time, kTick});
  }
  // By how much the clock is ahead after each number of events.
  Numbers ahead{0};
  for (double before = kOffset; const Event& event : trial.events) {
    const double time = time_of_day(wall_at(trial, event.step));
    const bool by_an_hour = !summer_time && std::abs(time + ahead.back() - kOffset) == kHour;
    ahead.push_back(std::exchange(before, time) == time || by_an_hour ? kOffset - time
                                                                      : ahead.back());
  }
  CHECK(std::set(ahead.begin(), ahead.end()).size() > 3);
  const std::vector<Dial> dials{{Wall::kNumber, Wall::kOwnTime, kTick, kDay, 0, 300, kOffset},
                                {Wall::kNumber, Wall::kOwnTime, kTick, 7 * kDay, 0, 300, kOffset}};
  compare(trial, dials, [&](const Dial& dial, const Seen& seen) {
    const double silence = (seen.now - std::max(seen.last(kTick), 0.0)) * kHalfHour;
    if (silence >= kMissed * dial.period) return kNever;
    return modulo(time_of_week(wall_at(trial, seen.now)) + ahead[seen.events.size()], dial.period);
  });
}

// Each start brings a number and a category, of which either may be missing.
void features_read_as_defined(Trial trial, std::uint64_t seed) {
  constexpr float kHigh = 7;
  Random random(seed, 1);
  Sequence sequence;
  sequence.details.features.nominal = {false, true};
  for (const auto [step, mark] : trial.events) {
    if (trial.hearing.marks[mark].ends) continue;
    sequence.details.rows.push_back({step, trial.hearing.marks[mark].source, 1});
    for (const std::size_t count : {10, 3}) {
      sequence.details.features.cells.push_back(
          random.chance(0.3) ? Values::kMissing : static_cast<float>(random.below(count)));
    }
  }
  trial.details = sequence.details;
  trial.hearing.examples = std::make_shared<Examples>(std::span(&sequence, 1), 3);
  const std::vector<Dial> dials{{Feature::kNumber, Feature::kValue, 0},
                                {Feature::kNumber, Feature::kCategory, 1},
                                {Feature::kNumber, Feature::kSinceHigh, 0, 0, 0, 0, kHigh}};
  compare(trial, dials, [&](const Dial& dial, const Seen& seen) {
    const bool clock = dial.form == Feature::kSinceHigh;
    double reading = clock ? kNever : kNoReading;
    for (std::size_t i = 0; i < trial.details.rows.size() && trial.details.rows[i].step < seen.now;
         ++i) {
      const float value = trial.details.features.row(i)[dial.of];
      if (value == Values::kMissing || (clock && value < kHigh)) continue;
      reading = clock ? seen.now - trial.details.rows[i].step : value;
    }
    return reading;
  });
}

void what_is_known_ahead_holds_until_its_next_row() {
  Trial trial{four_marks(), {{20, kTick}}, 100, 0, {}, 50};
  trial.calendar.known = {{60, 75, 76, 120}, {{false, true}, {1.5, 0, Values::kMissing, 2, -4, 1}}};
  compare(trial, {{Ahead::kNumber, Ahead::kValue, 0}, {Ahead::kNumber, Ahead::kCategory, 1}},
          [](const Dial& dial, const Seen& seen) -> double {
            if (seen.now < 10 || seen.now >= 70) return kNoReading;
            if (dial.of == 1) return seen.now < 25 ? 0 : seen.now < 26 ? 2 : 1;
            return seen.now < 25 ? 1.5 : seen.now < 26 ? kNoReading : -4;
          });
}

}  // namespace
}  // namespace ltddm::timer_net

int main() {
  using namespace ltddm::timer_net;
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const Trial trial{four_marks(), random_events(240, seed), 260};
    clocks_read_as_defined(trial);
    the_latest_marks_read_as_defined(trial);
    lengths_read_as_defined(trial);
    counters_read_as_defined(trial);
    delays_read_as_defined(trial);
    features_read_as_defined(trial, seed);
    echoes_read_as_defined(seed);
    cycles_read_as_defined(seed);
    a_clock_of_its_own_reads_as_defined(seed == 1, seed);
  }
  a_cue_is_answered_once_and_given_up_after_the_slack();
  a_pace_lets_pauses_and_jitter_go_by();
  a_backlog_counts_up_and_down_and_lapses();
  an_echo_finds_the_bar_and_follows_a_change();
  a_cycle_shrugs_off_a_stray_and_makes_up_a_slip();
  the_calendar_follows_the_wall_clock_when_it_changes();
  what_is_known_ahead_holds_until_its_next_row();
  for (const std::string& kind : kinds_of_timer()) CHECK(compared.contains(kind));
}
