#include "recruit/search.hpp"

#include <algorithm>
#include <cstdio>
#include <deque>
#include <numeric>
#include <queue>

#include "base/parallel.hpp"
#include "recruit/edges.hpp"
#include "recruit/prior.hpp"
#include "recruit/sample.hpp"

namespace ltddm::gains {
namespace {

constexpr std::size_t kMostRows = 2048, kMostRowsInAll = 60'000;
constexpr float kUnseen = std::numeric_limits<float>::max();

// A timer, and its phase at each moment of the sample.
struct Coded {
  Timer timer;
  std::vector<std::uint8_t> phases;
};

struct Candidate {
  const Coded *along, *across;
  double merit = 0;
  Floats variances{}, evidences{};

  std::size_t rows() const { return along->timer.phases() * across->timer.phases(); }
  std::size_t row(std::size_t moment) const {
    return along->phases[moment] + across->phases[moment] * along->timer.phases();
  }
};

struct Totals {
  Floats slope, curve;
};

class Search {
 public:
  Search(Circuit& circuit, std::span<const Timer> dials, Sample sample, double all_events, const Control& control)
      : circuit_(circuit), dials_(dials), sample_(std::move(sample)), control_(control), width_(circuit.width()),
        fine_(dials.size()), coarse_(dials.size()), doubts_(sample_.decoy_odds.size()) {
    (void)all_events;
    nothing_.phases.resize(sample_.size());
    counts_.resize(circuit.outputs);
    for (const int output : sample_.outputs) ++counts_[output];
    for (const double count : counts_) weights_.push_back(static_cast<float>(1 / std::sqrt(count + 4)));
    parallel_for(dials.size(), {control.threads}, [&](std::size_t dial, const Control&) { divide(dial); });
    simd::dispatch([&]<int W>() {
      for (std::size_t i = 0; i < doubts_.size(); i += kFloats<W>) {
        simd::store(&doubts_[i], doubt(load<W>(&sample_.decoy_odds[i])));
      }
    });
  }

  double run() {
    std::vector<Candidate> fresh;
    for (const Coded& along : fine_) fresh.push_back({&along, &nothing_});
    for (const Coded& across : coarse_) {
      for (const Coded& along : fine_) {
        const Reads reads = along.timer.dial.reads;
        if (across.timer.dial == Dial{Reads::kLatest, 0} && (reads == Reads::kSinceAny || reads == Reads::kHabit || reads == Reads::kBurst)) fresh.push_back({&along, &across});
      }
    }
    for (const int timer : strongest()) {
      const Timer& known = circuit_.timers[timer];
      const auto dial = std::ranges::find(dials_, known.dial, &Timer::dial) - dials_.begin();
      const Coded& along = known_.emplace_back(code(known, dial));
      for (const Coded& across : coarse_) {
        if (across.timer.dial != known.dial && across.timer.phases() > 1) fresh.push_back({&along, &across});
      }
    }
    std::erase_if(fresh, [](const Candidate& c) { return c.along->timer.phases() < 2 || c.rows() > kMostRows; });
    parallel_for(fresh.size(), control_, [&](std::size_t i, const Control&) { judge(fresh[i]); });

    // A recruit can only lower the merit of the others, or nearly so. So the best is judged again,
    // and is taken if it is still ahead.
    std::priority_queue<std::pair<double, std::size_t>> queue;
    for (std::size_t i = 0; i < fresh.size(); ++i) {
      if (fresh[i].merit > 0) queue.emplace(fresh[i].merit, i);
    }
    double gained = 0, first = 0;
    int recruits = 0, judged = 0;
    while (!queue.empty() && recruits < TUNE(kMostRecruits, 40) && circuit_.rows() < kMostRowsInAll) {
      const std::size_t best = queue.top().second;
      if (queue.top().first < TUNE(kDwarfed, 0.0) * first) break;
      queue.pop();
      Candidate& candidate = fresh[best];
      judge(candidate), ++judged;
      if (candidate.merit <= 0) continue;
      if (!queue.empty() && candidate.merit < TUNE(kLazy, 0.8) * queue.top().first) {
        queue.emplace(candidate.merit, best);
        continue;
      }
      simd::dispatch([&]<int W>() { take<W>(candidate); });
      gained += candidate.merit, ++recruits;
      first = std::max(first, candidate.merit);
    }
    if (TUNE(V, 0)) std::printf("  %zu moments, %zu dials, %zu candidates, %d judged again, %d recruits\n", sample_.size(), dials_.size(), fresh.size(), judged, recruits);
    return gained;
  }

