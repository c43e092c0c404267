#include "period.hpp"

#include <algorithm>

#include "base/random.hpp"

namespace ltddm::likelihood {
namespace {

// A step at which something changes, with a hash of what changes and which way.
struct Token {
  Step step;
  std::uint64_t what;
};

std::vector<Token> tokens_of(const Sequence& sequence) {
  std::vector<Token> changes, tokens;
  std::uint64_t label = 0;
  for (const auto* sources : {&sequence.streams, &sequence.stimuli}) {
    for (const Stream& source : *sources) {
      label += 2;  // each source has one label for turning ON, and the next for turning OFF
      for (std::size_t i = starts_on(source); i < source.size(); ++i) {
        changes.push_back({source[i], Random::mix(label + i % 2)});
      }
    }
  }
  if (label > 2) std::ranges::stable_sort(changes, {}, &Token::step);
  for (const Token& change : changes) {
    if (tokens.empty() || tokens.back().step != change.step) tokens.push_back({change.step, 0});
    tokens.back().what += change.what;
  }
  return tokens;
}

}  // namespace

std::optional<Period> find_period(const Sequence& sequence) {
  const std::vector<Token> tokens = tokens_of(sequence);
  if (tokens.size() < 3) return {};
  const std::size_t last = tokens.size() - 1;
  const auto gap = [&](std::size_t i) { return tokens[i].step - tokens[i - 1].step; };
  const auto same = [&](std::size_t a, std::size_t b) {
    return tokens[last - a].what == tokens[last - b].what && gap(last - a) == gap(last - b);
  };
  // A border is a start of a text that is also its end, and a text's period is its length less its
  // longest border. Knuth, Morris and Pratt's table of them, made from the last token backwards,
  // thus gives the period of what follows each token.
  std::vector<std::size_t> border(last);
  for (std::size_t i = 1, k = 0; i < last; ++i) {
    while (k > 0 && !same(i, k)) k = border[k - 1];
    k += same(i, k);
    border[i] = k;
  }
  // `lead` tokens come before the repeats begin, and the rest has a period of `cycle` tokens. A
  // lead may be one cycle long if three follow, so it is at most a quarter of all the tokens.
  for (std::size_t lead = 0; 4 * lead <= last; ++lead) {
    const std::size_t rest = last - lead, cycle = rest - border[rest - 1];
    if (cycle == rest || (lead > 0 && (lead > cycle || rest < 3 * cycle))) continue;
    const Period period{tokens[lead].step, tokens[last].step - tokens[last - cycle].step};
    // The cycle has been broken if the sequence goes on past the step of its next change.
    const bool overdue = sequence.length - tokens[last].step > gap(last - cycle + 1);
    // Changes at the very first step and just past the last are not tokens, so two may be missing.
    const bool shown_twice = sequence.length >= 2 * period.length && rest + 2 >= 2 * cycle;
    if (!overdue && shown_twice) return period;
  }
  return {};
}

Sequence repeat(const Sequence& sequence, Period period, Step cycles) {
  Sequence result = sequence;
  result.length = std::min(period.from + cycles * period.length + 1, kMaxSteps);
  for (auto* sources : {&result.streams, &result.stimuli}) {
    for (Stream& source : *sources) {
      source.erase(std::ranges::upper_bound(source, period.from + period.length), source.end());
      auto i =
          static_cast<std::size_t>(std::ranges::upper_bound(source, period.from) - source.begin());
      for (; i < source.size() && source[i] + period.length < result.length; ++i) {
        source.push_back(source[i] + period.length);
      }
    }
  }
  return result;
}

}  // namespace ltddm::likelihood
