#include "timer_net/fit/sample.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/order.hpp"
#include "base/random.hpp"
#include "timer_net/fit/guide.hpp"
#include "timer_net/fit/measures.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kMostPointsForEvent = 200;
constexpr double kEvenPointsInSureGap = 4;  // a gap that would have so many is always in the sample
constexpr double kLookingAhead = 8;  // as is the gap before one that is so many times as long
constexpr double kLateReach = 100;   // late points stop short of an event by the gap over this
// After a step's last event, the outputs that have yet to take their turn are exposure too. That is
// sampled with a chance of at least kLeastLinks, or kLinksForTie times the share of steps with
// several events.
constexpr double kLeastLinks = 0.1, kLinksForTie = 4;

// Systematic sampling: a point falls each time that the expected number passes a whole one.
class Comb {
 public:
  explicit Comb(Random& random) : next_(random.uniform()) {}

  // Calls `place(share)` for each point among so many more expected ones, with where it is in them.
  void drag(double expected, auto place) {
    for (; next_ <= expected; ++next_) place(next_ / expected);
    next_ -= expected;
  }

 private:
  double next_;
};

// Importance sampling of the exposure. Each gap between events is taken at random, with the events
// that end it. Its points come from three proposals: the pooled hazard, the daily measure, and a
// law that is uniform in the log of the time left. A point's weight is one over their summed
// density.
class Sampler {
 public:
  Sampler(Sample& sample, const Circuit& circuit, const Past& past, const Tuning& tuning,
          SampleSize size, const Circuit* guide, std::uint64_t seed)
      : sample_(sample),
        circuit_(circuit),
        past_(past),
        hazard_(past),
        daily_(past, tuning.daily_share),
        random_(seed, 0) {
    usual_ = std::min(size.events / (hazard_.gaps + 1), 1.0);
    const double rare = std::min(tuning.rare_events, size.events);
    for (const double count : past.counts) {
      chances_.push_back(std::clamp(rare / (count + 1), usual_, 1.0));
    }
    const double gaps = usual_ * hazard_.gaps + 1;
    const double each =
        std::clamp(size.points / gaps, tuning.points_for_event, kMostPointsForEvent);
    by_hazard_ = each * (1 - tuning.even_share - tuning.late_share);
    even_ = each * tuning.even_share * gaps / (hazard_.counted + 1);
    late_ = each * tuning.late_share;
    links_ = std::max({kLeastLinks, kLinksForTie * hazard_.ties / (hazard_.gaps + 1),
                       each / tuning.points_for_event - 1});
    sample.moments.reserve(static_cast<std::size_t>(gaps * (each + 2)));
    std::vector<double> rates;
    for (std::size_t output = 0; output < circuit.outputs; ++output) {
      sample.shares.push_back(static_cast<float>(chances_[output]));
      const double least = size.points / static_cast<double>(circuit.outputs);
      rates.push_back(std::max(each * chances_[output],
                               std::min(least / (past.counts[output] + 1), kMostPointsForEvent)));
    }
    if (guide) guide_.emplace(*guide, std::move(rates), random_);
  }

  void add_track(std::size_t index) {
    const Track& track = past_.tracks[index];
    track_ = static_cast<std::uint32_t>(index);
    if (guide_) guide_->begin(track, past_.calendar);
    begin_ = static_cast<double>(track.begin), first_ = static_cast<double>(track.first);
    double after_rare = usual_;  // what follows a rare event is as rare
    each_step(track, [&](double step, std::span<const Event> present) {
      heard_ = static_cast<std::uint32_t>(present.data() - track.events.data());
      length_ = step - begin_;
      // The events on both sides of a long silence show where it lies.
      const std::size_t next = heard_ + present.size();
      const auto after =
          static_cast<double>(next < track.events.size() ? track.events[next].step : track.end);
      const double longest = std::max(length_, (after - step) / kLookingAhead);
      chance_ = std::max(std::exchange(after_rare, usual_),
                         even_ * std::min(longest, hazard_.most_counted) / kEvenPointsInSureGap);
      for (const Event event : present) after_rare = std::max(after_rare, chances_[event.mark]);
      chance_ = std::min(std::max(chance_, after_rare), 1.0);
      const bool taken = chance_ == 1 || random_.chance(chance_);
      if (taken || guide_) add_points(present, taken);
      if (taken) add_events(step, present);
      if (guide_) guide_->note(step, present);
      begin_ = step;
    });
  }

