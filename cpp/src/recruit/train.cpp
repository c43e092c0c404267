#include "recruit/train.hpp"

#include <algorithm>
#include <numeric>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "recruit/optimiser.hpp"
#include "recruit/search.hpp"
#include "recruit/tune.hpp"

namespace ltddm::gains {
namespace {

constexpr float kBaseVariance = 1e4f;
constexpr std::size_t kEventsInPiece = 512;

double median(std::vector<double>& values, double otherwise) {
  if (values.empty()) return otherwise;
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return std::max(values[values.size() / 2], 1.0);
}

// Sets the typical lengths, the base rates and the floors.
void measure(Circuit& circuit, std::span<const Track> tracks) {
  const std::size_t marks = circuit.marks.size();
  std::vector<std::vector<double>> intervals(marks), spans(marks), following(marks);
  std::vector<double> gaps, counts(marks), exposed(marks), last(marks);
  double steps = 0;
  for (const Track& track : tracks) {
    std::ranges::fill(last, -kNever);
    const auto end = static_cast<double>(track.end);
    double latest = 0;
    int before = -1;
    for (const auto [at, mark] : track.events) {
      const auto step = static_cast<double>(at);
      const int partner = circuit.marks[mark].partner;
      if (step > latest && before >= 0) following[before].push_back(step - latest);
      before = mark;
      if (step > latest) gaps.push_back(step - std::exchange(latest, step));
      if (last[mark] > -kNever) intervals[mark].push_back(step - last[mark]);
      if (partner >= 0 && last[partner] > -kNever) spans[mark].push_back(step - last[partner]);
      // The steps for which a stream is ON are counted as the rest of the track, less what is left.
      if (partner >= 0) exposed[circuit.marks[mark].ends ? mark : partner] += circuit.marks[mark].ends ? step - end : end - step;
      last[mark] = step;
      counts[mark] += step > 0;
    }
    circuit.longest_trial = std::max(circuit.longest_trial, track.events.size());
    steps += std::max(end, 0.0);
  }
  // The mean gap, without the rare long silences.
  const std::size_t usual = gaps.size() - gaps.size() / 20;
  if (usual < gaps.size()) std::ranges::nth_element(gaps, gaps.begin() + std::ptrdiff_t(usual));
  double total = 0;
  for (std::size_t i = 0; i < usual; ++i) total += gaps[i];
  circuit.gap = std::max(usual ? total / static_cast<double>(usual) : steps, 1.0);
  circuit.gap = std::min<double>(circuit.gap, kMaxSteps);

  circuit.add({});
  std::fill_n(&circuit.gains[circuit.width()], circuit.width(), kShut);  // for the padding
  circuit.floors.assign(circuit.width(), 1e-25f);
  for (std::size_t i = 0; i < marks; ++i) {
    Mark& mark = circuit.marks[i];
    mark.interval = median(intervals[i], circuit.gap);
    mark.gap = median(following[i], circuit.gap);
    mark.span = median(spans[i], circuit.gap);
    if (i >= circuit.outputs) continue;
    const double open = 1 + (mark.partner < 0 ? steps : mark.ends ? exposed[i] : steps - exposed[mark.partner]);
    circuit.gains[circuit.width() + i] = quantized(static_cast<float>(maths::log((counts[i] + 0.01) / open)));
    circuit.variances[i] = kBaseVariance;
    circuit.floors[i] = static_cast<float>(kFloorEvents / open);
  }
}

// A stream cannot turn ON while it is ON, nor OFF while it is OFF.
void add_gates(Circuit& circuit, std::span<const Lasting> lasting) {
  for (int output = 0; output < static_cast<int>(circuit.outputs); ++output) {
    const Mark mark = circuit.marks[output];
    const auto shut = [&](const Table& table, std::size_t phase, int which) {
      circuit.gains[(table.first_row + phase) * circuit.width() + which] = kShut;
    };
    if (lasting[mark.source] == Lasting::kOneStep) {
      shut(circuit.add({{Reads::kSince, output}, {1.5f}}), 0, output);
    } else if (mark.ends) {
      const Table table = circuit.add({{Reads::kState, mark.partner}, {0.5f}});
      shut(table, 0, output);
      shut(table, 1, mark.partner);
    }
  }
}

std::vector<float> whole_numbers(int first, int last) {
  std::vector<float> edges;
  for (int i = first; i < last; ++i) edges.push_back(static_cast<float>(i) + 0.5f);
  return edges;
}

// The dials that a circuit may read. Those with no edges get them from the data.
std::vector<Timer> dials_for(const Circuit& circuit, const Data& data, Cues cues) {
  using enum Reads;
  std::vector<Timer> dials;
  const auto add = [&](Reads reads, int of = 0, std::vector<float> edges = {}) {
    if (!(long(TUNE(OFF, 0)) >> int(reads) & 1)) dials.push_back({{reads, of}, std::move(edges)});
  };
  const int marks = static_cast<int>(circuit.marks.size()), outputs = static_cast<int>(circuit.outputs);
  const bool trials = data.tracks.size() > 1, several = marks > 1;
  if (several) add(kSinceAny), add(kHabit), add(kHabitGap);
  for (int mark = 0; mark < marks; ++mark) {
    const bool lasts = circuit.marks[mark].partner >= 0;
    add(kSince, mark, {});
    add(kInterval, mark);
    if (lasts) add(kSpan, mark);
    if (lasts && !circuit.marks[mark].ends) add(kState, mark, {0.5f});
    if (several) add(kShare, mark), add(kSlowShare, mark);
    if (trials && several) add(kCountOf, mark);
    if (mark >= outputs) continue;
    add(kPace, mark), add(kEarlierInterval, mark);
    if (lasts) add(kSpanPace, mark);
    add(kEcho, mark), add(kSecondEcho, mark), add(kEchoHits, mark);
  }
  for (int speed = 0; speed < std::ssize(Memory::kGapSpeeds); ++speed) add(kBurst, speed), add(kGap, speed);
  for (int back = 0; back < Memory::kLatestKept && several; ++back) add(kLatest, back, whole_numbers(0, marks));
  if (!several) add(kSinceAny);
  add(kEchoMatch);
  if (trials) add(kCount), add(kAge);

  // With no cues, a stream knows of its own past only how long it has waited.
  if (cues == Cues::none) {
    std::erase_if(dials, [&](const Timer& timer) {
      const Dial dial = timer.dial;
      return !dial.ignores_events() && dial.reads != kSince && !(dial.follows_one_stream() && dial.of >= outputs);
    });
  }

  double longest = 0;
  for (const Track& track : data.tracks) longest += static_cast<double>(track.end) * data.calendar.step;
  const auto covers = [&](double period) {
    return data.calendar.zone.dated && longest > 2 * period && data.calendar.step < period;
  };
  if (covers(3600) && data.calendar.step < 600) add(kTimeOfHour);
  if (covers(86400)) add(kTimeOfDay);
  if (covers(6 * 86400)) add(kWeekday, 0, whole_numbers(1, 7));
  if (covers(45 * 86400)) add(kDayOfMonth, 0, whole_numbers(1, 31));
  return dials;
}

// The tracks in short pieces, in a random order in which those with rare marks tend to come first.
std::vector<Track> shuffled_pieces(const Circuit& circuit, std::span<const Track> tracks, std::uint64_t seed) {
  std::vector<Track> pieces;
  std::vector<double> counts(circuit.marks.size());
  for (const Track& track : tracks) {
    std::vector<char> on(circuit.marks.size());
    pieces.push_back({track.first, track.begin, track.end, {}});
    for (const Event event : track.events) {
      if (pieces.back().events.size() >= kEventsInPiece && event.step > pieces.back().events.back().step) {
        const Event last = pieces.back().events.back();
        pieces.back().end = last.step;
        pieces.push_back({track.first, last.step, track.end, {}});
        for (int mark = 0; mark < std::ssize(on); ++mark) {
          if (on[mark] || mark == last.mark) pieces.back().events.push_back({last.step, mark});
        }
      }
      const Mark& mark = circuit.marks[event.mark];
      if (mark.partner >= 0) on[mark.ends ? mark.partner : event.mark] = !mark.ends;
      pieces.back().events.push_back(event);
      ++counts[event.mark];
    }
  }
  Random random(seed, 0);
  std::vector<std::pair<double, std::size_t>> order;
  for (const Track& piece : pieces) {
    double rarity = 1e-30;
    for (const Event event : piece.events) rarity += 1 / (counts[event.mark] + TUNE(kRare, 100));
    order.emplace_back(-maths::log(random.uniform()) * static_cast<double>(piece.events.size() + 1) / rarity, order.size());
  }
  std::ranges::sort(order);
  std::vector<Track> shuffled;
  for (const auto& [key, index] : order) shuffled.push_back(std::move(pieces[index]));
  return shuffled;
}

Circuit blank_circuit(std::span<const int> streams, std::span<const int> others,
                      std::span<const Lasting> lasting) {
  Circuit circuit;
  const auto add = [&](int source) {
    const int first = static_cast<int>(circuit.marks.size());
    const bool lasts = lasting[source] == Lasting::kAnyTime;
    circuit.marks.push_back({source, false, lasts ? first + 1 : -1});
    if (lasts) circuit.marks.push_back({source, true, first});
  };
  std::ranges::for_each(streams, add);
  circuit.outputs = circuit.marks.size();
  std::ranges::for_each(others, add);
  return circuit;
}

}  // namespace

Circuit train(const Network& network, std::span<const int> streams, std::span<const int> others,
              std::span<const Sequence> trials, const Control& control) {
  const auto& lasting = network.lasting;
  const Calendar& calendar = *network.calendar;
  const std::uint64_t seed = network.seed;
  const Cues cues = network.cues;
  Circuit circuit = blank_circuit(streams, others, lasting);
  std::vector<Track> tracks;
  for (const Sequence& trial : trials) tracks.push_back(make_track(circuit, trial));
  const Data all{tracks, calendar};
  measure(circuit, tracks);
  add_gates(circuit, lasting);
  circuit.wire();
  const std::vector<Timer> dials = dials_for(circuit, all, cues);

  const int rounds = int(TUNE(kRounds, 3));
  const auto events = static_cast<double>(all.events());
  std::vector<Track> pieces;
  const auto part = [&](int round) {
    double wanted = TUNE(kFirstEvents, 4000);
    for (int i = 0; i < round; ++i) wanted *= TUNE(kGrowth, 2.5);
    if (round == rounds || wanted * 1.3 > events) return all;
    if (pieces.empty()) pieces = shuffled_pieces(circuit, tracks, seed);
    std::size_t count = 0;
    for (; count < pieces.size() && wanted > 0; ++count) wanted -= static_cast<double>(pieces[count].events.size());
    return Data{std::span(pieces).first(count), calendar};
  };
  for (int round = 0; round < rounds; ++round) {
    const double from = 1. * round / rounds, each = 1. / rounds;
    recruit(circuit, dials, part(round), events, Random::mix(seed + round), stage(control, from, from + each / 2));
    const bool last = round + 1 == rounds;
    const Effort effort = last ? Effort{int(TUNE(kUpdates, 60)), TUNE(kBatch, 3000), TUNE(kPasses, 4)} : Effort{int(TUNE(kUpdates1, 30)), TUNE(kBatch1, 2000), 2};
    optimise(circuit, part(round + 1), effort, stage(control, from + each / 2, from + each));
  }
  return circuit;
}

}  // namespace ltddm::gains
