#include "ltddm/sorting.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "check.hpp"

namespace {

using namespace ltddm::sorting;
using Ints = std::vector<std::int64_t>;
using Doubles = std::vector<double>;

void order_is_that_of_a_stable_sort(std::int64_t spread, bool shuffled) {
  std::mt19937 random(1);
  Ints lanes, times, expected(500), found(500);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    lanes.push_back(static_cast<std::int64_t>(random() % 7) * spread);
    times.push_back(static_cast<std::int64_t>(shuffled ? random() % 40 : i / 9) - 20);
  }
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::stable_sort(expected, {}, [&](auto i) { return std::pair(lanes[i], times[i]); });
  order<std::int64_t>(lanes, times, found);
  CHECK(found == expected);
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
    for (const bool shuffled : {false, true}) order_is_that_of_a_stable_sort(spread, shuffled);
  }
  spans_that_touch_are_one({5, 4, 1, 2, 7}, {6, 6, 4, 3, 8});
  spans_that_touch_are_one({5, 1, 2, 4, 7}, {6, 4, 3, 6, 8});
  gaps_are_within_lanes({9, 2, 1, 1.25, 5});
  gaps_are_within_lanes({1, 2, 1.25, 9, 5});
  CHECK(gaps({}, {}, 0, {}) == 0);
  Ints room(1);
  CHECK_THROWS(order<double>(Ints{0}, Doubles{1, 2}, room));
  CHECK_THROWS(order<double>(Ints{-1}, Doubles{1}, room));
}
