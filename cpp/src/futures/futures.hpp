#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "ltddm/law.hpp"

namespace ltddm {

inline constexpr double kRoundingOfShares = 1e-9;

// A kind of switch: one stream leaving one state.
struct Switch {
  std::int64_t stream;
  bool on;
};

// Futures cut a law into one more equally likely part than there are of them. So 19 are enough for
// a band that holds 90%. This gives an odd number that is enough, and at least `least`.
inline std::size_t futures_for(double coverage, std::size_t least) {
  constexpr double kMostPairs = 1000;
  const double pairs = std::min(std::ceil(1 / (1 - coverage) - kRoundingOfShares), kMostPairs);
  return std::max(2 * static_cast<std::size_t>(pairs) - 1, least);
}

// When each kind of switch first came in each of many futures, all played from one moment.
// Threads may note different cells at once.
//
// A count of futures says little of what is rare. So a player may also tell what chances a switch
// had in a future, whether or not it took them.
class Futures {
 public:
  static constexpr double kUnseen = std::numeric_limits<double>::infinity();

  Futures(std::size_t streams, std::size_t count) : count_(count), cells_(2 * streams * count) {}

  // The switch came `wait` steps after the moment, which is at least 1. The soonest is kept.
  void note(std::size_t future, Switch kind, double wait) {
    Cell& own = cells_[row(kind) + future];
    own.wait = std::min(own.wait, wait);
    contend(future, kind, wait, 1);
  }

  // Some switches came after this wait, and this kind had the chance to be `weight` of them.
  void contend(std::size_t future, Switch kind, double wait, double weight) {
    Cell& own = cells_[row(kind) + future];
    if (wait > own.turn) return;
    own.turn = wait;
    own.weight = weight;
  }

  // The switch waited through these nats within the window of `chance`, until it came or that
  // ended.
  void expose(std::size_t future, Switch kind, double nats) {
    cells_[row(kind) + future].exposure = nats;
  }

  // The switch had not come by some point of the future. If the future was not `followed` beyond
  // that, those that were stand for it.
  void mark_late(std::size_t future, Switch kind, bool followed) {
    cells_[row(kind) + future].fate = followed ? Fate::kFollowed : Fate::kLetGo;
  }

  // An outlook for each of `kinds`. Only those compete to be next, and they share a tie.
  std::vector<Outlook> outlooks(std::span<const Switch> kinds, const Questions& questions,
                                std::size_t moment) const {
    std::vector<double> soonest(count_, questions.horizon), weights(count_);
    for (const Switch kind : kinds) {
      for (std::size_t future = 0; const Cell& cell : cells(kind)) {
        if (cell.turn < soonest[future]) soonest[future] = cell.turn, weights[future] = 0;
        if (cell.turn == soonest[future]) weights[future] += cell.weight;
        ++future;
      }
    }
    const auto step = [&](double wait) {
      return wait <= questions.horizon ? static_cast<double>(questions.at[moment]) + wait : kUnseen;
    };
    std::vector<Outlook> found;
    std::vector<Point> points;
    for (const Switch kind : kinds) {
      double next = 0;
      for (std::size_t future = 0; const Cell& cell : cells(kind)) {
        if (cell.weight > 0 && cell.turn == soonest[future]) next += cell.weight / weights[future];
        ++future;
      }
      rank(kind, points);
      // A band is rounded outwards, so that it holds its share.
      const double outside = (1 - questions.coverage) / 2;
      const auto reaching = [&](double share) {
        return std::ranges::lower_bound(points.begin(), points.end() - 1, share, {}, &Point::share);
      };
      auto earliest = reaching(outside + kRoundingOfShares);
      if (earliest != points.begin()) --earliest;
      found.push_back({static_cast<std::int64_t>(moment), kind.stream, kind.on,
                       step(reaching(0.5 - kRoundingOfShares)->wait), step(earliest->wait),
                       step(reaching(1 - outside - kRoundingOfShares)->wait),
                       chance(kind, questions.within), next / static_cast<double>(count_)});
    }
    return found;
  }

 private:
  enum class Fate : std::uint8_t { kEarly, kFollowed, kLetGo };

  struct Cell {
    double wait = kUnseen;
    double turn = kUnseen;  // the first wait at which it might have come
    double weight = 0;      // and how likely that was
    double exposure = -1;   // untold
    Fate fate = Fate::kEarly;
  };

  struct Point {
    double wait, share;  // of the law, which is below that wait
  };

  // Sets out the law of a switch's wait, with a point for each future that has one.
  void rank(Switch kind, std::vector<Point>& points) const {
    const auto futures = [&](Fate fate) {
      return static_cast<double>(std::ranges::count(cells(kind), fate, &Cell::fate));
    };
    // The late futures have one more part of the law than there are of them, as all have.
    const double late = 1 + futures(Fate::kLetGo) / (futures(Fate::kFollowed) + 1);
    points.clear();
    for (const Cell& cell : cells(kind)) {
      if (cell.fate == Fate::kLetGo) continue;
      points.push_back({cell.wait, cell.fate == Fate::kFollowed ? late : 1});
    }
    std::ranges::sort(points, [](Point a, Point b) {
      return a.wait != b.wait ? a.wait < b.wait : a.share < b.share;
    });
    double parts = 0;
    for (Point& point : points) {
      point.share = (parts += point.share) / static_cast<double>(count_ + 1);
    }
  }

  // The share of futures in which a switch came has the same mean as their exposure. The second is
  // the steadier for a rare switch, and the first for a likely one.
  double chance(Switch kind, double within) const {
    double came = 0, exposure = 0;
    for (const Cell& cell : cells(kind)) {
      const bool in_time = cell.wait < kUnseen && cell.wait <= within;
      came += in_time;
      exposure += cell.exposure < 0 ? in_time : cell.exposure;
    }
    came /= static_cast<double>(count_);
    exposure /= static_cast<double>(count_);
    const double likely = std::min(std::max(came, exposure), 1.0);
    return likely * came + (1 - likely) * exposure;
  }

  std::size_t row(Switch kind) const {
    return (2 * static_cast<std::size_t>(kind.stream) + kind.on) * count_;
  }
  std::span<const Cell> cells(Switch kind) const { return {&cells_[row(kind)], count_}; }

  std::size_t count_;
  std::vector<Cell> cells_;
};

}  // namespace ltddm
