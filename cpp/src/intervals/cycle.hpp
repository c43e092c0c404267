#pragma once

#include <optional>
#include <span>

#include "intervals/lazy.hpp"
#include "intervals/repeats.hpp"
#include "intervals/timetable.hpp"

namespace ltddm::intervals {

// The timer of a cycle of up to N intervals, such as a week of runs. It abstains until the
// intervals have repeated for three rounds, and then keeps their timetable until a better is
// proven.
template <int N, int kMisses>
class Cycle {
 public:
  using Table = Timetable<kMisses>;

  // The arguments are those of `Repeats::learn`.
  template <int W>
  void learn(float gap, const float* gaps, std::int64_t count, float longest) {
    repeats_.template learn<W>(gap, gaps, count, longest);
    if (!timetable_) return;
    timetable_->template learn<W>(gap, gaps[timetable_->length() - 1]);
    if (timetable_->spent()) timetable_.reset();
  }

  // Takes up the best cycle of the intervals, newest first, if it explains what surprised the
  // present one. Returns how many intervals prove its shape, which a steady pulse does not have.
  std::optional<int> review(std::span<const float> gaps) {
    if (timetable_ && !timetable_->surprised_within(Repeats<N>::kLongestRun / 2)) return {};
    const auto found = repeats_.best(gaps);
    if (!found.length) return {};
    const double held = found.period * (1 + 1. * found.run / found.length);
    if (timetable_ &&
        (!timetable_->surprised_within(found.run) ||
         found.worst > timetable_->explained_by(found.length) || held < timetable_->proof())) {
      return {};
    }
    if (blurred(gaps, found.length)) return {};
    const int known = std::min<int>(found.run + found.length, std::ssize(gaps));
    const int rounds = std::min(known / found.length, kMostRounds);
    float slots[N];
    for (int slot = 0; slot < found.length; ++slot) {
      slots[slot] = typical(gaps.subspan(found.length - 1 - slot), found.length, rounds);
    }
    timetable_.emplace(std::span<const float>(slots, found.length), found.mismatch, held);
    const auto [low, high] = std::ranges::minmax(std::span(slots, found.length));
    return high - low > kClear * found.mismatch ? found.run : 0;
  }

  // Whether the last intervals are a steady pulse that is not the timetable's.
  bool contradicted(std::span<const float> gaps) const {
    if (!timetable_ || gaps.size() < kPulse) return false;
    const double miss = timetable_->miss(kPulse);
    if (gaps[0] + miss < kSteady * gaps[0]) return false;
    const auto [low, high] = std::ranges::minmax(gaps.first(kPulse));
    return high < kSteady * low && miss > kClear * (high - low);
  }

  void adopt(const Table& timetable) { timetable_.emplace(timetable); }

  void pass(double gap) {
    if (timetable_) timetable_->pass(gap);
  }

  void doubt(double more) {
    if (timetable_) timetable_->doubt(more);
  }

  bool found() const { return static_cast<bool>(timetable_); }

  int length() const { return timetable_ ? timetable_->length() : 0; }
  double period() const { return timetable_ ? timetable_->period() : 0; }

  bool calm() const { return timetable_ && timetable_->calm(); }

  // How long after its slot the last event came.
  double since() const { return timetable_ ? timetable_->since() : 0; }

  std::optional<Guess> guess(double coverage) const {
    if (!timetable_) return {};
    return timetable_->guess(coverage);
  }

  void fields(auto& io, int known) {
    repeats_.fields(io, known);
    timetable_.fields("cycle.found", io);
    io.require(!timetable_ || timetable_->length() <= N);
  }

 private:
  static constexpr int kMostRounds = 8;  // of which a slot is the mean
  static constexpr int kFewLines = 8;    // of a round, whose intervals need not repeat
  static constexpr double kClear = 4;  // a difference of this many times the jitter is no accident
  // A pulse is kPulse intervals, the longest of which is under kSteady times the shortest.
  static constexpr int kPulse = 5;
  static constexpr float kSteady = 1.02f;

  // Whether most intervals are unlike those of a round before. In random traffic, days have as many
  // events by chance, and then the nights repeat and nothing else does.
  static bool blurred(std::span<const float> gaps, int length) {
    const int pairs = std::min<int>(length, std::ssize(gaps) - length);
    int unlike = 0;
    for (int i = 0; i < pairs; ++i) {
      unlike += std::abs(gaps[i] - gaps[i + length]) > Repeats<N>::kAlike * gaps[i];
    }
    return unlike > std::max(pairs / 2, kFewLines);
  }

  // A slot's interval. In a mean of many rounds one late run cancels out, and among three it would
  // not.
  static float typical(std::span<const float> gaps, int length, int rounds) {
    if (rounds < 3) return gaps[0];
    if (rounds == 3) return middle(gaps[0], gaps[length], gaps[2 * length]);
    double sum = 0;
    for (int round = 0; round < rounds; ++round) sum += gaps[round * length];
    return static_cast<float>(sum / rounds);
  }

  Repeats<N> repeats_;
  Lazy<Table> timetable_;
};

}  // namespace ltddm::intervals
