// Prints a hash of what each trainer and verb gives, for `make test-platforms` to compare between
// compilers and processors. By itself it checks that the number of threads changes nothing.
#include <bit>
#include <cinttypes>

#include "check.hpp"
#include "ltddm/fields.hpp"
#include "ltddm/gains.hpp"
#include "ltddm/likelihood.hpp"
#include "ltddm/paper.hpp"
#include "ltddm/run.hpp"
#include "rhythms.hpp"

using namespace ltddm;

namespace {

struct Hash {
  std::uint64_t bits = 0;

  void add(auto... values) {
    ((bits = Random::mix(bits + 1 + std::bit_cast<std::uint64_t>(static_cast<double>(values)))),
     ...);
  }
};

// Four streams that flicker, and one that follows the first.
Sequence sample() {
  constexpr Step kLength = 300;
  Random random(0, 0);
  Sequence data{kLength + 3, std::vector<Stream>(4), {}};
  for (Stream& stream : data.streams) stream = flicker(kLength, 0.06, random);
  data.streams.push_back(data.streams[0]);
  for (Step& step : data.streams.back()) step += 3;
  return data;
}

std::uint64_t hash_of(auto network, const Sequence& data, auto state, const Control& control) {
  Hash hash;
  FieldWriter writer;
  network.fields(writer);
  for (const auto& [name, column] : writer.fields) {
    std::visit(
        [&](const auto& values) {
          for (const auto value : values) hash.add(value);
        },
        column);
  }
  for (const Outlook& row :
       forecast_switches(network, data, state, {{data.length / 2}, 10, 30}, control)) {
    hash.add(row.predicted, row.earliest, row.latest, row.chance, row.next);
  }
  for (const Surprise& row : assess(network, data, state, control).switches) {
    hash.add(row.nats, row.quantile);
  }
  for (const Stream& stream : simulate(network, data, state, 1, control).outputs) {
    for (const Step step : stream) hash.add(step);
  }
  return hash.bits;
}

void report(const char* name, auto hash) {
  const std::uint64_t bits = hash(Control{1});
  CHECK(bits == hash(Control{2}));
  std::printf("%016" PRIx64 " %s\n", bits, name);
}

}  // namespace

int main() {
  const Sequence data = sample();
  for (const std::size_t hidden : {0, 2}) {
    report(hidden ? "recruited hidden units" : "rates alone", [&](const Control& control) {
      Network network(Cues::all, data.streams.size(), 0);
      likelihood::fit(network, {&data, 1}, {hidden}, control);
      return hash_of(network, data, State{}, control);
    });
  }
  for (const bool clamped : {true, false}) {
    report(clamped ? "the paper's rule" : "the unclamped rule", [&](const Control& control) {
      Network network(Cues::all, data.streams.size(), 0);
      paper::randomize(network, 9, 0.01, 0);
      paper::fit(network, {&data, 1}, 5, {0.1, 2, false, clamped}, control);
      return hash_of(network, data, State{}, control);
    });
  }
  for (const Cues cues : {Cues::all, Cues::own}) {
    report(cues == Cues::all ? "hidden timers" : "hidden timers with no cues from other streams",
           [&](const Control& control) {
             gains::Network network(cues, data.streams.size(), 0);
             gains::fit(network, {&data, 1}, control);
             return hash_of(network, data, gains::State{}, control);
           });
  }
}
