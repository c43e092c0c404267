// A network says which timers matter to an output. Their gains cannot say when it comes, since each
// holds only beside all the others, and a bin may be far wider than the events in it. So the
// circuit is run over the data that it remembers, and the figures come from its timers' readings.

#include <numeric>

#include "timer_net/explain/inquiry.hpp"
#include "timer_net/explain/region.hpp"
#include "timer_net/explain/views.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kFewestEvents = 4, kMostFindings = 3, kMostDates = 3;

// In nats for each event: what a finding must tell, and what it must add to stronger ones.
struct Bar {
  double least, added;
};
// Faint findings are said only if there are no others. A rate that is 1.3 times as high for half of
// the time tells about 0.01.
constexpr Bar kPlain{0.04, 0.1}, kFaint{0.01, 0.01};
constexpr double kLeastAddedShare = 0.15;  // of what the stronger ones tell

constexpr double kClearly = 1.1;    // the factor on the nats by which one finding says more
constexpr double kMostly = 0.75;    // the share of the events of a gist, or of a time of day
constexpr double kAlways = 0.95;    // and of a date in a timetable
constexpr double kGistDensity = 2;  // the least share of events over share of exposure
// Factors on the nats, by which the plainer of two findings that tell alike is said: a span's own
// length before a cue, and a cue before an interval or a finding that names no source.
constexpr double kSpanFavour = 1.2, kIntervalFavour = 0.9, kVagueFavour = 0.6;

const Ranges kNotYet{{kNever, kNever}};  // the reading of a timer whose cue has not come

struct Candidate {
  Finding finding;
  Region region;
  Dial dial;  // of its first condition
  double weight = region.nats();
};

// Finds what can be said of one output.
class Accountant {
 public:
  Accountant(const Network& network, const Circuit& circuit, std::span<const Track> tracks,
             std::span<const Timer> timers, const Readings& readings, int output, Bar bar)
      : network_(network),
        circuit_(circuit),
        tracks_(tracks),
        timers_(timers),
        output_(output),
        bar_(bar),
        whole_(readings, output) {}

  // The calendar, the cues and the features are apart, so that none crowds out another.
  std::vector<Candidate> findings(const Inquiry& inquiry, std::span<const int> wanted) const {
    std::vector<int> on_wall;
    std::vector<Candidate> cues, features;
    for (const int timer : wanted) {
      const Dial& dial = timers_[timer].dial;
      if (is_given(dial)) continue;
      if (dial.has(kOnWall)) {
        on_wall.push_back(timer);
      } else if (auto one = alone(timer, static_cast<double>(whole_.events.size()))) {
        (dial.primitive == Feature::kNumber ? features : cues).push_back(std::move(*one));
      }
    }
    std::vector<Candidate> said = telling(calendar(inquiry, on_wall), bar_.least);
    const bool timetabled = !said.empty() && explains_interval(said[0].finding);
    // Beside a timetable, an interval mostly repeats it, and must not hide a cue.
    const bool has_times = !said.empty() && is_time(said[0].dial) && said[0].finding.kept;
    double most = said.empty() ? 0 : said[0].region.nats();
    for (const Candidate& one : cues) most = std::max(most, one.region.nats());
    std::erase_if(cues, [&](const Candidate& one) {
      if (!is_own(one.dial)) return false;
      if (has_times && one.finding.conditions[0].ranges.size() > 1) return true;
      return timetabled || (!drives(inquiry, one.dial) && kClearly * one.region.nats() < most);
    });
    const auto rank = [&](const Candidate& one) {
      return std::tuple(is_gist(one.dial), has_times && is_own(one.dial), -one.weight);
    };
    for (auto* some : {&cues, &features}) {
      std::ranges::stable_sort(*some, {}, rank);
      std::ranges::move(telling(std::move(*some), bar_.added), std::back_inserter(said));
    }
    std::ranges::stable_sort(said, std::greater{}, &Candidate::weight);
    if (said.size() > kMostFindings) said.erase(said.begin() + kMostFindings, said.end());
    return said;
  }