 private:
  // Gives a dial its fine phases, for tables along it, and coarse ones, for tables across it.
  void divide(std::size_t index) {
    const Dial dial = dials_[index].dial;
    const std::vector<float>& readings = sample_.readings[index];
    Timer fine = dials_[index], coarse = fine;
    if (fine.edges.empty()) {
      const bool own = dial.of < int(circuit_.outputs) && (dial.reads == Reads::kPace || dial.reads == Reads::kSpanPace || dial.reads == Reads::kEcho || dial.reads == Reads::kSecondEcho);
      std::vector<Weighted> events;
      for (std::size_t i = 0; i < sample_.outputs.size(); ++i) {
        const float reading = readings[sample_.decoys + i];
        if (std::isfinite(reading) && (!own || sample_.outputs[i] == dial.of)) events.push_back({reading, weights_[sample_.outputs[i]]});
      }
      // Long lists are thinned, evenly by weight.
      constexpr std::size_t kMostSorted = 768;
      if (events.size() > kMostSorted) {
        double total = 0, held = 0;
        for (const Weighted& event : events) total += event.weight;
        const auto quota = static_cast<float>(total / kMostSorted);
        std::size_t kept = 0;
        for (const Weighted event : events) {
          if ((held += event.weight) < quota) continue;
          events[kept++] = {event.reading, static_cast<float>(std::floor(held / quota))};
          held = std::fmod(held, quota);
        }
        events.resize(kept);
      }
      std::ranges::sort(events, [](Weighted a, Weighted b) { return a.reading != b.reading ? a.reading < b.reading : a.weight < b.weight; });
      float least = kUnseen, most = -kUnseen;
      bool unseen = false;
      for (const float reading : readings) {
        least = std::min(least, reading);
        most = std::max(most, reading < kUnseen ? reading : most);
        unseen |= !(reading < kUnseen);
      }
      const auto phases = std::clamp<std::size_t>(std::size_t(events.size() / TUNE(kEventsInPhase, 4)), 2, std::size_t(dial.is_clock() ? TUNE(kClockPhases, 40) : TUNE(kLevelPhases, 12)));
      fine.edges = dial.is_clock() ? clock_edges(events, phases, sample_.grains[index], least, most) : level_edges(events, phases);
      coarse.edges = level_edges(events, std::size_t(TUNE(kCoarse, 4)));
      if (unseen) fine.edges.push_back(kUnseen), coarse.edges.push_back(kUnseen);
    }
    fine_[index] = code(fine, index);
    coarse_[index] = code(coarse, index);
  }

  Coded code(const Timer& timer, std::size_t dial) const {
    Coded coded{timer, std::vector<std::uint8_t>(sample_.size() + 64)};
    const std::vector<float>& readings = sample_.readings[dial];
    simd::dispatch([&]<int W>() {
      std::size_t i = 0;
      for (; i + kFloats<W> <= readings.size(); i += kFloats<W>) {
        const Lanes<W> reading = load<W>(&readings[i]);
        FloatBits<Lanes<W>> phase{};
        for (const float edge : timer.edges) phase = reading >= edge ? phase + 1 : phase;
        simd::store(&coded.phases[i], __builtin_convertvector(phase, simd::Lanes<2 * W, std::uint8_t>));
      }
      for (; i < readings.size(); ++i) {
        coded.phases[i] = static_cast<std::uint8_t>(std::ranges::upper_bound(timer.edges, readings[i]) - timer.edges.begin());
      }
    });
    return coded;
  }

