#include "problem.hpp"

namespace ltddm::likelihood {

Problem::Problem(std::size_t output_index, bool state, std::vector<Row> spans)
    : output(output_index),
      on(state),
      rows(std::move(spans)),
      is_row(simd::padded(rows.size())),
      is_finished(is_row) {
  double steps = 0, finished = 0;
  for (std::size_t r = 0; r < rows.size(); ++r) {
    is_row[r] = 1;
    is_finished[r] = rows[r].finished;
    steps += is_finished[r] * static_cast<double>(rows[r].length());
    finished += is_finished[r];
  }
  // Exact data would drive β to infinity, so a small ridge holds it. To tell one step from the
  // next, β must grow with the span, so past kUsualSpan steps the ridge shrinks.
  constexpr double kRidge = 1e-6, kLeastRidge = 1e-14, kUsualSpan = 100;
  const double coarseness = std::min(kUsualSpan * finished / std::max(steps, 1.0), 1.0);
  const double ridge = std::max(kRidge * coarseness * coarseness, kLeastRidge);
  threshold = std::make_unique<Column>(
      Column{0, simd::Buffer(is_row.size(), -1), simd::Buffer(is_row.size()), ridge});
}

void Problem::fill(Column& column, const Signal& signal) const {
  column.total.resize(is_row.size());
  column.last.resize(is_row.size());
  Signal::Cursor cursor(signal);
  Step most = 0;
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const Step before = cursor.count(rows[r].begin), total = cursor.count(rows[r].end) - before;
    column.total[r] = static_cast<double>(total);
    column.last[r] = cursor.on() && rows[r].finished;
    most = std::max(most, total);
  }
  std::fill(column.total.begin() + std::ssize(rows), column.total.end(), 0);
  std::fill(column.last.begin() + std::ssize(rows), column.last.end(), 0);
  column.ridge = threshold->ridge * static_cast<double>(most) * static_cast<double>(most);
}

const Column* Problem::add(std::size_t channel, const Signal& signal) {
  auto column = std::make_unique<Column>();
  column->channel = channel;
  fill(*column, signal);
  return column->ridge > 0 ? columns.emplace_back(std::move(column)).get() : nullptr;
}

}  // namespace ltddm::likelihood
