// How far a Model's predictions are from the data.

#include <algorithm>
#include <cmath>
#include <iterator>

#include "ltddm/model.hpp"
#include "ltddm/timing.hpp"
#include "paper_net/run/error_sums.hpp"

namespace ltddm {

Model::Rows<Evaluation> evaluate(const Model::Rows<Span>& trials) {
  std::vector<std::int64_t> groups;
  std::vector<double> waited, predicted;
  std::vector<std::size_t> ends;  // of each trial's spans among those
  for (const std::vector<Span>& spans : trials) {
    for (const Span& span : spans) {
      if (std::isnan(span.actual - span.begin)) continue;
      groups.push_back(2 * span.stream + span.on);
      waited.push_back(span.actual - span.begin), predicted.push_back(span.predicted - span.begin);
    }
    ends.push_back(groups.size());
  }
  const TimingErrors errors = timing_errors(groups, waited, predicted);

  Model::Rows<Evaluation> all;
  for (std::size_t i = 0; const std::size_t end : ends) {
    std::vector<Evaluation>& rows = all.emplace_back();
    for (; i < end; ++i) {
      const std::int64_t stream = groups[i] / 2;  // a trial's spans are in order of stream
      if (rows.empty() || rows.back().stream != stream) {
        rows.insert(rows.end(), {{stream, false}, {stream, true}});
      }
      Evaluation& row = rows[rows.size() - 2 + groups[i] % 2];
      ++row.spans, row.error += errors.error[i], row.plain_error += errors.plain_error[i];
    }
    std::erase_if(rows, [](const Evaluation& row) { return row.spans == 0; });
    for (Evaluation& row : rows) {
      const auto spans = static_cast<double>(row.spans);
      row.error /= spans, row.plain_error /= spans;
    }
  }
  return all;
}

// A network of hidden timers has no rounds of training, so its one row of timing errors is worked
// out on request, from the data that it remembers.
History Model::history() const {
  const auto* network = std::get_if<timer_net::Network>(network_.get());
  if (!network) return history_;
  std::vector<Span> spans;
  for (const auto& sequence : network->remembered) {
    timer_net::State state;
    std::ranges::copy(timer_net::follow_spans(*network, *sequence, state),
                      std::back_inserter(spans));
  }
  const Rounds sums{error_sums(spans, streams_)};
  return history_of({&sums, 1});
}

}  // namespace ltddm
