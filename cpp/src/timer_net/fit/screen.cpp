#include "timer_net/fit/screen.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "base/groups.hpp"
#include "base/parallel.hpp"
#include "timer_net/fit/base.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kMostCues = 6;      // of one stream
constexpr std::size_t kMostTrusted = 16;  // up to so many stimuli are cues of every stream
// Waits are sorted into bins of equal width in logs, and a cue's effect is looked for in each run
// of 1, 2, 4 and so on up to this many bins. The first bin is the cue's own step.
constexpr int kBinsInOctave = 8, kOctaves = 20, kBins = kBinsInOctave * kOctaves, kWidestRun = 64;
constexpr double kIntervalsScreened = 16;  // few waits are longer than so many of a cue's mean
// To save time, a sketch has fewer points on large data, and fewer events if there are very many
// streams.
constexpr double kFewestPoints = 600, kEventsForAllPoints = 500;
constexpr double kFewestEvents = 48, kStreamsForAllEvents = 500;

// The events in some bins, and how many a stream's own timers expect there.
class Histogram {
 public:
  // For the waits since a cue that comes once in so many steps.
  Histogram(double interval, double longest)
      : interval_(interval),
        first_(log_bin<kBinsInOctave>(
                   static_cast<float>(std::min(longest, kIntervalsScreened * interval))) -
               kBins + 1) {}

  void add(double wait, const Residual& residual) {
    const int bin =
        wait > 0 ? std::max(log_bin<kBinsInOctave>(static_cast<float>(wait)) - first_, 1) : 0;
    all_ += residual.events;
    if (bin >= kBins) return;
    events_[bin + 1] += residual.events, expected_[bin + 1] += residual.expected;
    if (residual.events == 0) noise_[bin + 1] += residual.expected * residual.expected;
  }

  // The most that one gain, on one run of bins, could add to the log-likelihood. Few points may
  // fall in a run, so it is taken to expect at least its share of the time.
  template <int W>
  float best_run() {
    constexpr float kNone = 1e-6f;
    float by_time[kSize] = {};
    for (int bin = 1; bin < kSize; ++bin) {
      events_[bin] += events_[bin - 1], expected_[bin] += expected_[bin - 1],
          noise_[bin] += noise_[bin - 1];
      const float steps =
          bin == 1 ? 1 : std::ceil(log_bin_start<kBinsInOctave>(first_ + std::min(bin, kBins)));
      by_time[bin] = steps / (steps + static_cast<float>(interval_)) * all_;
    }
    Lanes<W> best{};
    for (int run = 1; run <= kWidestRun; run *= 2) {
      for (int bin = 0; bin < kBins; bin += kFloats<W>) {
        const auto in_run = [&](const float* sums) __attribute__((always_inline)) {
          return simd::max(load<W>(sums + bin + run) - load<W>(sums + bin), Lanes<W>{}) + kNone;
        };
        const Lanes<W> events = in_run(events_), seen = in_run(expected_);
        const Lanes<W> expected =
            events > seen ? simd::min(simd::max(seen, in_run(by_time)), events) : seen;
        const Lanes<W> nats = events * log(events / expected) - events + expected;
        best = simd::max(best, nats / (1 + simd::min(in_run(noise_) / seen, seen)));
      }
    }
    float most = 0;
    for (std::size_t lane = 0; lane < kFloats<W>; ++lane) most = std::max(most, best[lane]);
    return most;
  }

 private:
  static constexpr int kSize = kBins + kWidestRun + 1;

  double interval_;
  int first_;  // the bin that would be number 0
  float all_ = 0, events_[kSize] = {}, expected_[kSize] = {}, noise_[kSize] = {};
};

struct Links {
  std::vector<int> cues;  // sources, strongest first
  bool crowd = false;     // whether all the other streams together explain more than any one
};

class Screen {
 public:
  Screen(const Network& network, std::span<const Sequence> trials, std::span<const int> streams,
         std::span<const int> stimuli)
      : network_(network),
        trials_(trials),
        trusted_(stimuli.begin(), stimuli.size() <= kMostTrusted ? stimuli.end() : stimuli.begin()),
        all_(blank_circuit(std::array{std::vector(streams.begin(), streams.end())}, stimuli,
                           network.lasting)),
        tracks_(tracks_of(all_, trials)),
        past_(all_, tracks_, *network.calendar) {
    const Tuning& tuning = network.tuning;
    const auto sources = static_cast<double>(network.lasting.size());
    size_ = {std::clamp(tuning.screen_events * kStreamsForAllEvents / sources, kFewestEvents,
                        tuning.screen_events),
             std::clamp(
                 tuning.least_points * kEventsForAllPoints / static_cast<double>(past_.events + 1),
                 kFewestPoints, tuning.least_points)};
    enough_ = static_cast<float>(maths::log(sources * sources * kBins) + tuning.screen_margin);
    for (const Track& track : tracks_) {
      for (const Event event : track.events) sources_.push_back(all_.marks[event.mark].source);
    }
  }

