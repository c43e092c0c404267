#include "timer_net/play/outlook.hpp"

#include "base/parallel.hpp"
#include "futures/draws.hpp"
#include "futures/futures.hpp"
#include "paper_net/run/circuits.hpp"
#include "timer_net/play/ensemble.hpp"

namespace ltddm::timer_net {
namespace {

// A future is played for at most so many switches of each circuit. A switch that has not come by
// then is taken to come at random, at its mean rate in training.
constexpr std::size_t kMostSwitches = 512;

// Nothing is let go if a moment's first futures have had at most so many switches each. That is
// cheap, and a small network's answers then all come from the same futures, and so agree.
constexpr std::size_t kCheapSwitches = 8;

constexpr double kLeastChance = 1e-200;

// Answers questions about one group of circuits, as they follow the data.
class Seer final : Ensemble {
 public:
  Seer(const Network& network, std::span<const std::size_t> group, const Sequence& sequence,
       const State& state, const Questions& questions, Outlay outlay, const Control& control)
      : Ensemble(network, group, sequence, state, control), questions_(questions), outlay_(outlay) {
    for (const Player& player : players) {
      const Circuit& circuit = player.follower.circuit;
      auto& own = outputs_.emplace_back();
      for (std::size_t output = 0; output < circuit.outputs; ++output) {
        const Mark& mark = circuit.marks[output];
        own.push_back({{mark.source, mark.ends},
                       circuit.is_alone(output, network.streams),
                       circuit.mean_wait(output),
                       {outlay.all, Random(mark.source, mark.ends)}});
      }
      // The network knows nothing of what follows its longest trial.
      most_switches_ +=
          std::min(network.from_trials ? circuit.longest_trial : kMostSwitches, kMostSwitches);
    }
  }

  // Notes the futures from a step, and adds the outlooks that are known exactly.
  void look(Step step, Futures& futures, std::vector<Outlook>& exact) {
    now_ = static_cast<double>(step);
    window_ = now_ + std::min<double>(std::floor(questions_.within), kMaxSteps);
    played_ = &futures;
    follow(step);
    take_up(now_);
    std::size_t wanted = 0;
    each_output([&](const Player& player, int index, Output& output) {
      output.exact = output.alone && player.memory.awaits(index);
      output.followed = 0;
      wanted += !output.exact;
      if (output.exact) exact.push_back(wait_alone(player.engine, index, output.kind));
    });
    if (wanted == 0) {
      return each_output([&](const Player& player, int index, Output& output) {
        note_alone(player.engine, index, output);
      });
    }
    spent_ = 0;
    for (future_ = 0; future_ < outlay_.all; ++future_) {
      play_future(wanted);
      share_first_switch();
      if (future_ < outlay_.followed) spent_ += switches_;
    }
  }

 private:
  struct Output {
    Switch kind;
    bool alone;  // whether it depends on no other stream
    double mean_wait;
    Draws thresholds;
    std::size_t followed = 0;  // the futures from this moment that have gone on waiting for it
    bool exact = false;        // whether its outlook from this moment needs no futures
    bool seen = false;         // whether it has switched in this future, or has been let go
    std::size_t spans = 0;     // that it has begun in this future
    double waited = 0;         // the nats that its span had at the moment
    double share = 0;          // of the future's first switch
  };

  void each_output(auto visit) {
    for (std::size_t player = 0; player < outputs_.size(); ++player) {
      for (int index = 0; Output& output : outputs_[player]) {
        visit(players[player], index++, output);
      }
    }
  }

  // With no other stream to wait for, a quantile is where the evidence reaches that of the law.
  // The times of the result are waits.
  Outlook wait_alone(const Engine& engine, int output, Switch kind) const {
    const double had = engine.evidence[output], outside = (1 - questions_.coverage) / 2;
    Engine walker = engine;
    const auto wait = [&](double share) {
      return walker.reach(output, threshold::quantile(share, had), now_ + questions_.horizon) -
             now_;
    };
    const double earliest = wait(outside), median = wait(0.5), latest = wait(1 - outside);
    walker = engine;
    const double more = walker.evidence_by(output, now_ + std::floor(questions_.within)) - had;
    return {0, kind.stream, kind.on, median, earliest, latest, threshold::chance(more, had), 0};
  }

