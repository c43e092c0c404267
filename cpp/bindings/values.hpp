#pragma once

#include <cmath>
#include <numeric>

#include "bindings.hpp"
#include "ltddm/trial.hpp"

// From Python's tables of values, in which NaN is missing.
namespace ltddm::bindings {

inline Values to_values(const std::vector<bool>& nominal, const Array<double>& cells) {
  constexpr double kLargest = Values::kMissing / 2;
  Values values{{nominal.begin(), nominal.end()}, {}};
  values.cells.reserve(cells.size());
  for (const double cell : std::span(cells.data(), cells.size())) {
    const auto own =
        static_cast<float>(std::isnan(cell) ? 0 : std::clamp(cell, -kLargest, kLargest));
    values.cells.push_back(std::isnan(cell) ? Values::kMissing : own);
  }
  return values;
}

// A row for each event of some trials, in the order of their table.
struct EventRows {
  std::vector<Step> trials, steps, streams;
  Values features;

  // Joins the rows of each step and stream. The last value that is not missing stands.
  void hand_to(std::span<Trial> all) const {
    const auto place = [&](std::size_t i) { return std::tuple(trials[i], steps[i], streams[i]); };
    std::vector<std::size_t> order(steps.size());
    std::iota(order.begin(), order.end(), 0);
    if (!std::ranges::is_sorted(order, {}, place)) std::ranges::stable_sort(order, {}, place);
    for (Trial& trial : all) trial.data.details.features.nominal = features.nominal;
    for (auto first = order.begin(), last = first; first != order.end(); first = last) {
      while (last != order.end() && place(*last) == place(*first)) ++last;
      Trial& trial = all[trials[*first]];
      const auto count = static_cast<std::uint32_t>(trial.instants ? last - first : 1);
      if (count == 1 && features.width() == 0) continue;
      Details& details = trial.data.details;
      details.rows.push_back({steps[*first], static_cast<int>(streams[*first]), count});
      details.features.add(features.row(*first));
      for (const std::size_t later : std::span(first + 1, last)) {
        auto cell = details.features.cells.end() - std::ssize(features.nominal);
        for (const float value : features.row(later)) {
          if (value != Values::kMissing) *cell = value;
          ++cell;
        }
      }
    }
  }
};

}  // namespace ltddm::bindings
