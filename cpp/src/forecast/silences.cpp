#include "forecast/silences.hpp"

#include <algorithm>
#include <cmath>

namespace ltddm::forecast {

void Silences::learn(double start, double length, double usual) {
  if (std::ssize(kept_) == kMost) kept_.erase(kept_.begin());
  kept_.reserve(kMost);
  kept_.push_back({start, length});
  usual_ = usual;
  due_ = -kNever;
}

std::optional<Outlook> Silences::after(double time) {
  if (time < due_) return {};
  due_ = kNever;
  const double slack = usual_ / 2;
  const auto near = [&](double a, double b) { return std::abs(a - b) < slack; };
  double longest = 0;  // on a Friday, both a night and a weekend are due
  for (auto last = kept_.begin(); last != kept_.end(); ++last) {
    for (auto second = kept_.begin(); second != last; ++second) {
      const double period = last->start - second->start, start = last->start + period;
      if (time > start + slack || !near(last->length, second->length)) continue;
      const auto leads = [&](const Silence& first) {
        return near(first.start, second->start - period) && near(first.length, second->length);
      };
      if (std::none_of(kept_.begin(), second, leads)) continue;
      due_ = std::min(due_, start - slack);
      if (time >= start - slack) longest = std::max(longest, last->length);
    }
  }
  if (longest == 0) return {};
  return Outlook{longest, longest - slack, longest + slack, longest - usual_,
                 longest + 1.5 * usual_};
}

}  // namespace ltddm::forecast
