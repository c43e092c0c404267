#include "timer_net/fit/rehearsal.hpp"

#include "base/parallel.hpp"
#include "timer_net/play/ensemble.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kLengths = 4;  // of the data, that one play may last, so that slow drifts show
constexpr std::size_t kMostPlays = 8, kMostTrials = 16;
// A rehearsal plays as many switches as the data has, within these bounds. Where that is too few to
// judge by, kCloserLook plays are pooled.
constexpr double kLeastSwitches = 2000, kMostSwitches = 20'000;
constexpr int kCloserLook = 4;
constexpr double kSwitchesAtMedians = 100;  // for each output; such plays soon repeat themselves
constexpr double kFewestMended = 100;       // switches in the data, for its rate to be known well
// A pseudo-count for both sides of a ratio, so that a few events decide nothing.
constexpr double kPriorEvents = 10;

// With fewer waits than these, the longest says little.
constexpr std::size_t kFewestWaits = 8;
// A healthy output passes its longest wait about once in the length of the data, and by less than
// that wait. One is starved of its cue if it does so by this many such waits.
constexpr double kStarved = 2;

// What a rehearsal saw of one output.
struct Showing {
  double played = 0, due = 0;  // its switches, and those that the data would have had
  double longest = kNever;     // of its waits in the data
  double overdue = 0;          // the steps that it waited beyond that

  // The log of how many times too few the switches were.
  double shortfall() const { return maths::log((due + kPriorEvents) / (played + kPriorEvents)); }
};

struct Review {
  std::vector<std::vector<Showing>> circuits;
  double switches_left;
  double lengths = 0;  // of the data, that were played, with each play at least one
};

Showing total_of(const Review& review) {
  Showing all;
  for (const auto& own : review.circuits) {
    for (const Showing& one : own) all.played += one.played, all.due += one.due;
  }
  return all;
}

double error_of(const Review& review) { return std::abs(total_of(review).shortfall()); }

// How often a mark has come by a step. Each ON step of a stream of instants is one.
double switches_by(const Stream& changes, const Mark& mark, double step, Step length) {
  double count = 0;
  for (std::size_t i = mark.ends; i < changes.size() && static_cast<double>(changes[i]) <= step;
       i += 2) {
    const Step next = i + 1 < changes.size() ? changes[i + 1] : length;
    count += static_cast<double>(mark.partner < 0 ? next - changes[i] : 1);
  }
  return count;
}

double longest_wait(const Stream& changes, const Mark& mark) {
  Step longest = 0;
  const std::size_t back = mark.partner < 0 ? 2 : 1;
  for (std::size_t i = mark.ends ? 1 : 2; i < changes.size(); i += 2) {
    longest = std::max(longest, changes[i] - changes[i - back]);
  }
  return changes.size() > 2 * kFewestWaits ? static_cast<double>(longest) : kNever;
}

// One play of a group of circuits, which adds to a review.
class Rehearsal final : Ensemble {
 public:
  Rehearsal(const Followers& followers, bool drawn, Random& random, Review& review)
      : Ensemble(followers.all, nullptr), drawn_(drawn), random_(random), review_(review) {}

  void run(const Sequence& data) {
    take_up(true, static_cast<std::uint64_t>(review_.lengths));
    const auto last = static_cast<double>(players[0].follower.track.end);
    const double step = play(last) ? last : latest_;
    const double lengths = (step + 1) / static_cast<double>(data.length);
    review_.lengths += std::max(lengths, 1.0);
    for (std::size_t player = 0; player < players.size(); ++player) {
      for (int output = 0; Showing& showing : review_.circuits[player]) {
        // Where the calendar or stimuli set the rate, a play that was cut short may rightly have
        // had the data's switches up to then, or their mean rate, or anything between.
        const Mark& mark = players[player].circuit.marks[output];
        const double so_far = switches_by(data.streams[mark.source], mark, step, data.length);
        const double even =
            lengths * switches_by(data.streams[mark.source], mark, kNever, data.length);
        const bool driven =
            !data.stimuli.empty() || players[player].circuit.worth_of(output, kOnWall) > 0;
        const auto [least, most] = std::minmax({lengths < 1 && driven ? so_far : even, even});
        showing.due = std::clamp(showing.played, showing.due + least, showing.due + most);
        note_wait(player, output++, step);
      }
    }
  }

