#include "ltddm/paper.hpp"

#include "check.hpp"
#include "rhythms.hpp"

using namespace ltddm;

namespace {

bool near(double value, double aim) { return std::abs(value - aim) < 1e-12; }

// One output with a bias rate of 0.1, which a stimulus joins from step 16. The switch is at 20.
std::vector<double> rates_after_one_span(bool clamped) {
  Network network(Cues::none, 1, 1);
  network.circuits[0].outputs[0].rates[false] = {0.1, 0.2, 0};
  State state;
  paper::learn(network, {21, {{20}}, {{16}}}, state, {0.5, 1, false, clamped});
  return network.circuits[0].outputs[0].rates[false];
}

void a_clamped_output_is_corrected_by_the_whole_span() {
  // The accumulators are (20, 5), so the evidence is 3.
  const std::vector<double> rates = rates_after_one_span(true);
  CHECK(near(rates[0], 0.1 - 0.5 * 2 * 20 / 425) && near(rates[1], 0.2 - 0.5 * 2 * 5 / 425));
}

void an_unclamped_output_is_corrected_by_its_firing_scaled_by_lambda() {
  // It fires at step 10, so λ = 2, the accumulators are (20, 0), and the evidence is 2.
  const std::vector<double> rates = rates_after_one_span(false);
  CHECK(near(rates[0], 0.1 - 0.5 * 1 * 20 / 400) && rates[1] == 0.2);
}

// The two rules have separate engines, and differ only for an output that fires early.
void the_rules_agree_while_every_output_is_late() {
  Random random(0, 0);
  const Sequence data{60, {flicker(60, 0.2, random), flicker(60, 0.2, random)}, {}};
  Network clamped(Cues::all, 2, 0);
  paper::randomize(clamped, 9, 0.003, 0);
  for (Unit& unit : clamped.circuits[0].hidden) {
    unit.rates[0][0] = unit.rates[1][0] = random.uniform() / 4;
  }
  Network unclamped = clamped;
  const double before = clamped.circuits[0].hidden[0].rates[0][0];
  paper::fit(clamped, {&data, 1}, 1, {0.001, 1, false, true});
  paper::fit(unclamped, {&data, 1}, 1, {0.001, 1, false, false});
  CHECK(clamped.circuits[0].hidden[0].rates[0][0] != before);
  for (const auto layer : {&Circuit::hidden, &Circuit::outputs}) {
    CHECK(std::ranges::equal(clamped.circuits[0].*layer, unclamped.circuits[0].*layer,
                             [](const Unit& a, const Unit& b) {
                               return std::ranges::equal(a.rates[0], b.rates[0], near) &&
                                      std::ranges::equal(a.rates[1], b.rates[1], near);
                             }));
  }
}

void each_epoch_takes_off_a_share_of_the_error() {
  const Sequence data = rhythm({30, 12}, 1);
  Network network(Cues::none, 1, 0);
  const History history = paper::fit(network, {&data, 1}, 3, {0.5});
  CHECK(near(history.overall[0], 30) && near(history.overall[2], 10));
  CHECK(history.streams == std::vector<std::vector<double>>{history.overall});
}

}  // namespace

int main() {
  a_clamped_output_is_corrected_by_the_whole_span();
  an_unclamped_output_is_corrected_by_its_firing_scaled_by_lambda();
  the_rules_agree_while_every_output_is_late();
  each_epoch_takes_off_a_share_of_the_error();
}
