#include "timer_net/fit/relays.hpp"

#include "base/groups.hpp"

namespace ltddm::timer_net {
namespace {

// A relay needs so many handovers. This share of its switches may hand nothing over, and one more,
// as at the end of a log.
constexpr double kFewestHandovers = 4, kMostDropped = 0.02;

// The groups of streams that more often start as another ends than while it is ON.
std::vector<std::vector<std::size_t>> taking_turns(const Circuit& circuit, const Data& data) {
  const std::size_t outputs = circuit.outputs;
  std::vector turns(outputs, std::vector<int>(outputs));  // by the ends of two streams
  for (const Track& track : data.tracks) {
    std::vector<int> votes(
        outputs);  // -1 for a stream that is ON, and 1 for one that has just ended
    each_step(track, [&](double, std::span<const Event> events) {
      const auto each = [&](bool ends, auto visit) {
        for (const auto [_, index] : events) {
          const Mark& mark = circuit.marks[index];
          if (circuit.is_output(index) && mark.partner >= 0 && mark.ends == ends)
            visit(ends ? index : mark.partner);
        }
      };
      each(true, [&](int end) { votes[end] = 1; });
      each(false, [&](int end) {
        std::ranges::transform(turns[end], votes, turns[end].begin(), std::plus{});
        votes[end] = -1;
      });
      each(true, [&](int end) { votes[end] = 0; });
    });
  }
  Groups groups(outputs);
  for (std::size_t one = 0; one < outputs; ++one) {
    for (std::size_t other = 0; other < one; ++other) {
      if (turns[one][other] + turns[other][one] > 0) groups.join(one, other);
    }
  }
  return groups.members();
}

bool is_in(const Circuit& circuit, const Relay& relay, int mark) {
  return std::ranges::count(relay, circuit.marks[mark].ends ? mark : circuit.marks[mark].partner) >
         0;
}

// Whether one of the streams starts at just those steps at which one of them ends.
bool hands_over(const Circuit& circuit, const Relay& relay, const Data& data) {
  double handed = 0, dropped = 0;
  for (const Track& track : data.tracks) {
    each_step(track, [&](double, std::span<const Event> events) {
      int ends = 0, starts = 0;
      for (const Event event : events) {
        (circuit.marks[event.mark].ends ? ends : starts) += is_in(circuit, relay, event.mark);
      }
      (ends == 1 && starts == 1 ? handed : dropped) += ends + starts > 0;
    });
  }
  return handed >= kFewestHandovers && dropped <= 1 + kMostDropped * handed;
}

}  // namespace

void find_relays(Circuit& circuit, const Data& data) {
  for (const auto& members : taking_turns(circuit, data)) {
    const Relay relay(members.begin(), members.end());
    if (relay.size() == 1 || !hands_over(circuit, relay, data)) continue;
    const auto has = [&](int output) { return is_in(circuit, relay, output); };
    // A relay chooses its own starts, which would part one from an outsider that it is tied to.
    const auto would_part = [&](Tie tie) {
      const int own = has(tie.first) ? tie.first : tie.second;
      return has(tie.first) != has(tie.second) && !circuit.marks[own].ends;
    };
    if (std::ranges::any_of(circuit.ties, would_part)) continue;
    circuit.relays.push_back(relay);
    std::erase_if(circuit.ties, [&](Tie tie) { return has(tie.first) && has(tie.second); });
  }
}

}  // namespace ltddm::timer_net
