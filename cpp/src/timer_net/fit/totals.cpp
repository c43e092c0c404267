#include "timer_net/fit/totals.hpp"

#include <numeric>

#include "base/newton.hpp"
#include "base/order.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kMostWaits = 256, kWaitsForTerm = 8;
constexpr double kHeld = 0.8;  // the share of the waits whose misses are within a fit's spread
// A term must narrow the spread by the first factor, and all of them together by the second.
constexpr double kNarrowerByTerm = 0.85, kNarrowerInAll = 0.7;
constexpr double kLeastShare = 0.03;  // of the total, for a term that is kept
// What starts only once in a wait needs no adding up, since the time since then tells as much.
constexpr double kStartsInWait = 1.25;
constexpr int kReweightings = 3;

using Amounts = std::vector<double>;  // of one term, in each of an output's waits

double mean_of(const Amounts& amounts) {
  return std::accumulate(amounts.begin(), amounts.end(), 0.0) / static_cast<double>(amounts.size());
}

// Time itself, and for each source its number of starts and then the time in each of its states.
std::vector<Term> terms_of(const Circuit& circuit) {
  std::vector<Term> terms{{}};
  for (std::int16_t index = 0; const Mark& mark : circuit.marks) {
    if (!mark.ends) terms.push_back({index, true});
    if (mark.partner >= 0) terms.push_back({index, false});
    ++index;
  }
  return terms;
}

// For each output, and then each term.
std::vector<std::vector<Amounts>> amounts_of(const Circuit& circuit, std::span<const Term> terms,
                                             const Data& data) {
  std::vector amounts(circuit.outputs, std::vector<Amounts>(terms.size()));
  const auto wanted = [&](int mark) {
    return circuit.is_output(mark) && amounts[mark][0].size() < kMostWaits;
  };
  for (const Track& track : data.enough()) {
    Memory memory = starting_memory(circuit, {}, track, data.calendar);
    std::vector before(circuit.outputs, std::vector<double>(terms.size()));
    each_step(track, [&](double step, std::span<const Event> present) {
      for (const Event event : present) {
        if (!wanted(event.mark)) continue;
        for (std::size_t k = 0; k < terms.size(); ++k) {
          amounts[event.mark][k].push_back(memory.total(terms[k], step) - before[event.mark][k]);
        }
      }
      for (const Event event : present) {
        memory.note(step, event.mark);
        const int next = circuit.following(event.mark);
        if (!wanted(next)) continue;
        for (std::size_t k = 0; k < terms.size(); ++k)
          before[next][k] = memory.total(terms[k], step);
      }
    });
  }
  return amounts;
}

// Rates of at least 0 for some terms, under which an output's waits add up to nearly 1.
struct Sum {
  std::vector<std::size_t> terms;
  std::vector<double> rates{};
  double squares = 0, spread = 0;  // of the misses
};

class Summer {
 public:
  explicit Summer(const std::vector<Amounts>& amounts)
      : amounts_(amounts), weights_(amounts[0].size(), 1) {}

  // Least squares, with the waits weighted as the last call of `settled` left them.
  Sum fitted(std::vector<std::size_t> terms) {
    const std::size_t size = terms.size();
    Symmetric products;
    products.resize(size);
    std::vector<double> slopes(size);
    for (std::size_t i = 0; i < size; ++i) {
      const Amounts& own = amounts_[terms[i]];
      slopes[i] = -std::inner_product(own.begin(), own.end(), weights_.begin(), 0.0);
      for (std::size_t j = 0; j <= i; ++j) {
        for (std::size_t wait = 0; wait < own.size(); ++wait) {
          products(i, j) += weights_[wait] * own[wait] * amounts_[terms[j]][wait];
        }
      }
    }
    const auto rates = newton_.step(products, slopes, std::vector<double>(size));
    const double fall = std::inner_product(rates.begin(), rates.end(), slopes.begin(), 0.0);
    return {std::move(terms), {rates.begin(), rates.end()}, fall};
  }

