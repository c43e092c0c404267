#include "timer_net/fit/lengths.hpp"

namespace ltddm::timer_net {

Lengths::Lengths(const Circuit& circuit, std::span<const Track> tracks)
    : intervals(circuit.marks.size()),
      spans(intervals),
      following(intervals),
      counts(intervals.size()),
      open(counts) {
  std::vector<double> last(circuit.marks.size());
  for (const Track& track : tracks) {
    std::ranges::fill(last, -kNever);
    const auto end = static_cast<double>(std::max<Step>(track.end, 0));
    for (std::size_t mark = 0; mark < open.size(); ++mark) {
      if (!circuit.marks[mark].ends) open[mark] += end;
    }
    Event before{0, -1};
    for (const Event event : track.events) {
      const auto step = static_cast<double>(event.step);
      const auto gap = static_cast<double>(event.step - before.step);
      const int mark = event.mark, partner = circuit.marks[mark].partner;
      if (gap > 0) gaps.push_back(gap);
      if (gap > 0 && before.mark >= 0) following[before.mark].push_back(gap);
      if (last[mark] > -kNever) intervals[mark].push_back(step - last[mark]);
      if (partner >= 0) {
        if (last[partner] > -kNever) spans[mark].push_back(step - last[partner]);
        // Until the stream switches back, the rest of the track is its partner's.
        open[mark] -= end - step;
        open[partner] += end - step;
      }
      counts[mark] += step > 0;
      last[mark] = step;
      before = event;
    }
  }
}

}  // namespace ltddm::timer_net
