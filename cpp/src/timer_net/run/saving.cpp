// A network and its state as named fields.

#include "timer_net/count/arrivals.hpp"
#include "timer_net/run/ending.hpp"
#include "timer_net/run/follower.hpp"

namespace ltddm::timer_net {
namespace {

constexpr double kMostSaved = 1e9, kFarthestStep = 2. * kMaxSteps;

// Lists the fields of a shared part. A writer only reads it, and a reader fills a new one.
template <class Io, class Part>
void shared_fields(std::shared_ptr<const Part>& part, auto make, auto fields) {
  if constexpr (Io::kReads) part = make();
  fields(const_cast<Part&>(*part));
}

// Its columns must be known already.
template <class Io>
void cell_fields(Io& io, const char* name, Values& values, std::size_t rows) {
  io.require(static_cast<double>(rows) * static_cast<double>(values.width()) <= kMostSaved);
  values.cells.resize(rows * values.width());
  io(name, values.cells, -Values::kMissing, Values::kMissing);
}

template <class Io>
void calendar_fields(Io& io, Calendar& calendar) {
  constexpr double kLargest = 1e300, kMostOffset = 86400;
  Zone& zone = calendar.zone;
  io("calendar.dated", zone.dated, 0, 1);
  io("calendar.origin", calendar.origin, -kLargest, kLargest);
  io("calendar.step", calendar.step, 1 / kLargest, kLargest);
  io.size("calendar.changes.size", zone.changes, kMostSaved);
  io("calendar.changes", zone.changes, -kLargest, kLargest);
  io.size("calendar.offsets.size", zone.offsets, kMostSaved);
  io("calendar.offsets", zone.offsets, -kMostOffset, kMostOffset);
  io.require(zone.offsets.empty() || zone.offsets.size() == zone.changes.size() + 1);
  io.size("calendar.holidays.size", calendar.holidays, kMostSaved);
  io("calendar.holidays", calendar.holidays, -kLargest, kLargest);
  auto& [steps, values] = calendar.known;
  io.size("known.columns", values.nominal, kMostSaved);
  if (values.width() == 0) return;
  io("known.nominal", values.nominal, 0, 1);
  io.size("known.steps.size", steps, kMostSaved);
  io("known.steps", steps, -kFarthestStep, kFarthestStep);
  io.require(!steps.empty() && std::ranges::is_sorted(steps));
  cell_fields(io, "known.cells", values, steps.size() - 1);
}

template <class Io>
void sequence_fields(Io& io, Sequence& sequence) {
  io("remembered.first", sequence.first, -kFarthestStep, kFarthestStep);
  io("remembered.length", sequence.length, 0, kMaxSteps);
  io("remembered.known_start", sequence.known_start, 0, 1);
  io("remembered.instants", sequence.instants, 0, 1);
  io("remembered.silence", sequence.silence, 0, Sequence::kForEver);
  io("remembered.window", sequence.window, 0, 1);
  for (auto* sources : {&sequence.streams, &sequence.stimuli}) {
    for (Stream& changes : *sources) {
      io.size("remembered.changes.size", changes, kMostSaved);
      io("remembered.changes", changes, 0, kMaxSteps);
      check_steps(changes, sequence.length);
    }
  }
  Details& details = sequence.details;
  io.size("remembered.details", details.rows, kMostSaved);
  for (auto& [step, stream, count] : details.rows) {
    io("detail.step", step, 0, static_cast<double>(sequence.length) - 1);
    io("detail.stream", stream, 0, static_cast<double>(sequence.streams.size()) - 1);
    io("detail.count", count, 1, UINT32_MAX);
  }
  cell_fields(io, "detail.features", details.features, details.rows.size());
}

// Each stream must have outputs in just one circuit, and each source the marks that suit it.
bool is_consistent(const Network& network) {
  std::vector<int> outputs(network.lasting.size());
  for (const auto& circuit : network.circuits) {
    for (int index = 0; const Mark& mark : circuit->marks) {
      const bool lasts = network.lasting[mark.source] == Lasting::kAnyTime;
      const Mark& partner = circuit->marks[std::max(mark.partner, 0)];
      const bool suits = lasts ? mark.partner >= 0 && partner.partner == index &&
                                     partner.source == mark.source && partner.ends != mark.ends
                               : mark.partner < 0 && !mark.ends;
      if (!suits) return false;
      // A stream's two outputs count 1 each, or its only one counts 2.
      if (circuit->is_output(index++)) outputs[mark.source] += lasts ? 1 : 2;
    }
  }
  for (std::size_t source = 0; source < outputs.size(); ++source) {
    if (outputs[source] != (source < network.streams ? 2 : 0)) return false;
  }
  return true;
}

// It must hear each stream in order, and read no calendar.
bool is_ending(const Circuit& circuit, const Network& network) {
  auto mark =
      circuit.marks.begin() + std::min<std::ptrdiff_t>(Ending::kOutputs, std::ssize(circuit.marks));
  for (int stream = 0; std::cmp_less(stream, network.streams); ++stream) {
    for (int count = 1 + (network.lasting[stream] == Lasting::kAnyTime); count > 0; --count) {
      if (mark == circuit.marks.end() || mark++->source != stream) return false;
    }
  }
  const auto on_wall = [](const Timer& timer) { return timer.dial.has(kOnWall); };
  return circuit.outputs == Ending::kOutputs && mark == circuit.marks.end() &&
         std::ranges::none_of(circuit.timers, on_wall);
}

template <class Io>
void network_fields(Io& io, Network& network) {
  bits_fields(io, "seed", network.seed);
  for (Lasting& lasting : network.lasting) {
    io("lasting", lasting, 0, static_cast<int>(Lasting::kAnyTime));
  }
  io("from_trials", network.from_trials, 0, 1);
  io("fitted", network.fitted, 0, kMostSaved);
  io("unfitted", network.unfitted, 0, static_cast<double>(network.fitted));
  shared_fields<Io>(
      network.calendar, [] { return std::make_shared<Calendar>(); },
      [&](Calendar& calendar) { calendar_fields(io, calendar); });
  shared_fields<Io>(
      network.examples, [] { return std::make_shared<Examples>(); },
      [&](Examples& examples) { examples.fields(io, network.streams); });
  const auto blank_circuit = [&] {
    auto circuit = std::make_shared<Circuit>();
    circuit->examples = network.examples;
    return circuit;
  };

  io.size("circuits", network.circuits, static_cast<double>(network.streams));
  for (auto& circuit : network.circuits) {
    shared_fields<Io>(circuit, blank_circuit, [&](Circuit& own) {
      own.fields(io, network.lasting.size());
      if constexpr (Io::kReads) own.wire(*network.calendar), own.find_cues(network.streams);
    });
  }
  io.require(is_consistent(network));
  bool ends = network.ending != nullptr;
  io("ends", ends, 0, 1);
  if (ends) {
    shared_fields<Io>(network.ending, blank_circuit, [&](Circuit& own) {
      own.fields(io, network.streams + Ending::kOutputs);
      io.require(is_ending(own, network));
      if constexpr (Io::kReads) own.wire(*network.calendar);
    });
    io("last_counts", network.last_counts, 0, kMostSaved);
  }
  for (auto& [mean, spread] : network.sizes) {
    io("size.mean", mean, 1, UINT32_MAX), io("size.spread", spread, 0, kNever);
  }
  io.size("arrivals", network.arrivals, static_cast<double>(network.streams));
  for (auto& arrivals : network.arrivals) {
    shared_fields<Io>(
        arrivals, [] { return std::make_shared<Arrivals>(); },
        [&](Arrivals& own) { own.fields(io, network); });
  }

  Sequence blank{0, std::vector<Stream>(network.streams),
                 std::vector<Stream>(network.lasting.size() - network.streams)};
  blank.details.features.nominal = network.examples->values.nominal;
  io("known_from", network.known_from, 0, kMaxSteps);
  io.size("remembered", network.remembered, kMostSaved);
  for (auto& sequence : network.remembered) {
    shared_fields<Io>(
        sequence, [&] { return std::make_shared<Sequence>(blank); },
        [&](Sequence& own) { sequence_fields(io, own); });
  }
}

template <class Io>
void standing_fields(Io& io, const Network& network, State& state) {
  io.size("circuits", state.circuits, static_cast<double>(network.circuits.size()));
  io.require(state.circuits.empty() || state.circuits.size() == network.circuits.size());
  io("elapsed", state.elapsed, !state.circuits.empty(), state.circuits.empty() ? 0 : kMaxSteps);
  io("known_start", state.known_start, 0, 1);
  for (std::size_t index = 0; index < state.circuits.size(); ++index) {
    const Circuit& circuit = *network.circuits[index];
    const auto make = [&] {
      const std::vector<double> row(circuit.outputs);
      return std::make_shared<Standing>(Standing{{circuit, circuit.timers}, 0, row, row, row});
    };
    shared_fields<Io>(state.circuits[index], make, [&](Standing& standing) {
      standing.memory.fields(io);
      io("now", standing.now, 0, static_cast<double>(state.elapsed - 1));
      io("evidence", standing.evidence, 0, 1e300);
      io("anchors", standing.anchors, 0, 1e300);
      io("crossings", standing.crossings, 0, kNever);
    });
  }
  if (state.circuits.empty()) return;
  state.meters.resize(network.arrivals.size());
  for (std::size_t place = 0; place < state.meters.size(); ++place) {
    shared_fields<Io>(
        state.meters[place], [&] { return std::make_shared<Meter>(*network.arrivals[place]); },
        [&](Meter& meter) { meter.fields(io); });
  }
  if (!network.ending) return;
  shared_fields<Io>(
      state.ending,
      [&] { return std::make_shared<Memory>(*network.ending, network.ending->timers); },
      [&](Memory& memory) { memory.fields(io); });
}

}  // namespace

void Network::measure_remembered() {
  longest = 0;
  for (const auto& trial : remembered) longest = std::max(longest, trial->length);
}

void Network::fields(FieldWriter& io) { network_fields(io, *this); }
void Network::fields(FieldReader& io) { network_fields(io, *this), measure_remembered(); }

void state_fields(FieldWriter& io, const Network& network, State& state) {
  standing_fields(io, network, state);
}

void state_fields(FieldReader& io, const Network& network, State& state) {
  standing_fields(io, network, state);
}

}  // namespace ltddm::timer_net
