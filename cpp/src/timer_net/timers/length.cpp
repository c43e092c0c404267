#include "timer_net/timers/length.hpp"

#include <optional>

#include "base/maths.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kHabitSpeed = 0.1;
constexpr std::size_t kLengthsTried = 128, kFewestLengths = 16;

// What a dial needs to keep the pace of some lengths.
struct Pacing {
  float pause, jitter;
};

// Some lengths have a pace if they drift or follow a pattern, so that the committee foretells them
// clearly better than their median does, or if they are steady and so may drift later. Errors are
// the logs of ratios.
std::optional<Pacing> pacing_of(const std::vector<double>& lengths) {
  constexpr double kClearlyLess = 0.8, kSteady = 0.12, kWorst = 1;
  constexpr double kPause = 16;  // times the longest that was foretold
  if (lengths.size() < 2) return {};
  std::vector<double> errors;
  const double middle = upper_median(std::vector(lengths));
  double longest = middle, fixed = 0, paced = 0;
  Length::Pace pace{{}, static_cast<float>(middle)};
  for (const double length : lengths) {
    errors.push_back(std::abs(maths::log(length / pace.proposal)));
    if (errors.back() < kSteady) longest = std::max(longest, length);
    paced += std::min(errors.back(), kWorst);
    fixed += std::min(std::abs(maths::log(length / middle)), kWorst);
    pace.learn(length);
  }
  const double miss = upper_median(errors);
  const bool drifts = paced < kClearlyLess * fixed;
  if (!drifts && miss >= kSteady) return {};
  return Pacing{static_cast<float>(kPause * longest),
                static_cast<float>(drifts ? 0 : miss * middle)};
}

// The committee is slow to run, so it is first tried on a few stretches of the data.
std::optional<Pacing> find_pace(const Past& past, int since, int mark) {
  constexpr std::size_t kMostStretches = 8, kEventsForStretch = 1000;
  const std::size_t events = past.line[mark].size();
  const std::size_t apart = std::max(events / kMostStretches + 1, kEventsForStretch);
  for (std::size_t first = 0; first == 0 || first + kLengthsTried < events; first += apart) {
    if (const auto found = pacing_of(past.lengths(since, mark, kLengthsTried, first))) return found;
  }
  return {};
}

// The cue after which an output's delay drifts, and is foretold best, or -1.
int drifting_cue(const Past& past, int output) {
  constexpr double kLeastCued = 0.7;  // the share of events that must have a cue of their own
  const auto answers =
      std::span(past.line[output]).first(std::min(past.line[output].size(), kLengthsTried));
  std::pair best(kNever, -1);
  std::vector<double> delays, changes;
  for (const int cue : past.cues_for(output)) {
    const std::vector<double>& cues = past.line[cue];
    if (static_cast<double>(cues.size()) < kLeastCued * past.counts[output]) continue;
    delays.clear(), changes.clear();
    for (auto after = cues.begin(); const double answer : answers) {
      const auto answered = std::exchange(after, std::lower_bound(after, cues.end(), answer));
      if (after == answered || answer - after[-1] >= past.longest) continue;
      if (!delays.empty()) changes.push_back(std::abs(answer - after[-1] - delays.back()));
      delays.push_back(answer - after[-1]);
    }
    const double needed = kLeastCued * static_cast<double>(answers.size());
    if (changes.size() < kFewestLengths || static_cast<double>(delays.size()) < needed) continue;
    // If delays are independent, neighbours differ by the root of 2 times their own spread.
    constexpr double kDrifting = 0.9;
    const double middle = upper_median(delays), change = upper_median(changes);
    for (double& delay : delays) delay = std::abs(delay - middle);
    if (change + 1 < kDrifting * upper_median(delays)) best = std::min(best, {change, cue});
  }
  return best.second;
}

}  // namespace

void Length::search(const Past& past, std::vector<Timer>& found) {
  const auto add = [&](Form form, int of = 0, int cue = 0) {
    found.push_back({{kNumber, form, of, 0, cue}});
  };
  const auto add_pace = [&](Form form, int since, int mark) {
    const auto pacing = find_pace(past, since, mark);
    if (pacing) found.push_back({{kNumber, form, mark, 0, 0, pacing->pause, pacing->jitter}});
  };
  for (int speed = 0; speed < std::ssize(kGapSpeeds); ++speed) add(kGap, speed);
  const int all = static_cast<int>(past.hearing.marks.size());
  if (find_pace(past, all, all)) {
    for (int speed = 0; speed < std::ssize(kGapSpeeds); ++speed) add(kBurst, speed);
  }
  for (int mark = 0; past.hearing.is_output(mark); ++mark) {
    const bool lasts = past.hearing.marks[mark].partner >= 0;
    add_pace(kPace, mark, mark);
    if (lasts) add_pace(kSpanPace, past.hearing.following(mark), mark);
    if (const int cue = drifting_cue(past, mark); cue >= 0) add(kLag, mark, cue);
  }
}

