// The search for totals: what adds up to the same amount in each of an output's waits.

#include <numeric>

#include "base/newton.hpp"
#include "base/order.hpp"
#include "timer_net/timers/counter.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kMostWaits = 96, kWaitsForTerm = 8;
constexpr double kHeld = 0.8;  // the share of the waits whose misses are within a fit's spread
// A term must narrow the spread by the first factor, and all of them together by the second.
constexpr double kNarrowerByTerm = 0.85, kNarrowerInAll = 0.7;
constexpr double kLeastPart = 0.03;  // of the total, for a term that is kept
// What starts only once in a wait needs no adding up, since the time since then tells as much.
constexpr double kStartsInWait = 1.25;
constexpr int kReweightings = 3;

using Amounts = std::vector<double>;  // of one term, in each of an output's waits

double mean_of(const Amounts& amounts) {
  return std::accumulate(amounts.begin(), amounts.end(), 0.0) / static_cast<double>(amounts.size());
}

using Waits = std::vector<std::pair<double, double>>;  // where each begins and ends on the line

Waits waits_of(const Past& past, int output) {
  const std::vector<double>& begins = past.line[past.hearing.following(output)];
  Waits waits;
  for (const double end : past.line[output]) {
    const auto after = std::ranges::lower_bound(begins, end);
    if (after != begins.begin() && end - after[-1] < past.longest)
      waits.emplace_back(after[-1], end);
    if (waits.size() == kMostWaits) break;
  }
  return waits;
}

Amounts amounts_of(const Past& past, Term term, const Waits& waits) {
  Amounts amounts;
  for (const auto& [begin, end] : waits) {
    double& amount = amounts.emplace_back(term.mark < 0 ? end - begin : 0);
    if (term.mark < 0) continue;
    const std::vector<double>& comes = past.line[term.mark];
    const auto first = std::ranges::upper_bound(comes, begin);
    const auto last = std::lower_bound(first, comes.end(), end);
    if (term.counted) amount = static_cast<double>(last - first);
    if (term.counted || last == comes.begin()) continue;
    const std::vector<double>& goes = past.line[past.hearing.marks[term.mark].partner];
    auto from = first == comes.begin() ? first : first - 1;
    for (auto to = std::ranges::upper_bound(goes, *from); from != last; ++from) {
      while (to != goes.end() && *to <= *from) ++to;
      if (end - *from >= past.longest) continue;
      amount += std::max(std::min(to == goes.end() ? end : *to, end) - std::max(*from, begin), 0.0);
    }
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

// Adds the most useful of the other terms to time itself, one by one. It has no terms if they are
// of little use.
Sum best_sum(const std::vector<Amounts>& amounts) {
  Summer summer(amounts);
  Sum sum = summer.settled({0});
  const double plain = sum.spread;
  while (sum.terms.size() < std::min(kMostTerms, amounts[0].size() / kWaitsForTerm)) {
    Sum best;
    for (std::size_t candidate = 1; candidate < amounts.size(); ++candidate) {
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
    if (sum.rates[i] * mean_of(amounts[sum.terms[i]]) > kLeastPart) kept.push_back(sum.terms[i]);
  }
  return kept.empty() ? Sum{} : summer.settled(kept);
}

}  // namespace

void find_total(const Past& past, int output, std::vector<Timer>& found) {
  const Waits waits = waits_of(past, output);
  if (waits.size() < 2 * kWaitsForTerm) return;
  // Time itself, and for each other source its starts and the time in each of its states.
  std::vector<Term> terms{{}};
  std::vector<bool> recurs{false};
  for (const int cue : past.cues_for(output)) {
    const Mark& mark = past.hearing.marks[cue];
    const bool often = past.counts[cue] >= kStartsInWait * past.counts[output];
    for (const bool counted : {true, false}) {
      if (counted ? mark.ends || !often : mark.partner < 0) continue;
      terms.push_back({static_cast<std::int16_t>(cue), counted});
      recurs.push_back(often);
    }
  }
  if (terms.size() == 1) return;
  std::vector<Amounts> amounts;
  for (const Term term : terms) amounts.push_back(amounts_of(past, term, waits));
  const Sum sum = best_sum(amounts);
  if (sum.terms.empty() || sum.terms.back() == 0 || !(sum.rates.back() > 0)) return;
  if (sum.terms.size() == 1 && !recurs[sum.terms[0]]) return;
  // The total is in the unit of its last term.
  Dial dial{Counter::kNumber, Counter::kTotal, output, static_cast<float>(1 / sum.rates.back())};
  for (std::size_t i = 0, from = sum.terms.size(); from-- > 0; ++i) {
    dial.terms[i] = terms[sum.terms[from]];
    dial.terms[i].weight = static_cast<float>(sum.rates[from] / sum.rates.back());
  }
  found.push_back({dial});
}

}  // namespace ltddm::timer_net
