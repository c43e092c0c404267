#include "ltddm/forecaster.hpp"

#include <algorithm>
#include <cmath>

#include "forecaster/format1.hpp"
#include "forecaster/stream.hpp"

namespace ltddm::forecast {
namespace {

constexpr double kFinestUnit = 1e9;  // to a second
constexpr double kLogLives = 8;      // a time this many of the log's lives beyond its end is wild

void link_fields(auto& io, auto& links) {
  io.size("links.count", links, kMostStreams);
  for (auto& link : links) {
    io("links.target", link.target, 0, kMostStreams);
    io("links.which", link.which, 0, kMostStreams);
    io("links.ends", link.ends, 0, 1);
  }
}

}  // namespace

Forecaster::Forecaster(const Settings& settings) : zones_(1) { configure(settings); }

Forecaster::Forecaster(Forecaster&&) noexcept = default;
Forecaster& Forecaster::operator=(Forecaster&&) noexcept = default;
Forecaster::~Forecaster() = default;

Context Forecaster::context() const { return {settings_, zones_, holidays_}; }

void Forecaster::configure(const Settings& settings) {
  require(settings.coverage > 0 && settings.coverage < 1, "coverage must be between 0 and 1");
  for (const double length : {settings.min_gap, settings.grace, settings.min_grace}) {
    require(length >= 0 && length <= kLargestTime, "min_gap and graces must be from 0 to 1e200");
  }
  settings_ = settings;
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    if (streams_[stream]) streams_[stream]->look_ahead(context());
    note(stream);
  }
}

void Forecaster::set_holidays(std::vector<std::int64_t> days) {
  require(std::ranges::is_sorted(days), "holidays must be in order");
  holidays_ = std::move(days);
  configure(settings_);
}

std::size_t Forecaster::add_zone(Zone zone) {
  const auto plausible = [&](double offset) { return std::abs(offset) <= kDay * zone.second; };
  require(zone.second >= 1 && zone.second <= kFinestUnit, "a second must be from 1 to 1e9 units");
  require(zone.offsets.size() == zone.changes.size() + 1 ||
              zone.offsets.size() + zone.changes.size() == 0,
          "a zone needs one more offset than it has changes");
  require(std::ranges::all_of(zone.offsets, plausible) && std::ranges::is_sorted(zone.changes),
          "a zone's changes must ascend, and its offsets be within a day");
  zones_.push_back(std::move(zone));
  return zones_.size() - 1;
}

void Forecaster::check(std::size_t stream, double time, std::size_t zone) const {
  require(stream < kMostStreams,
          "a forecaster holds at most 1,000,000 streams: split them over several");
  require(std::abs(time) <= kLargestTime, "times must be finite, and within 1e200 of zero");
  require(zone < zones_.size(), "unknown zone");
}

bool Forecaster::holds(std::size_t stream) const {
  return stream < streams_.size() && streams_[stream];
}

Stream& Forecaster::known(std::size_t stream) const {
  require(holds(stream), "unknown stream");
  return *streams_[stream];
}

void Forecaster::make_room(std::size_t stream) {
  if (stream < streams_.size()) return;
  entries_.resize(stream + 1, {intervals::kNever, kNone, kNone, kNone});
  streams_.resize(stream + 1);
}

// After any change to a stream.
void Forecaster::note(std::size_t stream) {
  const Stream* own = streams_[stream].get();
  entries_[stream] = own ? Entry{-intervals::kNever, own->first(), own->sure(), own->last()}
                         : Entry{intervals::kNever, kNone, kNone, kNone};
}

Outcome Forecaster::learn(std::size_t stream, double time, Kind kind, std::size_t zone) {
  check(stream, time, zone);
  make_room(stream);
  require(made(streams_[stream]).accepts(kind), kMixedKinds);
  const Outcome outcome = streams_[stream]->learn(time, kind, zone, context());
  note(stream);
  pass_on(stream, time, kind, outcome);
  return outcome;
}

// A run that failed cues nothing.
void Forecaster::pass_on(std::size_t source, double time, Kind kind, Outcome outcome) {
  const bool own = outcome <= Outcome::kSameRun || outcome == Outcome::kCorrected;
  if (links_.empty() || !own || kind == Kind::kFailed || !linked(source)) return;
  for (const Link& link : links_.at(source)) {
    if (link.ends != (kind == Kind::kOff) && kind != Kind::kInstant) continue;
    streams_[link.target]->cue(link.which, time, context());
    note(link.target);
  }
}

std::vector<Change> Forecaster::changes(double now) {
  std::vector<Change> found;
  for (std::size_t stream = 0; stream < entries_.size(); ++stream) {
    double& due = entries_[stream].due;
    if (due <= now && streams_[stream]) due = streams_[stream]->review(stream, now, found);
  }
  std::ranges::stable_sort(found, {}, &Change::time);
  return found;
}

