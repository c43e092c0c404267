#include "ltddm/forecaster.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "forecast/format1.hpp"
#include "forecast/stream.hpp"

namespace ltddm::forecast {
namespace {

constexpr std::size_t kQuick = 1 << 18;    // events that take too short a time to need stopping
constexpr std::size_t kPerTask = 1 << 12;  // events that are worth a thread's while
constexpr std::size_t kTasksPerThread = 16, kMostPerTask = 16 * kPerTask;
constexpr std::size_t kSparse = 8;  // streams to a row, beyond which a batch is sorted
constexpr double kLogLives = 8;     // a time this many of the log's lives beyond its end is wild

constexpr const char* kMixedKinds =
    "a stream has either instants or the states 'on' and 'off', but not both";

// A batch's rows, stream by stream and in input order within each.
struct Groups {
  std::vector<std::size_t> rows;
  std::vector<std::size_t> starts;  // of each stream's rows, and then their end

  explicit Groups(std::span<const std::int64_t> streams) : rows(streams.size()) {
    const auto most = static_cast<std::size_t>(*std::max_element(streams.begin(), streams.end()));
    if (most > kSparse * streams.size()) {  // a few rows must not cost as much as all the streams
      std::iota(rows.begin(), rows.end(), 0);
      std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return streams[row]; });
    } else {
      std::vector<std::size_t> places(most + 2);
      for (const auto stream : streams) ++places[stream + 1];
      std::partial_sum(places.begin(), places.end(), places.begin());
      for (std::size_t row = 0; row < streams.size(); ++row) rows[places[streams[row]]++] = row;
    }
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (i == 0 || streams[rows[i]] != streams[rows[i - 1]]) starts.push_back(i);
    }
    starts.push_back(rows.size());
  }

  std::size_t size() const { return starts.size() - 1; }
  std::span<std::size_t> operator[](std::size_t i) {
    return std::span(rows).subspan(starts[i], starts[i + 1] - starts[i]);
  }
};

Kind kind_of(const Batch& batch, std::size_t row) {
  return batch.kinds.empty() ? Kind::kInstant : batch.kinds[row];
}

// Whether a stream, which may be new, can take all of these rows.
bool fits(const Stream* stream, const Batch& batch, std::span<const std::size_t> rows) {
  bool instants = batch.kinds.empty(), runs = false;
  for (std::size_t i = 0; !batch.kinds.empty() && i < rows.size(); ++i) {
    const Kind kind = batch.kinds[rows[i]];
    instants |= kind == Kind::kInstant;
    runs |= kind == Kind::kOn || kind == Kind::kOff;
  }
  if (!instants && !runs) return true;
  return instants != runs && (!stream || stream->accepts(runs ? Kind::kOn : Kind::kInstant));
}

void link_fields(auto& io, auto& links) {
  io.size("links.count", links, kMostStreams);
  for (auto& link : links) {
    io("links.target", link.target, 0, kMostStreams);
    io("links.which", link.which, 0, kMostStreams);
    io("links.ends", link.ends, 0, 1);
  }
}

Stream& made(std::unique_ptr<Stream>& stream) {
  if (!stream) stream = std::make_unique<Stream>();
  return *stream;
}

}  // namespace

Forecaster::Forecaster(const Settings& settings) : zones_(1) { configure(settings); }

Forecaster::Forecaster(Forecaster&&) noexcept = default;
Forecaster& Forecaster::operator=(Forecaster&&) noexcept = default;
Forecaster::~Forecaster() = default;

Context Forecaster::context() const { return {settings_, zones_}; }

void Forecaster::configure(const Settings& settings) {
  require(settings.coverage > 0 && settings.coverage < 1, "coverage must be between 0 and 1");
  for (const double length : {settings.min_gap, settings.grace}) {
    require(length >= 0 && length <= kLargestTime, "min_gap and grace must be from 0 to 1e200");
  }
  settings_ = settings;
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    if (streams_[stream]) streams_[stream]->look_ahead(context());
    note(stream);
  }
}

