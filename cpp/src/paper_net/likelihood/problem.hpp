#pragma once

#include <memory>
#include <vector>

#include "base/simd.hpp"
#include "timeline.hpp"

namespace ltddm::likelihood {

// One channel in each of a problem's rows.
struct Column {
  std::size_t channel = 0;
  simd::Buffer total;  // ON steps in the span
  simd::Buffer last;   // whether it is ON at the switch
  double ridge = 0;    // the penalty on its squared coefficient; zero if it is never ON
};

// The spans of one output in one state, and the channels that may drive them.
struct Problem {
  Problem(std::size_t output_index, bool state, std::vector<Row> spans);

  // Sets all of the column but its `channel`.
  void fill(Column& column, const Signal& signal) const;

  // Does nothing, and returns null, if the channel is never ON in these spans.
  const Column* add(std::size_t channel, const Signal& signal);

  std::size_t output;
  bool on;
  std::vector<Row> rows;
  simd::Buffer is_row, is_finished;   // 1 or 0, and 0 in the padding
  std::unique_ptr<Column> threshold;  // -1 in every row: its coefficient is β
  std::vector<std::unique_ptr<Column>> columns;
};

}  // namespace ltddm::likelihood