 private:
  void add_points(std::span<const Event> present, bool taken) {
    const bool switches = !present.empty() && circuit_.is_output(present[0].mark);
    const double late = switches ? late_ : 0, even = even_ * daily_.day() / chance_ *
                                                     std::min(hazard_.most_counted / length_, 1.0);
    // Where the gap's first step begins, on the wall clock and in the daily measure.
    const double time = first_ + begin_ + 0.5 + daily_.shift(first_ + begin_),
                 measure = daily_.at(time);
    const double days = daily_.at(time + length_) - measure;
    const double hazard = hazard_.through(length_);
    const bool every_step = 2 * (by_hazard_ * hazard + even * days + late) >= length_;
    // A late point is `nearest` or more from the step after the gap.
    const double nearest = std::max(std::floor(length_ / kLateReach), 1.0);
    const double logs = late > 0 ? maths::log((length_ + 1) / nearest) : 1;
    steps_.clear();
    if (taken && every_step) {
      for (double step = 1; step <= length_; ++step) steps_.push_back(step);
    } else if (taken) {
      const auto add = [&](double step) {
        steps_.push_back(step = std::clamp(step, 1.0, length_));
        for (auto last = steps_.end() - 1; last != steps_.begin() && last[-1] > step; --last) {
          std::swap(last[-1], *last);
        }
      };
      combs_[0].drag(by_hazard_ * hazard,
                     [&](double share) { add(hazard_.reaching(share * hazard, length_)); });
      combs_[1].drag(even * days, [&](double share) {
        add(std::ceil(daily_.time_of(measure + share * days) - time));
      });
      combs_[2].drag(late, [&](double share) {
        add(length_ + 1 - std::floor(nearest * maths::exp((1 - share) * logs)));
      });
    }
    const auto place = [&](double step) {
      const double into = step - begin_, left = length_ + 1 - into;
      const double own = every_step ? 1
                                    : by_hazard_ * hazard_.at(into) +
                                          even * daily_.step_before(time + into) +
                                          (left >= nearest ? late / (logs * (left + 0.5)) : 0);
      const double density =
          (chance_ * own + (guide_ ? guide_->density(step) : 0)) *
          (into > hazard_.most_counted ? (length_ - hazard_.most_counted) / hazard_.most_counted + 1
                                       : 1);
      if (into < length_ || !switches) return add_point(step, heard_, 1 / density, 0, outputs());
      add_point(step, heard_, 1 / density, 0, present[0].mark);
    };
    for (const double step : steps_) {
      if (guide_) guide_->run_to(begin_ + step, place);
      place(begin_ + step);
    }
    if (guide_) guide_->run_to(begin_ + length_, place);
  }

  // Between one event of a step and the next, the outputs between theirs had their turns.
  void add_events(double step, std::span<const Event> present) {
    for (std::uint32_t i = 0; i < present.size() && circuit_.is_output(present[i].mark); ++i) {
      const int output = present[i].mark;
      const std::uint32_t heard = heard_ + (circuit_.chained ? i : 0);
      sample_.moments.push_back({step, track_, heard, static_cast<float>(1 / chance_),
                                 static_cast<std::int16_t>(output), -1});
      ++sample_.events;
      const int next =
          i + 1 < present.size() ? std::min(present[i + 1].mark, outputs()) : outputs();
      const double often = next < outputs() ? 1 : std::min(links_, 1.0);
      if (often < 1 && !random_.chance(often)) continue;
      add_point(step, heard + circuit_.chained, 1 / (chance_ * often), output + 1, next);
    }
  }

  void add_point(double step, std::uint32_t heard, double weight, int first, int last) {
    if (first >= last) return;
    sample_.moments.push_back({step, track_, heard, static_cast<float>(weight),
                               static_cast<std::int16_t>(first), static_cast<std::int16_t>(last)});
    ++sample_.points;
  }

  int outputs() const { return static_cast<int>(circuit_.outputs); }

  Sample& sample_;
  const Circuit& circuit_;
  const Past& past_;
  const PooledHazard hazard_;
  const DailyMeasure daily_;
  Random random_;
  std::array<Comb, 3> combs_{Comb(random_), Comb(random_), Comb(random_)};
  std::optional<Guide> guide_;
  double usual_;                 // the least chance that a gap is taken
  std::vector<double> chances_;  // and that for one beside each mark
  // The rates of the three proposals, and the chance of a point after a step's last event.
  double by_hazard_, even_, late_, links_;
  // The present gap, which is the steps after `begin_`.
  std::uint32_t track_ = 0, heard_ = 0;
  double first_ = 0, begin_ = 0, length_ = 0, chance_ = 0;
  std::vector<double> steps_;
};

float batch_of(const Past& past, int output) {
  if (past.tracks.size() < 2 || !past.calendar.zone.dated) return 0;
  std::vector<std::pair<double, double>> days;  // of each event, and its track
  for (const double place : past.line[output]) {
    const double seconds = past.calendar.origin + past.on_calendar(place) * past.calendar.step;
    days.emplace_back(std::floor(seconds / kDay), past.track_start(place));
  }
  keep_distinct(days);
  double pairs = 0;
  for (std::size_t i = 1, run = 0; i < days.size(); ++i) {
    run = days[i].first == days[i - 1].first ? run + 1 : 0;
    pairs += 2 * static_cast<double>(run);
  }
  return static_cast<float>(pairs / static_cast<double>(days.size() + 1));
}

}  // namespace

Sample::Sample(const Circuit& circuit, const Past& past, const Tuning& tuning, SampleSize size,
               const Circuit* guide, std::uint64_t seed, const Control& control) {
  constexpr std::size_t kTracksInReport = 256;
  Sampler sampler(*this, circuit, past, tuning, size, guide, seed);
  for (std::size_t track = 0; track < past.tracks.size(); ++track) {
    if (track % kTracksInReport == 0) control.report(0);
    sampler.add_track(track);
  }
  for (int output = 0; circuit.is_output(output); ++output) {
    batches.push_back(batch_of(past, output));
    DailyCounts counts(past.calendar);
    for (const double place : past.line[output]) counts.add(past.on_calendar(place), 1);
    dispersions.push_back(counts.dispersion());
  }
}

}  // namespace ltddm::timer_net
