#include "forecaster/cueing.hpp"

#include <algorithm>
#include <utility>

namespace ltddm::forecast {

// Delays keep to no timetable, so the pace alone is asked.
Guess Cueing::guess(Series& series, const Settings& settings) const {
  Settings own = settings;
  own.muted = ~0u;
  return series.look_ahead({second_}, own).next;
}

Guess Cueing::learn(Series& series, double delay, const Settings& settings) const {
  series.learn(delay, {});
  return guess(series, settings);
}

void Cueing::add_cue(std::span<const double> delays, const Settings& settings) {
  Series& series = delays_.emplace_back();
  for (const double delay : delays) learn(series, delay, settings);
}

// Of several cues that go unanswered, the first sets the deadline.
void Cueing::cue(std::size_t which, double time, const Settings& settings) {
  if (waiting() && since_ <= time) return;
  which_ = static_cast<int>(which), since_ = time;
  look_ahead(settings);
}

void Cueing::answer(double time, const Settings& settings) {
  const bool cued = waiting() && time >= since_;
  if (cued && time > since_) learn(delays_[which_], time - since_, settings);
  if (cued) which_ = -1;
  obeys_ = cued || !answered_;
  answered_ = true;
}

void Cueing::look_ahead(const Settings& settings) {
  for (std::size_t which = 0; which < cues(); ++which) {
    const Guess wait = guess(delays_[which], settings);
    if (std::cmp_not_equal(which, which_)) continue;
    next_ = {since_ + wait.time, since_ + wait.earliest, since_ + wait.latest,
             since_ + wait.deadline};
  }
  if (waiting()) return;
  next_ = first_;
  if (settings.grace > 0 && next_.deadline < intervals::kNever) {
    next_.deadline = next_.time + settings.grace;
  }
  next_.deadline = std::max(next_.deadline, next_.time + settings.min_grace);
  next_.latest = std::min(next_.latest, next_.deadline);
}

std::optional<Forecast> Cueing::forecast(std::optional<Forecast> own) const {
  if (speaks()) return next_.time < intervals::kNever ? std::optional(next_) : std::nullopt;
  // A stream that has come without its cue is watched by its own timers, until it follows one
  // again.
  if (own && cues() > 0 && !itself_ && obeys_) own->deadline = intervals::kNever;
  return own;
}

}  // namespace ltddm::forecast
