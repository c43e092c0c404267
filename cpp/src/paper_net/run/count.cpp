// `count` for a network of rates, from whole simulations.

#include <numeric>

#include "futures/futures.hpp"
#include "ltddm/run.hpp"

namespace ltddm {

std::vector<Count> count(const Network& network, const Sequence& sequence, const State& state,
                         const Questions& questions, const Control& control) {
  constexpr std::size_t kLeastSimulated = 79;
  check(questions, sequence);
  const auto rows = rows_for(questions, sequence.streams.size(), [](auto) { return false; });
  const std::size_t futures = futures_for(questions.coverage, kLeastSimulated);
  State standing = state;
  std::vector<Count> found;
  Step done = 0;
  for (std::int64_t moment = 0; const Step at : questions.at) {
    const Control quiet{
        1, [&](double) {
          control.report(static_cast<double>(moment) / static_cast<double>(questions.at.size()));
        }};
    predict(network, part_of(sequence, std::exchange(done, at + 1), at + 1), standing, quiet);
    // Its streams say only how they stand, and its stimuli stay as they are.
    Sequence window = part_of(sequence, at, at + 1);
    window.length = static_cast<Step>(questions.within), ++window.first;
    std::vector<std::vector<double>> counts(rows.size(), std::vector<double>(futures));
    for (std::size_t future = 0; future < futures && window.length > 0; ++future) {
      State own = standing;
      const std::vector<Stream> played = simulate(network, window, own, future, quiet).outputs;
      for (std::size_t row = 0; row < rows.size(); ++row) {
        for (const std::int64_t stream : rows[row].streams) {
          const bool goes_on = starts_on(window.streams[stream]) && starts_on(played[stream]);
          counts[row][future] += static_cast<double>((played[stream].size() + 1) / 2 - goes_on);
        }
      }
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const double all = std::accumulate(counts[row].begin(), counts[row].end(), 0.0);
      const Band band = band_of(counts[row], questions.coverage);
      found.push_back({moment, rows[row].target, all / static_cast<double>(futures), band.earliest,
                       band.latest});
    }
    ++moment;
  }
  return found;
}

}  // namespace ltddm
