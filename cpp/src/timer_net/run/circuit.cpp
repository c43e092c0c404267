#include "timer_net/run/circuit.hpp"

#include <algorithm>
#include <utility>

#include "base/order.hpp"
#include "timer_net/run/agenda.hpp"
#include "timer_net/timers/memory.hpp"

namespace ltddm::timer_net {

Table Circuit::add(const Timer& along, const Timer& across) {
  const auto place = [&](const Timer& timer) {
    const auto index = std::ranges::find(timers, timer) - timers.begin();
    if (index == std::ssize(timers)) timers.push_back(timer);
    return static_cast<int>(index);
  };
  const Table table{place(along), place(across), std::max<std::size_t>(rows(), 1)};
  tables.push_back(table);
  gains.resize((table.first_row + rows(table)) * width());
  counts.resize(gains.size());
  variances.resize(tables.size() * width());
  worths.resize(variances.size());
  return table;
}

bool Circuit::drives(const Table& table, std::size_t output) const {
  for (std::size_t row = table.first_row; row < table.first_row + rows(table); ++row) {
    if (gains[row * width() + output] != 0) return true;
  }
  return false;
}

float Circuit::worth_of(std::size_t output, unsigned traits) const {
  float sum = 0;
  for (std::size_t index = 0; const Table& table : tables) {
    const bool has = timers[table.along].dial.has(traits) || timers[table.across].dial.has(traits);
    sum += traits == 0 || has ? worth(index, output) : 0;
    ++index;
  }
  return sum;
}

bool Circuit::is_learned(std::size_t table) const {
  return std::ranges::max(std::span(&worths[table * width()], outputs)) > 0;
}

std::size_t Circuit::learned_tables() const {
  std::size_t count = 0;
  for (std::size_t table = 0; table < tables.size(); ++table) count += is_learned(table);
  return count;
}

void Circuit::find_cues(std::size_t streams) {
  cues.assign(outputs, {});
  std::vector<char> read(timers.size());
  for (int output = 0; is_output(output); ++output) {
    std::ranges::fill(read, false);
    for (const Table& table : tables) {
      if (!drives(table, output) && !drives(table, following(output))) continue;
      read[table.along] = read[table.across] = true;
    }
    for (int mark = 0; mark < std::ssize(marks); ++mark) {
      const int source = marks[mark].source;
      if (same_source(mark, output) || !std::cmp_less(source, streams)) continue;
      const auto is_read = [&](int timer) { return read[timer]; };
      if (std::ranges::any_of(affected[mark], is_read)) cues[output].push_back(source);
    }
    keep_distinct(cues[output]);
  }
}

void Circuit::prune() {
  const Circuit old = *this;
  timers.resize(1);
  tables.clear();
  for (Floats* rows : {&gains, &counts, &variances, &worths}) rows->clear();
  for (std::size_t index = 0; index < old.tables.size(); ++index) {
    const Table& from = old.tables[index];
    const std::size_t first = from.first_row * width(), size = old.rows(from) * width();
    bool drives_any = index == 0;
    for (std::size_t output = 0; output < outputs; ++output) drives_any |= old.drives(from, output);
    const auto is_twin = [&](const Table& other) {
      return &other != &from && other.along == from.along && other.across == from.across;
    };
    if (!drives_any && std::ranges::none_of(old.tables, is_twin)) continue;
    const auto alike = [&](const Table& table) {
      return timers[table.along] == old.timers[from.along] &&
             timers[table.across] == old.timers[from.across];
    };
    const std::size_t place = std::ranges::find_if(tables, alike) - tables.begin();
    if (place == tables.size()) add(old.timers[from.along], old.timers[from.across]);
    for (std::size_t i = 0, to = tables[place].first_row * width(); i < size; ++i) {
      gains[to + i] += old.gains[first + i], counts[to + i] = old.counts[first + i];
    }
    for (std::size_t i = 0; i < width(); ++i)
      worths[place * width() + i] += old.worths[index * width() + i];
  }
}

void Circuit::wire(const Calendar& calendar) {
  almanac = Almanac(*this, calendar);
  wire_timers();
}

void Circuit::wire_timers() {
  readers.assign(timers.size(), {});
  for (std::uint32_t index = 0; index < tables.size(); ++index) {
    const Table& table = tables[index];
    if (almanac.holds(table.along) || almanac.holds(table.across)) continue;
    readers[table.along].push_back({index, 1});
    readers[table.across].push_back(
        {index, static_cast<std::uint32_t>(timers[table.along].phases())});
  }
  edges.clear();
  for (const Timer& timer : timers) {
    edges.emplace_back(timer.edges.begin(), timer.edges.end());
    edges.back().resize(simd::padded(timer.phases() + 1), kNever);
  }
  affected = affected_by_marks(*this, timers);
}

template <class Io>
void Circuit::fields(Io& io, std::size_t sources) {
  constexpr double kMostItems = 1 << 16, kLargest = std::numeric_limits<float>::max();
  io.size("circuit.marks", marks, kMostItems);
  const auto last_mark = static_cast<double>(marks.size()) - 1;
  for (Mark& mark : marks) {
    io("mark.source", mark.source, 0, static_cast<double>(sources) - 1);
    io("mark.ends", mark.ends, 0, 1);
    io("mark.partner", mark.partner, -1, last_mark);
    io("mark.interval", mark.interval, 1, kMaxSteps);
    io("mark.gap", mark.gap, 1, kMaxSteps);
    io("mark.span", mark.span, 1, kMaxSteps);
    bits_fields(io, "mark.rivals", mark.rivals);
    io.require(std::cmp_less_equal(std::bit_width(mark.rivals), marks.size()));
  }
  io("circuit.outputs", outputs, 1, last_mark + 1);
  io("circuit.chained", chained, 0, 1);
  io("circuit.gap", gap, 1, kMaxSteps);
  std::vector<float> logs = pattern ? *pattern : std::vector<float>();
  io.size("circuit.pattern.size", logs, kMostItems);
  io("circuit.pattern", logs, -100, 100);
  if constexpr (Io::kReads) pattern = std::make_shared<const std::vector<float>>(logs);
  io.size("circuit.timers", timers, Agenda::kMostItems);
  for (Timer& timer : timers) {
    io("timer.primitive", timer.dial.primitive, 0, kMostItems);
    io("timer.form", timer.dial.form, 0, kMostItems);
    io("timer.of", timer.dial.of, 0, kMostItems);
    io("timer.period", timer.dial.period, 0, kLargest);
    io("timer.cue", timer.dial.cue, 0, last_mark);
    io("timer.slack", timer.dial.slack, 0, kLargest);
    io("timer.offset", timer.dial.offset, -kLargest, kLargest);
    for (Term& term : timer.dial.terms) {
      int mark = term.mark;
      io("term.mark", mark, -1, std::min<double>(last_mark, INT16_MAX));
      if constexpr (Io::kReads) term.mark = static_cast<std::int16_t>(mark);
      io("term.counted", term.counted, 0, mark >= 0);
      io("term.weight", term.weight, 0, kLargest);
    }
    io.require(can_read(timer.dial, *this));
    io.size("timer.phases", timer.edges, kMostItems);
    io("timer.edges", timer.edges, -kLargest, kLargest);
    io.require(std::ranges::is_sorted(timer.edges));
  }
  io.size("circuit.tables", tables, kMostItems);
  io.require(!tables.empty());
  std::size_t row = 1;
  for (Table& table : tables) {
    io("table.along", table.along, 0, static_cast<double>(timers.size()) - 1);
    io("table.across", table.across, 0, static_cast<double>(timers.size()) - 1);
    if constexpr (Io::kReads) table.first_row = row;
    row += rows(table);
    io.require(row <= kMostItems);
  }
  // Rows are saved without their padding.
  const auto each_row = [&](const char* name, Floats& values, std::size_t count, double least) {
    if constexpr (Io::kReads) values.assign(count * width(), 0);
    for (std::size_t i = 0; i < count; ++i) {
      io(name, std::span(&values[i * width()], outputs), least, kLargest);
    }
  };
  each_row("table.gains", gains, row, kShut);
  each_row("table.counts", counts, row, 0);
  each_row("table.worths", worths, tables.size(), 0);
  each_row("circuit.floors", floors, 1, std::numeric_limits<float>::min());
  each_row("circuit.freedoms", freedoms, 1, 0);
  const auto last_output = static_cast<double>(outputs) - 1;
  each_row("circuit.waited", waited, 1, 0);
  each_row("circuit.irregular", irregular, 1, 0);
  io.size("circuit.patiences", patiences, last_output + 1);
  for (Patience& patience : patiences) {
    io("patience.output", patience.output, 0, last_output);
    io("patience.steps", patience.steps, 1, kMaxSteps);
    io("patience.floor", patience.floor, 0, kLargest);
    io.require(patience.steps == std::floor(patience.steps));
  }
}

template void Circuit::fields(FieldWriter&, std::size_t);
template void Circuit::fields(FieldReader&, std::size_t);

}  // namespace ltddm::timer_net
