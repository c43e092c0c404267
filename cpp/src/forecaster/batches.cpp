// The forecaster's two ways to learn many events at once.
#include <algorithm>
#include <numeric>

#include "base/parallel.hpp"
#include "forecaster/stream.hpp"
#include "ltddm/forecaster.hpp"

namespace ltddm::forecast {
namespace {

constexpr std::size_t kQuick = 1 << 18;    // events that take too short a time to need stopping
constexpr std::size_t kPerTask = 1 << 12;  // events that are worth a thread's while
constexpr std::size_t kTasksPerThread = 16, kMostPerTask = 16 * kPerTask;
constexpr std::size_t kSparse = 8;  // streams to a row, beyond which a batch is sorted

// A batch's rows, stream by stream and in input order within each.
struct ByStream {
  std::vector<std::size_t> rows;
  std::vector<std::size_t> starts;  // of each stream's rows, and then their end

  explicit ByStream(std::span<const std::int64_t> streams) : rows(streams.size()) {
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

}  // namespace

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

// An event that was set aside needs no warning if a later one of the batch has settled the matter.
void Forecaster::settle(const Batch& batch, std::span<Outcome> outcomes) const {
  for (std::size_t row = 0; row < outcomes.size(); ++row) {
    if (outcomes[row] == Outcome::kSetAside && !streams_[batch.streams[row]]->set_aside()) {
      outcomes[row] = Outcome::kLearned;
    }
  }
}

std::vector<Outcome> Forecaster::learn(const Batch& batch, std::span<Forecast> before,
                                       const Control& control) {
  const std::size_t count = batch.times.size();
  check(batch);
  require(before.size() == count, "there must be room for a forecast of each event");
  std::vector<Outcome> outcomes(count);
  if (count == 0) return outcomes;

  ByStream groups(batch.streams);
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
  ByStream groups(batch.streams);
  make_room(batch.streams[groups.rows.back()]);
  std::vector<std::size_t>& rows = groups.rows;
  if (!links_.empty()) {
    const auto alone = [&](std::size_t row) { return !linked(batch.streams[row]); };
    std::sort(std::stable_partition(rows.begin(), rows.end(), alone), rows.end());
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

}  // namespace ltddm::forecast
