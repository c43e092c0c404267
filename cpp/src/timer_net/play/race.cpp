#include "timer_net/play/race.hpp"

#include "futures/futures.hpp"

namespace ltddm::timer_net {
namespace {

// Hazards are taken to be proportional within a stretch. One ends where the cumulative hazard of
// any output of a circuit first reaches one of these levels.
constexpr double kLevels[] = {0.02, 0.1, 0.25, 0.5, 0.85, 1.4, 2.3, 4, 7};
constexpr double kDecided = 1e-4;  // the chance of a longer silence, at which the race is over

// 1 - exp(-nats). Most outputs have next to none in most stretches.
double chance_of(double nats) {
  constexpr double kFew = 1e-3;
  return nats < kFew ? nats : maths::decay(nats).lost;
}

}  // namespace

Race::Race(std::span<const Follower* const> followers) {
  runners_.reserve(followers.size());
  for (const Follower* follower : followers) {
    const std::vector<double> row(follower->circuit.outputs);
    runners_.push_back({follower, follower->engine, row, row});
  }
}

Race::Finish Race::run(double now, double last, std::span<double> leads, double window) {
  Finish finish;
  std::ranges::fill(leads, 0);
  const double end = cut(now, last, window);
  double silent = 1;
  for (double from = now; const double to : steps_) {
    double nats = 0, weights = 0;
    for (Runner& runner : runners_) nats += cross(runner, from, to), weights += runner.weight;
    const double began = std::exchange(from, to);
    if (weights == 0) continue;
    if (const double wanted = maths::log(2 * silent); wanted > 0 && nats >= wanted) {
      finish.median = began + std::ceil((to - began) * wanted / nats);
    }
    if (to <= window) finish.chance += silent * chance_of(nats);
    // The last remnant of probability is shared as this stretch's is.
    double taken = silent * chance_of(nats);
    const bool over = silent - taken < kDecided || (to == end && end < last);
    if (over) taken = silent;
    for (const Runner& runner : runners_) {
      for (std::size_t output = 0; output < runner.shares.size(); ++output) {
        const Mark& mark = runner.follower->circuit.marks[output];
        leads[switch_index(mark.source, mark.ends)] += taken / weights * runner.shares[output];
      }
    }
    if (over) break;
    silent -= taken;
  }
  return finish;
}

// Cuts the silence into stretches, and returns the last step that matters. A step at which a level
// is reached is a stretch by itself, since a sharp timer may put all its evidence there.
double Race::cut(double now, double last, double window) {
  steps_ = {window};
  for (Runner& runner : runners_) {
    Engine& engine = runner.engine = runner.follower->engine;
    for (std::size_t output = 0; output < runner.nats.size(); ++output) {
      runner.nats[output] = threshold::nats(engine.evidence_at(output, now));
    }
    double step = now;
    for (const double level : kLevels) {
      for (std::size_t output = 0; output < runner.nats.size(); ++output) {
        engine.need[output] = threshold::evidence(runner.nats[output] + level);
      }
      if ((step = engine.run(last)) == kNever) break;
      steps_.push_back(step - 1), steps_.push_back(step);
    }
    last = std::min({last, step, engine.end});
    engine = runner.follower->engine;
    std::ranges::fill(engine.need, kNever);
  }
  steps_.push_back(last);
  std::erase_if(steps_, [&](double step) { return step <= now || step > last; });
  keep_distinct(steps_);
  return last;
}

// Takes a circuit through a stretch, and returns its cumulative hazard there.
double Race::cross(Runner& runner, double from, double to) {
  while (runner.engine.end < to) runner.engine.run(to);
  // Within a step, each output has its turn only if those before it have not switched.
  double total = 0, silent = 1;
  const double each = 1 / (to - from);
  for (std::size_t output = 0; output < runner.nats.size(); ++output) {
    const double nats = threshold::nats(runner.engine.evidence_at(output, to));
    const double more = std::max(nats - std::exchange(runner.nats[output], nats), 0.0);
    runner.shares[output] = silent * chance_of(more * each);
    silent -= runner.shares[output], total += more;
  }
  // With weights of p / (1 - p / 2), two circuits that switch in one step get half of that each.
  runner.weight = 0;
  for (double& share : runner.shares) runner.weight += share *= 2 / (1 + silent);
  return total;
}

}  // namespace ltddm::timer_net
