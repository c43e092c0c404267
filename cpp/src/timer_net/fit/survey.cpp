#include "timer_net/fit/survey.hpp"

#include <algorithm>

#include "base/order.hpp"
#include "timer_net/timers/memory.hpp"

namespace ltddm::timer_net {

// Each part has room to spare, so that a piece can be written a register at a time.
Survey::Survey(const Circuit& circuit, std::span<const Timer> timers, const Past& past,
               const Sample& sample, const Control& control)
    : points(sample.points),
      first_event(row_width(points + simd::kWidest)),
      size(first_event + sample.events),
      steps_(row_width(size + simd::kWidest)) {
  constexpr std::size_t kEventsInReport = 1 << 16;
  for (const Timer& timer : timers) dials_.push_back({timer.dial});
  std::ranges::sort(dials_, {}, &Timer::dial);
  dials_.erase(std::unique(dials_.begin(), dials_.end()), dials_.end());
  pieces_.resize(dials_.size());
  const auto affected = affected_by_marks(circuit, dials_);
  for (std::size_t dial = 0; dial < dials_.size(); ++dial) {
    if (!dials_[dial].dial.has(kHearsNamed))
      pieces_[dial].reserve(sample.events + past.tracks.size());
  }

  const Memory blank(circuit, dials_);
  Memory memory = blank;
  std::vector<double> untils(dials_.size());
  std::vector<const Sample::Moment*> read_at(dials_.size()), heard_at(affected.size());
  std::vector<int> marks;  // those that have come since the moment before
  auto point = std::uint32_t{0}, event = static_cast<std::uint32_t>(first_event);
  std::size_t track = past.tracks.size(), heard = 0;
  double soonest = 0;  // of `untils`
  for (const Sample::Moment& moment : sample.moments) {
    const auto number = static_cast<std::uint32_t>(points_before_.size());
    points_before_.push_back(point);
    const auto read = [&](std::size_t dial) {
      if (std::exchange(read_at[dial], &moment) == &moment) return;
      const auto [origin, scale, until] = memory.read(dial, dials_[dial].dial, moment.step);
      soonest = std::min(soonest, untils[dial] = until);
      const float rate = scale > 0 ? 1 / static_cast<float>(scale) : 0;
      std::vector<Piece>& own = pieces_[dial];
      if (own.empty() || own.back().origin != origin || own.back().rate != rate) {
        own.push_back({origin, rate, number});
      }
    };
    if (std::exchange(track, moment.track) != moment.track) {
      memory = blank, heard = 0;
      memory.place(past.calendar, past.tracks[track]);
      std::ranges::fill(untils, soonest = -kNever);
    }
    for (; heard < moment.heard; ++heard) {
      const auto [step, mark] = past.tracks[track].events[heard];
      memory.note(static_cast<double>(step), mark);
      if (std::exchange(heard_at[mark], &moment) != &moment) marks.push_back(mark);
      if ((heard + 1) % kEventsInReport == 0) control.report(0);
    }
    for (const int mark : marks) std::ranges::for_each(affected[mark], read);
    marks.clear();
    if (moment.step >= soonest) {
      soonest = kNever;
      for (std::size_t dial = 0; dial < dials_.size(); ++dial) {
        if (moment.step >= untils[dial]) read(dial);
        soonest = std::min(soonest, untils[dial]);
      }
    }
    steps_[moment.is_event() ? event++ : point++] = moment.step;
  }
  for (std::vector<Piece>& own : pieces_)
    own.push_back({0, 0, static_cast<std::uint32_t>(sample.moments.size())});
  points_before_.push_back(point);
}

const std::vector<Survey::Piece>& Survey::pieces_of(const Dial& dial) const {
  return pieces_[std::ranges::lower_bound(dials_, dial, {}, &Timer::dial) - dials_.begin()];
}

void Survey::read(const Dial& dial, Floats& readings) const {
  const std::vector<Piece>& pieces = pieces_of(dial);
  readings.resize(steps_.size());
  simd::dispatch([&]<int W>() {
    const double* steps = steps_.data();
    float* to = readings.data();
    std::size_t point = 0, event = first_event;
    for (auto piece = pieces.begin(); piece + 1 != pieces.end(); ++piece) {
      const double origin = piece->origin, rate = piece->rate, level = rate > 0 ? 0 : origin;
      const auto fill = [&](std::size_t i, std::size_t last) {
        do {
          const simd::Lanes<W> reading = (simd::load<W>(steps + i) - origin) * rate + level;
          simd::store(to + i, __builtin_convertvector(reading, simd::Lanes<W, float>));
        } while ((i += W) < last);
      };
      const std::size_t next = piece[1].moment, next_point = points_before_[next];
      fill(point, next_point), fill(event, first_event + next - next_point);
      point = next_point, event = first_event + next - next_point;
    }
  });
  const float last = readings[size - 1];
  std::fill(&readings[points], &readings[first_event], last);
  std::fill(readings.begin() + static_cast<std::ptrdiff_t>(size), readings.end(), last);
}

float Survey::grain(const Dial& dial) const {
  constexpr std::size_t kPiecesTried = 32;
  const std::vector<Piece>& pieces = pieces_of(dial);
  std::vector<float> rates;
  for (std::size_t i = 0; i < pieces.size(); i += (1 + pieces.size() / kPiecesTried) | 1) {
    if (pieces[i].rate > 0) rates.push_back(pieces[i].rate);
  }
  // A total of counts grows by one at a time.
  return rates.empty() ? dial.has(kRuns) : upper_median(rates);
}

Column Survey::column(Timer timer, const Floats& readings) const {
  std::vector<std::uint8_t> phases(readings.size());
  simd::dispatch([&]<int W>() {
    const std::span<const float> edges = timer.edges;
    std::uint8_t* to = phases.data();
    for (std::size_t i = 0; i < readings.size(); i += kFloats<W>) {
      const Lanes<W> reading = load<W>(&readings[i]);
      FloatBits<Lanes<W>> phase{};
      for (const float edge : edges) phase = reading >= edge ? phase + 1 : phase;
      simd::store(to + i, __builtin_convertvector(phase, simd::Lanes<2 * W, std::uint8_t>));
    }
  });
  Column column{std::move(timer), std::move(phases)};
  count_changes(column);
  return column;
}

// A running timer passes through every phase between two points. Those of the almanac cost no
// changes.
void Survey::count_changes(Column& column) const {
  const Dial& dial = column.timer.dial;
  const std::uint8_t most = dial.has(kRuns | kHearsNone) ? UINT8_MAX : 1;
  const std::uint8_t* phases = column.phases.data();
  std::uint32_t count = 0;
  for (std::size_t i = 1, last = Wall::weekly_period(dial) > 0 ? 0 : points; i < last; ++i) {
    const std::uint8_t ahead = phases[i] - phases[i - 1];
    count += phases[i] < phases[i - 1] ? std::uint8_t{1} : std::min(ahead, most);
  }
  // A date takes longer to read, and would make the cost follow the days.
  constexpr double kDateCost = 8;
  column.changes = count * (dial.has(kHearsNone) && !dial.has(kRuns) ? kDateCost : 1);
}

Column Survey::column(Timer timer) const {
  Floats readings;
  read(timer.dial, readings);
  return column(std::move(timer), readings);
}

}  // namespace ltddm::timer_net
