#include "timer_net/timers/counter.hpp"

#include <bit>
#include <cmath>

#include "base/maths.hpp"

namespace ltddm::timer_net {
namespace {

constexpr float kShareSpeeds[] = {0.25f, 0.04f};
constexpr float kLeastShare = 1e-20f;  // keeps a fading share from becoming denormal

constexpr float kLongestBacklog = 64;
constexpr std::array kBacklogEdges = {0.5f, 1.5f, 2.5f, 4.5f, 8.5f, 16.5f};
// A backlog with less slack recovers sooner from a lost event, so more must be this much better.
constexpr std::array kSlacksInIntervals = {3., 12., 48., 192.};
constexpr double kClearlyBetter = 1.1;
constexpr double kMostCuesForAnswer = 1.5;
constexpr std::size_t kAnswersTried = 512, kMostBacklogs = 2;
constexpr double kLeastBacklogWorth = 0.1;  // in nats for each answer
constexpr double kIdleRate = 0.1;  // the highest hazard with no cue, as a share of the mean

// The nats that it saves on each answer to know whether a backlog is empty. It is 0 unless answers
// need a cue.
double backlog_worth(const Past& past, const Dial& dial) {
  const std::vector<double>& cues = past.line[dial.cue];
  const auto answers =
      std::span(past.line[dial.of]).first(std::min(past.line[dial.of].size(), kAnswersTried));
  const auto count = static_cast<double>(answers.size());
  Counter::Backlog backlog{dial};
  double now = -kNever, steps = 0, idle = 0, uncued = 0;
  const auto note = [&](double place, int mark) {
    if (place - now >= past.longest) backlog = {dial}, now = past.track_start(place);
    const bool empty = backlog.read(place).origin == 0;
    idle += empty * (place - now), uncued += empty && mark == dial.of;
    steps += place - std::exchange(now, place);
    backlog.note(place, mark);
  };
  auto cue = cues.begin();
  for (const double answer : answers) {
    for (; cue != cues.end() && *cue < answer; ++cue) note(*cue, dial.cue);
    note(answer, dial.of);
    if (uncued > kIdleRate * count) return 0;
  }
  if (uncued * steps >= kIdleRate * count * idle || idle >= steps) return 0;
  return -maths::log(1 - idle / steps) * (1 - uncued / count / kIdleRate);
}

// A backlog of at most 1 only says whether the cue has come since the last answer. That cannot stay
// wrong, so it needs no slack.
void find_backlogs(const Past& past, int output, std::vector<Timer>& found) {
  const std::vector<Mark>& marks = past.hearing.marks;
  std::vector<std::pair<double, Dial>> all;
  for (const int cue : past.cues_for(output)) {
    // A stimulus may be stopped by the very event that it foretold.
    if (marks[cue].ends && !past.hearing.is_output(cue)) continue;
    const double share = static_cast<double>(past.line[cue].size()) / (past.counts[output] + 1);
    if (share < 1 - 2 * kIdleRate || share > 1 / kIdleRate) continue;
    std::pair<double, Dial> best;
    const auto consider = [&](float longest, double slack) {
      const Dial dial{Counter::kNumber,
                      Counter::kBacklog,
                      output,
                      longest,
                      cue,
                      static_cast<float>(std::min<double>(slack, kMaxSteps))};
      const double worth = backlog_worth(past, dial);
      if (worth > kClearlyBetter * best.first) best = {worth, dial};
    };
    consider(1, kMaxSteps);
    for (const double slack : kSlacksInIntervals) {
      if (share > kMostCuesForAnswer) break;
      consider(kLongestBacklog, slack * std::max(marks[output].interval, marks[cue].interval));
    }
    if (best.first > kLeastBacklogWorth) all.push_back(best);
  }
  std::ranges::sort(all, std::greater{});
  all.resize(std::min(all.size(), kMostBacklogs));
  for (const auto& [worth, dial] : all) {
    const auto end = std::ranges::lower_bound(kBacklogEdges, dial.period);
    found.push_back({dial, {kBacklogEdges.begin(), end}});
  }
}

// As of the latest mark, so that a reading does not depend on when it is taken.
double sum_of(const Dial& dial, const Recent& recent) {
  double sum = 0;
  for (const auto [mark, counted, weight] : dial.terms) {
    sum += weight * (mark < 0 ? recent.steps[0] : counted ? recent.count(mark) : recent.held(mark));
  }
  return sum;
}

}  // namespace

void Counter::search(const Past& past, std::vector<Timer>& found) {
  // Counts only grow in one long sequence, so they would say nothing of what comes after it.
  const bool trials = past.tracks.size() > 1, several = past.hearing.marks.size() > 1;
  if (trials) found.push_back({{kNumber, kCount}});
  for (int index = 0; index < past.named && several; ++index) {
    const Mark& mark = past.hearing.marks[index];
    if (trials) found.push_back({{kNumber, kCountOf, index}});
    if (mark.partner >= 0 && !mark.ends) found.push_back({state(index), {0.5f}});
    found.push_back({{kNumber, kSlowShare, index}});
    if (!past.hearing.is_output(index)) continue;
    if (!mark.ends) find_backlogs(past, index, found);
    find_total(past, index, found);
  }
}

int Counter::add(const Dial& dial, const Hearing& hearing) {
  if (dial.form == kShare || dial.form == kSlowShare) shares_.resize(2 * hearing.marks.size());
  if (dial.form == kExcluding) {
    rivals_.push_back(hearing.marks[dial.of].rivals);
    return static_cast<int>(rivals_.size()) - 1;
  }
  if (dial.form == kTotal) return part_for(totals_, dial);
  return dial.form == kBacklog ? part_for(backlogs_, dial) : 0;
}

void Counter::note(const Heard& heard, const Recent& recent) {
  for (std::size_t speed = 0; speed < 2 && !shares_.empty(); ++speed) {
    const float pace = kShareSpeeds[speed];
    const auto shares = std::span(shares_).subspan(speed * shares_.size() / 2, shares_.size() / 2);
    for (float& share : shares) share = share > kLeastShare ? share * (1 - pace) : 0;
    shares[heard.mark] += pace;
  }
  const int partner = recent.partner(heard.mark), awaited = partner < 0 ? heard.mark : partner;
  for (Total& total : totals_) {
    if (total.dial.of == awaited) total.before = sum_of(total.dial, recent);
  }
  for (Backlog& backlog : backlogs_) backlog.note(heard.step, heard.mark);
}

Reading Counter::read(const Dial& dial, int part, const Recent& recent, double step) const {
  switch (dial.form) {
    case kCount:
      return {recent.count()};
    case kCountOf:
      return {recent.count(dial.of)};
    case kShare:
      return {shares_[dial.of]};
    case kSlowShare:
      return {shares_[shares_.size() / 2 + dial.of]};
    case kState:
      if (recent.last(recent.partner(dial.of)) == step) return {-1, 0, step + 1};
      return {recent.awaits(dial.of) ? 0. : 1.};
    case kExcluding: {
      bool holds = !recent.awaits(dial.of);
      for (std::uint64_t bits = holds ? rivals_[part] : 0; bits; bits &= bits - 1) {
        holds &= recent.last(std::countr_zero(bits)) <= recent.last(dial.of);
      }
      return {holds ? 1. : 0.};
    }
    case kBacklog:
      return backlogs_[part].read(step);
    default: {
      const double sum = sum_of(dial, recent) - totals_[part].before;
      double rate = 0;
      for (const auto [mark, counted, weight] : dial.terms) {
        if (mark < 0 || !(counted || recent.awaits(mark))) rate += weight;
      }
      return rate > 0 ? Reading{recent.steps[0] - sum / rate, 1 / rate} : Reading{sum};
    }
  }
}

void Counter::Backlog::note(double step, int mark) {
  if (mark != dial.cue && mark != dial.of) return;
  const Reading held = read(step);
  until = held.origin > 0 ? held.until : step + 1 + std::floor(dial.slack);
  cues = std::clamp<double>(held.origin + (mark == dial.cue ? 1 : -1), 0, dial.period);
}

Reading Counter::Backlog::read(double step) const {
  const double slack = 1 + std::floor(dial.slack);
  const double lost = step < until ? 0 : 1 + std::floor((step - until) / slack);
  return lost < cues ? Reading{cues - lost, 0, until + lost * slack} : Reading{0};
}

}  // namespace ltddm::timer_net
