#include "timer_net/fit/bars.hpp"

#include "base/maths.hpp"

namespace ltddm::timer_net {
namespace {

constexpr int kBeatsInBar[] = {4, 6, 8, 12, 16, 24, 32, 48, 64};
constexpr double kUnheard = 0.5;         // events that each mark is taken to have at each place
constexpr double kLeastBarWorth = 0.05;  // in nats for each event

// Learns a pattern while a bar follows it, and gives the nats that it saved on each event before
// learning that.
double learn_pattern(Dial dial, const Data& data, std::size_t marks, std::vector<float>& pattern) {
  const auto beats = static_cast<std::size_t>(dial.of);
  std::vector<double> counts(marks * beats, kUnheard), totals(marks, kUnheard);  // for each beat
  pattern.assign(counts.size(), static_cast<float>(maths::log(kUnheard)));
  double saved = 0, events = 0;
  for (const Track& track : data.enough()) {
    Bar bar(dial);
    for (const auto [at, mark] : track.events) {
      const auto step = static_cast<double>(at);
      const auto row = std::span(pattern).subspan(mark * beats, beats);
      const auto expected = static_cast<std::size_t>(bar.read(step).origin);
      if (expected < beats) saved += row[expected] - maths::log(totals[mark]);
      bar.hear(step, row);
      const auto place = static_cast<std::size_t>(bar.read(step).origin);
      row[place] = static_cast<float>(maths::log(++counts[mark * beats + place]));
      totals[mark] += 1 / static_cast<double>(beats);
      ++events;
    }
  }
  return saved / events;
}

}  // namespace

std::optional<Dial> find_bar(Circuit& circuit, const Data& data, Dial beat) {
  std::optional<Dial> best;
  double most = kLeastBarWorth;
  for (const int beats : kBeatsInBar) {
    const Dial dial{Reads::kBar, beats, beat.period};
    std::vector<float> pattern;
    const double worth = learn_pattern(dial, data, circuit.marks.size(), pattern);
    if (worth <= most) continue;
    most = worth;
    best = dial;
    circuit.pattern = std::make_shared<const std::vector<float>>(std::move(pattern));
  }
  return best;
}

}  // namespace ltddm::timer_net
