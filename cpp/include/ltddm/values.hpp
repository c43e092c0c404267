#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

// What is known of events beside their times, and what is known ahead of them.
namespace ltddm {

using Step = std::int64_t;

// A table whose columns hold numbers or categories. A category is its number, from 0.
struct Values {
  static constexpr float kMissing = std::numeric_limits<float>::max();

  std::vector<char> nominal;  // for each column: whether it holds categories
  std::vector<float> cells;   // row by row

  std::size_t width() const { return nominal.size(); }
  std::size_t rows() const { return nominal.empty() ? 0 : cells.size() / width(); }
  std::span<const float> row(std::size_t index) const {
    return std::span(cells).subspan(index * width(), width());
  }
  void add(std::span<const float> more) { cells.insert(cells.end(), more.begin(), more.end()); }
};

// The events that share a step with another of their stream, or that bring features.
struct Details {
  // A row stands for all the events of one stream that start in one step.
  struct Row {
    Step step;
    int stream;
    std::uint32_t count;
  };

  std::vector<Row> rows;  // in order of step, and then of stream
  Values features;        // a row for each of those
  // A sequence with no columns of features has them drawn, by these random numbers.
  std::uint64_t seed = 0;

  // The place of the first row that is not before this step and stream.
  std::size_t find(Step step, int stream = 0) const {
    const auto is_before = [&](const Row& row) {
      return row.step != step ? row.step < step : row.stream < stream;
    };
    return std::ranges::partition_point(rows, is_before) - rows.begin();
  }

  // Adds another's rows from the step `begin` up to `end`, and moves them by `shift` steps.
  void add(const Details& other, Step begin, Step end, Step shift) {
    features.nominal = other.features.nominal;
    for (std::size_t i = other.find(begin); i < other.rows.size() && other.rows[i].step < end;
         ++i) {
      rows.emplace_back(other.rows[i]).step += shift;
      features.add(other.features.row(i));
    }
  }
};

// Values that are known ahead. Each row holds from its step up to the next.
struct Known {
  std::vector<Step> steps;  // rising, with one more than the rows, at which the last one ends
  Values values;
};

}  // namespace ltddm