  // Only the chances of being next need these futures.
  void note_alone(const Engine& engine, int index, Output& output) {
    Engine walker = engine;
    for (const std::size_t future : output.thresholds.soonest_first()) {
      const double level =
          threshold::quantile(output.thresholds.share(0, future), engine.evidence[index]);
      const double step = walker.reach(index, level, now_ + questions_.horizon);
      if (step == kNever) return;
      played_->note(future, output.kind, step - now_);
    }
  }

  // Plays until each output that is not known exactly has switched, or has been let go.
  void play_future(std::size_t wanted) {
    take_up(now_);
    each_output([](const Player& player, int index, Output& output) {
      output.seen = false;
      output.spans = 0;
      output.waited =
          player.memory.awaits(index) ? threshold::nats(player.engine.evidence[index]) : 0;
    });
    wanted_ = wanted;
    switches_ = in_first_step_ = 0;
    allowance_ = most_switches_;
    draw_thresholds();
    if (play(window_)) {
      each_output([&](const Player& player, int index, Output& output) {
        if (!output.seen) expose(player, index, output, window_);
      });
      const double last = std::max(now_ + questions_.horizon, window_);
      allowance_ = 1;
      if (switches_ == 0 && play(last)) return;
      allowance_ = most_switches_;
      if (switches_ > 0 && choose_whom_to_follow() && play(last)) return;
    }
    // If the future was cut short, the switches that are still to come do so at random.
    each_output([&](const Player& player, int, Output& output) {
      if (output.seen || wanted_ == 0) return;
      const double share = output.thresholds.share(output.spans, future_);
      const double wait = std::ceil(-output.mean_wait * maths::log(1 - share));
      played_->note(future_, output.kind, player.engine.now - now_ + wait);
    });
  }

  // Lets go of the outputs for which enough futures have gone on waiting. Returns whether to go on.
  bool choose_whom_to_follow() {
    const bool costly = spent_ > kCheapSwitches * outlay_.followed;
    each_output([&](const Player&, int, Output& output) {
      if (output.seen || output.exact) return;
      output.seen = output.followed++ >= outlay_.followed && costly;
      wanted_ -= output.seen;
      played_->mark_late(future_, output.kind, !output.seen);
    });
    return goes_on();
  }

  bool goes_on() const { return wanted_ > 0 && switches_ < allowance_; }

  void expose(const Player& player, int index, const Output& output, double step) {
    const Engine& engine = player.engine;
    const double reached = std::min(engine.evidence_at(index, step), engine.need[index]);
    const double nats = player.memory.awaits(index) ? threshold::nats(reached) - output.waited : 0;
    played_->expose(future_, output.kind, std::max(nats, 0.0));
  }

  // Notes the odds that each output had of switching alone in the first step with a switch. In a
  // chain, those after it are judged by how often they left it alone in training.
  void weigh_first_step(double step) {
    constexpr double kSurest = 1 - 1e-12;
    first_step_ = step;
    for (std::size_t player = 0; player < players.size(); ++player) {
      const Engine& engine = players[player].engine;
      const Circuit& circuit = engine.circuit();
      double later_silent = 1;
      for (int index = static_cast<int>(circuit.outputs); index-- > 0;) {
        const double chance =
            engine.memory->awaits(index) ? std::min(engine.chance(index, step), kSurest) : 0;
        const double alone = circuit.chained ? circuit.solos[index] / later_silent : 1;
        outputs_[player][index].share = chance / (1 - chance) * alone;
        later_silent = std::max(later_silent * (1 - chance), kLeastChance);
      }
    }
  }

  // A count of futures says little of what is rare, so a lone first switch is shared out by those
  // odds.
  void share_first_switch() {
    if (in_first_step_ != 1) return;
    double total = kLeastChance;
    each_output([&](const Player&, int, const Output& output) { total += output.share; });
    each_output([&](const Player&, int, const Output& output) {
      played_->contend(future_, output.kind, first_step_ - now_, output.share / total);
    });
  }

