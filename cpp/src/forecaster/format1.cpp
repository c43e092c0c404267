#include "forecaster/format1.hpp"

#include <algorithm>
#include <cmath>

// This reader is frozen. Format 1 was three lists of numbers with no names, so the order and the
// counts below are the format, and they must not follow changes to the forecaster. What the timers
// had worked out is skipped, since learning the saved intervals again gives it back.
namespace ltddm::forecast {
namespace {

void consistent(bool holds) { require(holds, "the forecaster's saved state is inconsistent"); }

template <class T>
class List {
 public:
  explicit List(std::span<const T> values) : rest_(values) {}

  bool empty() const { return rest_.empty(); }

  T next(double least, double most) {
    consistent(!rest_.empty() && rest_[0] >= least && rest_[0] <= most);
    return std::exchange(rest_, rest_.subspan(1))[0];
  }

  void skip(std::int64_t count) {
    consistent(count <= std::ssize(rest_));
    rest_ = rest_.subspan(static_cast<std::size_t>(count));
  }

 private:
  std::span<const T> rest_;
};

class Format1Reader {
 public:
  explicit Format1Reader(const Format1& saved)
      : doubles_(saved.doubles), floats_(saved.floats), shorts_(saved.shorts) {}

  bool done() const { return doubles_.empty() && floats_.empty() && shorts_.empty(); }

  Stream stream(bool overdue, const Context& context) {
    Track::Position at;
    at.began = doubles_.next(-kTime, kTime);
    at.last = doubles_.next(at.began, kTime);
    at.previous = doubles_.next(0, 2 * kTime);
    at.kind = static_cast<Kind>(shorts_.next(0, 2));
    at.zone = static_cast<std::int32_t>(whole(0, static_cast<double>(context.zones.size() - 1)));
    const std::int64_t events = whole(1, kCount);
    at.duplicates = whole(0, kCount);
    const std::int64_t out_of_order = whole(0, static_cast<double>(events - 1));
    at.events = events - out_of_order;
    doubles_.skip(1);  // the last stray
    for (bool* flag : {&at.paused, &at.early, &at.wall}) *flag = shorts_.next(0, 1);

    Memory memories[2];
    memories[0].silences.resize(static_cast<std::size_t>(whole(0, 22)));
    for (auto& [start, length] : memories[0].silences) {
      start = doubles_.next(-2 * kTime, 2 * kTime);
      length = doubles_.next(0, 4 * kTime);
    }
    if (!memories[0].silences.empty()) doubles_.skip(2);
    double life = 0;
    for (Memory& memory : memories) {
      if (shorts_.next(0, 1)) life += series(memory);
    }
    consistent(at.kind != Kind::kInstant || memories[1].gaps.empty());
    at.first = std::max(at.began - life, -kTime);
    return {Track(at, memories, context), out_of_order, overdue};
  }

 private:
  static constexpr double kTime = 1e200, kCount = 9e15, kLeast = 0x1p-58, kMost = 0x1p58;

  std::int64_t whole(double least, double most) {
    return static_cast<std::int64_t>(doubles_.next(least, most));
  }

  // Returns about how long the series has lasted.
  double series(Memory& memory) {
    memory.unit = doubles_.next(1e-250, 4 * kTime);
    const std::int64_t count = whole(1, kCount), size = std::min<std::int64_t>(count, 256);
    memory.gaps.resize(static_cast<std::size_t>(size));
    double sum = 0;
    for (float& gap : memory.gaps) sum += gap = floats_.next(kLeast, kMost);
    std::ranges::reverse(memory.gaps);  // they were saved newest first

    doubles_.skip(1 + 64 + 8 + 8 + 4);               // the TDDM unit and the autoregression
    floats_.skip(std::min<std::int64_t>(size, 31));  // the metronome
    shorts_.skip(2 * std::min<std::int64_t>(size - 1, 240));      // two recalls
    floats_.skip(8 + 8 + 1 + 1);                                  // the vote
    floats_.skip(std::min<std::int64_t>(whole(0, kCount), 128));  // the band
    shorts_.skip(size), floats_.skip(size);                       // the search for cycles
    timetable(memory);
    return sum * memory.unit * static_cast<double>(count) / static_cast<double>(size);
  }

  void timetable(Memory& memory) {
    const std::int64_t length = whole(0, 256);
    if (length == 0) return;
    memory.slots.resize(static_cast<std::size_t>(length));
    for (float& slot : memory.slots) slot = floats_.next(kLeast, kMost);
    floats_.skip(4);  // their mean, median and longest, and the jitter allowed
    memory.jitter = std::sqrt(floats_.next(0, 1e38));
    floats_.skip(3);  // the band's width, and two losses
    memory.slot = static_cast<int>(whole(0, static_cast<double>(length - 1)));
    memory.since = doubles_.next(-4 * kMost, 4 * kMost);
    doubles_.skip(2 + 2), shorts_.skip(2 + 6);  // a rival place, counts and flags
  }

  List<double> doubles_;
  List<float> floats_;
  List<std::uint16_t> shorts_;
};

}  // namespace

std::vector<std::unique_ptr<Stream>> read_format1(const Format1& saved, const Context& context) {
  std::vector<std::int64_t> overdue(saved.overdue.begin(), saved.overdue.end());
  std::ranges::sort(overdue);
  std::vector<std::unique_ptr<Stream>> streams;
  for (Format1Reader reader(saved); !reader.done();) {
    consistent(streams.size() < kMostStreams);
    const bool told = std::ranges::binary_search(overdue, std::ssize(streams));
    streams.push_back(std::make_unique<Stream>(reader.stream(told, context)));
  }
  return streams;
}

}  // namespace ltddm::forecast