  Rates rates(int timer, const Timer& binned) const {
    Rates found{view(network_, circuit_, binned), std::vector<double>(binned.phases()), {}};
    found.exposures = found.events;
    const auto phase = [&](double value) {
      return std::ranges::upper_bound(binned.edges, value) - binned.edges.begin();
    };
    for (std::size_t event = 0; const double value : whole_.whole->values[timer]) {
      found.events[phase(value)] += whole_.whole->events[event++].count;
    }
    for (std::size_t point = 0; const double value : whole_.readings->values[timer]) {
      found.exposures[phase(value)] += whole_.weights[point++];
    }
    return found;
  }

 private:
  static bool is_gist(const Dial& dial) { return !dial.kind().words.gist.empty(); }
  static bool is_time(const Dial& dial) { return dial.has(kRuns); }
  static Order order_of(const Dial& dial) {
    if (dial.kind().unit == Unit::mark) return Order::kNone;
    return dial.has(kOnWall) && is_time(dial) ? Order::kCircle : Order::kLine;
  }
  static bool drives(const Inquiry& inquiry, const Dial& dial) {
    return std::ranges::count(inquiry.driving, dial) > 0;
  }

  // The source that a dial is about.
  static constexpr int kAllSources = -1, kSum = -2;
  int topic(const Dial& dial) const {
    if (dial.terms != Dial().terms) return kSum;
    return dial.has(kOfMark) ? circuit_.marks[dial.marks()[0]].source : kAllSources;
  }
  bool is_own(const Dial& dial) const { return topic(dial) == circuit_.marks[output_].source; }

  double favour(const Dial& dial) const {
    if (is_gist(dial)) return kVagueFavour * kVagueFavour;
    if (is_own(dial)) return circuit_.marks[output_].ends ? kSpanFavour : kIntervalFavour;
    return topic(dial) == kAllSources && !dial.has(kOnWall) ? kVagueFavour : 1;
  }

  // In their order, those that add to what the earlier ones tell, and are about something else.
  std::vector<Candidate> telling(std::vector<Candidate> all, double least) const {
    std::vector<Candidate> said;
    double nats = 0;
    for (Candidate& one : all) {
      const auto is_alike = [&](const Candidate& other) {
        if (is_gist(one.dial) || one.dial.has(kOnWall)) return is_gist(other.dial);
        return topic(one.dial) == topic(other.dial);
      };
      if (said.size() == kMostFindings || std::ranges::any_of(said, is_alike)) continue;
      std::vector<const Region*> regions{&one.region};
      for (const Candidate& other : said) regions.push_back(&other.region);
      const double joint = joint_nats(regions);
      const double chance = kConvincingNats / static_cast<double>(whole_.events.size());
      if (!said.empty() && joint - nats < std::max({least, kLeastAddedShare * nats, chance}))
        continue;
      nats = joint;
      said.push_back(std::move(one));
    }
    return said;
  }

  Condition condition(const Region& region, int timer, Ranges ranges) const {
    const Dial& dial = timers_[timer].dial;
    const auto [below, above] = region.beyond(timer, ranges);
    const bool delayed = dial.kind().unit == Unit::offset && dial.has(kCued);
    const double shift = (delayed ? dial.period : 0) - lead(network_, circuit_, dial);
    for (auto& [low, high] : ranges) low += shift, high += shift;
    return {view(network_, circuit_, timers_[timer]), std::move(ranges), below, above};
  }

  // Whether a stimulus lowers the rate, so that the time before it tells more than any after it.
  bool holds_back(int timer, const Ranges& after, double independent) const {
    const Dial& dial = timers_[timer].dial;
    if (!lead(network_, circuit_, dial) || dial != Clock::since(dial.of)) return false;
    const double nats = whole_.within(timer, kNotYet).nats();
    return nats * independent > kConvincingNats && nats > whole_.within(timer, after).nats();
  }