  double threshold(std::size_t player, int index, double passed) override {
    Output& output = outputs_[player][index];
    return threshold::quantile(output.thresholds.share(output.spans++, future_), passed);
  }

  bool switched(std::size_t player, int index, double step) override {
    Output& output = outputs_[player][index];
    if (switches_++ == 0) weigh_first_step(step);
    in_first_step_ += step == first_step_;
    if (!std::exchange(output.seen, true)) {
      played_->note(future_, output.kind, step - now_);
      if (step <= window_) expose(players[player], index, output, step);
      wanted_ -= !output.exact;
    }
    return goes_on();
  }

  bool waited() override { return false; }

  const Questions& questions_;
  const Outlay outlay_;
  std::size_t most_switches_ = 0;
  std::vector<std::vector<Output>> outputs_;
  std::size_t spent_ = 0;  // the switches of this moment's first futures, which are whole
  // The future that is being played.
  Futures* played_ = nullptr;
  double now_ = 0, window_ = 0;  // its moment, and the last step that `chance` covers
  std::size_t future_ = 0, wanted_ = 0;
  std::size_t switches_ = 0, allowance_ = 0;  // those that it has made, and at how many it stops
  double first_step_ = 0;                     // that had a switch
  std::size_t in_first_step_ = 0;             // and how many it had
};

}  // namespace

Outlay outlay_for(double coverage) {
  constexpr std::size_t kLeastFollowed = 19, kOneIn = 4;
  const std::size_t followed = futures_for(coverage, kLeastFollowed);
  return {kOneIn * (followed + 1) - 1, followed};
}

std::vector<Outlook> look_ahead(const Network& network, const Sequence& sequence,
                                const State& state, const Questions& questions, Outlay outlay,
                                const Control& control) {
  std::vector<Switch> kinds;
  for (std::int64_t stream = 0; stream < static_cast<std::int64_t>(network.streams); ++stream) {
    kinds.push_back({stream, false});
    if (network.lasting[stream] == Lasting::kAnyTime) kinds.push_back({stream, true});
  }
  const auto groups = groups_of(network);
  const std::size_t moments = questions.at.size(),
                    shares = std::min<std::size_t>(control.threads, moments);
  std::vector<Outlook> all(moments * kinds.size());
  // Following the data is quick beside playing futures, so each thread does it for itself.
  parallel_for(shares, control, [&](std::size_t share, const Control& own) {
    const Control quiet{1, [&](double) { own.report(0); }};
    std::deque<Seer> seers;
    for (const auto& group : groups) {
      seers.emplace_back(network, group, sequence, state, questions, outlay, quiet);
    }
    for (std::size_t moment = share; moment < moments; moment += shares) {
      Futures played(network.streams, outlay.all);
      std::vector<Outlook> exact;
      for (Seer& seer : seers) {
        own.report(static_cast<double>(moment) / static_cast<double>(moments));
        seer.look(state.elapsed + questions.at[moment], played, exact);
      }
      const auto rows = std::span(all).subspan(moment * kinds.size(), kinds.size());
      std::ranges::copy(played.outlooks(kinds, questions, moment), rows.begin());
      const auto at = static_cast<double>(questions.at[moment]);
      const auto kind = [](const Outlook& row) { return std::pair(row.stream, row.on); };
      for (const Outlook& known : exact) {
        Outlook& row = *std::ranges::lower_bound(rows, kind(known), {}, kind);
        row = {row.moment,          row.stream,        row.on,       at + known.predicted,
               at + known.earliest, at + known.latest, known.chance, row.next};
      }
    }
  });
  return all;
}

std::vector<Outlook> forecast_switches(const Network& network, const Sequence& sequence,
                                       const State& state, const Questions& questions,
                                       const Control& control) {
  check(network, sequence, state);
  check_steps(questions.at, sequence.length);
  return look_ahead(network, sequence, state, questions, outlay_for(questions.coverage), control);
}

}  // namespace ltddm::timer_net