  // The timers whose gains matter most, which are the ones that may act differently by context.
  std::vector<int> strongest() const {
    std::vector<std::pair<double, int>> sizes;
    for (std::size_t index = 1; index < circuit_.tables.size(); ++index) {
      const Table& table = circuit_.tables[index];
      if (table.across != 0) continue;
      double size = 0;
      for (std::size_t lane = 0; lane < circuit_.outputs; ++lane) {
        if (!circuit_.is_learned(index)) continue;
        double n = 0, sum = 0, squares = 0;
        for (std::size_t row = table.first_row; row < table.first_row + circuit_.rows(table); ++row) {
          const double count = circuit_.counts[row * width_ + lane] + 0.5, gain = circuit_.gains[row * width_ + lane];
          n += count, sum += count * gain, squares += count * gain * gain;
        }
        size += squares - sum * sum / n;
      }
      if (size > 0) sizes.emplace_back(-size, table.along);
    }
    std::ranges::sort(sizes);
    std::vector<int> timers;
    for (const auto& [size, timer] : sizes) {
      if (timers.size() < TUNE(kPaired, 8)) timers.push_back(timer);
    }
    return timers;
  }

  template <int W>
  Totals total(const Candidate& candidate) const {
    Totals totals{Floats(candidate.rows() * width_), Floats(candidate.rows() * width_)};
    Floats hits(totals.slope.size());
    const std::uint8_t *along = candidate.along->phases.data(), *across = candidate.across->phases.data();
    const std::size_t phases = candidate.along->timer.phases(), width = width_, decoys = sample_.decoys;
    for (std::size_t lane = 0; lane < circuit_.outputs; lane += kFloats<W>) {
      float* slope = &totals.slope[lane];
      const float* doubts = doubts_.data() + lane;
      const auto add = [&](std::size_t moment) {
        const std::size_t i = (along[moment] + across[moment] * phases) * width;
        const Lanes<W> q = load<W>(doubts + moment * width);
        add_to(slope + i, q);
      };
      // Neighbours tend to share a row, and would wait for one another.
      const std::size_t quarter = decoys / 4;
      for (std::size_t i = 0; i < quarter; ++i) {
        for (std::size_t part = 0; part < 4; ++part) add(i + part * quarter);
      }
      for (std::size_t i = 4 * quarter; i < decoys; ++i) add(i);
    }
    for (std::size_t event = 0; event < sample_.outputs.size(); ++event) {
      const std::size_t i = (along[decoys + event] + across[decoys + event] * phases) * width + sample_.outputs[event];
      const float q = doubt(sample_.event_odds[event]);
      hits[i] += q;
      totals.curve[i] += q * (1 - q);
    }
    for (Floats* sums : {&hits, &totals.slope, &totals.curve}) pool(*sums, circuit_);
    const float sparse = float(TUNE(kSparse, 2));
    for (std::size_t i = 0; i < hits.size(); ++i) {
      const float n = hits[i], e = std::max(totals.slope[i], totals.curve[i]);
      const float linear = (n + 2 * totals.slope[i]) / 3, root = (n + 4 * e + 4 * std::sqrt(n * e)) / 9, most = std::max(n, e);
      totals.slope[i] = n - totals.slope[i];
      totals.curve[i] = (sparse * linear + most * most * root) / (sparse + most * most);
    }
    return totals;
  }