  std::optional<Candidate> alone(int timer, double independent) const {
    const Dial& dial = timers_[timer].dial;
    Ranges ranges = whole_.dense(timer, independent, order_of(dial));
    const bool is_before = holds_back(timer, ranges, independent);
    if (is_before) ranges = kNotYet;
    if (ranges.empty()) return {};
    const Region part = whole_.within(timer, ranges);
    Finding found{{condition(whole_, timer, ranges)}, part.share(), part.exposure()};
    if (part.nats() < bar_.least) return {};
    if (is_gist(dial) && found.share < std::max(kMostly, kGistDensity * found.exposure)) return {};
    const bool cued = dial.has(kRuns) && dial.has(kOfMark) && !is_own(dial) && !is_gist(dial);
    if (cued && !is_before && dial.kind().unit != Unit::count) {
      const double followed = distinct(part, [&](const Readings::Moment& moment, int event) {
        return std::pair(moment.track, std::round(moment.step - part.whole->values[timer][event]));
      });
      found.kept = followed / part.readings->counts[dial.marks()[0]];
    }
    return Candidate{found, part, dial, part.nats() * favour(dial)};
  }

  // The events of one day are one piece of evidence about the date.
  double independent(int timer) const {
    return is_time(timers_[timer].dial) ? static_cast<double>(whole_.events.size())
                                        : periods(whole_, kDay);
  }

  struct Clause {
    int timer;
    Ranges ranges;
    Region part;
  };

  // The time, or else the date, that narrows a region most, and yet holds enough of its events.
  std::optional<Clause> narrowest(const Region& region, std::span<const int> timers,
                                  bool time) const {
    std::optional<Clause> best;
    for (const int timer : timers) {
      const Dial& dial = timers_[timer].dial;
      if (is_time(dial) != time) continue;
      const Ranges ranges = region.dense(timer, independent(timer), order_of(dial));
      const Region part = region.within(timer, ranges);
      if (part.share() < (time ? kMostly : kAlways) * region.share()) continue;
      if (part.nats() > (best ? best->part : region).nats() + kPlain.least)
        best = {timer, ranges, part};
    }
    return best;
  }

  // Dates and a time. The time is found apart, since few points lie in a narrow one.
  std::optional<Candidate> timetable(std::span<const int> timers) const {
    std::vector<Clause> clauses;
    Region region = whole_;
    std::vector<float> dates = region.readings->weights;  // the time that is on those
    while (clauses.size() < kMostDates) {
      const std::optional<Clause> date = narrowest(region, timers, false);
      if (!date) break;
      for (std::size_t point = 0; point < dates.size(); ++point) {
        dates[point] *= holds(date->ranges, region.readings->values[date->timer][point]);
      }
      region = clauses.emplace_back(*date).part;
    }
    if (const std::optional<Clause> time = narrowest(whole_, timers, true)) {
      region = region.within(time->timer, time->ranges);
      clauses.insert(clauses.begin(), *time);
    }
    if (clauses.empty()) return {};
    Finding table{{}, region.share(), region.exposure()};
    for (const Clause& one : clauses)
      table.conditions.push_back(condition(whole_, one.timer, one.ranges));
    // A case is not expected to do something on each of its days, nor a span to end on each.
    if (!network_.from_trials && !circuit_.marks[output_].ends) {
      const double steps = std::accumulate(dates.begin(), dates.end(), 0.0);
      table.kept = occasions(region, table) * period_of(table) / (steps * network_.calendar->step);
    }
    return Candidate{table, region, timers_[clauses[0].timer].dial};
  }

  // The timetable, if there is one, and then any other date or time that shifts the rate.
  std::vector<Candidate> calendar(const Inquiry& inquiry, std::span<const int> timers) const {
    std::vector<Candidate> found;
    for (const int timer : timers) {
      const Dial& dial = timers_[timer].dial;
      if (!drives(inquiry, dial) && Wall::weekly_period(dial) <= kHour) continue;
      if (auto one = alone(timer, independent(timer))) found.push_back(std::move(*one));
    }
    std::ranges::stable_sort(found, std::greater{}, &Candidate::weight);
    if (auto table = timetable(timers)) found.insert(found.begin(), std::move(*table));
    return found;
  }

  static double period_of(const Finding& table) {
    return table.conditions[0].timer.unit == Unit::hour ? kHour : kDay;
  }

