#include "timer_net/explain/views.hpp"

#include "base/maths.hpp"

namespace ltddm::timer_net {
namespace {

// The unit of a user's column of numbers, which may hold only flags or counts.
Unit unit_of(const Values& values, std::size_t column) {
  Unit unit = Unit::flag;
  for (std::size_t cell = column; cell < values.cells.size(); cell += values.width()) {
    const float value = values.cells[cell];
    if (value == Values::kMissing) continue;
    if (value < 0 || value != std::floor(value)) return Unit::number;
    if (value > 1) unit = Unit::count;
  }
  return unit;
}

}  // namespace

int lead(const Network& network, const Circuit& circuit, const Dial& dial) {
  const Unit unit = dial.kind().unit;
  const bool timed = dial.has(kRuns) && dial.has(kOfMark) &&
                     (unit == Unit::steps || (unit == Unit::offset && dial.has(kCued)));
  return timed && std::cmp_greater_equal(circuit.marks[dial.marks()[0]].source, network.streams);
}

TimerView view(const Network& network, const Circuit& circuit, const Timer& timer) {
  const Dial& dial = timer.dial;
  const Kind& kind = dial.kind();
  TimerView found{kind.name,   kind.words,  kind.unit,      dial.of,
                  dial.period, dial.offset, is_given(dial), dial.has(kOnWall)};
  for (const float edge : timer.edges) found.edges.push_back(edge == kNoReading ? kNever : edge);
  const auto named = [&](int mark) {
    return Switch(circuit.marks[mark].source, circuit.marks[mark].ends);
  };
  for (int mark = 0; dial.has(kListsAll) && mark < std::ssize(circuit.marks); ++mark) {
    found.marks.push_back(named(mark));
  }
  for (const int mark : dial.marks()) found.marks.push_back(named(mark));
  if (dial.has(kOfMark)) found.wait = named(circuit.following(dial.of));
  for (const auto [mark, counted, weight] : dial.terms) {
    if (weight > 0) found.terms.emplace_back(counted, weight);
  }
  if (!found.terms.empty()) found.marks.pop_back();  // the one that it is for
  if (!found.terms.empty() && !found.terms[0].first) found.unit = Unit::steps;
  if (kind.unit == Unit::wall && dial.period > kDay) found.unit = Unit::week;
  if (dial.has(kGiven) && kind.unit == Unit::number) {
    const Values& values =
        found.on_wall ? network.calendar->known.values : network.examples->values;
    found.unit = unit_of(values, dial.of);
  }
  if (kind.unit == Unit::offset) found.period -= lead(network, circuit, dial);
  return found;
}

// Without its gain, a phase's share of the events would be its present share over that gain. One
// more event is spread over all the phases, to stand for the exposure of those that had none.
double strength(const Circuit& circuit, std::size_t index, std::size_t output) {
  const Table& table = circuit.tables[index];
  const std::size_t rows = circuit.rows(table);
  double events = 0, log_gains = 0, without = 0;
  for (std::size_t row = table.first_row; row < table.first_row + rows; ++row) {
    const std::size_t cell = row * circuit.width() + output;
    const double count = circuit.counts[cell] + 1 / static_cast<double>(rows);
    events += count, log_gains += count * circuit.gains[cell];
    without += count * maths::exp(-circuit.gains[cell]);
  }
  return std::max<double>(circuit.worth(index, output),
                          log_gains / events + maths::log(without / events));
}

std::vector<Effect> effects(const Network& network) {
  std::vector<Effect> found;
  std::size_t unit = 0;
  for (const auto& circuit : network.circuits) {
    for (std::size_t index = 0; index < circuit->tables.size(); ++index) {
      const Table& table = circuit->tables[index];
      if (!circuit->is_learned(index)) continue;
      for (std::size_t output = 0; output < circuit->outputs; ++output) {
        if (!circuit->drives(table, output)) continue;
        const Mark& mark = circuit->marks[output];
        Effect& effect =
            found.emplace_back(Effect{unit,
                                      mark.source,
                                      mark.ends,
                                      circuit->worth(index, output),
                                      strength(*circuit, index, output),
                                      view(network, *circuit, circuit->timers[table.along]),
                                      view(network, *circuit, circuit->timers[table.across]),
                                      {},
                                      {}});
        for (std::size_t row = table.first_row; row < table.first_row + circuit->rows(table);
             ++row) {
          effect.gains.push_back(maths::exp(circuit->gains[row * circuit->width() + output]));
          effect.events.push_back(circuit->counts[row * circuit->width() + output]);
        }
      }
      ++unit;
    }
  }
  return found;
}

}  // namespace ltddm::timer_net
