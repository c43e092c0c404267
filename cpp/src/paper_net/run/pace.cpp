#include "pace.hpp"

#include <algorithm>
#include <cmath>

#include "passage.hpp"

namespace ltddm {
namespace {

// The output with the median number of switches, among those that have any.
const Stream& median_output(const std::vector<Stream>& outputs) {
  std::vector<const Stream*> active;
  for (const Stream& output : outputs) {
    if (!switches_of(output).empty()) active.push_back(&output);
  }
  std::ranges::stable_sort(active, {}, [](const Stream* output) { return output->size(); });
  return active.empty() ? outputs.front() : *active[(active.size() - 1) / 2];
}

}  // namespace

bool vary_pace(Playback& playback, Step played, Step length, double cv, Random random) {
  std::vector<Step> marks{0, played};
  for (const auto* layer : {&playback.outputs, &playback.hidden}) {
    for (const Stream& unit : *layer) marks.insert(marks.end(), unit.begin(), unit.end());
  }
  std::ranges::sort(marks);
  marks.erase(std::unique(marks.begin(), marks.end()), marks.end());

  const std::span<const Step> leader = switches_of(median_output(playback.outputs));
  auto next_draw = leader.begin();
  std::vector<Step> moved(marks.size());
  double pace = random.inverse_gaussian(cv);
  for (std::size_t i = 1; i < marks.size(); ++i) {
    // A gap of one step stays one, so that an instant stays an instant.
    const auto gap = static_cast<double>(marks[i] - marks[i - 1]);
    const double stretched = gap == 1 ? 1 : std::max(std::round(gap * pace), 1.0);
    moved[i] = moved[i - 1] +
               static_cast<Step>(std::min(stretched, static_cast<double>(length - moved[i - 1])));
    if (next_draw != leader.end() && *next_draw == marks[i]) {
      pace = random.inverse_gaussian(cv);
      ++next_draw;
    }
  }

  for (auto* layer : {&playback.outputs, &playback.hidden}) {
    for (Stream& unit : *layer) {
      for (Step& step : unit) step = moved[std::ranges::lower_bound(marks, step) - marks.begin()];
      std::erase(unit, length);
    }
  }
  return moved.back() == length;
}

}  // namespace ltddm