  // The same, with less and less weight on the waits that fit badly, such as a service that was
  // left out.
  Sum settled(const std::vector<std::size_t>& terms) {
    constexpr double kLeastSpread = 1e-6;
    Sum sum;
    for (int round = 0; round < kReweightings; ++round) {
      sum = fitted(terms);
      for (std::size_t wait = 0; wait < weights_.size(); ++wait) {
        double miss = -1;
        for (std::size_t i = 0; i < terms.size(); ++i) {
          miss += sum.rates[i] * amounts_[terms[i]][wait];
        }
        weights_[wait] = std::abs(miss);
      }
      const auto held = static_cast<std::size_t>(kHeld * static_cast<double>(weights_.size()));
      sum.spread = std::max(ranked(Amounts(weights_), held), kLeastSpread);
      for (double& miss : weights_) miss = 1 / (1 + (miss / sum.spread) * (miss / sum.spread));
    }
    return sum;
  }

 private:
  const std::vector<Amounts>& amounts_;
  std::vector<double> weights_;
  BoundedNewton newton_;
};

// Adds the most useful of the candidates to time itself, one by one. It has no terms if they are
// of little use.
Sum best_sum(const std::vector<Amounts>& amounts, std::span<const std::size_t> candidates) {
  Summer summer(amounts);
  Sum sum = summer.settled({0});
  const double plain = sum.spread;
  while (sum.terms.size() < std::min(kMostTerms, amounts[0].size() / kWaitsForTerm)) {
    Sum best;
    for (const std::size_t candidate : candidates) {
      std::vector<std::size_t> terms = sum.terms;
      terms.push_back(candidate);
      if (Sum more = summer.fitted(terms); more.squares < best.squares) best = std::move(more);
    }
    if (best.terms.empty()) break;
    best = summer.settled(best.terms);
    if (best.spread > kNarrowerByTerm * sum.spread) break;
    sum = std::move(best);
  }
  std::vector<std::size_t> kept;
  for (std::size_t i = 0; i < sum.terms.size() && sum.spread <= kNarrowerInAll * plain; ++i) {
    if (sum.rates[i] * mean_of(amounts[sum.terms[i]]) > kLeastShare) kept.push_back(sum.terms[i]);
  }
  return kept.empty() ? Sum{} : summer.settled(kept);
}

}  // namespace

std::vector<Dial> find_totals(const Circuit& circuit, const Data& data) {
  std::vector<Dial> dials;
  if (!circuit.hears_several()) return dials;
  const std::vector<Term> terms = terms_of(circuit);
  for (int output = -1; const auto& amounts : amounts_of(circuit, terms, data)) {
    const int own = circuit.marks[++output].source;
    if (amounts[0].size() < 2 * kWaitsForTerm) continue;
    const auto recurs = [&](std::size_t term) {
      while (!terms[term].counted) --term;
      return mean_of(amounts[term]) >= kStartsInWait;
    };
    std::vector<std::size_t> candidates;
    for (std::size_t term = 1; term < terms.size(); ++term) {
      if (circuit.marks[terms[term].mark].source == own) continue;
      if (!terms[term].counted || recurs(term)) candidates.push_back(term);
    }
    const Sum sum = best_sum(amounts, candidates);
    if (sum.terms.empty() || sum.terms.back() == 0 || !(sum.rates.back() > 0)) continue;
    if (sum.terms.size() == 1 && !recurs(sum.terms[0])) continue;
    // The total is in the unit of its last term, and `period` is what it comes to.
    Dial& dial =
        dials.emplace_back(Dial{Reads::kTotal, output, static_cast<float>(1 / sum.rates.back())});
    for (std::size_t i = 0, from = sum.terms.size(); from-- > 0; ++i) {
      dial.terms[i] = terms[sum.terms[from]];
      dial.terms[i].weight = static_cast<float>(sum.rates[from] / sum.rates.back());
    }
  }
  return dials;
}

}  // namespace ltddm::timer_net
