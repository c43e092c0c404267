#include "ltddm/forecaster.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "base/parallel.hpp"
#include "forecast/stream.hpp"

namespace ltddm::forecast {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t kQuick = 1 << 18;    // events that take too short a time to need stopping
constexpr std::size_t kPerTask = 1 << 12;  // events that are worth a thread's while

void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

constexpr const char* kMixed =
    "a stream has either instants or the states 'on' and 'off', but not both";

// A batch's rows, stream by stream and in input order within each.
struct Groups {
  std::vector<std::size_t> rows;
  std::vector<std::size_t> starts;  // of each stream's rows, and then their end

  explicit Groups(std::span<const std::int64_t> streams) : rows(streams.size()) {
    const auto most = static_cast<std::size_t>(*std::max_element(streams.begin(), streams.end()));
    if (most > 8 * streams.size()) {  // a few rows must not cost as much as all the streams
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

bool feed(std::unique_ptr<Stream>& stream, double time, Kind kind, std::size_t zone,
          const Settings& settings) {
  if (stream) return stream->learn(time, kind, zone, settings);
  stream = std::make_unique<Stream>(time, kind, zone);
  return true;
}

}  // namespace

Forecaster::Forecaster(double coverage, double min_gap)
    : coverage_(coverage), min_gap_(min_gap), zones_(1) {
  require(coverage > 0 && coverage < 1, "coverage must be between 0 and 1");
  require(min_gap >= 0 && min_gap <= kLargestTime, "min_gap must be finite and not negative");
}

Forecaster::Forecaster(Forecaster&&) noexcept = default;
Forecaster& Forecaster::operator=(Forecaster&&) noexcept = default;
Forecaster::~Forecaster() = default;

std::size_t Forecaster::add_zone(Zone zone) {
  const auto plausible = [](double offset) { return std::abs(offset) <= 86400; };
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

bool Forecaster::learn(std::size_t stream, double time, Kind kind, std::size_t zone) {
  check(stream, time, zone);
  if (stream >= streams_.size()) streams_.resize(stream + 1);
  require(!streams_[stream] || streams_[stream]->accepts(kind), kMixed);
  return feed(streams_[stream], time, kind, zone, {coverage_, min_gap_, zones_});
}

std::size_t Forecaster::learn(const Batch& batch, std::span<Forecast> before,
                              const Control& control) {
  const std::size_t count = batch.times.size();
  require(batch.streams.size() == count && before.size() == count &&
              (batch.kinds.empty() || batch.kinds.size() == count),
          "streams, times and states must have the same length");
  if (count == 0) return 0;
  for (std::size_t row = 0; row < count; ++row) {
    check(static_cast<std::size_t>(batch.streams[row]), batch.times[row], batch.zone);
  }
  for (const Kind kind : batch.kinds)
    require(kind >= Kind::kInstant && kind <= Kind::kOff, "unknown state");
  const auto kind = [&](std::size_t row) {
    return batch.kinds.empty() ? Kind::kInstant : batch.kinds[row];
  };

  Groups groups(batch.streams);
  const auto stream_of = [&](std::size_t group) -> auto& {
    return streams_[batch.streams[groups[group][0]]];
  };
  streams_.resize(std::max<std::size_t>(streams_.size(), batch.streams[groups.rows.back()] + 1));
  // Interleaved streams write to the same cache lines, so neighbours should share a task.
  const std::size_t share = count / 16 / static_cast<std::size_t>(std::max(control.threads, 1));
  const std::size_t per_task = std::clamp(share, kPerTask, 16 * kPerTask);
  std::vector<std::size_t> tasks = {0};  // the first group of each
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const Stream first(0, kind(groups[group][0]), 0);
    const Stream& stream = stream_of(group) ? *stream_of(group) : first;
    for (const auto row : groups[group]) require(stream.accepts(kind(row)), kMixed);
    if (groups.starts[group] - groups.starts[tasks.back()] >= per_task) tasks.push_back(group);
  }
  tasks.push_back(groups.size());

  // Work that can be stopped is done on copies, which replace the streams once all is learned.
  const bool stoppable = count > kQuick;
  std::vector<std::unique_ptr<Stream>> copies(stoppable ? groups.size() : 0);
  const Settings settings{coverage_, min_gap_, zones_};
  std::atomic<std::size_t> out_of_order = 0;
  const auto run = [&](std::size_t task, const Control& inner) {
    for (std::size_t group = tasks[task]; group < tasks[task + 1]; ++group) {
      if (stoppable && stream_of(group))
        copies[group] = std::make_unique<Stream>(*stream_of(group));
      auto& stream = stoppable ? copies[group] : stream_of(group);
      const auto rows = groups[group];
      const auto time = [&](std::size_t row) { return batch.times[row]; };
      if (!std::ranges::is_sorted(rows, {}, time)) std::ranges::stable_sort(rows, {}, time);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const std::size_t row = rows[i];
        before[row] =
            (stream ? stream->forecast() : std::nullopt).value_or(Forecast{kNan, kNan, kNan, kNan});
        if (!feed(stream, time(row), kind(row), batch.zone, settings)) ++out_of_order;
        if ((i + 1) % kPerTask == 0)
          inner.report(static_cast<double>(i) / static_cast<double>(rows.size()));
      }
    }
  };
  parallel_for(tasks.size() - 1, stoppable ? control : Control{control.threads}, run);
  for (std::size_t group = 0; group < copies.size(); ++group)
    stream_of(group) = std::move(copies[group]);
  return out_of_order;
}

std::optional<Forecast> Forecaster::predict(std::size_t stream) const {
  return known(stream).forecast();
}

Summary Forecaster::summary(std::size_t stream, double now) const {
  return known(stream).summary(now);
}

void Forecaster::pause(std::size_t stream) { known(stream).pause(); }

void Forecaster::forget(std::size_t stream) {
  known(stream);
  streams_[stream].reset();
}

State Forecaster::state(std::span<const std::int64_t> streams) const {
  State state;
  Writer writer(state);
  for (const auto stream : streams) known(static_cast<std::size_t>(stream)).write(writer);
  return state;
}

std::size_t Forecaster::restore(const State& state) {
  Reader reader(state);
  std::vector<std::unique_ptr<Stream>> streams;
  while (!reader.done()) {
    reader.require(streams.size() < kMostStreams);
    streams.push_back(std::make_unique<Stream>());
    streams.back()->read(reader, {coverage_, min_gap_, zones_});
  }
  streams_ = std::move(streams);
  return streams_.size();
}

}  // namespace ltddm::forecast
