#include "timer_net/fit/delays.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kFewestAnswers = 20, kMostAnswers = 256;  // events of the output to look at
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
  Delays(const StepsByTrack& cues, const StepsByTrack& events, double interval)
      : shortest_(static_cast<float>(kShortestDelay * interval)) {
    std::size_t count = 0;
    for (const auto& own : events) count += own.size();
    const std::size_t stride = 1 + count / kMostAnswers;
    for (std::size_t track = 0, i = 0; track < events.size(); i -= events[track++].size()) {
      for (; i < events[track].size(); i += stride, ++answers) add(cues[track], events[track][i]);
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
  void add(const std::vector<Step>& cues, Step event) {
    for (auto cue = std::ranges::lower_bound(cues, event); cue != cues.begin();) {
      const auto delay = static_cast<float>(event - *--cue);
      if (bin_of(delay) >= kDelayBins) return;
      if (delay >= shortest_) all.push_back(delay);
    }
  }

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
  return {Reads::kDelay, output, near[best + half / 2], cue, slack};
}

}  // namespace

std::vector<Dial> find_delays(const Circuit& circuit, const StepsByMark& steps) {
  std::vector<Dial> dials;
  for (int output = 0; circuit.is_output(output); ++output) {
    double highest = kPeakDeviations;
    Dial found;
    for (int cue = 0; cue < std::ssize(circuit.marks); ++cue) {
      if (circuit.marks[cue].source == circuit.marks[output].source) continue;
      const Delays delays(steps[cue], steps[output], circuit.marks[cue].interval);
      if (delays.answers < kFewestAnswers) break;
      const Peak peak = highest_peak(delays);
      if (peak.deviations <= highest) continue;
      highest = peak.deviations;
      found = dial_of(delays, peak, output, cue);
    }
    if (found != Dial{}) dials.push_back(found);
  }
  return dials;
}

}  // namespace ltddm::timer_net
