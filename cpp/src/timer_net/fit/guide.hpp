#pragma once

#include <optional>

#include "base/random.hpp"
#include "timer_net/run/engine.hpp"
#include "timer_net/run/track.hpp"

namespace ltddm::timer_net {

// Importance sampling by a trained circuit: it follows the data, and places points in proportion to
// each output's hazard.
class Guide {
 public:
  // `rates` has the points for each event of each output.
  Guide(const Circuit& circuit, std::vector<double> rates, Random& random)
      : rates_(std::move(rates)),
        blank_(circuit, circuit.timers),
        memory_(blank_),
        circuit_(circuit) {
    for (const double rate : rates_) left_.push_back(random.uniform() / rate);
  }

  void begin(const Track& track, const Calendar& calendar) {
    take_given(memory_ = blank_, track, calendar);
    engine_.emplace(circuit_, memory_, static_cast<double>(track.begin));
    std::ranges::copy(left_, engine_->need.begin());
  }

  // Calls `place(step)` for each of its points up to a step, and stops in that step's segment.
  void run_to(double last, auto place) {
    for (double step; (step = engine_->run(last)) < kNever || engine_->end < last;) {
      for (const int output : step < kNever ? engine_->crossed : std::vector<int>()) {
        const double over = engine_->evidence_at(output, step) - engine_->need[output];
        engine_->need[output] +=
            (1 + std::floor(std::max(over, 0.0) * rates_[output])) / rates_[output];
        place(step);
      }
    }
  }

  // The points that it expects at a step of the present segment.
  double density(double step) const {
    double sum = 0;
    for (std::size_t output = 0; output < rates_.size(); ++output) {
      sum += std::min(rates_[output] * engine_->drift_at(output, step), 1.0);
    }
    return sum;
  }

  void note(double step, std::span<const Event> present) {
    for (std::size_t i = 0; i < left_.size(); ++i) {
      left_[i] = engine_->need[i] - engine_->evidence_at(i, step);
    }
    for (const Event event : present) engine_->note(step, event.mark);
    engine_->stand(step);
    for (std::size_t i = 0; i < left_.size(); ++i)
      engine_->need[i] = engine_->evidence[i] + left_[i];
  }

 private:
  const std::vector<double> rates_;
  std::vector<double> left_;  // the evidence until each output's next point
  const Memory blank_;
  Memory memory_;
  const Circuit& circuit_;
  std::optional<Engine> engine_;
};

}  // namespace ltddm::timer_net