bool Length::can_read(const Dial& dial, const Hearing& hearing) {
  if (dial.form == kGap || dial.form == kBurst) return dial.of < std::ssize(kGapSpeeds);
  return (dial.form != kSpan && dial.form != kSpanPace) || hearing.marks[dial.of].partner >= 0;
}

Length::Length(const Hearing& hearing) {
  for (const Mark& mark : hearing.marks) {
    marks_.push_back({mark.interval, mark.interval, mark.span, maths::log(mark.gap)});
  }
  log_gaps_.fill(earlier_gap_ = maths::log(hearing.gap));
}

int Length::add(const Dial& dial, const Hearing&) {
  averages_ |= !dial.has(kOfMark);
  if (dial.form == kLag) return part_for(lags_, dial);
  if (dial.form != kPace && dial.form != kSpanPace) return 0;
  Lengths& own = marks_[dial.of];
  const int part = part_for(paces_, {kNumber, dial.form, dial.of});
  Pace& pace = paces_[part];
  pace.pause = std::max(pace.pause, dial.slack), pace.jitter = std::max(pace.jitter, dial.offset);
  pace.proposal = pace.usual = static_cast<float>(dial.form == kPace ? own.interval : own.span);
  return (dial.form == kPace ? own.pace : own.span_pace) = part;
}

[[gnu::noinline]] void Length::Pace::learn(double length) {
  pauses = pause > 0 && length > pause ? std::min(pauses + 1, kMostPauses + 1) : 0;
  if (pauses > 0 && pauses <= kMostPauses) return;
  simd::dispatch([&]<int W>() {
    history.push<W>(static_cast<float>(std::max(length, 1.0)));
    proposal = committee.next<W>(history);
  });
  if (jitter == 0) return;
  const float off = proposal - usual, ratio = off / jitter;
  proposal -= off / (1 + ratio * ratio);
}

void Length::note(const Heard& heard, const Recent& recent) {
  for (Pace& lag : lags_) {
    const double cued = recent.last(lag.dial.cue);
    if (lag.dial.of == heard.mark && heard.last <= cued && cued > -kNever && cued < heard.step) {
      lag.learn(heard.step - cued);
    }
  }
  Lengths& own = marks_[heard.mark];
  if (heard.last > -kNever) {
    own.earlier_interval = std::exchange(own.interval, heard.step - heard.last);
    if (own.pace >= 0) paces_[own.pace].learn(own.interval);
  }
  if (const int partner = recent.partner(heard.mark);
      partner >= 0 && recent.last(partner) > -kNever) {
    own.span = heard.step - recent.last(partner);
    if (own.span_pace >= 0) paces_[own.span_pace].learn(own.span);
  }
  if (!averages_ || heard.gap <= 0) return;
  const double log_gap = maths::log(heard.gap);
  earlier_gap_ = log_gaps_[0];
  for (std::size_t i = 0; i < log_gaps_.size(); ++i) {
    log_gaps_[i] += kGapSpeeds[i] * (log_gap - log_gaps_[i]);
  }
  if (heard.preceding < recent.marks()) {
    Lengths& before = marks_[heard.preceding];
    before.habit += kHabitSpeed * (log_gap - before.log_gap - before.habit);
  }
}

Reading Length::read(const Dial& dial, int part, const Recent& recent, double) const {
  const int of = dial.of;
  const Lengths* latest = recent.latest[0] < recent.marks() ? &marks_[recent.latest[0]] : nullptr;
  switch (dial.form) {
    case kGap:
      return {log_gaps_[of]};
    case kEarlierGap:
      return {earlier_gap_};
    case kHabitGap:
      return {latest ? latest->habit : 0};
    case kInterval:
      return {marks_[of].interval};
    case kEarlierInterval:
      return {marks_[of].earlier_interval};
    case kSpan:
      return {marks_[of].span};
    case kBurst:
      return {recent.steps[0], maths::exp(log_gaps_[of])};
    case kHabit:
      return {recent.steps[0], maths::exp(latest ? latest->log_gap + latest->habit : log_gaps_[0])};
    case kPace:
      return {std::max(recent.last(of), 0.0), paces_[part].proposal};
    case kSpanPace:
      return {recent.waits_since(of), paces_[part].proposal};
    default: {
      const bool open = lags_[part].history.count > 0 && recent.last(of) <= recent.last(dial.cue);
      return {open ? recent.last(dial.cue) : -kNever, lags_[part].proposal};
    }
  }
}

}  // namespace ltddm::timer_net