  // For each lane, the variance that has the most evidence, and what is left of that after a toll.
  template <int W>
  double weigh(const Prior& prior, const Totals& totals, const Floats& tolls, Floats& variances, Floats& evidences) const {
    variances.resize(width_), evidences.resize(width_);
    for (std::size_t lane = 0; lane <= circuit_.common(); lane += kFloats<W>) {
      Lanes<W> best{}, chosen{};
      for (float variance = float(TUNE(kLeastVar, 0.008)); variance < TUNE(kMostVar, 40); variance *= float(TUNE(kVarStep, 8))) {
        const Lanes<W> evidence = prior.evidence<W>(&totals.slope[lane], &totals.curve[lane], variance) - load<W>(&tolls[lane]);
        chosen = evidence > best ? Lanes<W>{} + variance : chosen;
        best = evidence > best ? evidence : best;
      }
      simd::store(&evidences[lane], best);
      simd::store(&variances[lane], chosen);
    }
    return std::accumulate(evidences.begin(), evidences.begin() + std::ptrdiff_t(circuit_.outputs), 0.0);
  }

  // Newton's step for the common gains. It takes from each output's slope what that step explains.
  template <int W>
  Floats common_step(const Prior& prior, Totals& totals, const Floats& gains, const Floats& variances) const {
    const std::size_t common = circuit_.common(), lane = common / kFloats<W> * kFloats<W>;
    auto [step, curve] = totals;
    prior.pull<W>(&gains[lane], load<W>(&variances[lane]), &step[lane]);
    prior.solve<W>(&step[lane], &curve[lane], load<W>(&variances[lane]));
    for (std::size_t row = 0; row < step.size(); row += width_) {
      for (std::size_t i = row; i < row + common; ++i) totals.slope[i] -= totals.curve[i] * step[row + common];
    }
    return step;
  }

  // Sets a candidate's merit, and for each output the variance that has the most evidence.
  void judge(Candidate& candidate) const {
    const Prior prior(candidate.along->timer, candidate.rows(), width_);
    const bool pair = candidate.across != &nothing_;
    const std::size_t common = circuit_.common();
    Floats tolls(width_, 1e30f);
    for (std::size_t lane = 0; lane < circuit_.outputs; ++lane) {
      const auto foreign = [&](const Coded* coded) {
        const Dial dial = coded->timer.dial;
        return dial.names_mark() && circuit_.marks[dial.of].source != circuit_.marks[lane].source;
      };
      const bool plain = !pair && !foreign(candidate.along) && candidate.along->timer.dial.reads == Reads::kSince;
      tolls[lane] = float((plain ? TUNE(kPlainToll, 1.5) : TUNE(kOutputToll, 1.5)) + (foreign(candidate.along) + foreign(candidate.across)) * TUNE(kForeign, 0.5) * maths::log(double(circuit_.marks.size())));
      tolls[lane] -= float(TUNE(kNaive, 8) / (counts_[lane] + 1)) * (candidate.along->timer.dial.reads == Reads::kSince && !pair && (!foreign(candidate.along) || candidate.along->timer.dial.of >= int(common)) && counts_[lane] > 1);
    }
    if (common > 1) tolls[common] = float(TUNE(kCommonToll, 3));
    simd::dispatch([&]<int W>() {
      Totals totals = total<W>(candidate);
      candidate.merit = weigh<W>(prior, totals, tolls, candidate.variances, candidate.evidences);
      const float evidence = std::exchange(candidate.evidences[common], 0), variance = candidate.variances[common];
      if (evidence > 0) {
        common_step<W>(prior, totals, Floats(totals.slope.size()), candidate.variances);
        Floats variances, evidences;
        const double merit = evidence + weigh<W>(prior, totals, tolls, variances, evidences);
        if (merit > candidate.merit) {
          candidate.merit = merit, candidate.variances = variances, candidate.evidences = evidences;
          candidate.variances[common] = variance, candidate.evidences[common] = evidence;
          return;
        }
      }
      candidate.variances[common] = 0;
    });
    candidate.merit -= (pair ? TUNE(kPairToll, 4) : TUNE(kToll, 1)) + TUNE(kEventToll, 1e-4) * double(sample_.outputs.size());
    const Dial dial = candidate.along->timer.dial;
    if (dial.reads == Reads::kSince && dial.of >= int(common) && !pair && !circuit_.marks[dial.of].ends) candidate.merit *= TUNE(kCue, 1.5);
    if (candidate.along->timer.dial.reads == Reads::kTimeOfDay) candidate.merit *= TUNE(kCalendar, 1.3);
    if (candidate.along->timer.dial.reads == Reads::kPace || candidate.along->timer.dial.reads == Reads::kSpanPace) candidate.merit *= TUNE(kPaceBonus, 1.0);
  }