void Forecaster::expect(std::size_t stream, double every, double since, std::size_t zone) {
  check(stream, since, zone);
  require(every > 0 && every <= kLargestTime, "an expected period must be from 0 to 1e200");
  make_room(stream);
  made(streams_[stream]).expect(every, since, zone);
  streams_[stream]->look_ahead(context());
  note(stream);
}

void Forecaster::teach(std::size_t stream, const Forecast& first, std::span<const Cue> cues,
                       std::size_t zone) {
  check(stream, 0, zone);
  const auto usable = [](double delay) { return delay > 0 && delay <= kLargestTime; };
  for (const Cue& cue : cues) {
    require(!cue.delays.empty() && std::ranges::all_of(cue.delays, usable),
            "a cue needs delays above 0");
  }
  require(first.earliest >= -kLargestTime && first.earliest <= first.time &&
              first.time <= first.latest && first.latest <= first.deadline,
          "a forecast's times must be in order");
  make_room(stream);
  const bool itself = cues.size() == 1 && cues[0].source == stream;
  made(streams_[stream]).teach(first, cues, itself, zone, context());
  unlink(stream);
  for (std::size_t which = 0; !itself && which < cues.size(); ++which) {
    link(cues[which].source, {stream, which, cues[which].ends});
  }
  note(stream);
}

void Forecaster::link(std::size_t source, const Link& link) {
  links_.try_emplace(link.target);
  links_[source].push_back(link);
}

void Forecaster::unlink(std::size_t target) {
  for (auto& [source, links] : links_) {
    std::erase_if(links, [&](const Link& link) { return link.target == target; });
  }
}

void Forecaster::forget_lessons() {
  links_.clear();
  for (const auto& stream : streams_) {
    if (stream) stream->forget_lessons();
  }
  configure(settings_);
}

std::size_t Forecaster::zone(std::size_t stream) const { return known(stream).zone(); }

std::optional<Forecast> Forecaster::predict(std::size_t stream) const {
  return known(stream).forecast();
}

Summary Forecaster::summary(std::size_t stream, double now) const {
  return known(stream).summary(now, settings_.coverage);
}

void Forecaster::pause(std::size_t stream) {
  known(stream).pause();
  note(stream);
}

void Forecaster::forget(std::size_t stream) {
  known(stream);
  links_.erase(stream);
  unlink(stream);
  streams_[stream].reset();
  note(stream);
}

// A comparison with NaN is false, so streams that have no such time drop out of each loop.
std::optional<double> Forecaster::latest() const {
  double first = intervals::kNever, latest = -intervals::kNever;
  for (const Entry& entry : entries_) {
    if (entry.sure > latest) latest = entry.sure;
    if (entry.sure >= entry.first && entry.first < first) first = entry.first;
  }
  const double limit = first < latest ? latest + kLogLives * (latest - first) : intervals::kNever;
  for (const Entry& entry : entries_) {
    if (entry.last > latest && entry.last <= limit) latest = entry.last;
  }
  if (latest == -intervals::kNever) return {};
  return latest;
}

// Each stream is followed by its links, which name their targets by their places in `streams`.
Fields Forecaster::state(std::span<const std::int64_t> streams) const {
  std::unordered_map<std::size_t, std::size_t> places;
  for (std::size_t i = 0; i < streams.size(); ++i) {
    if (linked(streams[i])) places[streams[i]] = i;
  }
  FieldWriter writer;
  for (const auto stream : streams) {
    known(static_cast<std::size_t>(stream)).fields(writer, zones_.size());
    auto links = linked(stream) ? links_.at(stream) : std::vector<Link>();
    std::erase_if(links, [&](const Link& link) { return !places.contains(link.target); });
    for (Link& link : links) link.target = places.at(link.target);
    link_fields(writer, links);
  }
  return std::move(writer.fields);
}

void Forecaster::restore(const Fields& fields, std::size_t count) {
  FieldReader reader(fields);
  reader.require(count <= kMostStreams);
  std::vector<std::unique_ptr<Stream>> streams(count);
  std::vector<std::vector<Link>> links(count);
  for (std::size_t stream = 0; stream < count; ++stream) {
    made(streams[stream]).fields(reader, zones_.size());
    link_fields(reader, links[stream]);
  }
  reader.finish();
  for (const auto& own : links) {
    for (const Link& link : own) {
      reader.require(link.target < count && link.which < streams[link.target]->cues());
    }
  }
  replace(std::move(streams));
  for (std::size_t source = 0; source < count; ++source) {
    for (const Link& one : links[source]) link(source, one);
  }
}

void Forecaster::restore(const Format1& saved, std::size_t count) {
  auto streams = read_format1(saved, context());
  require(streams.size() == count, "the saved streams do not match their names");
  replace(std::move(streams));
}

void Forecaster::replace(std::vector<std::unique_ptr<Stream>> streams) {
  streams_ = std::move(streams);
  links_.clear();
  entries_.resize(streams_.size());
  for (const auto& stream : streams_) stream->await_replay();
  configure(settings_);
}

}  // namespace ltddm::forecast
