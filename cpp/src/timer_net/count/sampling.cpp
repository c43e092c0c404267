#include "timer_net/count/sampling.hpp"

#include "timer_net/fit/measures.hpp"

namespace ltddm::timer_net {
namespace {

double daily_dispersion(const Past& past, const Onsets& onsets) {
  DailyCounts counts(past.calendar);
  for (std::size_t trial = 0; trial < past.tracks.size(); ++trial) {
    for (const auto [step, size] : onsets[trial])
      counts.add(static_cast<double>(past.tracks[trial].first) + step, size);
  }
  return counts.dispersion();
}

}  // namespace

Trend trend_of(std::vector<Bin> bins, double begin, std::span<const Onset> onsets,
               std::size_t reach) {
  constexpr double kPriorEvents = 1;  // that came as expected, so that no level is 0
  Trend trend;
  auto onset = onsets.begin();
  for (Bin& bin : bins) {
    trend.push_back({begin += bin.steps});
    for (; onset != onsets.end() && onset->step <= begin; ++onset) bin.events += onset->size;
  }
  for (std::size_t i = 0; i < bins.size(); ++i) {
    double came = kPriorEvents, due = kPriorEvents;
    for (std::size_t j = i - std::min(i, reach); j <= i + reach && j < bins.size(); ++j) {
      came += bins[j].events, due += bins[j].expected;
    }
    trend[i].level = came / due;
  }
  return trend;
}

Sample sample_of(const Past& past, const Onsets& onsets, std::span<const Trend> trends,
                 const Tuning& tuning) {
  double events = 0;
  for (const std::vector<Onset>& own : onsets) {
    for (const Onset onset : own) events += onset.size;
  }
  const double share = std::min(tuning.arrival_events / events, 1.0);
  const DailyMeasure daily(past, tuning.daily_share);
  const double points = std::max(tuning.arrival_points * share * events, tuning.fewest_points),
               in_day = points * daily.day() / past.steps;
  // The exposure of a usual point, beside the half that an event has in its own step. That half
  // bounds the gain of a phase which is too narrow for any point to lie in it.
  constexpr double kBetweenSteps = 16, kAtEveryStep = 1024;
  const double exposure = points >= past.steps ? kAtEveryStep : kBetweenSteps * points / past.steps;
  Sample sample;
  Strata strata;
  double events_due = 0, points_due = 0;
  for (std::uint32_t trial = 0; trial < past.tracks.size(); ++trial) {
    const Track& track = past.tracks[trial];
    const double shift =
        static_cast<double>(track.first) + 0.5 + daily.shift(static_cast<double>(track.first));
    const auto add_point = [&](double step, double steps) {
      sample.moments.push_back({step, trial, 0, static_cast<float>(exposure * steps), 0, 1});
      ++sample.points;
    };
    const auto first = std::ssize(sample.moments);
    for (auto begin = static_cast<double>(track.begin); const auto [last, level] : trends[trial]) {
      if (points >= past.steps) {
        for (double step = begin + 1; step <= last; ++step) add_point(step, level);
      } else {
        const double from = daily.at(begin + shift), density = in_day * level;
        const double had =
            std::exchange(points_due, points_due + density * (daily.at(last + shift) - from));
        for (; strata.place() < points_due; strata.advance()) {
          const double time = daily.time_of(from + (strata.place() - had) / density);
          const double step = std::clamp(std::ceil(time - shift), begin + 1, last);
          add_point(step, 1 / (in_day * daily.step_before(step + shift)));
        }
      }
      begin = last;
    }
    const auto middle = std::ssize(sample.moments);
    for (const auto [step, size] : onsets[trial]) {
      for (events_due += share * size; events_due > golden_share(sample.events); --events_due) {
        sample.moments.push_back({step, trial, 0, 1, 0, -1}), ++sample.events;
      }
    }
    const auto moments = sample.moments.begin();
    std::ranges::inplace_merge(moments + first, moments + middle, sample.moments.end(), {},
                               &Sample::Moment::step);
  }
  sample.shares = {static_cast<float>(std::min(tuning.arrival_worth, 1 / share))};
  // The events of one day share its level, so they are less evidence about dates than they seem.
  // The sample's own noise adds to that.
  constexpr double kSampleExcess = 0.25;
  const double dispersion = daily_dispersion(past, onsets);
  const double excess = std::max(share * sample.shares[0] * dispersion - 1, kSampleExcess);
  sample.batches = {static_cast<float>(tuning.day_toll * excess / sample.shares[0])};
  sample.dispersions = {dispersion};
  return sample;
}

}  // namespace ltddm::timer_net
