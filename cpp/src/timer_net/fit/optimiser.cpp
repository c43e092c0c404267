#include "timer_net/fit/optimiser.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "timer_net/fit/prior.hpp"
#include "timer_net/fit/schedule.hpp"

namespace ltddm::timer_net {
namespace {

constexpr float kMomentum = 0.8f, kLongestStep = 3;  // the second in log gain
// Variances are revised at every few updates, once the gains have had twice as many to settle.
constexpr int kRevisionEvery = 5;
constexpr std::size_t kStretchesInShard = 48, kMostShards = 8;

// Each table takes a share of the Newton step that it would take alone, with Nesterov's momentum.
// On small data an update looks at all of it, and on large data at a batch of stretches.
class Optimiser {
 public:
  Optimiser(Circuit& circuit, const Past& past, const Tuning& tuning, double updates,
            const Schedule& schedule, const Control& control)
      : circuit_(circuit),
        schedule_(schedule),
        control_(control),
        updates_(static_cast<int>(updates)),
        width_(circuit.width()),
        base_(circuit.tables[0].first_row * width_),
        slope_(circuit.gains.size()),
        usual_slope_(slope_),
        curve_(slope_),
        speed_(slope_),
        total_(slope_) {
    const double share =
        tuning.batch_events / static_cast<double>(past.events + 1) + tuning.passes / updates_;
    batches_ =
        std::clamp<std::size_t>(static_cast<std::size_t>(1 / share), 1, schedule_.stretches());
    for (const Table& table : circuit.tables) {
      learned_.push_back(circuit.is_learned(priors_.size()));
      priors_.emplace_back(circuit.timers[table.along], circuit.rows(table), width_);
    }
    circuit.counts = schedule.counts;
    if (circuit.outputs > 1) pool(circuit.counts, circuit);
  }

  void run() {
    // Gains from batches are noisy, so the result is their mean over the later updates.
    const int averaged = batches_ > 1 ? updates_ / 2 : 1;
    const std::size_t all = schedule_.stretches();
    for (int update = 0; update < updates_; ++update) {
      control_.report(1. * update / updates_);
      const std::size_t batch = static_cast<std::size_t>(update) % batches_;
      gather(all * batch / batches_, all * (batch + 1) / batches_);
      const bool revising = update >= 2 * kRevisionEvery && update % kRevisionEvery == 0 &&
                            update + kRevisionEvery < updates_;
      share_steps();
      if (revising) circuit_.freedoms.assign(width_, 0);

      // The prior is on the difference between an output's gains and the common ones.
      circuit_.gains[base_ + circuit_.common()] = 0;
      if (circuit_.outputs > 1) add_common(circuit_.gains, circuit_, -1);
      each_register(circuit_.common() + 1, [&]<int W>(std::size_t lane) {
        for (std::size_t table = 0; table < priors_.size(); ++table) {
          if (table == 0 || learned_[table]) step<W>(table, lane, revising && table > 0);
        }
      });
      if (circuit_.outputs > 1) add_common(circuit_.gains, circuit_, 1);
      if (update >= updates_ - averaged) {
        std::ranges::transform(total_, circuit_.gains, total_.begin(), std::plus{});
      }
    }
    finish(static_cast<float>(averaged));
  }

 private:
  // Sets the slope to that of some stretches, in shards whose bounds do not depend on the number of
  // threads.
  void gather(std::size_t first, std::size_t last) {
    const std::size_t count =
        std::bit_floor(std::clamp<std::size_t>((last - first) / kStretchesInShard, 1, kMostShards));
    shards_.resize(std::max(shards_.size(), count));
    schedule_.extend(circuit_.gains, extended_);
    parallel_for(count, {control_.threads}, [&](std::size_t shard, const Control&) {
      shards_[shard].assign(extended_.size(), 0);
      schedule_.sweep(first + (last - first) * shard / count,
                      first + (last - first) * (shard + 1) / count, extended_, shards_[shard]);
    });
    for (const Floats& shard : std::span(shards_).subspan(1, count - 1)) {
      std::ranges::transform(shards_[0], shard, shards_[0].begin(), std::plus{});
    }
    schedule_.fold(extended_, shards_[0], slope_);
    if (circuit_.outputs > 1) pool(slope_, circuit_);
  }

  // Each of an output's tables could correct the same error, so full Newton steps would overshoot
  // by the number of tables.
  void share_steps() {
    shares_.assign(width_, 0);
    for (std::size_t row = 0; row < circuit_.variances.size(); row += width_) {
      for (std::size_t lane = 0; lane < width_; ++lane) {
        shares_[lane] += circuit_.variances[row + lane] > 0;
      }
    }
    add_common(shares_, circuit_, 1);
    shares_[circuit_.common()] = std::ranges::max(shares_);
    for (float& share : shares_) share = 1 / (share + 1);
  }

