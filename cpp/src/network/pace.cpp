#include "pace.hpp"

#include <algorithm>
#include <cmath>

namespace ltddm {
namespace {

// Of those that switch at all, or else the first.
const Stream& median_output(const std::vector<Stream>& outputs) {
  std::vector<const Stream*> active;
  for (const Stream& output : outputs) {
    if (output.size() > starts_on(output)) active.push_back(&output);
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

  const Stream& leader = median_output(playback.outputs);
  auto next_draw = leader.begin() + starts_on(leader);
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