std::size_t Forecaster::add_zone(Zone zone) {
  const auto plausible = [](double offset) { return std::abs(offset) <= timers::kDay; };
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

void Forecaster::check(const Batch& batch) const {
  const std::size_t count = batch.times.size();
  require(batch.streams.size() == count && (batch.kinds.empty() || batch.kinds.size() == count),
          "streams, times and states must have the same length");
  for (std::size_t row = 0; row < count; ++row) {
    check(static_cast<std::size_t>(batch.streams[row]), batch.times[row], batch.zone);
  }
  for (const Kind kind : batch.kinds) {
    require(kind >= Kind::kInstant && kind <= Kind::kFailed, "unknown state");
  }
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
  entries_.resize(stream + 1, {timers::kNever, kNone, kNone, kNone});
  streams_.resize(stream + 1);
}

// After any change to a stream.
void Forecaster::note(std::size_t stream) {
  const Stream* own = streams_[stream].get();
  entries_[stream] = own ? Entry{-timers::kNever, own->first(), own->sure(), own->last()}
                         : Entry{timers::kNever, kNone, kNone, kNone};
}

// An event that was set aside needs no warning if a later one of the batch has settled the matter.
void Forecaster::settle(const Batch& batch, std::span<Outcome> outcomes) const {
  for (std::size_t row = 0; row < outcomes.size(); ++row) {
    if (outcomes[row] == Outcome::kSetAside && !streams_[batch.streams[row]]->set_aside()) {
      outcomes[row] = Outcome::kLearned;
    }
  }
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

std::vector<Outcome> Forecaster::learn(const Batch& batch, std::span<Forecast> before,
                                       const Control& control) {
  const std::size_t count = batch.times.size();
  check(batch);
  require(before.size() == count, "there must be room for a forecast of each event");
  std::vector<Outcome> outcomes(count);
  if (count == 0) return outcomes;

  Groups groups(batch.streams);
  const auto number = [&](std::size_t group) { return batch.streams[groups[group][0]]; };
  make_room(number(groups.size() - 1));
  // Interleaved streams write to the same cache lines, so neighbours should share a task.
  const auto threads = static_cast<std::size_t>(std::max(control.threads, 1));
  const std::size_t per_task =
      std::clamp(count / kTasksPerThread / threads, kPerTask, kMostPerTask);
  std::vector<std::size_t> tasks = {0};  // the first group of each
  for (std::size_t group = 0; group < groups.size(); ++group) {
    require(fits(streams_[number(group)].get(), batch, groups[group]), kMixedKinds);
    if (groups.starts[group] - groups.starts[tasks.back()] >= per_task) tasks.push_back(group);
  }
  tasks.push_back(groups.size());

  // Work that can be stopped is done on copies, which replace the streams once all is learned.
  const bool stoppable = count > kQuick;
  std::vector<std::unique_ptr<Stream>> copies(stoppable ? groups.size() : 0);
  const auto run = [&](std::size_t task, const Control& inner) {
    for (std::size_t group = tasks[task]; group < tasks[task + 1]; ++group) {
      if (linked(number(group))) continue;
      auto& original = streams_[number(group)];
      if (stoppable && original) copies[group] = std::make_unique<Stream>(*original);
      Stream& stream = made(stoppable ? copies[group] : original);
      const auto rows = groups[group];
      const auto time = [&](std::size_t row) { return batch.times[row]; };
      if (!std::ranges::is_sorted(rows, {}, time)) std::ranges::stable_sort(rows, {}, time);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const std::size_t row = rows[i];
        before[row] = stream.forecast().value_or(kNoForecast);
        outcomes[row] = stream.learn(time(row), kind_of(batch, row), batch.zone, context());
        if ((i + 1) % kPerTask == 0) {
          inner.report(static_cast<double>(i) / static_cast<double>(rows.size()));
        }
      }
    }
  };
  parallel_for(tasks.size() - 1, stoppable ? control : Control{control.threads}, run);
  std::vector<std::size_t> joint;  // the rows of streams that cue or are cued, which go together
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (linked(number(group))) {
      joint.insert(joint.end(), groups[group].begin(), groups[group].end());
    } else if (stoppable) {
      streams_[number(group)] = std::move(copies[group]);
    }
    note(number(group));
  }
  std::ranges::sort(joint, {}, [&](std::size_t row) { return std::pair(batch.times[row], row); });
  for (const std::size_t row : joint) {
    const auto stream = static_cast<std::size_t>(batch.streams[row]);
    before[row] = predict(stream).value_or(kNoForecast);
    outcomes[row] = learn(stream, batch.times[row], kind_of(batch, row), batch.zone);
  }
  settle(batch, outcomes);
  return outcomes;
}

std::vector<Outcome> Forecaster::follow(const Batch& batch, std::vector<Change>& changes) {
  check(batch);
  std::vector<Outcome> outcomes(batch.times.size());
  if (outcomes.empty()) return outcomes;
  // Stream by stream, so that each is fetched from memory once, unless it cues or is cued.
  Groups groups(batch.streams);
  make_room(batch.streams[groups.rows.back()]);
  std::vector<std::size_t>& rows = groups.rows;
  if (!links_.empty()) {
    const auto joint = std::ranges::stable_partition(
        rows, [&](std::size_t row) { return !linked(batch.streams[row]); });
    std::ranges::sort(joint);
  }
  for (const std::size_t row : rows) {
    const auto number = static_cast<std::size_t>(batch.streams[row]);
    const double time = batch.times[row];
    const Kind kind = kind_of(batch, row);
    outcomes[row] =
        made(streams_[number]).follow(number, time, kind, batch.zone, context(), changes);
    note(number);
    pass_on(number, time, kind, outcomes[row]);
  }
  settle(batch, outcomes);
  std::ranges::stable_sort(changes, {}, &Change::time);
  return outcomes;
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
  for (std::size_t which = 0; !itself && which < cues.size(); ++which)
    link(cues[which].source, {stream, which, cues[which].ends});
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
  double first = timers::kNever, latest = -timers::kNever;
  for (const Entry& entry : entries_) {
    if (entry.sure > latest) latest = entry.sure;
    if (entry.sure >= entry.first && entry.first < first) first = entry.first;
  }
  const double limit = first < latest ? latest + kLogLives * (latest - first) : timers::kNever;
  for (const Entry& entry : entries_) {
    if (entry.last > latest && entry.last <= limit) latest = entry.last;
  }
  if (latest == -timers::kNever) return {};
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
    for (const Link& link : own)
      reader.require(link.target < count && link.which < streams[link.target]->cues());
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
