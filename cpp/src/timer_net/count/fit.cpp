// Learns sizes and arrivals.

#include "timer_net/fit/fit.hpp"
#include "base/parallel.hpp"
#include "timer_net/count/sampling.hpp"
#include "timer_net/fit/base.hpp"
#include "timer_net/fit/measures.hpp"
#include "timer_net/fit/search.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kFewestSteps = 4;  // with events, in each trial, for a stream to have a rate

// The spread of some sizes about their means.
class Spread {
 public:
  void add(double size, double mean) {
    const double part = mean - std::floor(mean);
    squares_ += (size - mean) * (size - mean) - part * (1 - part), more_ += mean - 1;
  }
  double value() const { return more_ > 0 ? std::max(squares_ / more_, 0.0) : 0; }

 private:
  double squares_ = 0, more_ = 0;
};

// Fits the arrivals of one stream.
class ArrivalsFit {
 public:
  ArrivalsFit(const Network& network, int stream, std::span<const Sequence> trials, Onsets onsets)
      : network_(network), onsets_(std::move(onsets)) {
    found_.stream = stream;
    found_.baseline.marks = {{stream, false}}, found_.baseline.outputs = 1;
    for (std::size_t trial = 0; trial < trials.size(); ++trial) {
      const Sequence& own = trials[trial];
      Track& track = tracks_.emplace_back(Track{own.first,
                                                trial == 0 ? network.known_from[stream] : 0,
                                                own.length - 1 - own.unwatched_after,
                                                {}});
      std::erase_if(onsets_[trial],
                    [&](Onset one) { return one.step <= static_cast<double>(track.begin); });
      for (const auto [step, size] : onsets_[trial]) {
        track.events.push_back({static_cast<Step>(step), 0}), events_ += size, ++starts_;
      }
    }
  }

  Arrivals run(const Control& control) {
    const Tuning& tuning = network_.tuning;
    constexpr int kMostRakings = 8;
    const Sample sample = choose_timers(control);
    for (int round = 0; round < kMostRakings && rake(sample); ++round) fit_scale();
    found_.bin = std::max(tuning.bin_events, events_ / tuning.most_bins);
    std::vector<std::vector<Bin>> bins;
    each_trial([&](Baseline& baseline, const Track& track, std::span<const Onset> onsets) {
      Meter meter(found_);
      meter.begin = static_cast<double>(track.begin);
      meter.follow(found_, baseline, onsets, static_cast<double>(track.end), &bins.emplace_back());
    });
    found_.wandering = fit_wandering(bins, network_.calendar->zone.dated);
    if (events_ > starts_) fit_sizes();
    return std::move(found_);
  }

 private:
  void each_trial(auto visit) {
    for (std::size_t trial = 0; trial < tracks_.size(); ++trial) {
      Baseline baseline(found_, *network_.calendar, tracks_[trial].first);
      visit(baseline, tracks_[trial], onsets_[trial]);
    }
  }

  // It gives the sample on which they were chosen. A first pass leaves out the days of the month,
  // and finds the trends. Those are means over a month, or else a week, so no period is lost in
  // them.
  Sample choose_timers(const Control& control) {
    constexpr std::size_t kHalfWeek = 3, kHalfMonth = 15;  // in days
    Circuit& circuit = found_.baseline;
    Past past(circuit, tracks_, *network_.calendar);
    set_base(circuit, past, std::vector(network_.streams, Lasting::kMostlyOneStep));
    circuit.floors[0] = std::numeric_limits<float>::min();
    std::vector<Timer> timers;
    Clock::search(past, timers), Wall::search(past, timers), Ahead::search(past, timers);
    std::erase_if(timers, [](const Timer& timer) { return !timer.dial.has(kHearsNone); });
    const Circuit blank = circuit;
    Tuning tuning = network_.tuning;
    tuning.pair_cells = Almanac::kMostCells;  // since no finish will go through them
    std::vector<Trend> trends;
    for (const Track& track : tracks_) trends.push_back({{static_cast<double>(track.end)}});

    std::vector<Timer> first = timers;
    const auto is_monthly = [](const Timer& timer) { return Wall::is_monthly(timer.dial); };
    const bool monthly = std::erase_if(first, is_monthly) > 0;
    tuning.most_waves = 1;
    regress_baseline(first, past, trends, tuning, control);
    const double day = DailyMeasure(past, 0).day();
    trends.clear();
    each_trial([&](Baseline& baseline, const Track& track, std::span<const Onset> onsets) {
      const auto begin = static_cast<double>(track.begin), end = static_cast<double>(track.end);
      trends.push_back(trend_of(baseline.between(begin, end, std::ceil((end - begin) / day)), begin,
                                onsets, monthly ? kHalfMonth : kHalfWeek));
    });
    circuit = blank, tuning.most_waves = network_.tuning.most_waves;
    return regress_baseline(timers, past, trends, tuning, control);
  }