  // Fits a candidate's gains to the sample, and adds it to the circuit.
  template <int W>
  void take(const Candidate& candidate) {
    const Prior prior(candidate.along->timer, candidate.rows(), width_);
    const std::size_t common = circuit_.common();
    Floats gains(candidate.rows() * width_), curves, factors(gains.size());
    for (int round = 0; round < TUNE(kNewtonRounds, 6); ++round) {
      Totals totals = total<W>(candidate);
      const Floats shared = candidate.variances[common] > 0 ? common_step<W>(prior, totals, gains, candidate.variances) : Floats(gains.size());
      auto& [step, bend] = totals;
      curves = bend;
      for (std::size_t lane = 0; lane < circuit_.outputs; lane += kFloats<W>) {
        const Lanes<W> variance = load<W>(&candidate.variances[lane]);
        prior.pull<W>(&gains[lane], variance, &step[lane]);
        prior.solve<W>(&step[lane], &bend[lane], variance);
      }
      double promised = 0;
      for (std::size_t row = 0; row < gains.size(); row += width_) {
        gains[row + common] += shared[row + common];
        for (std::size_t lane = 0, i = row; lane < common; ++lane, ++i) {
          const float own = candidate.variances[lane] > 0 ? step[i] : 0;
          gains[i] += own;
          factors[i] = own + shared[row + common];
          promised += factors[i] * factors[i] * curves[i] / 2;
        }
      }
      for (std::size_t i = 0; i < gains.size(); i += kFloats<W>) {
        simd::store(&factors[i], exp(clamped(load<W>(&factors[i]), -8, 8)));
      }
      for (std::size_t moment = 0; moment < sample_.decoys; ++moment) {
        const float* factor = &factors[candidate.row(moment) * width_];
        for (std::size_t lane = 0, i = moment * width_; lane < circuit_.outputs; lane += kFloats<W>, i += kFloats<W>) {
          const Lanes<W> odds = clamped(load<W>(&sample_.decoy_odds[i]) * load<W>(factor + lane), 1e-15f, 1e15f);
          simd::store(&sample_.decoy_odds[i], odds);
          simd::store(&doubts_[i], doubt(odds));
        }
      }
      for (std::size_t event = 0; event < sample_.outputs.size(); ++event) {
        float& odds = sample_.event_odds[event];
        odds = std::min(odds / factors[candidate.row(sample_.decoys + event) * width_ + sample_.outputs[event]], 1e15f);
      }
      if (promised < TUNE(kSettled, 20)) break;
    }
    add_common(gains, circuit_, 1);

    Timer along = candidate.along->timer;
    if (candidate.along >= fine_.data() && candidate.along <= &fine_.back() && !along.dial.is_nominal()) join_like_phases(along, gains, curves);
    const Table table = circuit_.add(along, candidate.across->timer);
    std::ranges::copy(gains, &circuit_.gains[table.first_row * width_]);
    std::ranges::copy(candidate.variances, circuit_.variances.end() - std::ptrdiff_t(width_));
    for (std::size_t lane = 0; lane < circuit_.outputs; ++lane) {
      circuit_.worths[circuit_.worths.size() - width_ + lane] = candidate.evidences[lane] / static_cast<float>(counts_[lane] + 1) + candidate.evidences[common] / static_cast<float>(sample_.outputs.size() + 1);
    }
    if (TUNE(V, 0)) std::printf("    %d(%d)[%zu of %zu] x %d(%d)[%zu] merit %.0f, %d outputs, common %.0f\n", int(along.dial.reads), along.dial.of, along.phases(), candidate.along->timer.phases(), int(candidate.across->timer.dial.reads), candidate.across->timer.dial.of, candidate.across->timer.phases(), candidate.merit, int(std::ranges::count_if(candidate.variances, [](float v) { return v > 0; })), candidate.evidences[common]);
  }