 private:
  void note_wait(std::size_t player, int output, double step) {
    const Memory& memory = players[player].memory;
    Showing& showing = review_.circuits[player][output];
    if (!memory.awaits(output)) return;
    showing.overdue += std::max(step - memory.waits_since(output) - showing.longest, 0.0);
  }

  double threshold(std::size_t player, int output, bool) override {
    const bool drawn = drawn_ || players[player].circuit.irregular[output] > 0;
    return drawn ? threshold::quantile(random_.uniform()) : threshold::kMedian;
  }

  bool switched(std::size_t player, int output, double step) override {
    note_wait(player, output, latest_ = step);
    ++review_.circuits[player][output].played;
    return --review_.switches_left > 0;
  }

  bool waited() override { return true; }
  double ending_share() override { return 1; }

  const bool drawn_;
  Random& random_;
  Review& review_;
  double latest_ = 0;
};

// Rehearses one group of circuits, and mends them.
class Director {
 public:
  // `openings` are what a play is given of each trial.
  Director(const Network& network, std::span<const std::shared_ptr<Circuit>> circuits,
           std::span<const std::size_t> group, std::span<const Sequence> trials,
           std::span<const Sequence> openings, const Control& control)
      : network_(network),
        group_(group),
        trials_(trials),
        openings_(openings),
        control_(control),
        random_(network.seed, group[0]) {
    for (const std::size_t index : group) {
      Circuit& circuit = *circuits_.emplace_back(circuits[index].get());
      auto& own = blank_.emplace_back(circuit.outputs);
      for (std::size_t output = 0; output < circuit.outputs; ++output, ++outputs_) {
        const Mark& mark = circuit.marks[output];
        own[output].longest = longest_wait(trials[0].streams[mark.source], mark);
        events_ += circuit.events(output);
        paced_ |= circuit.worth_of(output, kForetells) > 0;
      }
    }
  }

  // A play can fall into a wrong pace and stay there, so one that goes well may have been lucky. A
  // network that follows a pace, or that has gone wrong once, gets a closer look.
  // Moving a rate costs likelihood, so that is undone if it does not halve the error.
  void mend_rates() {
    const Tuning& tuning = network_.tuning;
    const double switches = std::clamp(events_, kLeastSwitches, kMostSwitches);
    std::vector<Circuit> trained;
    Review review = rehearse(true, switches);
    if (tuning.patience && add_patiences(review)) review = rehearse(true, switches);
    if (events_ < kFewestMended) return;
    double moved = 0, first_error = 0, error = 0;
    for (int round = 0; round < tuning.most_rehearsals; ++round) {
      const int plays =
          round > 0 || paced_ || error_of(review) > tuning.rate_tolerance ? kCloserLook : 1;
      for (int play = 1; play < plays; ++play) rehearse(true, switches, review);
      error = error_of(review);
      if (error < tuning.rate_tolerance / (round > 0 ? 2 : 1)) return;
      if (round == 0) first_error = error;
      if (std::abs(moved += move_for(total_of(review))) > tuning.most_mended) break;
      for (std::size_t i = trained.size(); i < circuits_.size(); ++i)
        trained.push_back(*circuits_[i]);
      each_output(review, mend_rate);
      review = rehearse(true, switches);
    }
    if (error < std::max(first_error / 2, tuning.rate_tolerance)) return;
    for (std::size_t i = 0; i < trained.size(); ++i) *circuits_[i] = std::move(trained[i]);
  }

  // An output's rate may come right once that of its cue has. So those that are timed least sharply
  // are marked first, and the sharp followers only if that did not help.
  void find_irregular() {
    constexpr double kTolerance = 0.2, kToleranceIfSparse = 0.7;  // as logs
    constexpr double kRecurring = 10;                             // events in a trial
    constexpr double kLikeWorths = 1;                             // in nats
    constexpr int kRounds = 3;
    const double switches =
        std::max(kSwitchesAtMedians * outputs_, std::min(events_, kLeastSwitches));
    for (int round = 1; round <= kRounds; ++round) {
      std::vector<std::pair<double, float*>> found;  // each one's worth, and its mark
      const Review review = rehearse(false, switches);
      each_output(review, [&](Circuit& circuit, int output, const Showing& showing) {
        // What comes in only some trials rightly comes in all or none of those played at medians.
        const bool sparse = network_.from_trials && showing.due < kRecurring * review.lengths;
        const bool off = sparse ? -showing.shortfall() > kToleranceIfSparse
                                : std::abs(showing.shortfall()) > kTolerance;
        if (!off || circuit.irregular[output] > 0) return;
        found.emplace_back(circuit.is_alone(output) ? 0 : circuit.worth_of(output),
                           &circuit.irregular[output]);
      });
      if (found.empty()) return;
      const double most = round < kRounds ? std::ranges::min(found).first + kLikeWorths : kNever;
      for (const auto& [worth, irregular] : found) *irregular = worth < most;
    }
  }

