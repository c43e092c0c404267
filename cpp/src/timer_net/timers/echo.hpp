#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "timer_net/timers/past.hpp"
#include "timer_net/timers/recent.hpp"

namespace ltddm::timer_net {

// Finds the peak of a running autocorrelation, such as a bar of music or the cycle
// of a traffic light. Each event votes for its distance from the earlier events of its mark, and
// votes fade. A mark is then due one lag after each of its earlier events.
class Echo {
 public:
  static constexpr int kNumber = 5;
  enum Form {
    kEcho,        // the steps past the moment at which the mark `of` is due
    kSecondEcho,  // the same, two lags after its earlier events
    kMatch,       // the share of the votes that the lag has
    kHits,        // how often the mark `of` has come when it was due
  };
  static constexpr Kind kKinds[] = {
      {"echo",
       {.reading = "the time past the moment when {}, if the past repeats",
        .gist = "{stream} repeats its recent pattern"},
       Unit::offset,
       kRuns | kOfMark | kForetells},
      {"second echo",
       {.reading = "the time past the moment when {}, if the earlier past repeats",
        .gist = "{stream} repeats its recent pattern"},
       Unit::offset,
       kRuns | kOfMark | kForetells},
      {"echo match", {"how closely the past is repeating"}, Unit::number, 0},
      {"echo hits", {"how often {} when the past says so"}, Unit::share, kOfMark},
  };

  // An echo is slow to run, so it is tried on a few events first.
  static void search(const Past& past, std::vector<Timer>& found) {
    constexpr double kEventsTried = 1000, kLeastHits = 0.28;
    double events = 0, hits = 0;
    for (const Track& track : past.tracks) {
      if (track.events.size() < kKept / 4 || events >= kEventsTried) continue;
      Echo echo(past.hearing);
      echo.add({}, past.hearing);
      for (auto event = track.events.begin(); event != track.events.end() && events < kEventsTried;
           ++event, ++events) {
        hits += echo.hear(static_cast<double>(event->step), event->mark);
      }
    }
    if (hits <= kLeastHits * events) return;
    found.push_back({{kNumber, kMatch}});
    for (int output = 0; past.hearing.is_output(output); ++output) {
      for (const Form form : {kEcho, kSecondEcho, kHits})
        found.push_back({{kNumber, form, output}});
    }
  }

  static bool can_read(const Dial&, const Hearing&) { return true; }

  explicit Echo(const Hearing& hearing) : grain_(std::max(hearing.gap / kGrainsInGap, 1.0)) {}

  int add(const Dial&, const Hearing& hearing) {
    votes_.resize(kLags + 2), marks_.resize(hearing.marks.size());
    return 0;
  }

  void note(const Heard& heard, const Recent&) {
    if (!votes_.empty()) hear(heard.step, heard.mark);
  }

  Reading read(const Dial& dial, int, const Recent&, double step) const {
    if (dial.form == kMatch) return {total_ > 0 ? strength(best_) / total_ : 0};
    if (dial.form == kHits) return {marks_[dial.of].hits};
    const double lag = dial.form == kEcho ? lag_ : 2 * lag_;
    const double origin = lag > 0 ? due(marks_[dial.of], lag, step) : kNever;
    if (origin == kNever) return kNotYet;
    return {origin, 1, std::floor(origin + kPatience * grain_) + 1};
  }

  template <class Io>
  void fields(Io& io) {
    if (votes_.empty()) return;
    io("echo.votes", votes_, 0, kMostVotes);
    io("echo.weight", weight_, 0, kMostVotes);
    io("echo.total", total_, 0, kMostVotes);
    io("echo.best", best_, 1, kLags);
    for (Times& times : marks_) {
      io("echo.count", times.count, 0, kMaxSteps);
      io("echo.steps", times.steps, -1, 2. * kMaxSteps);
      io("echo.hits", times.hits, 0, 1);
    }
    if (Io::kReads) find_lag();
  }

 private:
  static constexpr double kGrainsInGap = 8;  // lags are told apart to this part of a typical gap
  static constexpr int kLags = 512, kShortestLag = 6;    // in grains
  static constexpr double kPunctual = 2, kPatience = 3;  // likewise
  static constexpr int kKept = 64;                       // events of each mark
  static constexpr float kGrowth = 1 + 1.f / 24, kHeaviest = 0x1p40f, kMostVotes = 0x1p60f;
  static constexpr float kHitsSpeed = 0.25f;
  static constexpr float kNeighbourShare = 0.6f;  // of the votes for the lags on either side

  struct Times {
    std::array<double, kKept> steps{};
    std::uint64_t count = 0;
    float hits = 0;

    int size() const { return static_cast<int>(std::min<std::uint64_t>(count, kKept)); }
    double operator[](int age) const { return steps[(count - 1 - age) % kKept]; }
  };

  // Returns whether the mark came when it was due.
  bool hear(double step, int mark) {
    Times& own = marks_[mark];
    const bool hit = lag_ > 0 && std::abs(step - due(own, lag_, step)) <= kPunctual * grain_;
    own.hits += kHitsSpeed * (hit - own.hits);

    // Raising the weight of new votes is quicker than lowering all the old ones.
    weight_ *= kGrowth;
    total_ += weight_;
    if (weight_ > kHeaviest) {
      for (float& vote : votes_) vote = vote > 1 ? vote / kHeaviest : 0;
      weight_ /= kHeaviest, total_ /= kHeaviest;
    }
    const double per_step = 1 / grain_;
    for (int age = 0; age < own.size(); ++age) {
      const double grains = (step - own[age]) * per_step;
      if (grains >= kLags - 1) break;
      if (grains >= kShortestLag) vote(static_cast<float>(grains));
    }
    own.steps[own.count++ % kKept] = step;
    find_lag();
    return hit;
  }

  // The first echo that the mark has not answered, and that is not long past.
  double due(const Times& own, double lag, double step) const {
    if (own.count == 0) return kNever;
    const double earliest = std::max(step - kPatience * grain_, own[0] + kPatience * grain_);
    double found = kNever;
    for (int age = 0; age < own.size() && own[age] + lag >= earliest; ++age) found = own[age] + lag;
    return found;
  }

  float strength(int lag) const {
    return votes_[lag] + kNeighbourShare * (votes_[lag - 1] + votes_[lag + 1]);
  }

  void vote(float grains) {
    const int below = static_cast<int>(grains);
    const float upper = grains - static_cast<float>(below);
    votes_[below] += weight_ * (1 - upper);
    votes_[below + 1] += weight_ * upper;
    const int nearest = below + (upper > 0.5f);
    if (strength(nearest) > strength(best_)) best_ = nearest;
  }

  // The centre of the votes around the best lag is finer than a grain.
  void find_lag() {
    const float below = votes_[best_ - 1], above = votes_[best_ + 1];
    const float all = below + votes_[best_] + above;
    lag_ = all > 0 ? std::floor((best_ + (above - below) / all) * grain_ + 0.5) : 0;
  }

  double grain_ = 1, lag_ = 0;
  std::vector<float> votes_;
  float weight_ = 1, total_ = 0;
  int best_ = 1;
  std::vector<Times> marks_;
};

}  // namespace ltddm::timer_net
