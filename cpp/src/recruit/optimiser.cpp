#include "recruit/optimiser.hpp"

#include <algorithm>
#include <cstdio>

#include "base/parallel.hpp"
#include "recruit/prior.hpp"

namespace ltddm::gains {
namespace {

constexpr int kRevisionEvery = 5;
constexpr float kMostVariance = 100;
constexpr std::size_t kStretchesInShard = 32, kMostShards = 8;

// Each table takes a share of the Newton step that it would take alone, with Nesterov's momentum.
// On small data an update looks at all of it, and on large data at a batch of stretches.
class Optimiser {
 public:
  Optimiser(Circuit& circuit, const Data& data, Effort effort, const Control& control)
      : circuit_(circuit),
        schedule_(circuit, data, stage(control, 0, 0.3)),
        control_(control),
        updates_(effort.updates),
        width_(circuit.width()),
        slope_(circuit.gains.size()),
        usual_slope_(slope_),
        curve_(slope_),
        speed_(slope_),
        total_(slope_) {
    const double share =
        std::max(effort.events / static_cast<double>(data.events() + 1), effort.passes / updates_);
    batches_ = std::clamp<std::size_t>(static_cast<std::size_t>(1 / share), 1, schedule_.stretches());
    for (const Table& table : circuit.tables) {
      priors_.emplace_back(circuit.timers[table.along], circuit.rows(table), width_);
    }
    gather(0, schedule_.stretches(), circuit.counts,
           [&](std::size_t first, std::size_t last, float* to) { schedule_.count(first, last, to); });
    pool(circuit.counts, circuit);
    circuit.gains[base_common()] = 0;
    if (TUNE(V, 0)) std::printf("   optimise: %zu events, %.1f entries each, %zu rows, %zu tables, %zu batches\n", data.events(), 1. * schedule_.entries() / data.events(), circuit.rows(), circuit.tables.size(), batches_);
  }

  void run() {
    // Gains from batches are noisy, so the result is their mean over the last updates.
    const int averaged = batches_ > 1 ? static_cast<int>(updates_ * TUNE(kAveraged, 0.5)) : 1;
    for (int update = 0; update < updates_; ++update) {
      control_.report(0.3 + 0.7 * update / updates_);
      const std::size_t batch = static_cast<std::size_t>(update) % batches_, all = schedule_.stretches();
      gather(all * batch / batches_, all * (batch + 1) / batches_, slope_,
             [&](std::size_t first, std::size_t last, float* to) {
               schedule_.slope(first, last, circuit_.gains.data(), to);
             });
      const bool revising = update >= TUNE(kFirstRevision, 10) && update % kRevisionEvery == 0 && update + TUNE(kLastRevision, 5) < updates_;
      pool(slope_, circuit_);
      add_common(circuit_.gains, circuit_, -1);
      count_learning();
      simd::dispatch([&]<int W>() {
        for (std::size_t lane = 0; lane <= circuit_.common(); lane += kFloats<W>) step<W>(lane, revising);
        add_common(circuit_.gains, circuit_, 1);
        circuit_.gains[base_common()] = 0;
        if (update < updates_ - averaged) return;
        for (std::size_t i = 0; i < total_.size(); i += kFloats<W>) {
          add_to(&total_[i], load<W>(&circuit_.gains[i]));
        }
      });
    }
    for (std::size_t index = 0; const Table& table : circuit_.tables) {
      const float* variances = &circuit_.variances[index++ * width_];
      for (std::size_t row = table.first_row; row < table.first_row + circuit_.rows(table); ++row) {
        for (std::size_t lane = 0, i = row * width_; lane <= circuit_.common(); ++lane, ++i) {
          float& gain = circuit_.gains[i];
          const float mean = std::clamp(total_[i] / static_cast<float>(averaged), kLeastLogDrift, -kLeastLogDrift);
          if (gain != kShut) gain = variances[lane] + variances[circuit_.common()] > 0 ? quantized(mean) : 0;
        }
      }
    }
    circuit_.gains[base_common()] = kShut;
  }

 private:
  std::size_t base_common() const { return circuit_.tables[0].first_row * width_ + circuit_.common(); }

  // All tables can mend the same error, so together they would overshoot by their number.
  void count_learning() {
    learning_.assign(width_, 0);
    for (std::size_t i = 0; i < circuit_.variances.size(); ++i) learning_[i % width_] += circuit_.variances[i] > 0;
    add_common(learning_, circuit_, 1);
    learning_[circuit_.common()] = std::ranges::max(learning_);
  }

