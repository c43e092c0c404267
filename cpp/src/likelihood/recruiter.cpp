#include "recruiter.hpp"

#include <functional>

#include "base/parallel.hpp"

namespace ltddm::likelihood {
namespace {

constexpr std::size_t kCandidates = 2048, kBatch = 64, kShortlist = 8;

// A unit that switches far more often than the data would make every run slow.
std::size_t most_switches(const Timeline& timeline) {
  return 2 * (timeline.changes.size() + timeline.trials.size()) + 8;
}

}  // namespace

Recruiter::Recruiter(Channels& channels, const Timeline& whole, std::optional<Period> period,
                     std::uint64_t seed, const Control& control)
    : channels_(channels), whole_(whole), period_(period), seed_(seed) {
  for (std::size_t i = 0; i < channels.problems(); ++i) {
    if (auto made = channels.problem(i)) problems_.push_back(std::move(*made));
  }
  fits_.resize(problems_.size());
  parallel_for(problems_.size(), control, [&](std::size_t i, const Control& inner) {
    Solver solver(problems_[i], inner);
    fits_[i] = solver.select(solver.start(), kTieBreak);
  });
}

bool Recruiter::exact() const { return std::ranges::all_of(fits_, &Fit::exact); }

void Recruiter::polish(const Control& control) {
  parallel_for(problems_.size(), control, [&](std::size_t i, const Control& inner) {
    fits_[i] = Solver(problems_[i], inner).polish(fits_[i]);
  });
}

Circuit Recruiter::circuit() const {
  Circuit made = channels_.circuit();
  for (std::size_t i = 0; i < problems_.size(); ++i)
    channels_.write(problems_[i], fits_[i], 1, made);
  return made;
}

bool Recruiter::recruit(const Control& control) {
  std::vector<Open> open;
  for (std::size_t i = 0; i < problems_.size(); ++i) {
    if (!fits_[i].exact()) open.push_back({i, Solver(problems_[i], control).surface(fits_[i])});
  }
  if (open.empty()) return false;

  const std::vector<Screened> best = shortlist(open, stage(control, 0, 0.5));
  std::vector<Audition> auditions(best.size());
  parallel_for(best.size(), stage(control, 0.5, 1), [&](std::size_t i, const Control& inner) {
    auditions[i] = audition(best[i].unit, open, inner);
  });
  const auto winner = std::ranges::max_element(auditions, {}, &Audition::gain);
  if (winner == auditions.end() || winner->gain <= 0) return false;

  channels_.add(best[static_cast<std::size_t>(winner - auditions.begin())].unit);
  for (std::size_t k = 0; k < open.size(); ++k) {
    if (winner->columns[k]) {
      problems_[open[k].problem].columns.push_back(std::move(winner->columns[k]));
    }
    fits_[open[k].problem] = std::move(winner->fits[k]);
  }
  return true;
}

// The distinct candidates with the highest score statistics.
std::vector<Recruiter::Screened> Recruiter::shortlist(const std::vector<Open>& open,
                                                      const Control& control) {
  const Timeline& timeline = channels_.timeline;
  Proposer proposer(timeline, period_);
  std::size_t rows = 0;
  for (const auto& [index, surface] : open) {
    proposer.aim_at(problems_[index].rows, surface.losses());
    rows += problems_[index].rows.size();
  }
  const std::size_t count = std::clamp<std::size_t>(4'000'000 / rows, 256, kCandidates);
  std::vector<Screened> all(count / kBatch * kBatch);

  parallel_for(count / kBatch, control, [&](std::size_t batch, const Control&) {
    Random random(seed_, draws_ + batch);
    Signal states;
    Column column;
    for (Screened& screened : std::span(all).subspan(batch * kBatch, kBatch)) {
      const std::optional<Candidate> unit = proposer.draw(random);
      if (!unit || !unit->play(timeline, most_switches(timeline), states)) continue;
      screened.unit = *unit;
      screened.unit.quieten(timeline, states);
      if (period_ && !keeps_period(screened.unit, states)) continue;
      const bool ends = channels_.falls_silent(screened.unit, states);
      for (const auto& [index, surface] : open) {
        if (!ends && channels_.stopped(problems_[index])) continue;
        problems_[index].fill(column, states);
        screened.gain += std::max(surface.gain(column) - kTieBreak / 4, 0.0);
      }
    }
  });
  draws_ += count / kBatch;

  std::erase_if(all, [](const Screened& screened) { return !(screened.gain > 0); });
  std::ranges::stable_sort(all, std::greater{}, &Screened::gain);
  std::vector<Screened> best;
  Signal states;
  for (const Screened& screened : all) {
    if (best.size() == kShortlist) break;
    // Equal gains all but always come from equal columns.
    if (!best.empty() && best.back().gain == screened.gain) continue;
    if (screened.unit.play(whole_, most_switches(whole_) + most_switches(timeline), states)) {
      best.push_back(screened);
    }
  }
  return best;
}

Recruiter::Audition Recruiter::audition(const Candidate& unit, const std::vector<Open>& open,
                                        const Control& control) const {
  Signal states;
  unit.play(channels_.timeline, most_switches(channels_.timeline), states);
  const bool ends = channels_.falls_silent(unit, states);
  const double penalty = kTieBreak;
  Audition result;
  for (const auto& [index, surface] : open) {
    const Problem& problem = problems_[index];
    const Fit& before = fits_[index];
    Fit& fit = result.fits.emplace_back(before);
    auto& column = result.columns.emplace_back();
    if (!ends && channels_.stopped(problem)) continue;
    column = std::make_unique<Column>(Column{channels_.size(), {}, {}});
    problem.fill(*column, states);
    if (surface.gain(*column) <= penalty / 4) continue;
    Solver solver(problem, control);
    fit = solver.extend(before, *column, penalty);
    if (fit.columns != before.columns) fit = solver.select(std::move(fit), penalty);
    result.gain += (before.cost(penalty) - fit.cost(penalty));
  }
  return result;
}

// Its accumulators are empty at a switch, so two like switches a period apart repeat for ever.
bool Recruiter::keeps_period(const Candidate& unit, const Signal& states) const {
  const Step settled = period_->from + 2 * period_->length;
  const Step last = channels_.timeline.trials.back().end;
  std::size_t i = 0;
  while (states.edge(i) < settled) ++i;
  if (states.edge(i) >= last) return unit.rests(i % 2);
  if (i == 0 || states.edge(i - 1) < period_->from) return false;
  std::size_t later = i;
  while (states.edge(later) < states.edge(i - 1) + period_->length) ++later;
  return states.edge(later) == states.edge(i - 1) + period_->length && (later - i) % 2;
}

}  // namespace ltddm::likelihood
