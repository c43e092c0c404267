#include "timer_net/timers/due.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "timer_net/lanes.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kFewestAnswers = 20, kMostAnswers = 64;  // events of the output to look at
// Delays are tried from this share of the cue's typical interval, for so many doublings. A shorter
// one is timed well enough by the time since the cue.
constexpr double kShortestDelay = 0.25;
constexpr int kDoublings = 7, kBinsInDoubling = 32, kDelayBins = kDoublings * kBinsInDoubling;
// A peak is a run of up to so many bins. It is compared with twice as many on either side.
constexpr int kWidestPeak = 8;
// It must stand this many standard deviations above those, and hold this share of the events.
constexpr double kPeakDeviations = 6, kLeastAnswered = 0.3;
// The slack is this many times the range of the closer half of the delays.
constexpr double kSlackInRanges = 3;

// The delays to some events of an output from all the cues before them, within those bins.
class Delays {
 public:
  Delays(const Past& past, int cue, int output)
      : shortest_(static_cast<float>(kShortestDelay * past.hearing.marks[cue].interval)) {
    const std::vector<double>&cues = past.line[cue], &events = past.line[output];
    const double longest = std::min(past.longest, shortest_ + width(0, kDelayBins - 1));
    for (std::size_t i = 0; i < events.size(); i += 1 + events.size() / kMostAnswers, ++answers) {
      auto before = std::ranges::upper_bound(cues, events[i] - shortest_);
      while (before != cues.begin() && events[i] - *--before < longest) {
        all.push_back(std::max(static_cast<float>(events[i] - *before), shortest_));
      }
    }
  }

  int bin_of(float delay) const {
    return log_bin<kBinsInDoubling>(delay) - log_bin<kBinsInDoubling>(shortest_);
  }

  // The steps that the bins from `first` up to `last` cover.
  double width(int first, int last) const {
    const int zero = log_bin<kBinsInDoubling>(shortest_);
    return log_bin_start<kBinsInDoubling>(zero + last) -
           log_bin_start<kBinsInDoubling>(zero + first);
  }

  std::vector<float> all;
  std::size_t answers = 0;

 private:
  float shortest_;
};

struct Peak {
  double deviations = 0, excess = 0;
  int first = 0, last = 0;  // its bins, up to but not including the last
};

Peak highest_peak(const Delays& delays) {
  std::array<double, kDelayBins + 1> below{};
  for (const float delay : delays.all) ++below[delays.bin_of(delay) + 1];
  std::partial_sum(below.begin(), below.end(), below.begin());
  const double needed = kLeastAnswered * static_cast<double>(delays.answers);
  Peak best;
  for (int run = 1; run <= kWidestPeak; run *= 2) {
    for (int first = 2 * run, last = first + run; last + 2 * run <= kDelayBins; ++first, ++last) {
      const double held = below[last] - below[first];
      if (held < needed) continue;
      const double beside = below[last + 2 * run] - below[first - 2 * run] - held,
                   width = delays.width(first, last);
      const double usual = beside * width / (delays.width(first - 2 * run, last + 2 * run) - width);
      if (held - usual < needed) continue;
      const double deviations = (held - usual) / std::sqrt(usual + 1);
      if (deviations > best.deviations) best = {deviations, held - usual, first, last};
    }
  }
  return best;
}

// The middle of a peak, and its slack, from the narrowest range that holds half of its excess.
Dial dial_of(Delays delays, const Peak& peak, int output, int cue) {
  std::vector<float>& near = delays.all;
  std::erase_if(near, [&](float delay) {
    return delays.bin_of(delay) < peak.first - 1 || delays.bin_of(delay) > peak.last;
  });
  std::ranges::sort(near);
  const auto half = static_cast<std::size_t>(peak.excess / 2);
  std::size_t best = 0;
  for (std::size_t i = 0; i + half < near.size(); ++i) {
    if (near[i + half] - near[i] < near[best + half] - near[best]) best = i;
  }
  const float slack = static_cast<float>(kSlackInRanges) * (near[best + half] - near[best]) + 1;
  return {Due::kNumber, 0, output, near[best + half / 2], cue, slack};
}

}  // namespace

// An output gets at most one.
void Due::search(const Past& past, std::vector<Timer>& found) {
  for (int output = 0; past.hearing.is_output(output); ++output) {
    if (past.line[output].size() < kFewestAnswers) continue;
    double highest = kPeakDeviations;
    Dial best;
    for (const int cue : past.cues_for(output)) {
      // Most cues must be answered, or the oldest open one would not be the next that is.
      const double share = past.counts[output] / static_cast<double>(past.line[cue].size());
      if (share < kLeastAnswered || share * kLeastAnswered > 1) continue;
      const Delays delays(past, cue, output);
      const Peak peak = highest_peak(delays);
      if (peak.deviations <= highest) continue;
      highest = peak.deviations;
      best = dial_of(delays, peak, output, cue);
    }
    if (best != Dial{}) found.push_back({best});
  }
}

void Due::note(const Heard& heard, const Recent&) {
  for (Queue& queue : queues_) {
    auto& [dial, due] = queue;
    due.erase(due.begin(), queue.first_open(heard.step));
    if (heard.mark == dial.of && !due.empty() && due[0] - dial.slack <= heard.step) {
      const auto miss = [&](double at) { return std::abs(at - heard.step); };
      due.erase(std::ranges::min_element(due, {}, miss));
    }
    if (heard.mark == dial.cue && due.size() < kLongest) due.push_back(heard.step + dial.period);
  }
}

// With no open cue, it stands where a new one would start it. So an empty belt needs no phase of
// its own, which training may never have had.
Reading Due::read(const Dial& dial, int part, const Recent&, double step) const {
  const auto due = queues_[part].first_open(step);
  if (due == queues_[part].due.end()) return {-dial.period};
  return {*due, 1, std::floor(*due + dial.slack) + 1};
}

}  // namespace ltddm::timer_net