  Sample regress_baseline(std::span<const Timer> timers, const Past& past,
                          std::span<const Trend> trends, const Tuning& tuning,
                          const Control& control) {
    constexpr float kHeadroom = 16;  // by which the log drift may rise, short of its limit
    Circuit& circuit = found_.baseline;
    const std::size_t base = circuit.tables[0].first_row * circuit.width();
    circuit.gains[base] = 0;
    Sample sample;
    if (!timers.empty())
      regress(circuit, timers, past, sample = sample_of(past, onsets_, trends, tuning), tuning,
              control);
    circuit.gains[base] -= kHeadroom;
    circuit.wire(past.calendar);
    fit_scale();
    return sample;
  }

  void fit_scale() {
    double expected = 0;
    each_trial([&](Baseline& baseline, const Track& track, auto&) {
      expected +=
          baseline.whole(static_cast<double>(track.begin), static_cast<double>(track.end)).expected;
    });
    found_.scale *= events_ / expected;
  }

  // The row of each table at so many points, which are spread as the baseline expects events.
  std::vector<std::size_t> rows_expected(std::size_t points) {
    std::vector<std::size_t> rows;
    Strata strata;
    const auto next = [&] { return strata.place() / static_cast<double>(points); };
    double passed = 0;  // a share of all the events
    each_trial([&](Baseline& baseline, const Track& track, auto&) {
      const auto end = static_cast<double>(track.end);
      for (auto step = static_cast<double>(track.begin); step < end;) {
        Bin bin = baseline.reaching(step, (next() - passed) * events_, end);
        if (step + bin.steps > end) bin = baseline.whole(step, end);
        step += bin.steps, passed += bin.expected / events_;
        for (; next() <= passed; strata.advance()) baseline.add_rows(step, rows);
      }
    });
    return rows;
  }

  // The sample cannot measure a phase as narrow as a batch job's minute, so its gain may be far
  // out. This scales the rows in which the baseline expects clearly more or fewer events than the
  // sample has, and says whether there were any. It takes only the table that misses most, since
  // all that share a miss would each mend it, and together overshoot.
  bool rake(const Sample& sample) {
    constexpr double kClearMiss = 2;  // in the roots of two counts, which is four deviations
    Circuit& circuit = found_.baseline;
    if (circuit.tables.size() == 1) return false;
    std::vector<std::size_t> rows;
    each_trial(
        [&, moment = sample.moments.begin(), trial = 0u](Baseline& baseline, auto&, auto&) mutable {
          for (; moment != sample.moments.end() && moment->track == trial; ++moment) {
            if (moment->is_event()) baseline.add_rows(moment->step, rows);
          }
          ++trial;
        });
    std::vector<double> came(circuit.rows()), due(came.size());
    for (const std::size_t row : rows) ++came[row];
    for (const std::size_t row : rows_expected(sample.events)) ++due[row];
    std::vector<std::size_t> worst;  // the rows that one table misses
    double most = 0;
    for (const Table& table : circuit.tables) {
      if (!circuit.timers[table.along].dial.has(kRuns)) continue;
      double squares = 0;
      rows.clear();
      for (std::size_t row = table.first_row; row < table.first_row + circuit.rows(table); ++row) {
        const double miss = std::sqrt(came[row]) - std::sqrt(due[row]);
        if (std::abs(miss) >= kClearMiss) squares += miss * miss, rows.push_back(row);
      }
      if (squares > most) most = squares, worst = rows;
    }
    for (const std::size_t row : worst) {
      circuit.gains[row * circuit.width()] +=
          quantized(static_cast<float>(maths::log((came[row] + 1) / (due[row] + 1))));
    }
    if (!worst.empty()) circuit.wire(*network_.calendar);
    return !worst.empty();
  }

