#include "ltddm/timing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/order.hpp"
#include "ltddm/error.hpp"

namespace ltddm {
namespace {

double median_of(std::span<double> values) {
  const double upper = upper_median(values);
  if (values.size() % 2) return upper;
  return (std::ranges::max(values.first(values.size() / 2)) + upper) / 2;
}

}  // namespace

TimingErrors timing_errors(std::span<const std::int64_t> group, std::span<const double> waited,
                           std::span<const double> predicted) {
  require(group.size() == waited.size() && group.size() == predicted.size(),
          "each span needs a group, a length and a prediction");
  std::vector<std::vector<double>> lengths;
  for (std::size_t i = 0; i < group.size(); ++i) {
    require(group[i] >= 0 && waited[i] >= 0, "a span's group and length must not be negative");
    const auto own = static_cast<std::size_t>(group[i]);
    if (own >= lengths.size()) lengths.resize(own + 1);
    lengths[own].push_back(waited[i]);
  }
  std::vector<double> mean(lengths.size()), median(lengths.size());
  for (std::size_t g = 0; g < lengths.size(); ++g) {
    if (lengths[g].empty()) continue;
    const double sum = std::accumulate(lengths[g].begin(), lengths[g].end(), 0.0);
    mean[g] = sum / static_cast<double>(lengths[g].size());
    median[g] = median_of(lengths[g]);
  }
  TimingErrors errors;
  for (std::size_t i = 0; i < group.size(); ++i) {
    const auto own = static_cast<std::size_t>(group[i]);
    const double cap = std::max(waited[i], mean[own]);
    errors.error.push_back(std::fmin(std::abs(predicted[i] - waited[i]), cap));
    errors.plain_error.push_back(std::min(std::abs(median[own] - waited[i]), cap));
  }
  return errors;
}

}  // namespace ltddm
