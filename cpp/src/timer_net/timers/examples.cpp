#include "timer_net/timers/examples.hpp"

#include "base/random.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kMostExamples = 256;  // of one stream

// How much more often than chance a value is the same as the one before it in its trial.
float persistence_of(std::span<const Sequence> trials, std::size_t feature) {
  std::vector<float> all;
  double repeats = 0, follows = 0;
  for (const Sequence& trial : trials) {
    const Values& values = trial.details.features;
    const std::size_t first = all.size();
    for (std::size_t row = 0; row < values.rows(); ++row) {
      const float value = values.row(row)[feature];
      if (value == Values::kMissing) continue;
      if (all.size() > first) ++follows, repeats += value == all.back();
      all.push_back(value);
    }
  }
  Random random(0, 0);
  double alike = 0;
  for (const float value : all) alike += value == all[random.below(all.size())];
  const double chance = alike / static_cast<double>(all.size() + 1);
  return follows == 0 ? 1
                      : static_cast<float>(std::max(repeats / follows - chance, 0.) / (1 - chance));
}

}  // namespace

Examples::Examples(std::span<const Sequence> trials, std::size_t streams)
    : values{trials[0].details.features.nominal, {}}, most(values.width(), -Values::kMissing) {
  if (values.width() == 0) return;
  std::vector<std::vector<std::span<const float>>> brought(streams);
  for (const Sequence& trial : trials) {
    const auto& [rows, features, seed] = trial.details;
    require(features.nominal == values.nominal, "every trial must have the same features");
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto row = brought[rows[i].stream].emplace_back(features.row(i));
      for (std::size_t k = 0; k < row.size(); ++k) {
        if (row[k] != Values::kMissing) most[k] = std::max(most[k], row[k]);
      }
    }
  }
  for (const auto& rows : brought) {
    // A stratified sample, at offsets that cannot fall in step with a rhythm of the data.
    const std::size_t count = std::min(rows.size(), kMostExamples);
    for (std::size_t part = 0; part < count; ++part) {
      const std::size_t first = part * rows.size() / count, last = (part + 1) * rows.size() / count;
      values.add(rows[first + static_cast<std::size_t>(golden_share(part) *
                                                       static_cast<double>(last - first))]);
    }
    ends.push_back(values.rows());
  }
  for (std::size_t k = 0; k < values.width(); ++k)
    persistences.push_back(persistence_of(trials, k));
}

}  // namespace ltddm::timer_net