 private:
  Review rehearse(bool drawn, double switches) {
    Review review{blank_, 0};
    rehearse(drawn, switches, review);
    return review;
  }

  void rehearse(bool drawn, double switches, Review& review) {
    review.switches_left = switches;
    const std::size_t plays = drawn ? kMostPlays : openings_.size();
    for (std::size_t play = 0; play < plays && review.switches_left > 0; ++play) {
      control_.report(0);
      const std::size_t trial = play % openings_.size();
      if (trials_[trial].length == 0) continue;
      const Followers followers(network_, openings_[trial], {}, control_, group_);
      Rehearsal(followers, drawn, random_, review).run(trials_[trial]);
    }
  }

  void each_output(const Review& review, auto visit) {
    for (std::size_t member = 0; member < circuits_.size(); ++member) {
      for (int output = 0; const Showing& showing : review.circuits[member]) {
        visit(*circuits_[member], output++, showing);
      }
    }
  }

  // A stream that depends on no other cannot be left waiting for one.
  bool add_patiences(const Review& review) {
    bool any = false;
    each_output(review, [&](Circuit& circuit, int output, const Showing& showing) {
      const bool starved = showing.overdue > kStarved * showing.longest * review.lengths;
      if (!starved || circuit.is_alone(output)) return;
      circuit.patiences.push_back({output, showing.longest, 0});
      any = true;
    });
    // Outputs that cue one another in a ring all wait at once, and any one that fires restarts the
    // ring. So they share the floor.
    constexpr double kSwitches = 3;  // in its longest wait, for one that waits alone
    for (Circuit* circuit : circuits_) {
      const double sharing = std::sqrt(static_cast<double>(circuit->patiences.size()));
      for (Patience& one : circuit->patiences)
        one.floor = static_cast<float>(kSwitches / one.steps / sharing);
    }
    return any;
  }

  // Each round mends a share of the error, since feedback makes a play very sensitive.
  static double move_for(const Showing& showing) {
    constexpr double kShare = 0.25, kMost = 0.15;
    return std::clamp(kShare * showing.shortfall(), -kMost, kMost);
  }

  // Events that excite one another could run away at a higher base rate, so the floor does half of
  // a rise, unless that would put events into the hours at which a stream rests.
  static void mend_rate(Circuit& circuit, int output, const Showing& showing) {
    constexpr float kKeepsHours = 0.2f;  // a worth
    double move = move_for(showing);
    if (move > 0 && circuit.worth_of(output, kOnWall) < kKeepsHours) {
      move /= 2;
      circuit.floors[output] += static_cast<float>(move / circuit.mean_wait(output));
    }
    float& gain = circuit.gains[circuit.tables[0].first_row * circuit.width() + output];
    gain = quantized(gain + static_cast<float>(move));
  }

  const Network& network_;
  std::span<const std::size_t> group_;
  std::span<const Sequence> trials_, openings_;
  const Control& control_;
  Random random_;
  std::vector<Circuit*> circuits_;
  std::vector<std::vector<Showing>> blank_;
  double outputs_ = 0, events_ = 0;
  bool paced_ = false;
};

}  // namespace

void rehearse(const Network& network, std::span<const std::shared_ptr<Circuit>> circuits,
              std::span<const Sequence> trials, const Control& control) {
  std::vector<Sequence> openings;
  for (const Sequence& trial : trials.first(std::min(trials.size(), kMostTrials))) {
    Sequence& opening = openings.emplace_back(opening_of(trial, openings.size()));
    if (network.from_trials || !trial.stimuli.empty()) continue;
    opening.length = static_cast<Step>(std::min<double>(kLengths * trial.length, kMaxSteps));
  }
  const auto groups = groups_of(network);
  parallel_for(groups.size(), control, [&](std::size_t group, const Control& own) {
    Director director(network, circuits, groups[group], trials, openings, own);
    if (!network.from_trials) director.mend_rates();
    director.find_irregular();
  });
}

}  // namespace ltddm::timer_net