  // Each change of phase costs time, so neighbours are joined while that costs next to no likelihood.
  [[gnu::noinline]] void join_like_phases(Timer& timer, Floats& gains, Floats& curves) const {
    const float least = float(TUNE(kLeastCurve, 0.2));
    const std::size_t chain = timer.phases() * width_;
    std::vector<std::size_t> kept(timer.phases());  // where each phase's rows are in a chain
    for (std::size_t phase = 0; phase < kept.size(); ++phase) kept[phase] = phase * width_;
    const auto each_pair = [&](std::size_t edge, std::size_t lanes, auto visit) {
      for (std::size_t first = 0; first < gains.size(); first += chain) {
        for (std::size_t lane = first; lane < first + lanes; ++lane) visit(lane + kept[edge], lane + kept[edge + 1]);
      }
    };
    const auto cost = [&](std::size_t edge) {
      double sum = 0;
      each_pair(edge, circuit_.outputs, [&](std::size_t i, std::size_t j) {
        const float apart = gains[i] - gains[j], a = curves[i] + least, b = curves[j] + least;
        sum += apart * apart * a * b / (a + b) / 2;
      });
      return sum;
    };
    std::vector<double> costs;
    for (std::size_t edge = 0; edge < timer.edges.size(); ++edge) costs.push_back(cost(edge));
    const double tolerated = TUNE(kJoin, 0.1) + TUNE(kJoinEach, 2e-5) * double(sample_.outputs.size());
    while (costs.size() > 1) {
      const auto edge = std::ranges::min_element(costs) - costs.begin();
      if (costs[edge] > tolerated) break;
      each_pair(edge, circuit_.common() + 1, [&](std::size_t i, std::size_t j) {
        const float a = curves[i] + least, b = curves[j] + least;
        gains[i] = (a * gains[i] + b * gains[j]) / (a + b);
        curves[i] += curves[j];
      });
      kept.erase(kept.begin() + edge + 1);
      timer.edges.erase(timer.edges.begin() + edge);
      costs.erase(costs.begin() + edge);
      if (edge > 0) costs[edge - 1] = cost(edge - 1);
      if (edge < std::ssize(costs)) costs[edge] = cost(edge);
    }
    Floats joined;
    for (std::size_t first = 0; first < gains.size(); first += chain) {
      for (const std::size_t row : kept) joined.insert(joined.end(), &gains[first + row], &gains[first + row] + width_);
    }
    gains = std::move(joined);
  }

  Circuit& circuit_;
  std::span<const Timer> dials_;
  Sample sample_;
  const Control& control_;
  const std::size_t width_;
  std::vector<double> counts_;
  std::vector<float> weights_;
  Coded nothing_;
  std::vector<Coded> fine_, coarse_;
  std::deque<Coded> known_;
  Floats doubts_;
};

}  // namespace

double recruit(Circuit& circuit, std::span<const Timer> dials, const Data& data, double all_events,
               std::uint64_t seed, const Control& control) {
  const double per_event = std::clamp(TUNE(kMoments, 20000) / static_cast<double>(data.events() + 1), TUNE(kFewest, 2), TUNE(kMost, 12) + TUNE(kTiny, 500) / static_cast<double>(data.events() + 1));
  Sample sample(circuit, dials, data, per_event, seed, stage(control, 0, 0.3));
  const Control rest = stage(control, 0.3, 1);
  return Search(circuit, dials, std::move(sample), all_events, rest).run();
}

}  // namespace ltddm::gains
