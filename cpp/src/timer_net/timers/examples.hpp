#pragma once

#include <span>

#include "ltddm/sequence.hpp"

namespace ltddm::timer_net {

// Features as the events of each stream brought them in training. A simulated event takes those of
// one of its stream's examples, at random.
struct Examples {
  Examples() = default;
  Examples(std::span<const Sequence> trials, std::size_t streams);

  Values values;
  std::vector<std::size_t> ends;  // of each stream's rows
  // For each feature: the chance that an event only repeats the value that holds, as each row of a
  // case does its attributes.
  std::vector<float> persistences;
  std::vector<float> most;  // each one's highest value

  void fields(auto& io, std::size_t streams) {
    constexpr double kMostCells = 1e9;
    io.size("features", values.nominal, kMostCells);
    if (values.nominal.empty()) return;
    ends.resize(streams), persistences.resize(values.width()), most.resize(values.width());
    io("features.nominal", values.nominal, 0, 1);
    io("features.persistences", persistences, 0, 1);
    io("features.most", most, -Values::kMissing, Values::kMissing);
    io.size("examples.size", values.cells, kMostCells);
    io("examples", values.cells, -Values::kMissing, Values::kMissing);
    io("examples.ends", ends, 0, static_cast<double>(values.rows()));
    io.require(std::ranges::is_sorted(ends));
  }
};

}  // namespace ltddm::timer_net
