#include "timer_net/fit/backlogs.hpp"

#include <algorithm>
#include <array>

#include "base/maths.hpp"

namespace ltddm::timer_net {
namespace {

constexpr float kLongestBacklog = 64;
// A backlog with less slack is sooner right after a lost event, so more must be this much better.
constexpr std::array kSlacksInIntervals = {3., 12., 48., 192.};
constexpr double kClearlyBetter = 1.1;
constexpr std::array kBacklogEdges = {0.5f, 1.5f, 2.5f, 4.5f, 8.5f, 16.5f};
constexpr double kNatsForPhase = 2;  // more than chance would give
constexpr double kLeastWorth = 0.1;  // in nats for each answer
constexpr double kIdleRate = 0.1;    // the most that an empty backlog leaves of the usual rate
constexpr std::size_t kMostBacklogs = 2;

// How often an output came in each phase of one backlog.
class Ledger {
 public:
  explicit Ledger(Dial dial) : backlog_(dial) {}

  void add(std::span<const Step> cues, std::span<const Step> answers, const Track& track) {
    const Dial dial = backlog_.dial;
    backlog_ = Backlog(dial);
    now_ = static_cast<double>(track.begin);
    auto cue = cues.begin();
    for (const Step answer : answers) {
      for (; cue != cues.end() && *cue < answer; ++cue) note(*cue, dial.cue);
      note(answer, dial.of);
    }
    for (; cue != cues.end(); ++cue) note(*cue, dial.cue);
    note(track.end, -1);
  }

  // The log-likelihood with a rate for each phase over that with one rate, for each answer. It is 0
  // unless answers need a cue.
  double worth() const {
    const auto fit = [](double events, double steps) {
      return events > 0 ? events * maths::log(events / std::max(steps, 1.0)) - kNatsForPhase : 0;
    };
    double nats = 0, events = 0, steps = 0;
    for (std::size_t phase = 0; phase < events_.size(); ++phase) {
      nats += fit(events_[phase], steps_[phase]);
      events += events_[phase], steps += steps_[phase];
    }
    const bool needs_cue = events_[0] * steps < kIdleRate * events * steps_[0];
    return needs_cue ? (nats - fit(events, steps)) / events : 0;
  }

 private:
  void note(Step at, int mark) {
    const auto step = static_cast<double>(at);
    while (now_ < step) {
      const Reading held = backlog_.read(now_ + 1);
      const auto phase =
          std::ranges::lower_bound(kBacklogEdges, held.origin) - kBacklogEdges.begin();
      const double last = std::min(step, held.until - 1);
      steps_[phase] += last - std::exchange(now_, last);
      events_[phase] += last == step && mark == backlog_.dial.of;
    }
    backlog_.note(step, mark);
  }

  Backlog backlog_;
  double now_ = 0;
  std::array<double, kBacklogEdges.size() + 1> events_{}, steps_{};
};

// The best backlog of one cue, and its worth. The shortest only says whether the cue has come since
// the last answer. That cannot stay wrong, so it needs no slack.
std::pair<double, Dial> backlog_of(const Circuit& circuit, const Data& data,
                                   const StepsByMark& steps, int output, int cue) {
  const double interval = std::max(circuit.marks[output].interval, circuit.marks[cue].interval);
  std::pair<double, Dial> best;
  const auto consider = [&](float longest, double slack) {
    const Dial dial{Reads::kBacklog, output, longest, cue,
                    static_cast<float>(std::min<double>(slack, kMaxSteps))};
    Ledger ledger(dial);
    for (std::size_t track = 0; track < steps[cue].size(); ++track) {
      ledger.add(steps[cue][track], steps[output][track], data.tracks[track]);
    }
    if (ledger.worth() > kClearlyBetter * best.first) best = {ledger.worth(), dial};
  };
  consider(1, kMaxSteps);
  for (const double slack : kSlacksInIntervals) consider(kLongestBacklog, slack * interval);
  return best;
}

}  // namespace

std::vector<Timer> find_backlogs(const Circuit& circuit, const Data& data,
                                 const StepsByMark& steps) {
  std::vector<Timer> timers;
  for (int output = 0; circuit.is_output(output); ++output) {
    if (circuit.marks[output].ends) continue;
    std::vector<std::pair<double, Dial>> found;
    for (int cue = 0; cue < std::ssize(circuit.marks); ++cue) {
      if (circuit.marks[cue].source == circuit.marks[output].source) continue;
      const auto best = backlog_of(circuit, data, steps, output, cue);
      if (best.first > kLeastWorth) found.push_back(best);
    }
    std::ranges::sort(found, std::greater{});
    found.resize(std::min(found.size(), kMostBacklogs));
    for (const auto& [worth, dial] : found) {
      const auto end = std::ranges::lower_bound(kBacklogEdges, dial.period);
      timers.push_back({dial, {kBacklogEdges.begin(), end}});
    }
  }
  return timers;
}

}  // namespace ltddm::timer_net
