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
constexpr std::size_t kStretchesInShard = 24, kMostShards = 8;
constexpr double kSchedulingShare = 0.4;  // of the time

// Each table takes a share of the Newton step that it would take alone, with Nesterov's momentum.
// On small data an update looks at all of it, and on large data at a batch of stretches.
class Optimiser {
 public:
  Optimiser(Circuit& circuit, const Data& data, Effort effort, const Control& control)
      : circuit_(circuit),
        schedule_(circuit, data, stage(control, 0, kSchedulingShare)),
        control_(stage(control, kSchedulingShare, 1)),
        updates_(effort.updates),
        width_(circuit.width()),
        base_common_(circuit.tables[0].first_row * width_ + circuit.common()),
        slope_(circuit.gains.size()),
        usual_slope_(slope_),
        curve_(slope_),
        speed_(slope_),
        total_(slope_) {
    const double share =
        std::max(effort.events / static_cast<double>(data.events() + 1), effort.passes / updates_);
    batches_ =
        std::clamp<std::size_t>(static_cast<std::size_t>(1 / share), 1, schedule_.stretches());
    for (const Table& table : circuit.tables) {
      priors_.emplace_back(circuit.timers[table.along], circuit.rows(table) - table.idle_rows,
                           width_);
    }
    gather(
        0, schedule_.stretches(), circuit.counts,
        [&](std::size_t first, std::size_t last, float* to) { schedule_.count(first, last, to); });
  }

  void run() {
    // Gains from batches are noisy, so the result is their mean over the later updates.
    const int averaged = batches_ > 1 ? updates_ / 2 : 1;
    const std::size_t all = schedule_.stretches();
    for (int update = 0; update < updates_; ++update) {
      control_.report(1. * update / updates_);
      const std::size_t batch = static_cast<std::size_t>(update) % batches_;
      gather(all * batch / batches_, all * (batch + 1) / batches_, slope_,
             [&](std::size_t first, std::size_t last, float* to) {
               schedule_.slope(first, last, circuit_.gains.data(), to);
             });
      const bool revising = update >= 2 * kRevisionEvery && update % kRevisionEvery == 0 &&
                            update + kRevisionEvery < updates_;
      share_steps();
      if (revising) circuit_.freedoms.assign(width_, 0);

      // The prior is on what an output's gains have beside those in common.
      circuit_.gains[base_common_] = 0;
      if (circuit_.outputs > 1) add_common(circuit_.gains, circuit_, -1);
      simd::dispatch([&]<int W>() {
        for (std::size_t lane = 0; lane <= circuit_.common(); lane += kFloats<W>) {
          for (std::size_t table = 0; table < priors_.size(); ++table) {
            step<W>(table, lane, revising && table > 0);
          }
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
  // Sums over stretches in shards whose bounds do not depend on the number of threads.
  void gather(std::size_t first, std::size_t last, Floats& sum, auto add) {
    const std::size_t count =
        std::bit_floor(std::clamp<std::size_t>((last - first) / kStretchesInShard, 1, kMostShards));
    shards_.resize(std::max(shards_.size(), count - 1), slope_);
    parallel_for(count, {control_.threads}, [&](std::size_t shard, const Control&) {
      Floats& own = shard == 0 ? sum : shards_[shard - 1];
      std::ranges::fill(own, 0);
      add(first + (last - first) * shard / count, first + (last - first) * (shard + 1) / count,
          own.data());
    });
    for (const Floats& shard : std::span(shards_).first(count - 1)) {
      std::ranges::transform(sum, shard, sum.begin(), std::plus{});
    }
    if (circuit_.outputs > 1) pool(sum, circuit_);
  }

  // All of an output's tables can mend the same error, so together they would overshoot by their
  // number.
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
    const std::size_t first = (own.first_row + own.idle_rows) * width_ + lane;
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
    // Tables for rests have only rare rows, so on batches they would be dropped before their gains
    // had grown. They keep their wide prior, and take whole steps.
    const bool for_rests = own.idle_rows > 0;
    if (revising && !for_rests) {
      // Handing the table's level to the base rates costs no likelihood.
      const Lanes<W> level = load<W>(variance) > 0 ? prior.level<W>(gains + first) : 0;
      for (std::size_t i = first; i < last; i += width_) add_to(gains + i, -level);
      add_to(gains + circuit_.tables[0].first_row * width_ + lane, level);
    }
    if (revising && (!for_rests || batches_ == 1)) {
      scratch_.resize(last - first);
      add_to(&circuit_.freedoms[lane],
             prior.revise<W>(gains + first, &curve_[first], variance, scratch_.data()));
    }
    // A rare row gets all its gradient in one batch, and must not take it at a batch's weight.
    for (std::size_t i = first; i < last && batches_ > 1 && !for_rests; i += width_) {
      add_to(&curve_[i], Lanes<W>{} + (batches - 1));
    }
    prior.solve<W>(gains + first, variance, &slope_[first], &curve_[first]);
    for (std::size_t i = first; i < last; i += width_) {
      const Lanes<W> move =
          clamped(load<W>(&slope_[i]), -kLongestStep, kLongestStep) * load<W>(&shares_[lane]);
      const Lanes<W> speed = kMomentum * load<W>(&speed_[i]) + move, gain = load<W>(gains + i);
      const Lanes<W> silent = gain == kShut ? gain : 0;
      simd::store(&speed_[i], speed);
      simd::store(gains + i, load<W>(variance) > 0 ? gain + kMomentum * speed + move : silent);
    }
  }

  void finish(float averaged) {
    for (std::size_t index = 0; const Table& table : circuit_.tables) {
      const float* variances = &circuit_.variances[index++ * width_];
      for (std::size_t row = table.first_row; row < table.first_row + circuit_.rows(table); ++row) {
        for (std::size_t lane = 0, i = row * width_; lane <= circuit_.common(); ++lane, ++i) {
          const float mean = std::clamp(total_[i] / averaged, kLeastLogDrift, -kLeastLogDrift);
          const bool learned = variances[lane] + variances[circuit_.common()] > 0;
          if (circuit_.gains[i] != kShut) circuit_.gains[i] = learned ? quantized(mean) : 0;
        }
      }
    }
    circuit_.gains[base_common_] = kShut;
    add_common(circuit_.freedoms, circuit_, 1 / static_cast<float>(circuit_.outputs));
  }

  Circuit& circuit_;
  const Schedule schedule_;
  const Control control_;
  const int updates_;
  const std::size_t width_;
  const std::size_t base_common_;  // the cell of the base rates' common lane, which is kept shut
  std::size_t batches_;
  std::vector<Prior> priors_;
  // For each gain: the gradient on this batch and its moving average, the curvature, the momentum,
  // and the sum of the values that the result is the mean of.
  Floats slope_, usual_slope_, curve_, speed_, total_;
  Floats shares_, scratch_;  // the first has each output's share of a Newton step
  std::vector<Floats> shards_;
};

}  // namespace

void optimise(Circuit& circuit, const Data& data, Effort effort, const Control& control) {
  circuit.wire();
  Optimiser(circuit, data, effort, control).run();
  circuit.prune();
}

}  // namespace ltddm::timer_net
