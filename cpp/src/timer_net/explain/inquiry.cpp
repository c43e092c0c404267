#include "timer_net/explain/inquiry.hpp"

#include "timer_net/explain/views.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kLeastStrength = 0.02;  // of a table, in nats for each event
constexpr double kCommonShare = 0.15;

// The marks that often come just before an output's events.
std::vector<int> precursors(const Circuit& circuit, std::span<const Track> tracks, int output) {
  std::vector<double> counts(circuit.marks.size());
  double events = 0;
  for (const Track& track : tracks) {
    for (std::size_t i = 1; i < track.events.size(); ++i) {
      if (track.events[i].mark == output) ++counts[track.events[i - 1].mark], ++events;
    }
  }
  std::vector<int> marks;
  for (int mark = 0; mark < std::ssize(counts); ++mark) {
    if (counts[mark] > kCommonShare * events) marks.push_back(mark);
  }
  return marks;
}

void keep_finest(std::vector<Timer>& timers, const Timer& timer) {
  const auto place = std::ranges::find(timers, timer.dial, &Timer::dial);
  if (place == timers.end()) {
    timers.push_back(timer);
  } else if (timer.phases() > place->phases()) {
    *place = timer;
  }
}

}  // namespace

Inquiry inquiry_of(const Network& network, const Circuit& circuit, std::span<const Track> tracks,
                   int output) {
  Inquiry found;
  bool hears_latest = false, on_wall = false;
  for (std::size_t index = 0; index < circuit.tables.size(); ++index) {
    const Table& table = circuit.tables[index];
    if (!circuit.drives(table, output)) continue;
    const bool weak =
        circuit.is_learned(index) && strength(circuit, index, output) < kLeastStrength;
    for (const int timer : {table.along, table.across}) {
      const Dial& dial = circuit.timers[timer].dial;
      if (is_given(dial) && dial.has(kOnWall)) keep_finest(found.known, circuit.timers[timer]);
      if (is_given(dial) || weak) continue;
      hears_latest |= dial.has(kListsAll), on_wall |= dial.has(kOnWall);
      // The words of a queue, or of a dial that foretells a mark, are about that mark.
      const Words& words = dial.kind().words;
      const bool is_queue = dial.kind().unit == Unit::backlog && dial.period > 1;
      const bool suits = dial.of == output || !(dial.has(kForetells) || is_queue);
      if (suits && !(words.range.empty() && words.gist.empty())) found.driving.push_back(dial);
      if (!dial.has(kRuns | kCued)) continue;
      for (const int mark : dial.marks()) {
        if (mark != output || !dial.has(kCued)) found.driving.push_back(Clock::since(mark));
      }
    }
  }
  for (const int mark : hears_latest ? precursors(circuit, tracks, output) : std::vector<int>()) {
    found.driving.push_back(Clock::since(mark));
  }
  found.all = on_wall ? Wall::timetable(*network.calendar) : std::vector<Dial>();
  found.all.push_back(Clock::since(circuit.following(output)));
  found.all.insert(found.all.end(), found.driving.begin(), found.driving.end());
  for (const Timer& timer : found.known) found.all.push_back(timer.dial);
  keep_distinct(found.all);
  return found;
}

}  // namespace ltddm::timer_net
