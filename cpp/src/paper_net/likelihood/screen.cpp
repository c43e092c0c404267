#include "screen.hpp"

#include <algorithm>

namespace ltddm::likelihood {

Screen::Screen(const std::vector<Open>& open) {
  constexpr std::size_t kMostShortRows = 48;
  for (const Open& each : open) {
    (each.problem->rows.size() > kMostShortRows ? long_ : short_).push_back(each);
  }
  for (const Open& each : short_) {
    widest_fit_ = std::max(widest_fit_, each.surface->coefficients.size());
    for (const Row& row : each.problem->rows) steps_.insert(steps_.end(), {row.begin, row.end});
  }
  std::ranges::sort(steps_);
  steps_.erase(std::unique(steps_.begin(), steps_.end()), steps_.end());
  const auto index = [&](Step step) {
    return static_cast<std::uint32_t>(std::ranges::lower_bound(steps_, step) - steps_.begin());
  };
  for (const Open& each : short_) {
    std::vector<Bounds>& own = bounds_.emplace_back();
    for (const Row& row : each.problem->rows) own.push_back({index(row.begin), index(row.end)});
  }
}

Screen::Tray Screen::tray() const {
  const simd::Buffer by_step(steps_.size() * kLanes), by_lane(kLanes);
  return {by_step, by_step, by_lane, by_lane, simd::Buffer(widest_fit_ * kLanes), {}};
}

void Screen::place(Tray& tray, std::size_t lane, const Signal& states, bool falls_silent) const {
  Signal::Cursor cursor(states);
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    tray.counts[i * kLanes + lane] = static_cast<double>(cursor.count(steps_[i]));
    tray.states[i * kLanes + lane] = cursor.on();
  }
  tray.falls_silent[lane] = falls_silent;
  tray.promises[lane] = 0;
  for (const auto& [problem, surface, stopped] : long_) {
    if (stopped && !falls_silent) continue;
    problem->fill(tray.column, states);
    tray.promises[lane] += std::max(surface->promise(tray.column) - kLeastGain, 0.0);
  }
}

template <int W>
simd::Lanes<W> Screen::promise(std::size_t index, Tray& tray, std::size_t lane) const {
  using V = simd::Lanes<W>;
  const Problem& problem = *short_[index].problem;
  const Surface& s = *short_[index].surface;
  Tangent<V> tangent{{}, {}, {}, simd::as_lanes<W>(tray.cross, s.coefficients.size())};
  for (V& cross : tangent.cross) cross = V{};
  V most{};
  for (std::size_t r = 0; const auto [begin, end] : bounds_[index]) {
    const V total = simd::load<W>(&tray.counts[end * kLanes + lane]) -
                    simd::load<W>(&tray.counts[begin * kLanes + lane]);
    const V last = simd::load<W>(&tray.states[end * kLanes + lane]) * problem.is_finished[r];
    most = simd::max(most, total);
    tangent.slope += s.du[r] * total + s.dd[r] * last;
    tangent.bend += total * (total * s.duu[r] + 2 * s.dud[r] * last) + last * s.ddd[r];
    for (std::size_t k = 0; k < tangent.cross.size(); ++k) {
      tangent.cross[k] += s.pull_u[k][r] * total + s.pull_d[k][r] * last;
    }
    ++r;
  }
  tangent.ridge = problem.threshold->ridge * most * most;
  const V promised = simd::max(s.promise(tangent) - kLeastGain, V{});
  return short_[index].stopped ? promised * simd::load<W>(&tray.falls_silent[lane]) : promised;
}

void Screen::weigh(Tray& tray) const {
  simd::dispatch([&]<int W>() {
    for (std::size_t lane = 0; lane < kLanes; lane += W) {
      simd::Lanes<W> sum = simd::load<W>(&tray.promises[lane]);
      for (std::size_t index = 0; index < short_.size(); ++index) {
        sum += promise<W>(index, tray, lane);
      }
      simd::store(&tray.promises[lane], sum);
    }
  });
}

}  // namespace ltddm::likelihood
