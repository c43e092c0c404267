#include "ltddm/sorting.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "check.hpp"

namespace {

using namespace ltddm::sorting;
using Ints = std::vector<std::int64_t>;

void order_is_that_of_a_stable_sort(std::int64_t spread) {
  std::mt19937 random(1);
  Ints lanes, times, expected(500);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    lanes.push_back(static_cast<std::int64_t>(random() % 7) * spread);
    times.push_back(static_cast<std::int64_t>(random() % 40) - 20);
  }
  std::iota(expected.begin(), expected.end(), 0);
  std::ranges::stable_sort(expected, {}, [&](auto i) { return std::pair(lanes[i], times[i]); });
  CHECK(order<std::int64_t>(lanes, times) == expected);
}

void spans_that_touch_are_one(std::int64_t far) {
  const Ints lanes{far, 0, 0, 0, 0}, on{5, 4, 1, 2, 7}, off{6, 6, 4, 3, 8};
  const auto spans = merge<std::int64_t>(lanes, on, off);
  CHECK(spans.lanes == Ints{0, 0, far} && spans.on == Ints{1, 7, 5} && spans.off == Ints{6, 8, 6});
}

}  // namespace

int main() {
  for (const std::int64_t spread : Ints{1, 1'000'000'000'000}) {
    order_is_that_of_a_stable_sort(spread);
    spans_that_touch_are_one(spread);
  }
  const std::vector<double> times{9, 2, 1, 1.25, 5};
  CHECK(gaps(Ints{0, 1, 0, 0, 1}, times, 0.5) == std::vector<double>{7.75, 3});
  CHECK(order<double>({}, {}).empty());
  CHECK_THROWS(order<double>(Ints{0}, times));
  CHECK_THROWS(order<double>(Ints{0, 0, -1, 0, 0}, times));
}