  template <int W>
  void step(std::size_t table, std::size_t lane, bool revising) {
    const Prior& prior = priors_[table];
    const Table& own = circuit_.tables[table];
    const std::size_t first = own.first_row * width_ + lane;
    const std::size_t last = (own.first_row + circuit_.rows(own)) * width_ + lane;
    float *gains = circuit_.gains.data(), *variance = &circuit_.variances[table * width_ + lane];
    const auto batches = static_cast<float>(batches_);
    for (std::size_t i = first; i < last; i += width_) {
      const Lanes<W> slope = load<W>(&slope_[i]), count = load<W>(&circuit_.counts[i]);
      const Lanes<W> usual = load<W>(&usual_slope_[i]) * (1 - 1 / batches) + slope;
      simd::store(&slope_[i], slope * batches);
      simd::store(&usual_slope_[i], usual);
      // A row that holds N events and expects E has a slope of N - E, and a curvature of E. Where E
      // is too low, (N + 2E) / 3 in its place gives a step that is nearer to log(N / E).
      const Lanes<W> expected = count > usual ? count - usual : 0;
      simd::store(&curve_[i], expected > count ? expected : (count + 2 * expected) / 3);
    }
    if (revising) {
      // Moving the table's mean log gain into the base rates leaves the likelihood as it is.
      const Lanes<W> level = prior.level<W>(gains + first) * is_positive(load<W>(variance));
      for (std::size_t i = first; i < last; i += width_) add_to(gains + i, -level);
      add_to(gains + base_ + lane, level);
      scratch_.resize(last - first);
      add_to(&circuit_.freedoms[lane],
             prior.revise<W>(gains + first, &curve_[first], variance, scratch_.data()));
    }
    // A rare row gets all its gradient in one batch, and must not take it at a batch's weight.
    for (std::size_t i = first; i < last && batches_ > 1; i += width_) {
      add_to(&curve_[i], Lanes<W>{} + (batches - 1));
    }
    prior.solve<W>(gains + first, variance, &slope_[first], &curve_[first]);
    for (std::size_t i = first; i < last; i += width_) {
      const Lanes<W> move =
          clamped(load<W>(&slope_[i]), -kLongestStep, kLongestStep) * load<W>(&shares_[lane]);
      const Lanes<W> speed = kMomentum * load<W>(&speed_[i]) + move, gain = load<W>(gains + i);
      const Lanes<W> silent = gain < kShut / 2 ? gain : 0;
      simd::store(&speed_[i], speed);
      simd::store(gains + i, load<W>(variance) > 0 ? gain + kMomentum * speed + move : silent);
    }
  }

  void finish(float averaged) {
    for (std::size_t index = 0; const Table& table : circuit_.tables) {
      const float* variances = &circuit_.variances[index * width_];
      if (index++ > 0 && !learned_[index - 1]) continue;
      for (std::size_t row = table.first_row; row < table.first_row + circuit_.rows(table); ++row) {
        for (std::size_t lane = 0, i = row * width_; lane <= circuit_.common(); ++lane, ++i) {
          const float mean = std::clamp(total_[i] / averaged, kLeastLogDrift, -kLeastLogDrift);
          const bool learned = variances[lane] + variances[circuit_.common()] > 0;
          if (circuit_.gains[i] != kShut) circuit_.gains[i] = learned ? quantized(mean) : 0;
        }
      }
    }
    circuit_.gains[base_ + circuit_.common()] = kShut;
    add_common(circuit_.freedoms, circuit_, 1 / static_cast<float>(circuit_.outputs));
  }

  Circuit& circuit_;
  const Schedule& schedule_;
  const Control& control_;
  const int updates_;
  const std::size_t width_;
  const std::size_t base_;  // where the base rates are, whose common lane is kept shut
  std::size_t batches_;
  std::vector<Prior> priors_;
  std::vector<bool> learned_;
  // For each gain: the gradient on this batch and its moving average, the curvature, the momentum,
  // and the sum of the values that the result is the mean of.
  Floats slope_, usual_slope_, curve_, speed_, total_;
  Floats shares_, scratch_;  // the first has each output's share of a Newton step
  Floats extended_;
  std::vector<Floats> shards_;
};

}  // namespace

std::vector<double> optimise(Circuit& circuit, const Past& past, const Tuning& tuning,
                             double updates, const Control& control) {
  constexpr double kScheduled = 0.5;  // a share of the time
  circuit.wire(past.calendar);
  const Schedule schedule(circuit, past, stage(control, 0, kScheduled));
  const Control rest = stage(control, kScheduled, 1);
  Optimiser optimiser(circuit, past, tuning, updates, schedule, rest);
  const Floats before = circuit.gains;
  optimiser.run();
  std::vector<double> falls(circuit.outputs);
  for (std::size_t row = 0; row < before.size(); row += circuit.width()) {
    for (std::size_t output = 0, i = row; output < circuit.outputs; ++output, ++i) {
      falls[output] += circuit.counts[i] * (before[i] - circuit.gains[i]);
    }
  }
  return falls;
}

}  // namespace ltddm::timer_net
