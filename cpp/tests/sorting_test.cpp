#include "ltddm/sorting.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <vector>

#include "check.hpp"

namespace {

using namespace ltddm::sorting;
using Ints = std::vector<std::int64_t>;
using States = std::vector<std::int8_t>;
using Doubles = std::vector<double>;

// Beside a stable sort of the rows, and a plain walk through each column of each lane.
void changes_are_those_of_each_stream(std::int64_t spread, bool shuffled) {
  constexpr int kRows = 500, kColumns = 2;
  std::mt19937 random(1);
  Ints lanes, times, rows(kRows);
  States states;
  for (int i = 0; i < kRows; ++i) {
    lanes.push_back(static_cast<std::int64_t>(random() % 7) * spread);
    times.push_back(static_cast<std::int64_t>(shuffled ? random() % 40 : i / 9) - 20);
    for (int k = 0; k < kColumns; ++k) states.push_back(States{-1, kOn, 2, 3}[random() % 4]);
  }
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, {}, [&](auto i) { return std::pair(lanes[i], times[i]); });
  std::map<std::int64_t, std::int64_t> expected, found;
  for (int k = 0; k < kColumns; ++k) {
    std::map<std::int64_t, std::int64_t> rise;  // of each lane that is ON
    for (const auto row : rows) {
      const auto cell = row * kColumns + k;
      if (states[cell] == kOn && rise.emplace(lanes[row], cell).second) expected[cell] = -1;
      if (states[cell] <= kOn) continue;
      if (const auto open = rise.extract(lanes[row])) expected[open.mapped()] = cell;
    }
  }
  const auto all = changes<std::int64_t>(lanes, times, states);
  for (std::size_t k = 0; k < all.rises.size(); ++k) found[all.rises[k]] = all.falls[k];
  CHECK(found == expected && all.firsts.size() == 7 * kColumns);
}

void a_stream_has_a_first_and_a_last_cell() {
  const auto found =
      changes<double>(Ints{0, 0, 0, 0, 0, 1, 1, 0}, Doubles(8), States{2, 1, 1, 2, 1, 0, 0, -1});
  CHECK(found.rises == Ints{1, 4, 5, 6} && found.falls == Ints{3, -1, 5, 6});
  CHECK(found.firsts == Ints{0, 5} && found.lasts == Ints{4, 6} && found.repeats == 1);
}

void spans_that_touch_are_one(const Ints& on, const Ints& off) {
  Ints lanes(5), starts(5), ends(5);
  const auto count = merge<std::int64_t>(Ints{1, 0, 0, 0, 0}, on, off, {lanes, starts, ends});
  for (auto* column : {&lanes, &starts, &ends}) column->resize(count);
  CHECK(lanes == Ints{0, 0, 1} && starts == Ints{1, 7, 5} && ends == Ints{6, 8, 6});
}

void gaps_are_within_lanes(const Doubles& times) {
  Doubles waits(5);
  waits.resize(gaps(Ints{0, 1, 0, 0, 1}, times, 0.5, waits));
  CHECK(waits == Doubles{7.75, 3});
}

}  // namespace

int main() {
  for (const std::int64_t spread : Ints{1, 1'000'000'000'000}) {
    for (const bool shuffled : {false, true}) changes_are_those_of_each_stream(spread, shuffled);
  }
  a_stream_has_a_first_and_a_last_cell();
  spans_that_touch_are_one({5, 4, 1, 2, 7}, {6, 6, 4, 3, 8});
  spans_that_touch_are_one({5, 1, 2, 4, 7}, {6, 4, 3, 6, 8});
  gaps_are_within_lanes({9, 2, 1, 1.25, 5});
  gaps_are_within_lanes({1, 2, 1.25, 9, 5});
  CHECK(gaps({}, {}, 0, {}) == 0);
  CHECK_THROWS(changes<double>(Ints{0}, Doubles{1, 2}, States{1}));
  CHECK_THROWS(changes<double>(Ints{-1}, Doubles{1}, States{1}));
  CHECK_THROWS(changes<double>(Ints{0, 0}, Doubles{1, 2}, States{1}));
}
