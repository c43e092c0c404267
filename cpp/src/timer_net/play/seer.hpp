#pragma once

#include "futures/futures.hpp"
#include "timer_net/play/first_steps.hpp"
#include "timer_net/play/needs.hpp"
#include "timer_net/play/sampler.hpp"

namespace ltddm::timer_net {

// What some futures saw of a switch within the window of `chance`.
struct Sightings {
  double futures = 0, came = 0;
  double nats = 0;  // its cumulative hazard, summed over them

  void operator+=(const Sightings& more) {
    futures += more.futures, came += more.came, nats += more.nats;
  }

  // The count of switches and the cumulative hazard have the same expectation. The hazard has the
  // lower variance for a rare switch, and the count for a likely one.
  double chance() const {
    const double likely = std::min(std::max(came, nats) / futures, 1.0);
    return (likely * came + (1 - likely) * nats) / futures;
  }
};

// Answers some rows of a forecast by Monte Carlo, from futures of the circuits that they need. Each
// future goes on until every row has had its switch, or to the horizon.
//
// A future is drawn as of the last event. So it also serves the later moments of the same silence,
// up to its own first switch, and an answer does not depend on which other moments are asked about.
class Seer final : Sampler {
 public:
  // The most moments that one future serves.
  static constexpr std::size_t kMostServed = 32;

  Seer(std::span<const Follower* const> followers, const Ending* ending,
       std::vector<const Row*> rows, Needs& needs, const Questions& questions, std::size_t futures,
       const Control& control);

  // Stands at the first of some rising steps, as its followers must. The rest will be next.
  // Futures are of a trial that has not ended, which it may have with the chance `over`.
  void look(std::span<const double> moments, double over);

  const Questions& questions() const { return questions_; }
  Band band(std::size_t row) const { return bands_[row]; }
  Sightings sightings(std::size_t row) const;

  std::span<const FirstStep> first_steps() const { return firsts_; }

 private:
  struct Output {
    Draws redraws;
    std::vector<std::size_t> rows{};  // that it answers
    double nats = 0;                  // its span's cumulative hazard at the moment
    double anchor = 0;                // and at the step as of which its threshold is drawn
  };

  void play_future(std::size_t future, std::span<const double> moments);
  void advance(double last);
  void let_go();
  double nats_of(std::size_t row, double step) const;

  double threshold(std::size_t player, int output, bool open) override;
  bool switched(std::size_t player, int output, double step) override;
  bool waited() override;

  const std::vector<const Row*> rows_;
  Needs& needs_;
  const Questions& questions_;
  std::vector<std::vector<Output>> outputs_;                       // of each player
  std::vector<std::vector<std::pair<std::size_t, int>>> members_;  // of each row
  bool shares_ = true;  // whether futures serve more than one moment

  std::vector<std::size_t> serves_;  // the moments that each future does, from the present one on
  std::vector<FirstStep> firsts_;
  double over_ = 0;
  std::vector<double> steps_;  // of each row's switch, in each future
  std::vector<Band> bands_;
  // For each moment that is served, and each row: its cumulative hazard at the end of the window,
  // summed over the futures. It is in fixed point, so that the order of the sum does not matter.
  std::vector<std::int64_t> exposures_;
  std::size_t moment_ = 0;  // the present one's place among those
  double now_ = 0;

  // The future that is being played.
  std::size_t unseen_ = 0, next_check_ = 0;
  double last_window_ = 0;
  std::vector<double> nats_;  // of each row that has had its switch
};

}  // namespace ltddm::timer_net
