#include "timer_net/fit/columns.hpp"

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "timer_net/fit/edges.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kPicks = 600;  // events from which phases are cut

}  // namespace

Columns::Columns(std::span<const Timer> timers, const Survey& survey, const Regression& regression,
                 const Tuning& tuning, bool pairs, int threads)
    : fine(timers.size()),
      coarse(pairs ? timers.size() : 0),
      survey_(survey),
      regression_(regression),
      tuning_(tuning) {
  nothing.phases.resize(survey.size);
  // Rare outputs count for more than their share, or they would get no phases of their own.
  std::vector<float> weights;
  for (const double events : regression.counts)
    weights.push_back(static_cast<float>(1 / std::sqrt(events + 1)));
  const std::vector<std::uint32_t> for_all = picks(weights, kPicks);
  parallel_for(threads, {threads}, [&](std::size_t first, const Control&) {
    Floats readings;
    for (std::size_t i = first; i < timers.size(); i += threads) {
      const Dial& dial = timers[i].dial;
      survey.read(dial, readings);
      if (!timers[i].edges.empty()) {
        fine[i] = survey.column(timers[i], readings);
        if (pairs) coarse[i] = fine[i];
        continue;
      }
      const bool own = dial.has(kForetells) && weights.size() > 1;
      const Readings seen(dial, readings, own ? picks(only(dial.of), kPicks) : for_all,
                          survey.grain(dial));
      fine[i] = survey.column(seen.fine(tuning, 1), readings);
      if (pairs) coarse[i] = survey.column(seen.coarse(tuning.coarse_phases), readings);
    }
  });
}

std::vector<float> Columns::only(int output) const {
  std::vector<float> weights(regression_.counts.size());
  weights[output] = 1;
  return weights;
}

// The places of some events, of each output in proportion to its weight.
std::vector<std::uint32_t> Columns::picks(std::span<const float> weights, double most) const {
  const double total =
      std::inner_product(weights.begin(), weights.end(), regression_.counts.begin(), 0.0);
  std::vector<std::uint32_t> places;
  // Stratified sampling: one event from each unit of weight. Its place within the unit varies, or
  // else one of two outputs that alternate might never be picked.
  double held = 0;
  for (std::size_t i = 0; i < regression_.outputs.size() && total > 0; ++i) {
    const double weight = weights[regression_.outputs[i]] * (most / total);
    held += std::min(weight, 1.0);
    if (weight < 1 && held - static_cast<double>(places.size()) <= golden_share(places.size()))
      continue;
    places.push_back(static_cast<std::uint32_t>(survey_.first_event + i));
  }
  return places;
}

const Column* Columns::recut(const Dial& dial, std::span<const float> weights, double finer,
                             bool exactly) {
  const auto events = static_cast<double>(regression_.outputs.size());
  if (events <= kPicks && (weights.size() == 1 || dial.has(kForetells))) return nullptr;
  Floats readings;
  survey_.read(dial, readings);
  const double most = kPicks * (exactly ? events : finer * finer);
  const Readings seen(dial, readings, picks(weights, most), survey_.grain(dial));
  return &later_.emplace_back(survey_.column(seen.fine(tuning_, finer), readings));
}

const Column& Columns::coarsened(const Column& from, Timer timer,
                                 std::vector<std::uint8_t>& phases) {
  phases = {0};
  for (const float edge : from.timer.edges) {
    phases.push_back(static_cast<std::uint8_t>(std::ranges::upper_bound(timer.edges, edge) -
                                               timer.edges.begin()));
  }
  if (timer == from.timer) return from;
  Column& column = later_.emplace_back(Column{std::move(timer), from.phases});
  for (std::uint8_t& phase : column.phases) phase = phases[phase];
  survey_.count_changes(column);
  return column;
}

}  // namespace ltddm::timer_net
