#include "timer_net/fit/screen.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "timer_net/fit/sample.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kMostCues = 6;
constexpr double kDecoysForEvent = 3, kMostEventsScreened = 200;
// Waits are sorted into bins of equal width in logs, and a cue's effect is looked for in each run
// of 1, 2, 4 and so on up to this many bins.
constexpr int kBinsInOctave = 16, kOctaves = 16, kBins = kBinsInOctave * kOctaves, kWidestRun = 128;
// A cue must beat what the best of so many runs of so many sources gives by chance, by these nats.
constexpr double kMargin = 7;
// Trials are laid this many of the longest apart, so that no wait that is screened spans two.
constexpr double kTrialsApart = 4;
// Few waits are longer than so many of their source's mean intervals.
constexpr double kIntervalsScreened = 16;
constexpr float kNoDoubt = 1e-4f, kLeastRunCurve = 0.1f;

struct Probe {
  double step;
  float slope, curve;  // of its log-likelihood, with the curvature right to the third order
};

int bin_of(double wait) { return log_bin<kBinsInOctave>(static_cast<float>(wait)); }

// The most that one gain, on one run of bins, could add to the log-likelihood.
template <int W>
float best_run(std::span<const Probe> probes, std::span<const double> switches, int top_bin) {
  float slopes[kBins + kWidestRun + 1] = {}, curves[kBins + kWidestRun + 1] = {};
  std::size_t next = 0;
  for (const Probe& probe : probes) {
    while (next < switches.size() && switches[next] < probe.step) ++next;
    if (next == 0) continue;
    const int bin = std::max(bin_of(probe.step - switches[next - 1]) - top_bin + kBins, 1);
    if (bin <= kBins) slopes[bin] += probe.slope, curves[bin] += probe.curve;
  }
  for (int bin = 1; bin <= kBins + kWidestRun; ++bin) {
    slopes[bin] += slopes[bin - 1], curves[bin] += curves[bin - 1];
  }
  Lanes<W> best{};
  for (int run = 1; run <= kWidestRun; run *= 2) {
    for (int bin = 0; bin < kBins; bin += kFloats<W>) {
      const Lanes<W> slope = load<W>(slopes + bin + run) - load<W>(slopes + bin);
      const Lanes<W> gain =
          slope * slope / (load<W>(curves + bin + run) - load<W>(curves + bin) + kLeastRunCurve);
      best = gain > best ? gain : best;
    }
  }
  float most = 0;
  for (std::size_t lane = 0; lane < kFloats<W>; ++lane) most = std::max(most, best[lane]);
  return most / 2;
}

}  // namespace

Screen::Screen(std::span<const Sequence> trials, const Calendar& calendar, std::size_t first_source)
    : trials_(trials),
      calendar_(calendar),
      longest_(
          static_cast<double>(std::ranges::max_element(trials, {}, &Sequence::length)->length)) {
  const std::size_t streams = trials[0].streams.size();
  for (std::size_t source = first_source; source < streams + trials[0].stimuli.size(); ++source) {
    Switches kinds[2] = {{static_cast<int>(source), {}}, {static_cast<int>(source), {}}};
    bool lasts = false;
    for (std::size_t trial = 0; trial < trials.size(); ++trial) {
      const Stream& changes = source_of(trials[trial], source);
      for (std::size_t i = 0; i < changes.size(); ++i) {
        kinds[i % 2].steps.push_back(start_of(trial) +
                                     static_cast<double>(changes[i] - (source >= streams)));
        // The end of an event of a step or two says no more than its start.
        lasts |= i % 2 == 1 && changes[i] > changes[i - 1] + 2;
      }
    }
    for (Switches& kind : std::span(kinds, 1 + lasts)) {
      if (!kind.steps.empty()) candidates_.push_back(std::move(kind));
    }
  }
}

double Screen::start_of(std::size_t trial) const {
  return kTrialsApart * longest_ * static_cast<double>(trial);
}

std::vector<int> Screen::cues_of(const Circuit& circuit, std::uint64_t seed) const {
  std::vector<Track> tracks;
  for (const Sequence& trial : trials_) tracks.push_back(make_track(circuit, trial));
  const Sample sample(circuit, {tracks, calendar_}, kDecoysForEvent, seed, {});
  const auto stride = static_cast<std::size_t>(1 + static_cast<double>(sample.outputs.size()) /
                                                       circuit.outputs / kMostEventsScreened);
  const auto enough =
      static_cast<float>(maths::log(static_cast<double>(candidates_.size() + 1) * kBins) + kMargin);

  std::vector<std::pair<float, int>> found;
  for (int output = 0; circuit.is_output(output); ++output) {
    std::vector<Probe> probes;
    for (std::size_t i = 0; i < sample.size(); ++i) {
      const bool decoy = i < sample.decoys;
      if (Random::mix(i) % stride != 0 || (!decoy && sample.outputs[i - sample.decoys] != output)) {
        continue;
      }
      const float q = doubt(decoy ? sample.decoy_odds[i * circuit.width() + output]
                                  : sample.event_odds[i - sample.decoys]);
      const auto [track, step] = sample.places[i];
      if (q > kNoDoubt) {
        probes.push_back({start_of(track - tracks.data()) + step, decoy ? -q : q, q * (2 - q) / 3});
      }
    }
    std::ranges::stable_sort(probes, {}, &Probe::step);
    for (const Switches& candidate : candidates_) {
      if (candidate.source == circuit.marks[0].source) continue;
      const double interval = longest_ * static_cast<double>(trials_.size()) /
                              static_cast<double>(candidate.steps.size());
      const double longest = std::min(longest_, kIntervalsScreened * interval);
      const float gain = simd::dispatch(
          [&]<int W>() { return best_run<W>(probes, candidate.steps, bin_of(longest)); });
      if (gain > enough) found.emplace_back(-gain, candidate.source);
    }
  }
  std::ranges::sort(found);
  std::vector<int> cues;
  for (const auto& [gain, source] : found) {
    if (cues.size() < kMostCues && std::ranges::count(cues, source) == 0) cues.push_back(source);
  }
  std::ranges::sort(cues);
  return cues;
}

}  // namespace ltddm::timer_net
