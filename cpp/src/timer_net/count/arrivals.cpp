#include "timer_net/count/arrivals.hpp"

namespace ltddm::timer_net {

std::vector<Onset> onsets_of(const Sequence& sequence, int stream, Lasting lasting, Step shift) {
  const Stream& changes = sequence.streams[stream];
  const Details& details = sequence.details;
  std::vector<Onset> onsets;
  auto row = details.rows.begin();
  for (std::size_t i = 0; i < changes.size(); i += 2) {
    const Step off = i + 1 < changes.size() ? changes[i + 1] : sequence.length;
    const Step last = lasting == Lasting::kAnyTime ? changes[i] : off - 1;
    for (Step step = changes[i]; step <= last; ++step) {
      while (row != details.rows.end() &&
             std::pair(row->step, row->stream) < std::pair(step, stream))
        ++row;
      const bool has_row = row != details.rows.end() && row->step == step && row->stream == stream;
      onsets.push_back({static_cast<double>(step + shift), has_row ? row->count : 1.});
    }
  }
  return onsets;
}

double draw_size(double mean, double spread, Random& random) {
  const double more = mean - 1;
  if (more <= 0) return 1;
  const double factor = spread > 0 ? random.inverse_gaussian(std::sqrt(spread / more)) : 1;
  return 1 + std::floor(more * factor + random.uniform());
}

template <class Io>
void Arrivals::fields(Io& io, const Network& network) {
  constexpr double kLargest = 1e100;
  io("arrivals.stream", stream, 0, static_cast<double>(network.streams) - 1);
  baseline.fields(io, network.streams);
  const auto hears_none = [](const Timer& timer) { return timer.dial.has(kHearsNone); };
  io.require(baseline.marks.size() == 1 && baseline.marks[0].partner < 0 &&
             std::ranges::all_of(baseline.timers, hears_none));
  if constexpr (Io::kReads) baseline.wire(*network.calendar);
  io("arrivals.scale", scale, 1 / kLargest, kLargest);
  io("arrivals.bin", bin, 1, kLargest);
  io("arrivals.spans", wandering.spans, 1, kLargest);
  io("arrivals.variances", wandering.variances, 1 / kLargest, kLargest);
  io("arrivals.dispersion", wandering.dispersion, 1 / kLargest, kLargest);
  io("arrivals.batch", batch, 0, kLargest);
  io("arrivals.spread", spread, 0, kLargest);
  io("arrivals.kept", kept, 0, 1);
}

template void Arrivals::fields(FieldWriter&, const Network&);
template void Arrivals::fields(FieldReader&, const Network&);

Baseline::Baseline(const Arrivals& arrivals, const Calendar& calendar, Step first)
    : arrivals_(arrivals), memory_(arrivals.baseline, arrivals.baseline.timers) {
  memory_.place(calendar, first);
}

// Each has an engine of its own, so that its sum does not depend on what was asked before.
Bin Baseline::reaching(double from, double events, double last) {
  Engine engine(arrivals_.baseline, memory_, from);
  const double step = engine.reach(0, events / arrivals_.scale, last);
  if (step > engine.end || step == kNever) return {step - from, events};
  return {step - from, arrivals_.scale * engine.evidence_at(0, step), midnights(from, step)};
}

std::vector<Bin> Baseline::between(double from, double to, double parts) {
  Engine engine(arrivals_.baseline, memory_, from);
  std::vector<Bin> bins;
  const double length = std::ceil((to - from) / parts);
  for (double step = from, had = 0; step < to;) {
    const double steps = std::min(length, to - step),
                 evidence = engine.evidence_by(0, step += steps);
    bins.push_back(
        {steps, arrivals_.scale * std::max(evidence - had, 0.0), midnights(step - steps, step)});
    had = evidence;
  }
  return bins;
}

Bin Baseline::whole(double from, double to) { return from < to ? between(from, to, 1)[0] : Bin{}; }

double Baseline::midnights(double from, double to) const {
  const Calendar& calendar = *memory_.calendar;
  if (!calendar.zone.dated) return 0;
  return Wall::day_of(calendar, memory_.placed(to)) - Wall::day_of(calendar, memory_.placed(from));
}

void Baseline::add_rows(double step, std::vector<std::size_t>& rows) {
  const Engine& engine = walk_to(step);
  for (std::size_t table = 0; table < arrivals_.baseline.tables.size(); ++table)
    rows.push_back(engine.row_at(table, step));
}

const Engine& Baseline::walk_to(double step) {
  if (!walker_) walker_.emplace(arrivals_.baseline, memory_, step - 1);
  while (walker_->end < step) walker_->run(step);
  return *walker_;
}

void Meter::follow(const Arrivals& arrivals, Baseline& baseline, std::span<const Onset>& onsets,
                   double last, std::vector<Bin>* closed) {
  // Bins grow through a silence, so that a long one takes few.
  constexpr double kEmptyBinsInDoubling = 4, kMostGrowth = 200;
  for (;;) {
    const double growth = std::min(std::floor(empty_bins / kEmptyBinsInDoubling), kMostGrowth);
    Bin bin = baseline.reaching(begin, std::ldexp(arrivals.bin, static_cast<int>(growth)), last);
    for (; !onsets.empty() && onsets[0].step <= std::min(begin + bin.steps, last);
         onsets = onsets.subspan(1)) {
      if (onsets[0].step > begin) events += onsets[0].size;
    }
    if (begin + bin.steps > last) return;
    begin += bin.steps, bin.events = std::exchange(events, 0);
    empty_bins = bin.events > 0 ? 0 : empty_bins + 1;
    if (closed) {
      closed->push_back(bin);
    } else {
      level.pass(arrivals.wandering, Level::kept(arrivals.wandering, bin));
      level.observe(arrivals.wandering, bin);
    }
  }
}

void Meter::leap(const Arrivals& arrivals, Baseline& baseline, double last, double next) {
  const Wandering& wandering = arrivals.wandering;
  for (Bin bin : baseline.between(begin, last, 1)) {
    bin.events = std::exchange(events, 0);
    level.pass(wandering, Level::kept(wandering, bin));
    level.observe(wandering, bin);
  }
  level.pass(wandering, Level::kept(wandering, baseline.whole(std::max(begin, last), next)));
  begin = std::max(begin, next);
}

MeterFollower::MeterFollower(const Network& network, std::size_t place, const Sequence& sequence,
                             const State& state)
    : arrivals(*network.arrivals[place]),
      baseline(arrivals, *network.calendar, sequence.first - state.elapsed),
      onsets_(
          onsets_of(sequence, arrivals.stream, network.lasting[arrivals.stream], state.elapsed)),
      rest_(onsets_),
      last_(static_cast<double>(state.elapsed + sequence.length - 1 - sequence.unwatched_after)),
      meter_(state.meters.empty() ? Meter(arrivals) : *state.meters[place]) {
  if (sequence.unwatched_before == 0) return;
  const auto before = static_cast<double>(state.elapsed - 1);
  meter_.leap(arrivals, baseline, before, before + static_cast<double>(sequence.unwatched_before));
}

void MeterFollower::run_to(double step) {
  meter_.follow(arrivals, baseline, rest_, std::min(step, last_));
}

Level MeterFollower::level_at(double step) {
  run_to(step);
  Meter closed = meter_;
  closed.leap(arrivals, baseline, std::min(step, last_), step);
  return closed.level;
}

Meter MeterFollower::finish() {
  run_to(last_);
  return meter_;
}

Details draw_sizes(const Network& network, const Sequence& played, const State& state,
                   std::uint64_t seed) {
  Details details;
  const auto add = [&](int stream, auto size_at, double spread) {
    Random random(Random::mix(seed), stream);
    for (const Onset onset : onsets_of(played, stream, network.lasting[stream])) {
      const double size = draw_size(size_at(onset.step), spread, random);
      if (size == 1) continue;
      details.rows.push_back({static_cast<Step>(onset.step), stream,
                              static_cast<std::uint32_t>(std::min<double>(size, UINT32_MAX))});
    }
  };
  std::vector<char> done(network.streams);
  const auto elapsed = static_cast<double>(state.elapsed);
  for (std::size_t place = 0; place < network.arrivals.size(); ++place) {
    if (network.arrivals[place]->batch == 0) continue;
    MeterFollower follower(network, place, part_of(played, 0, 0), state);
    const Arrivals& arrivals = follower.arrivals;
    const Level level = follower.level_at(elapsed - 1);
    Bin passed;  // with about the events that the baseline has expected
    const auto size_at = [&](double step) {
      passed.midnights = follower.baseline.midnights(elapsed - 1, elapsed + step);
      const double factor =
          level.factor(arrivals.wandering, Level::kept(arrivals.wandering, passed));
      const double size = arrivals.size_at(factor * follower.baseline.rate_at(elapsed + step));
      passed.expected += size / factor;
      return size;
    };
    add(arrivals.stream, size_at, arrivals.spread), done[arrivals.stream] = true;
  }
  for (int stream = 0; const Size size : network.sizes) {
    if (size.mean > 1 && !done[stream]) add(stream, [&](double) { return size.mean; }, size.spread);
    ++stream;
  }
  std::ranges::stable_sort(details.rows, {},
                           [](const Details::Row& row) { return std::pair(row.step, row.stream); });
  return details;
}

}  // namespace ltddm::timer_net
