#include "timer_net/fit/data.hpp"

namespace ltddm::timer_net {

std::size_t Data::events() const {
  std::size_t count = 0;
  for (const Track& track : tracks) count += track.events.size();
  return count;
}

std::vector<std::span<const Track>> Data::lots() const {
  constexpr std::size_t kEventsInLot = 2048;
  std::vector<std::span<const Track>> all;
  for (std::size_t first = 0, last = 0; first < tracks.size(); first = last) {
    for (std::size_t count = 0; last < tracks.size() && count < kEventsInLot; ++last) {
      count += tracks[last].events.size();
    }
    all.push_back(tracks.subspan(first, last - first));
  }
  return all;
}

std::span<const Track> Data::enough() const {
  constexpr std::size_t kEnoughEvents = 20'000;
  std::size_t taken = 0;
  for (std::size_t count = 0; taken < tracks.size() && count <= kEnoughEvents; ++taken) {
    count += tracks[taken].events.size();
  }
  return tracks.first(taken);
}

StepsByMark Data::steps_by_mark(std::size_t marks) const {
  StepsByMark steps(marks + 1);
  for (const Track& track : enough()) {
    for (StepsByTrack& own : steps) own.emplace_back();
    for (const auto [step, mark] : track.events) {
      steps[mark].back().push_back(step);
      steps[marks].back().push_back(step);
    }
  }
  return steps;
}

[[gnu::noinline]] Memory starting_memory(const Circuit& circuit, std::span<const Timer> timers,
                                         const Track& track, const Calendar& calendar) {
  Memory memory(circuit, timers, static_cast<double>(track.begin));
  memory.place(calendar, static_cast<double>(track.first));
  for (const auto [step, mark] : track.events) {
    if (step > track.begin) break;
    memory.note(static_cast<double>(step), mark);
  }
  return memory;
}

}  // namespace ltddm::timer_net
