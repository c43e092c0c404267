#include "forecast/series.hpp"

#include <cmath>

namespace ltddm::forecast {

void Series::learn(double length, double coverage) {
  length = std::max(length, 1e-250);
  // Beyond these bounds it is another process altogether.
  if (count() && (length < kShortest * unit_ || length > kLongest * unit_)) *this = {};
  if (!count()) unit_ = length;
  const float gap = std::clamp(static_cast<float>(length / unit_), kShortest, kLongest);
  cycle_.learn(gap, history_, proposal_, coverage);
  simd::dispatch([&]<int W>() {
    if (count()) band_.learn<W>(gap / proposal_);
    repeats_.learn(gap, history_);
    history_.push<W>(gap);
    proposal_ = committee_.next<W>(history_);
  });
  // Looking for cycles is slow, and one that takes so many intervals to show itself can wait.
  const int every = count() < 64 ? 1 : count() < 512 || cycle_.exists() ? 8 : 32;
  if (count() % every == 0) cycle_.review(repeats_, history_, coverage);
}

bool Series::knows(double length, double slack) const {
  const auto near = [&](float gap) { return std::abs(gap * unit_ - length) <= slack; };
  return cycle_.expects(length / unit_) ||
         (!cycle_.leads() && std::any_of(history_.gaps, history_.gaps + history_.size(), near));
}

bool Series::tiny(double length) const {
  const double share = count() < 3 ? 3e-4 : 0.05;  // the first intervals may be weekends
  const auto dwarfs = [&](float gap) { return length < share * gap * unit_; };
  return std::all_of(history_.gaps, history_.gaps + history_.size(), dwarfs);
}

Outlook Series::outlook(double coverage) const {
  Outlook next = cycle_.leads() ? cycle_.outlook()
                                : band_.around(proposal_, coverage, committee_.median(history_),
                                               history_.longest);
  // A young series has yet to meet its longest interval: a weekend is three of a daily job's.
  if (!warm()) next.deadline = std::max(next.deadline, 4. * history_.longest);
  return {next.gap * unit_, next.earliest * unit_, next.latest * unit_, next.soonest * unit_,
          next.deadline * unit_};
}

}  // namespace ltddm::forecast