  // The days or hours of a timetable that have events. One whose times go through midnight begins
  // with those.
  double occasions(const Region& region, const Finding& table) const {
    const auto [low, high] = table.conditions[0].ranges[0];
    return periods(region, period_of(table), low > high ? low : 0);
  }

  // Whether a timetable is kept, with about one event at each of its times.
  bool explains_interval(const Finding& table) const {
    if (table.kept.value_or(0) < kAlways || table.share < kAlways) return false;
    const auto ranges = static_cast<double>(table.conditions[0].ranges.size());
    const double times = occasions(whole_, table) * ranges;
    return static_cast<double>(whole_.events.size()) <= kClearly * times;
  }

  // How many different keys a region's events have.
  static double distinct(const Region& region, auto key) {
    std::vector<decltype(key(Readings::Moment(), 0))> keys;
    for (const int event : region.events) keys.push_back(key(region.whole->events[event], event));
    keep_distinct(keys);
    return static_cast<double>(keys.size());
  }

  // In how many days or hours of the wall clock a region has events.
  double periods(const Region& region, double seconds, double begin = 0) const {
    const Calendar& calendar = *network_.calendar;
    return distinct(region, [&](const Readings::Moment& moment, int) {
      const double step = static_cast<double>(tracks_[moment.track].first) + moment.step;
      const double offset = Wall::offset(calendar, step).origin - begin;
      return std::floor((calendar.origin + (step + 0.5) * calendar.step + offset) / seconds);
    });
  }

  const Network& network_;
  const Circuit& circuit_;
  std::span<const Track> tracks_;
  std::span<const Timer> timers_;
  int output_;
  Bar bar_;
  Region whole_;
};

void add_accounts(const Network& network, const Circuit& circuit, std::vector<Account>& all) {
  const std::vector<Track> tracks = remembered_tracks(network, circuit);
  std::vector<Inquiry> inquiries;
  std::vector<Timer> timers;
  std::vector<std::vector<int>> wanted(circuit.outputs);
  const auto place_of = [&](const Dial& dial) {
    const auto place = std::ranges::find(timers, dial, &Timer::dial) - timers.begin();
    if (place == std::ssize(timers)) timers.push_back({dial});
    return static_cast<int>(place);
  };
  for (int output = 0; circuit.is_output(output); ++output) {
    inquiries.push_back(inquiry_of(network, circuit, tracks, output));
    for (const Dial& dial : inquiries.back().all) wanted[output].push_back(place_of(dial));
  }
  const Readings readings(network, circuit, tracks, timers, wanted);
  for (int output = 0; circuit.is_output(output); ++output) {
    const Mark& mark = circuit.marks[output];
    const Readings::Output& own = readings.outputs[output];
    const bool forgot = kClearly * static_cast<double>(own.events.size()) < circuit.events(output);
    Account& account =
        all.emplace_back(Account{{mark.source, mark.ends}, own.count, own.exposure, forgot});
    for (int other = 0; circuit.is_output(other); ++other) {
      if (circuit.marks[other].excludes(output)) {
        account.excluded_by.push_back(circuit.marks[other].source);
      }
    }
    if (own.events.size() < kFewestEvents) continue;
    const Accountant accountant(network, circuit, tracks, timers, readings, output, kPlain);
    std::vector<Candidate> found = accountant.findings(inquiries[output], wanted[output]);
    if (found.empty() && !inquiries[output].driving.empty()) {
      found = Accountant(network, circuit, tracks, timers, readings, output, kFaint)
                  .findings(inquiries[output], wanted[output]);
    }
    for (Candidate& one : found) {
      if (account.findings.empty()) account.nats = one.weight;
      account.findings.push_back(std::move(one.finding));
    }
    for (const Timer& timer : inquiries[output].known) {
      account.known.push_back(accountant.rates(place_of(timer.dial), timer));
    }
  }
}

}  // namespace

std::vector<Account> accounts(const Network& network) {
  std::vector<Account> all;
  for (const auto& circuit : network.circuits) add_accounts(network, *circuit, all);
  return all;
}

}  // namespace ltddm::timer_net
