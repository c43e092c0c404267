#include "timer_net/explain/readings.hpp"

#include <numeric>

#include "base/random.hpp"

namespace ltddm::timer_net {
namespace {

double value_at(const Memory& memory, std::size_t timer, const Dial& dial, double step) {
  const auto [origin, scale, until] = memory.read(timer, dial, step);
  if (scale > 0) return (step - origin) / scale;
  const Unit unit = dial.kind().unit;
  if (unit == Unit::state || unit == Unit::backlog) return origin > 0;
  // An offset that stands still has nothing to be due.
  return origin == kNoReading || unit == Unit::offset ? kNever : origin;
}

double count_at(const Details& details, const Mark& mark, double step) {
  const std::size_t row = details.find(static_cast<Step>(step), mark.source);
  const bool listed = !mark.ends && row < details.find(static_cast<Step>(step), mark.source + 1);
  return listed ? details.rows[row].count : 1;
}

}  // namespace

std::vector<Track> remembered_tracks(const Network& network, const Circuit& circuit) {
  std::vector<Track> tracks;
  for (const auto& sequence : network.remembered) tracks.push_back(make_track(circuit, *sequence));
  for (const Mark& mark : circuit.marks) {
    if (tracks.empty()) break;
    tracks[0].begin = std::max(tracks[0].begin, network.known_from[mark.source]);
  }
  return tracks;
}

// Each silence is cut into strata, which double in length up to a grain. A stratum gets a point
// with a known chance, whose weight is its length over that chance.
Readings::Readings(const Network& network, const Circuit& circuit, std::span<const Track> tracks,
                   std::span<const Timer> timers, std::span<const std::vector<int>> wanted)
    : outputs(circuit.outputs, {{}, std::vector<std::vector<double>>(timers.size()), {}}),
      values(timers.size()),
      counts(circuit.marks.size()) {
  double steps = 0, strata = 0;
  for (const Track& track : tracks) {
    double before = static_cast<double>(track.begin);
    each_step(track, [&](double step, auto) {
      strata += std::bit_width(static_cast<std::uint64_t>(step - before));
      steps += step - std::exchange(before, step);
    });
  }
  const double grain = std::ceil(steps / kPoints), least_chance = kPoints / std::max(strata, 1.0);
  const int last_output = static_cast<int>(circuit.outputs) - 1;
  Random lots(0, 0);
  const auto weight_of = [&](double length) {
    const double chance = std::min(std::max(length / grain, least_chance), 1.0);
    return lots.chance(chance) ? static_cast<float>(length / chance) : 0;
  };

  const Memory blank(circuit, timers);
  for (std::size_t index = 0; index < tracks.size(); ++index) {
    const Track& track = tracks[index];
    Memory memory = blank;
    take_given(memory, track, *network.calendar);
    for (const Event& event : track.events) ++counts[event.mark];

    // For the outputs from `first` to `last`, which have their turns with this memory.
    const auto add_point = [&](double step, float weight, int first, int last) {
      if (weight == 0 || first > last) return;
      for (std::size_t timer = 0; timer < timers.size(); ++timer) {
        values[timer].push_back(value_at(memory, timer, timers[timer].dial, step));
      }
      weights.push_back(first == 0 ? weight : 0);
      for (int output = 0; output <= last_output; ++output) {
        const bool exposed = first <= output && output <= last && memory.awaits(output);
        outputs[output].weights.push_back(exposed ? weight : 0);
      }
    };
    const auto add_event = [&](double step, int output) {
      const double count =
          count_at(network.remembered[index]->details, circuit.marks[output], step);
      outputs[output].events.push_back({index, step, count});
      outputs[output].count += count;
      for (const int timer : wanted[output]) {
        outputs[output].values[timer].push_back(value_at(memory, timer, timers[timer].dial, step));
      }
    };

    auto before = static_cast<double>(track.begin);
    each_step(track, [&](double step, std::span<const Event> events) {
      for (int output = 0; output <= last_output; ++output) {
        outputs[output].exposure += memory.awaits(output) * (step - before);
      }
      for (double from = before + 1, length = 1; from < step; from += length) {
        length = std::min({from - before, grain, step - from});
        add_point(from + std::floor(lots.uniform() * length), weight_of(length), 0, last_output);
      }
      before = step;
      const float weight = weight_of(1);
      int turn = 0;
      for (const Event& event : events) {
        if (!circuit.chained && circuit.is_output(event.mark)) add_event(step, event.mark);
      }
      for (const auto [_, mark] : events) {
        const int last = circuit.chained ? std::min(mark, last_output) : last_output;
        add_point(step, weight, std::exchange(turn, last + 1), last);
        if (circuit.chained && circuit.is_output(mark)) add_event(step, mark);
        memory.note(step, mark);
      }
      add_point(step, weight, turn, last_output);
    });
  }
  for (const std::vector<double>& own : values) {
    std::vector<int>& order = orders.emplace_back(own.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int point) { return own[point]; });
  }
}

}  // namespace ltddm::timer_net
