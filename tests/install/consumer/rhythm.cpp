#include <iostream>
#include <ltddm/likelihood.hpp>
#include <ltddm/run.hpp>

// Learns a rhythm of two intervals, and plays it back.
int main() {
  ltddm::Sequence rhythm{120, {{}}, {}};
  for (ltddm::Step bar = 0; bar < 120; bar += 30) {
    for (ltddm::Step change : {5, 7, 27, 29}) rhythm.streams[0].push_back(bar + change);
  }
  ltddm::Network network(ltddm::Cues::none, 1, 0);
  ltddm::likelihood::fit(network, {&rhythm, 1}, {});

  ltddm::State state;
  const bool exact = ltddm::generate(network, rhythm, state).outputs == rhythm.streams;
  std::cout << (exact ? "played back exactly\n" : "played back wrongly\n");
  return exact ? 0 : 1;
}
