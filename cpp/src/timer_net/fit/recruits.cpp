#include "timer_net/fit/recruits.hpp"

#include <algorithm>

#include "timer_net/fit/edges.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kMostRowsInTable = 2048, kMostRows = 40'000;
// A closed phase is one in which the output never came. Its log gain is fixed, this far below that
// at which it would expect one event.
constexpr float kClosedNats = 5;
constexpr double kBesideClosed = 1. / 8;  // of the evidence, that will do for a neighbouring phase

}  // namespace

// The almanac's cells cost time in every update of the finish, so pairs may add few.
bool Recruits::has_room(const Candidate& candidate) const {
  const Timer &along = candidate.along->timer, &across = candidate.across->timer;
  if (along.phases() == 1 || candidate.rows() > kMostRowsInTable ||
      circuit_.rows() + 2 * candidate.rows() > kMostRows) {
    return false;
  }
  if (!along.dial.has(kOnWall) && !across.dial.has(kOnWall)) return true;
  const double most = across.phases() == 1
                          ? Almanac::kMostCells
                          : std::max(tuning_.pair_cells, Almanac::cells_with(circuit_, {}, {}));
  return Almanac::cells_with(circuit_, along, across) <= most;
}

// These gains are not learned. So the prior cannot pull them back, and leave those phases for other
// timers to explain. A run of closed phases has one gain.
Floats Recruits::closings(const Candidate& candidate, const Totals& totals, double least) const {
  const std::size_t width = circuit_.width();
  Floats gains(totals.events.size());
  for (std::size_t output = 0; output < circuit_.outputs && least < kNever; ++output) {
    if (candidate.variances[output] == 0) continue;
    for (std::size_t first = output, last; first < gains.size(); first = last + width) {
      float most = 0, all = 1;
      for (last = first; last < gains.size() && totals.events[last] == 0 &&
                         totals.expected[last] >= kBesideClosed * least;
           last += width) {
        most = std::max(most, totals.expected[last]), all += totals.expected[last];
      }
      for (std::size_t i = first; i < last && most >= least; i += width) {
        gains[i] = quantized(-kClosedNats - static_cast<float>(maths::log<double>(all)));
      }
    }
  }
  return gains;
}

void Recruits::add_closings(const Candidate& candidate, Floats gains) {
  if (std::ranges::min(gains) == 0) return;
  const Table table = circuit_.add(candidate.along->timer);
  std::ranges::copy(gains, &circuit_.gains[table.first_row * circuit_.width()]);
  regression_.move(candidate, std::move(gains));
  ++state_;
}

void Recruits::close(const Column& column, std::size_t output) {
  Candidate candidate{&column, &columns_.nothing, Floats(circuit_.width())};
  candidate.variances[output] = 1;
  add_closings(candidate, closings(candidate, regression_.total(candidate), 0));
}

void Recruits::take(const Contender& contender, Totals totals, double closing_events) {
  const std::size_t width = circuit_.width();
  Recruit recruit{contender, circuit_.tables.size(), preferences_.admit(contender)};
  Floats gains(recruit.rows() * width), closed = closings(recruit, totals, closing_events);
  Floats curves = regression_.fit(recruit, totals, gains, recruit.taken);
  ++state_;
  if (recruit.across == &columns_.nothing && recruit.along->timer.dial.has(kRuns | kOnWall)) {
    join(recruit, {gains, curves, closed, recruit.variances, totals.events});
  }
  circuit_.add(recruit.along->timer, recruit.across->timer);
  std::ranges::copy(gains, gains_of(recruit));
  std::ranges::copy(recruit.variances, &circuit_.variances[recruit.table * width]);
  std::ranges::copy(preferences_.worths(recruit), &circuit_.worths[recruit.table * width]);
  add_closings(recruit, std::move(closed));
  all_.push_back(std::move(recruit));
}

// Joins a new recruit's like phases, and gives it the column of those that are left.
void Recruits::join(Recruit& recruit, Fitted rows) {
  const Floats& gains = rows.gains;
  const std::size_t width = circuit_.width();
  Floats changes = gains;
  Timer timer = recruit.along->timer;
  join_like_phases(timer, rows, circuit_,
                   tuning_.joining_nats +
                       tuning_.joining_for_event * static_cast<double>(regression_.hits.size()));
  std::vector<std::uint8_t> phases;
  const Column& joined = columns_.coarsened(*recruit.along, std::move(timer), phases);
  if (&joined == recruit.along) return;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    changes[i] = gains[phases[i / width] * width + i % width] - changes[i];
  }
  regression_.move(recruit, std::move(changes));
  recruit.along = &joined;
}

void Recruits::refit() {
  for (const Recruit& recruit : all_) {
    Floats gains(gains_of(recruit), gains_of(recruit) + recruit.rows() * circuit_.width());
    regression_.fit(recruit, regression_.total(recruit), gains, recruit.taken);
    std::ranges::copy(gains, gains_of(recruit));
  }
  ++state_;
}

const Column* Recruits::next_strongest(std::size_t first_event) {
  std::pair<double, const Column*> best{0, nullptr};
  for (const Recruit& recruit : all_) {
    if (recruit.given) continue;
    const float* gains = gains_of(recruit);
    std::vector<double> sums(circuit_.outputs);
    double spread = 0;
    for (std::size_t place = first_event; const std::size_t output : regression_.outputs) {
      const double gain = gains[recruit.row(place++) * circuit_.width() + output];
      sums[output] += gain, spread += gain * gain;
    }
    for (std::size_t output = 0; output < sums.size(); ++output) {
      spread -= sums[output] * sums[output] / (regression_.counts[output] + 1);
    }
    if (spread > best.first) best = {spread, recruit.along};
  }
  for (Recruit& recruit : all_) recruit.given |= recruit.along == best.second;
  return best.second;
}

}  // namespace ltddm::timer_net