  // Sums over stretches in shards whose bounds do not depend on the number of threads.
  void gather(std::size_t first, std::size_t last, Floats& sum, auto add) {
    const std::size_t count = std::clamp<std::size_t>((last - first) / kStretchesInShard, 1, kMostShards);
    shards_.resize(std::max(shards_.size(), count - 1), slope_);
    parallel_for(count, {control_.threads}, [&](std::size_t shard, const Control&) {
      Floats& own = shard == 0 ? sum : shards_[shard - 1];
      std::ranges::fill(own, 0);
      add(first + (last - first) * shard / count, first + (last - first) * (shard + 1) / count, own.data());
    });
    simd::dispatch([&]<int W>() {
      for (const Floats& shard : std::span(shards_).first(count - 1)) {
        for (std::size_t i = 0; i < sum.size(); i += kFloats<W>) add_to(&sum[i], load<W>(&shard[i]));
      }
    });
  }

  template <int W>
  void step(std::size_t lane, bool revising) {
    const Lanes<W> share = float(TUNE(kRate, 1.0)) / (load<W>(&learning_[lane]) + 1);
    const auto batches = static_cast<float>(batches_);
    const float momentum = float(batches_ > 1 ? TUNE(kMomentumB, 0.8) : TUNE(kMomentum, 0.8)), longest = float(TUNE(kLongestStep, 3));
    // A rare row gets all its gradient in one batch, and must not take it at a batch's weight.
    const float damping = float(TUNE(kDamping, 1)) * (batches - 1);

    for (std::size_t table = 0; table < priors_.size(); ++table) {
      const Prior& prior = priors_[table];
      const std::size_t first = circuit_.tables[table].first_row * width_ + lane;
      const std::size_t last = first + circuit_.rows(circuit_.tables[table]) * width_;
      float *gains = circuit_.gains.data(), *saved = &circuit_.variances[table * width_ + lane];
      Lanes<W> variance = load<W>(saved);
      for (std::size_t i = first; i < last; i += width_) {
        const Lanes<W> slope = load<W>(&slope_[i]) * batches;
        const Lanes<W> usual = load<W>(&usual_slope_[i]) * (1 - 1 / batches) + slope / batches;
        simd::store(&slope_[i], slope);
        simd::store(&usual_slope_[i], usual);
        simd::store(&curve_[i], curve<W>(load<W>(&circuit_.counts[i]), usual));
      }
      if (revising && table > 0) variance = revise<W>(prior, first, last, lane, variance);
      simd::store(saved, variance);

      for (std::size_t i = first; i < last && batches_ > 1; i += width_) add_to(&curve_[i], Lanes<W>{} + damping);
      prior.pull<W>(gains + first, variance, &slope_[first]);
      prior.solve<W>(&slope_[first], &curve_[first], variance);
      for (std::size_t i = first; i < last; i += width_) {
        const Lanes<W> move = clamped(load<W>(&slope_[i]), -longest, longest) * share;
        const Lanes<W> speed = momentum * load<W>(&speed_[i]) + move, gain = load<W>(gains + i);
        simd::store(&speed_[i], speed);
        const Lanes<W> silent = gain == kShut ? gain : 0;
        simd::store(gains + i, variance > 0 ? gain + momentum * speed + move : silent);
      }
    }
  }

  // A row that holds N events and expects E has a slope of N - E. Its curvature is E, but the
  // step (N + 2E) / 3 gives is nearer to the right one, log(N / E), when the two differ.
  template <int W>
  static Lanes<W> curve(Lanes<W> count, Lanes<W> slope) {
    const Lanes<W> expected = count > slope ? count - slope : 0;
    return expected > count ? expected : (count + 2 * expected) / 3;
  }

  // Hands a table's common level to the base rates, which costs no likelihood, and then revises its
  // variance.
  template <int W>
  Lanes<W> revise(const Prior& prior, std::size_t first, std::size_t last, std::size_t lane,
                  Lanes<W> variance) {
    float* gains = circuit_.gains.data();
    const Lanes<W> level = variance > 0 ? prior.level<W>(gains + first) : 0;
    for (std::size_t i = first; i < last; i += width_) add_to(gains + i, -level);
    add_to(gains + circuit_.tables[0].first_row * width_ + lane, level);
    scratch_.resize(last - first);
    const Lanes<W> revised = prior.revise<W>(gains + first, &curve_[first], variance, scratch_.data());
    return variance > 0 ? clamped(revised, 0, kMostVariance) : 0;
  }

  Circuit& circuit_;
  const Schedule schedule_;
  const Control& control_;
  const int updates_;
  const std::size_t width_;
  std::size_t batches_;
  std::vector<Prior> priors_;
  Floats slope_, usual_slope_, curve_, speed_, total_, scratch_, learning_;
  std::vector<Floats> shards_;
};

}  // namespace

void optimise(Circuit& circuit, const Data& data, Effort effort, const Control& control) {
  circuit.wire();
  Optimiser(circuit, data, effort, control).run();
  circuit.prune();
}

}  // namespace ltddm::gains