  Links links_of(int stream) {
    std::vector<std::vector<Residual>> residuals;
    Trainer(network_, {{stream}, trusted_}, trials_).sketch(size_, residuals);
    std::vector<std::pair<float, int>> found;
    float by_crowd = 0;
    for (std::vector<Residual>& own : residuals) {
      if (own.empty()) continue;
      for (Residual& residual : own) residual.step = past_.on_line(residual.track, residual.step);
      for (int mark = 0; mark < std::ssize(all_.marks); ++mark) {
        const int source = all_.marks[mark].source;
        if (!may_cue(source, stream) || past_.line[mark].empty()) continue;
        const float nats = by_cue(own, past_.line[mark], source);
        if (nats > enough_) found.emplace_back(-nats, source);
      }
      if (network_.cues == Cues::all) by_crowd = std::max(by_crowd, by_others(own, stream));
    }
    std::ranges::sort(found);
    Links links{{}, by_crowd > (found.empty() ? enough_ : -found[0].first)};
    for (const auto& [nats, source] : found) {
      if (links.cues.size() < kMostCues && std::ranges::count(links.cues, source) == 0)
        links.cues.push_back(source);
    }
    if (!links.crowd) add_hidden_links(stream, links);
    return links;
  }

  const std::vector<int>& trusted() const { return trusted_; }

 private:
  bool may_cue(int source, int stream) const {
    if (std::cmp_greater_equal(source, network_.streams)) return trusted_.empty();
    return source != stream && network_.cues == Cues::all;
  }

  // `latest(place)` gives the last place of the cue at or before one, and is asked in rising order.
  float evidence(std::span<const Residual> residuals, double interval, auto latest) const {
    Histogram histogram(interval, past_.longest);
    for (const Residual& residual : residuals) {
      const double wait = residual.step - latest(residual.step);
      if (wait < past_.longest) histogram.add(wait, residual);
    }
    return simd::dispatch([&]<int W>() { return histogram.best_run<W>(); });
  }

  float by_cue(std::span<const Residual> residuals, std::span<const double> cues,
               int source) const {
    const double steps =
        std::max(past_.steps - static_cast<double>(network_.known_from[source]), 1.0);
    std::size_t next = 0;
    return evidence(residuals, steps / static_cast<double>(cues.size()), [&](double place) {
      next = first_after(cues, next, place);
      return next == 0 ? -kNever : cues[next - 1];
    });
  }

  float by_others(std::span<const Residual> residuals, int stream) const {
    const std::vector<double>& all = past_.line.back();
    const auto others = std::ssize(all) - std::ranges::count(sources_, stream);
    if (others == 0) return 0;
    std::size_t next = 0;
    double latest = -kNever;
    return evidence(residuals, (past_.steps + 1) / static_cast<double>(others), [&](double place) {
      const std::size_t seen = std::exchange(next, first_after(all, next, place));
      for (std::size_t i = next; i-- > seen;) {
        if (sources_[i] != stream) return latest = all[i];
      }
      return latest;
    });
  }

  // An exponential search, since the next is seldom far.
  static std::size_t first_after(std::span<const double> places, std::size_t from, double place) {
    std::size_t stride = 1;
    for (; from + stride <= places.size() && places[from + stride - 1] <= place; stride *= 2)
      from += stride;
    while (stride /= 2) {
      from += from + stride <= places.size() && places[from + stride - 1] <= place ? stride : 0;
    }
    return from;
  }

  // Some links do not show in the time since a cue: a cue that is far back in a pipeline, a count
  // of many, or a beat that all keep. Among few streams the primitives search for those. They are
  // kept if one of them then times the stream better than anything else does.
  void add_hidden_links(int stream, Links& links) {
    constexpr double kFewestAnswers = 16;
    const auto own = std::ranges::find(all_.marks, stream, &Mark::source) - all_.marks.begin();
    if (static_cast<double>(all_.marks.size()) > 2 * network_.tuning.most_outputs ||
        past_.counts[own] < kFewestAnswers) {
      return;
    }
    std::call_once(searched_, [&] { proposed_ = search(past_); });
    Team team{{stream}, trusted_};
    const auto add = [&](std::vector<int>& sources, int source) {
      if (may_cue(source, stream) && std::ranges::count(team.cues, source) == 0)
        sources.push_back(source);
    };
    for (const int cue : links.cues) add(team.cues, cue);
    const std::size_t known = team.cues.size();
    bool shared = false;
    for (const Timer& timer : proposed_) {
      const Dial& dial = timer.dial;
      shared |= dial.has(kShared) && links.cues.empty();
      if (!dial.has(kCued) || all_.marks[dial.of].source != stream) continue;
      if (!links.cues.empty() && !dial.has(kForetells)) continue;
      for (const int mark : dial.marks()) add(team.cues, all_.marks[mark].source);
    }
    for (int other = 0; shared && std::cmp_less(other, network_.streams); ++other)
      add(team.crowd, other);
    if (team.cues.size() == known && team.crowd.empty()) return;
    std::vector<std::vector<Residual>> residuals;
    const Circuit circuit = Trainer(network_, team, trials_).sketch(size_, residuals);
    for (std::size_t output = 0; output < circuit.outputs; ++output) {
      std::size_t best = 0;
      for (std::size_t table = 0; table < circuit.tables.size(); ++table) {
        if (circuit.worth(table, output) > circuit.worth(best, output)) best = table;
      }
      const Dial& dial = circuit.timers[circuit.tables[best].along].dial;
      links.crowd |= dial.has(kShared);
      for (const int mark : dial.marks()) {
        const int source = circuit.marks[mark].source;
        if (may_cue(source, stream) && std::ranges::count(links.cues, source) == 0)
          links.cues.push_back(source);
      }
    }
  }

