#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "ltddm/zone.hpp"

// Online forecasts of each stream's next event. Bad input throws std::invalid_argument and changes
// nothing. Like a standard container, a forecaster needs a lock to be changed from several threads.
namespace ltddm::forecast {

inline constexpr double kLargestTime = 1e200;
inline constexpr std::size_t kMostStreams = 1'000'000;

struct Forecast {
  double time, earliest, latest;  // the next event, and the band around it
  double deadline;                // after this the stream is overdue
};

enum class Kind : std::int8_t { kInstant, kOn, kOff };
enum class Status : std::int8_t { kWarmingUp, kOnTime, kEarly, kOverdue, kPaused };

struct Summary {
  Status status;
  Kind kind;  // of the last event
  std::size_t zone;
  double last;  // the latest time seen
  std::int64_t events, duplicates, out_of_order;
  std::optional<Forecast> forecast;
};

// Events in any order. `kinds` is empty if all are instants.
struct Batch {
  std::span<const std::int64_t> streams;
  std::span<const double> times;
  std::span<const Kind> kinds;
  std::size_t zone = 0;
};

// All that the streams have learned, one stream after another, with no padding.
struct State {
  std::vector<double> doubles;
  std::vector<float> floats;
  std::vector<std::uint16_t> shorts;
};

class Stream;

// Streams are numbered by the caller, and exist from their first event.
class Forecaster {
 public:
  // Instants less than `min_gap` apart are one event. Zone 0 is that of plain numbers.
  explicit Forecaster(double coverage = 0.9, double min_gap = 0);
  Forecaster(Forecaster&&) noexcept;
  Forecaster& operator=(Forecaster&&) noexcept;
  ~Forecaster();

  std::size_t add_zone(Zone zone);

  // False if the event is older than its stream's last, and so was only counted.
  bool learn(std::size_t stream, double time, Kind kind = Kind::kInstant, std::size_t zone = 0);

  // Learns in order of time, and writes the forecast that stood before each event (NaN if none).
  // Returns how many were older than their stream's last. If it is stopped, nothing is learned.
  std::size_t learn(const Batch& batch, std::span<Forecast> before, const Control& control = {});

  bool holds(std::size_t stream) const;
  std::optional<Forecast> predict(std::size_t stream) const;
  Summary summary(std::size_t stream, double now) const;
  void pause(std::size_t stream);
  void forget(std::size_t stream);

  // `restore` replaces all streams with the saved ones, numbered from 0, and returns how many.
  State state(std::span<const std::int64_t> streams) const;
  std::size_t restore(const State& state);

 private:
  Stream& known(std::size_t stream) const;
  void check(std::size_t stream, double time, std::size_t zone) const;

  double coverage_, min_gap_;
  std::vector<Zone> zones_;
  std::vector<std::unique_ptr<Stream>> streams_;
};

}  // namespace ltddm::forecast
