#include "recruiter.hpp"

#include <functional>

#include "base/parallel.hpp"
#include "screen.hpp"

namespace ltddm::likelihood {
namespace {

constexpr std::size_t kBatch = 64;  // candidates that are drawn from one seed, on one thread
// Long data gets fewer candidates, so that their number times the rows stays within this.
constexpr std::size_t kMostScreenedRows = 4'000'000, kFewestDraws = 256;
// Keeping this many from round to round is as good as drawing twice as many new ones.
constexpr std::size_t kLeaders = 64;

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
    RateSolver solver(problems_[i], inner);
    fits_[i] = solver.select(solver.start(), kTieBreak);
  });
}

bool Recruiter::exact() const { return std::ranges::all_of(fits_, &Fit::exact); }

void Recruiter::polish(const Control& control) {
  parallel_for(problems_.size(), control, [&](std::size_t i, const Control& inner) {
    fits_[i] = RateSolver(problems_[i], inner).polish(fits_[i]);
  });
}

Circuit Recruiter::circuit() const {
  Circuit made = channels_.circuit();
  for (std::size_t i = 0; i < problems_.size(); ++i) {
    channels_.write(problems_[i], fits_[i], 1, made);
  }
  return made;
}

bool Recruiter::recruit(Effort effort, const Control& control) {
  std::vector<Open> open;
  for (std::size_t i = 0; i < problems_.size(); ++i) {
    if (!fits_[i].exact()) open.push_back({i, RateSolver(problems_[i], control).surface(fits_[i])});
  }
  if (open.empty()) return false;

  const std::vector<Candidate> best =
      shortlist(screen(open, effort.draws, stage(control, 0, 0.5)), effort.auditions);
  std::vector<Audition> auditions(best.size());
  parallel_for(best.size(), stage(control, 0.5, 1), [&](std::size_t i, const Control& inner) {
    auditions[i] = audition(best[i], open, inner);
  });
  const auto winner = std::ranges::max_element(auditions, {}, &Audition::gain);
  if (winner == auditions.end() || winner->gain <= 0) return false;

  channels_.add(best[static_cast<std::size_t>(winner - auditions.begin())]);
  for (std::size_t k = 0; k < open.size(); ++k) {
    if (winner->columns[k]) {
      problems_[open[k].problem].columns.push_back(std::move(winner->columns[k]));
    }
    fits_[open[k].problem] = std::move(winner->fits[k]);
  }
  return true;
}

// Screens the leaders of the last round again, along with new draws, and gives those with promise.
std::vector<Recruiter::Screened> Recruiter::screen(const std::vector<Open>& open, std::size_t draws,
                                                   const Control& control) {
  const Timeline& timeline = channels_.timeline;
  Proposer proposer(timeline, period_);
  std::vector<Screen::Open> targets;
  std::size_t rows = 0;
  for (const auto& [index, surface] : open) {
    const Problem& problem = problems_[index];
    proposer.aim_at(problem.rows, surface.loss);
    targets.push_back({&problem, &surface, channels_.stopped(problem)});
    rows += problem.rows.size();
  }
  const Screen screen(targets);
  draws = std::min(draws, std::max(kMostScreenedRows / rows, kFewestDraws));

  const std::size_t batches = (kLeaders + draws) / kBatch;
  std::vector<Screened> all(batches * kBatch);
  parallel_for(batches, control, [&](std::size_t batch, const Control&) {
    Random random(seed_, batches_drawn_ + batch);
    Screen::Tray tray = screen.tray();
    Signal states;
    std::size_t placed = 0;
    Screened* next = &all[batch * kBatch];  // the first of those on the tray
    const auto weigh = [&] {
      screen.weigh(tray);
      for (std::size_t lane = 0; lane < placed; ++lane) next++->promise = tray.promises[lane];
      placed = 0;
    };
    for (std::size_t i = batch * kBatch; i < (batch + 1) * kBatch; ++i) {
      std::optional<Candidate> unit =
          i < leaders_.size() ? leaders_[i].unit : proposer.draw(random);
      if (!unit || !unit->play(timeline, most_switches(timeline), states)) continue;
      unit->quieten(timeline, states);
      if (period_ && !keeps_period(*unit, states)) continue;
      next[placed].unit = *unit;
      screen.place(tray, placed, states, channels_.falls_silent(*unit, states));
      if (++placed == Screen::kLanes) weigh();
    }
    if (placed > 0) weigh();
  });
  batches_drawn_ += batches;
  std::erase_if(all, [](const Screened& screened) { return !(screened.promise > 0); });
  return all;
}

// Keeps the best as the leaders, and gives the first few that stay calm over the whole of the data.
std::vector<Candidate> Recruiter::shortlist(const std::vector<Screened>& screened,
                                            std::size_t count) {
  leaders_.clear();
  for (const Screened& each : screened) {
    if (leaders_.size() == kLeaders && each.promise <= leaders_.back().promise) continue;
    const auto place =
        std::ranges::lower_bound(leaders_, each.promise, std::greater{}, &Screened::promise);
    // Equal promises all but always come from equal columns.
    if (place == leaders_.end() || place->promise != each.promise) leaders_.insert(place, each);
    if (leaders_.size() > kLeaders) leaders_.pop_back();
  }
  const std::size_t most = most_switches(whole_) + most_switches(channels_.timeline);
  std::vector<Candidate> best;
  Signal states;
  for (const Screened& leader : leaders_) {
    if (best.size() < count && leader.unit.play(whole_, most, states)) best.push_back(leader.unit);
  }
  return best;
}

Recruiter::Audition Recruiter::audition(const Candidate& unit, const std::vector<Open>& open,
                                        const Control& control) const {
  Signal states;
  unit.play(channels_.timeline, most_switches(channels_.timeline), states);
  const bool silent = channels_.falls_silent(unit, states);
  Audition result;
  for (const auto& [index, surface] : open) {
    const Problem& problem = problems_[index];
    const Fit& before = fits_[index];
    Fit& fit = result.fits.emplace_back(before);
    auto& column = result.columns.emplace_back();
    if (!silent && channels_.stopped(problem)) continue;
    column = std::make_unique<Column>(Column{channels_.size(), {}, {}});
    problem.fill(*column, states);
    if (surface.promise(*column) <= kLeastGain) continue;
    RateSolver solver(problem, control);
    fit = solver.extend(before, *column, kTieBreak);
    if (fit.columns != before.columns) fit = solver.select(std::move(fit), kTieBreak);
    result.gain += before.cost(kTieBreak) - fit.cost(kTieBreak);
  }
  return result;
}

// Whether the unit repeats with the data. Its accumulators are empty at a switch, so it does if it
// makes two switches of the same kind a period apart, or if it has come to rest.
bool Recruiter::keeps_period(const Candidate& unit, const Signal& states) const {
  const Step settled = period_->from + 2 * period_->length;
  const Step last = channels_.timeline.last_step();
  std::size_t i = 0;
  while (states.edge(i) < settled) ++i;
  if (states.edge(i) >= last) return unit.rests(i % 2);
  if (i == 0 || states.edge(i - 1) < period_->from) return false;
  std::size_t later = i;
  while (states.edge(later) < states.edge(i - 1) + period_->length) ++later;
  return states.edge(later) == states.edge(i - 1) + period_->length && (later - i) % 2;
}

}  // namespace ltddm::likelihood