  const Network& network_;
  std::span<const Sequence> trials_;
  const std::vector<int> trusted_;
  Hearing all_;
  const std::vector<Track> tracks_;
  const Past past_;
  std::vector<int> sources_;  // of each event on the line
  SampleSize size_;
  float enough_;  // the evidence that makes a link
  std::once_flag searched_;
  std::vector<Timer> proposed_;
};

// A group that is too large for one circuit is cut into several, with streams of like rates
// together. Each hears the cues of its own streams, and the whole group if one of those depends on
// the crowd.
void add_teams(const Network& network, std::vector<std::size_t> group, std::span<const Links> links,
               std::span<const int> trusted, std::span<const double> shares,
               std::vector<Team>& teams) {
  std::ranges::stable_sort(group, std::greater{},
                           [&](std::size_t stream) { return shares[stream]; });
  const double most = network.tuning.most_outputs;
  for (auto stream = group.begin(); stream != group.end();) {
    Team& team = teams.emplace_back(Team{{}, {trusted.begin(), trusted.end()}});
    for (double outputs = 0; stream != group.end(); ++stream) {
      outputs += marks_for(network.lasting[*stream]);
      if (outputs > most && !team.streams.empty()) break;
      team.streams.push_back(static_cast<int>(*stream)), team.share += shares[*stream];
    }
    std::ranges::sort(team.streams);
    const auto is_new = [&](int source) {
      return !std::ranges::binary_search(team.streams, source) &&
             std::ranges::count(team.cues, source) == 0;
    };
    for (std::size_t rank = 0; rank < kMostCues; ++rank) {
      for (const int own : team.streams) {
        const std::vector<int>& cues = links[own].cues;
        const bool room = rank == 0 || static_cast<double>(team.cues.size()) < most;
        if (rank < cues.size() && room && is_new(cues[rank])) team.cues.push_back(cues[rank]);
      }
    }
    if (std::ranges::none_of(team.streams, [&](int own) { return links[own].crowd; })) continue;
    for (const std::size_t other : group) {
      if (is_new(static_cast<int>(other))) team.crowd.push_back(static_cast<int>(other));
    }
  }
}

}  // namespace

std::vector<Team> screen(const Network& network, std::span<const Sequence> trials,
                         const Control& control) {
  std::vector<int> sources(network.lasting.size());
  std::iota(sources.begin(), sources.end(), 0);
  const auto streams = std::span(sources).first(network.streams),
             stimuli = std::span(sources).subspan(network.streams);
  std::vector<double> shares(streams.size());
  for (const Sequence& trial : trials) {
    for (const int stream : streams)
      shares[stream] += static_cast<double>(trial.streams[stream].size());
  }
  const double changes = std::accumulate(shares.begin(), shares.end(), 1.0);
  for (double& share : shares) share /= changes;

  // The streams of a trial begin and end together, so they depend on one another from the start.
  // So do streams with features, since any stream's value may matter to any other.
  const bool together = network.cues == Cues::all && streams.size() > 1;
  const bool presumed = together && (network.from_trials || network.examples->values.width() > 0 ||
                                     !network.tuning.screened);
  double outputs = 0;
  for (const int stream : streams) {
    if (shares[stream] > 0) outputs += marks_for(network.lasting[stream]);
  }
  std::vector<Links> links(streams.size());
  std::vector<int> trusted(stimuli.begin(), stimuli.end());
  if ((together && (!presumed || outputs > network.tuning.most_outputs)) ||
      stimuli.size() > kMostTrusted) {
    Screen screen(network, trials, streams, stimuli);
    trusted = screen.trusted();
    parallel_for(streams.size(), control, [&](std::size_t stream, const Control&) {
      if (shares[stream] > 0) links[stream] = screen.links_of(static_cast<int>(stream));
    });
  }

  // The streams that depend on the crowd are one group, and so are those that are silent.
  const std::size_t crowd = streams.size(), silence = crowd + 1;
  Groups groups(silence + 1);
  for (const int stream : streams) {
    links[stream].crowd |= presumed && shares[stream] > 0;
    if (links[stream].crowd) groups.join(stream, crowd);
    if (shares[stream] == 0 && together) groups.join(stream, silence);
    for (const int cue : links[stream].cues) {
      if (std::cmp_less(cue, streams.size())) groups.join(stream, cue);
    }
  }
  std::vector<Team> teams;
  for (std::vector<std::size_t>& group : groups.members()) {
    std::erase_if(group, [&](std::size_t member) { return member >= crowd; });
    add_teams(network, std::move(group), links, trusted, shares, teams);
  }
  return teams;
}

}  // namespace ltddm::timer_net