  // Bisects for the batch at which the mean sizes add up to all the events.
  void fit_sizes() {
    constexpr int kHalvings = 20;
    constexpr std::size_t kMostTried = 2000;
    const std::size_t stride = static_cast<std::size_t>(starts_) / kMostTried | 1;
    std::vector<std::pair<double, double>> tried;  // a rate, and the size that came at it
    each_trial([&](Baseline& baseline, const Track&, std::span<const Onset> onsets) {
      for (std::size_t i = 0; i < onsets.size(); i += stride) {
        tried.emplace_back(baseline.rate_at(onsets[i].step), onsets[i].size);
      }
    });
    const double mean = events_ / starts_;
    double low = 0, high = mean;
    for (int halving = 0; halving < kHalvings; ++halving) {
      found_.batch = (low + high) / 2;
      double sum = 0;
      for (const auto& [rate, size] : tried) sum += found_.size_at(rate) - mean;
      (sum < 0 ? low : high) = found_.batch;
    }
    Spread spread;
    for (const auto& [rate, size] : tried) spread.add(size, found_.size_at(rate));
    found_.spread = spread.value();
  }

  const Network& network_;
  Onsets onsets_;
  std::vector<Track> tracks_;
  double events_ = 0, starts_ = 0;
  Arrivals found_;
};

}  // namespace

void fit_arrivals(Network& network, std::span<const Sequence> trials, const Control& control) {
  // Most streams have no ties and are not busy, and their onsets need not be listed.
  std::vector<double> more(network.streams), steps(network.streams);
  for (const Sequence& trial : trials) {
    for (const Details::Row& row : trial.details.rows) more[row.stream] += row.count - 1;
    for (std::size_t stream = 0; stream < network.streams; ++stream) {
      const Stream& changes = trial.streams[stream];
      for (std::size_t i = 0; i < changes.size(); i += 2) {
        const Step off = i + 1 < changes.size() ? changes[i + 1] : trial.length;
        steps[stream] += network.lasting[stream] == Lasting::kAnyTime
                             ? 1
                             : static_cast<double>(off - changes[i]);
      }
    }
  }
  std::vector<Spread> spreads(network.streams);
  std::vector<double> singles = steps;
  for (std::size_t stream = 0; stream < network.streams; ++stream) {
    network.sizes[stream].mean = 1 + more[stream] / std::max(steps[stream], 1.0);
  }
  for (const Sequence& trial : trials) {
    for (const auto [step, stream, count] : trial.details.rows) {
      spreads[stream].add(count, network.sizes[stream].mean), --singles[stream];
    }
  }
  for (auto& own : std::exchange(network.arrivals, decltype(network.arrivals)(network.streams))) {
    if (own->kept && !network.ending) network.arrivals[own->stream] = own;
  }
  const bool outgrown = outgrows_memory(network, trials);
  parallel_for(network.streams, control, [&](std::size_t stream, const Control& own) {
    for (double single = 0; more[stream] > 0 && single < singles[stream]; ++single) {
      spreads[stream].add(1, network.sizes[stream].mean);
    }
    network.sizes[stream].spread = spreads[stream].value();
    // A trial that may end has no steady rate.
    const auto count = static_cast<double>(trials.size());
    if (network.ending || network.arrivals[stream] || steps[stream] < kFewestSteps * count ||
        steps[stream] + more[stream] < network.tuning.busy_events * count) {
      return;
    }
    Onsets onsets;
    for (const Sequence& trial : trials) {
      onsets.push_back(onsets_of(trial, static_cast<int>(stream), network.lasting[stream]));
    }
    Arrivals found =
        ArrivalsFit(network, static_cast<int>(stream), trials, std::move(onsets)).run(own);
    found.kept = outgrown;
    network.arrivals[stream] = std::make_shared<Arrivals>(std::move(found));
  });
  std::erase(network.arrivals, nullptr);
}

}  // namespace ltddm::timer_net
