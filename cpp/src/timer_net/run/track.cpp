#include "timer_net/run/track.hpp"

#include <algorithm>

#include "ltddm/error.hpp"

namespace ltddm::timer_net {
namespace {

constexpr Step kLongestInstant = 10'000'000;

}  // namespace

Track make_track(const Hearing& hearing, const Sequence& sequence, const Memory* past,
                 Step elapsed) {
  Track track{sequence.first - elapsed, elapsed, elapsed + sequence.length - 1, {}};
  const Details& details = sequence.details;
  track.supply = {details.features.width() > 0 ? &details : nullptr, elapsed, details.seed};
  std::size_t changes_in_all = 0;
  for (const Mark& mark : hearing.marks)
    changes_in_all += (source_of(sequence, mark.source).size() + 1) / 2;
  track.events.reserve(changes_in_all);
  for (int index = 0; index < std::ssize(hearing.marks) && sequence.length > 0; ++index) {
    const Mark& mark = hearing.marks[index];
    const Stream& changes = source_of(sequence, mark.source);
    const Step shift = elapsed - (mark.source >= std::ssize(sequence.streams));
    const auto add = [&](Step step) { track.events.push_back({step + shift, index}); };
    if (mark.partner < 0) {
      for (std::size_t i = 0; i < changes.size(); i += 2) {
        const Step off = i + 1 < changes.size() ? changes[i + 1] : sequence.length;
        require(off - changes[i] <= kLongestInstant,
                "a stream whose events lasted one step in training stays ON for more than "
                "10,000,000 steps here: give its events as instants, or fit on such runs");
        for (Step step = changes[i]; step < off; ++step) add(step);
      }
      continue;
    }
    const bool awaited = past ? past->awaits(index) : !mark.ends;
    if (awaited && starts_on(changes) != mark.ends) add(0);
    for (std::size_t i = mark.ends; i < changes.size(); i += 2) {
      if (changes[i] > 0) add(changes[i]);
    }
  }
  if (hearing.marks.size() == 1) return track;
  std::ranges::sort(track.events, [](const Event& a, const Event& b) {
    return a.step != b.step ? a.step < b.step : a.mark < b.mark;
  });
  return track;
}

}  // namespace ltddm::timer_net
