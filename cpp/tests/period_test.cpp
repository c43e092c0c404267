#include "paper_net/likelihood/period.hpp"

#include "check.hpp"
#include "ltddm/likelihood.hpp"
#include "rhythms.hpp"

using namespace ltddm;
using namespace ltddm::likelihood;

namespace {

void the_shortest_period_is_found() {
  CHECK(find_period(rhythm({5, 2, 20, 2}, 3))->length == 29);
  CHECK(find_period(rhythm({5, 2, 5, 2}, 3))->length == 7);
  CHECK(!find_period(rhythm({5, 2, 20, 2}, 1)));
  CHECK(!find_period({100, {{}}, {}}));
}

void one_step_out_of_place_breaks_it() {
  Sequence late = rhythm({5, 2, 20, 2}, 6), silent = late, prompted = late;
  ++late.streams[0][14];
  silent.length += 30;
  prompted.stimuli = {{100, 101}};
  CHECK(!find_period(late) && !find_period(silent) && !find_period(prompted));
}

void the_first_span_may_differ() {
  Sequence sequence = rhythm({5, 2, 20, 2}, 3);
  for (Step& step : sequence.streams[0]) step += 40;
  sequence.length += 40;
  const Period period = *find_period(sequence);
  CHECK(period.from == 45 && period.length == 29);
}

void repeat_cuts_and_continues() {
  const Sequence three = rhythm({5, 2, 20, 2}, 3), nine = rhythm({5, 2, 20, 2}, 9);
  const Period period = *find_period(three);
  for (const Step cycles : {2, 7}) {
    Stream expected = nine.streams[0];
    expected.resize(4 * cycles + 1);
    CHECK(repeat(three, period, cycles).streams[0] == expected);
  }
}

void each_circuit_may_have_its_own_cycle() {
  Sequence data = rhythm({6, 1}, 11);
  data.streams.push_back(rhythm({10, 1}, 7).streams[0]);
  data.streams.emplace_back();
  const std::vector<Sequence> one{data}, two{data, data};
  CHECK(repeats_exactly(Network(Cues::own, 3, 0), one));
  CHECK(!repeats_exactly(Network(Cues::all, 3, 0), one));
  CHECK(!repeats_exactly(Network(Cues::own, 3, 0), two));
  CHECK(!repeats_exactly(Network(Cues::own, 1, 0), std::vector<Sequence>{{9, {{}}, {}}}));
}

}  // namespace

int main() {
  the_shortest_period_is_found();
  one_step_out_of_place_breaks_it();
  the_first_span_may_differ();
  repeat_cuts_and_continues();
  each_circuit_may_have_its_own_cycle();
}
