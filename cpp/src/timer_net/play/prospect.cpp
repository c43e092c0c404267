// `outlook`: whether a trial has ended, what comes next in it, and how long it has left.

#include <numeric>

#include "timer_net/play/first_steps.hpp"
#include "timer_net/play/outlook.hpp"
#include "timer_net/play/race.hpp"
#include "timer_net/play/sampler.hpp"

namespace ltddm::timer_net {
namespace {

// Plays a trial that has not ended to its end. With no ending, it plays only the first step.
class Lives final : Sampler {
 public:
  Lives(const Followers& followers, std::size_t futures, const Control& control)
      : Sampler(followers.all, followers.ending(), futures, control),
        firsts(futures),
        lasts(futures) {}

  // A future that is still busy near the step `last` has no end.
  void run(double now, double last) {
    constexpr double kNear = 0.9;
    now_ = now;
    for (std::size_t future = 0; future < lasts.size(); ++future) {
      begin(future);
      firsts[future].clear();
      lasts[future] = now;
      const bool open = play(last);
      if (open && lasts[future] > now + kNear * (last - now)) lasts[future] = kNever;
    }
  }

  std::vector<FirstStep> firsts;
  std::vector<double> lasts;  // the step of each future's last event

 private:
  double threshold(std::size_t player, int output, bool open) override {
    return threshold::quantile(next_share(player, output), passed(player, output, open, now_));
  }

  bool switched(std::size_t player, int output, double step) override {
    firsts[future_].note(player, players[player].circuit.marks[output], lasts[future_] = step);
    count_switch();
    return has_ending();
  }

  double now_ = 0;
};

}  // namespace

std::vector<Prospect> prospects(const Network& network, const Sequence& sequence,
                                const State& state, const Questions& questions,
                                const Control& control) {
  // A trial's length often has several modes, between which the median of a few futures would jump.
  constexpr std::size_t kLeastLives = 59;
  check(network, sequence, state);
  ltddm::check(questions, sequence);
  const double horizon = horizon_of(network, questions), outside = (1 - questions.coverage) / 2;
  Followers followers(network, sequence, state, control);
  Race race(followers.all);
  std::optional<Lives> lives;
  std::vector<double> leads(2 * network.streams);
  std::vector<Prospect> found;
  for (const Step at : questions.at) {
    const auto moment = std::ssize(found);
    control.report(static_cast<double>(moment) / static_cast<double>(questions.at.size()));
    const auto now = static_cast<double>(state.elapsed + at);
    followers.run_to(state.elapsed + at);
    const double over = followers.ended(now);
    const Race::Finish finish = race.run(now, now + horizon, leads, now + questions.within);
    // A trial that stays silent up to the horizon has ended too.
    const double wakes = network.ending ? std::accumulate(leads.begin(), leads.end(), 0.0) : 1;
    const double ended = 1 - (1 - over) * std::min(wakes, 1.0);
    Band lasts{now, now, now};
    if (ended < 1 - outside) {
      if (!lives) lives.emplace(followers, futures_for(questions.coverage, kLeastLives), control);
      lives->run(now, now + horizon);
      share_ties(lives->firsts, now + horizon, false, leads);
      lasts = network.ending ? band_of(lives->lasts, questions.coverage, {over, now}) : Band{};
    }
    const auto likeliest = std::ranges::max_element(leads) - leads.begin();
    found.push_back({moment, ended, likeliest / 2, static_cast<double>(at) + (finish.median - now),
                     (1 - over) * finish.chance, lasts.median - now, lasts.earliest - now,
                     lasts.latest - now});
  }
  return found;
}

}  // namespace ltddm::timer_net
