#include <algorithm>

#include "circuits.hpp"
#include "ltddm/run.hpp"
#include "runner.hpp"
#include "span_law.hpp"

namespace ltddm {
namespace {

// The chance of a span depends only on its evidence at its last two steps, so nothing needs to be
// done between switches.
class Assessor final : public Follower {
 public:
  Assessor(const Network& network, const Passage& passage)
      : Follower(passage), laws_(network, passage.index), first_stream_(passage.index) {
    // The likelihood is conditional on each span's having lasted until now.
    for (std::size_t output = 0; output < outputs.size; ++output) {
      assessment.log_likelihood -= maths::log(law(output).outlasts(reading(output)) / all(output));
    }
  }

  Assessment assessment;

 private:
  void span_ended(std::size_t output) override {
    const Reading at = reading(output);
    const double ends = law(output).ends(at);
    const Surprise surprise = add(output, ends, law(output).outlasts(at) + ends / 2);
    if (!law(output).one_step() || at.steps > 1) assessment.switches.push_back(surprise);
  }

  void partial_span_ended(std::size_t output) override { span_ended(output); }

  void finish() override {
    for (std::size_t output = 0; output < outputs.size; ++output) {
      const double outlasts = law(output).outlasts(reading(output));
      assessment.open.push_back(add(output, outlasts, outlasts));
    }
  }

  // Counts an outcome that had this chance, when later ones had the chance `later`.
  Surprise add(std::size_t output, double chance, double later) {
    const double nats = std::max(-maths::log(chance / all(output)), 0.0);
    assessment.log_likelihood -= nats;
    return {static_cast<std::int64_t>(first_stream_ + output), outputs.is_on(output),
            static_cast<double>(feed.now), nats, std::max(1 - later / all(output), 0.0)};
  }

  SpanLaw law(std::size_t output) const {
    return laws_.of(output, outputs.is_on(output), whole[output]);
  }

  // The chance of all outcomes together. A head start rules out the thresholds that lie below it.
  double all(std::size_t output) const {
    return outputs.lead[output] > 0 ? law(output).outlasts({0, outputs.lead[output]}) : 1;
  }

  const CircuitLaws laws_;
  const std::size_t first_stream_;
};

}  // namespace

Assessment assess(const Network& network, const Sequence& sequence, State& state,
                  const Control& control) {
  std::vector<Assessment> parts(network.circuits.size());
  for_each_circuit(network, sequence, state, control,
                   [&](const Passage& passage, CircuitState& at) {
                     Assessor assessor(network, passage);
                     assessor.run(at);
                     parts[passage.index] = std::move(assessor.assessment);
                   });
  Assessment all;
  for (const Assessment& part : parts) {
    all.log_likelihood += part.log_likelihood;
    all.switches.insert(all.switches.end(), part.switches.begin(), part.switches.end());
    all.open.insert(all.open.end(), part.open.begin(), part.open.end());
  }
  if (parts.size() > 1) std::ranges::stable_sort(all.switches, {}, &Surprise::step);
  return all;
}

}  // namespace ltddm
