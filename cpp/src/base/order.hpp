#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>

// Small operations on lists that are in order of size or of age.
namespace ltddm {

// The value that has so many before it in rising order. It moves those in front of it.
auto ranked(auto&& values, std::size_t rank) {
  const auto place = std::begin(values) + static_cast<std::ptrdiff_t>(rank);
  std::nth_element(std::begin(values), place, std::end(values));
  return *place;
}

// The middle value, or the larger of the middle two.
auto upper_median(auto&& values) { return ranked(values, std::size(values) / 2); }

// Sorts a vector, and leaves out what it repeats.
void keep_distinct(auto& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

// Puts an item first, and forgets the last.
void put_first(auto& items, const auto& item) {
  std::shift_right(std::begin(items), std::end(items), 1);
  items[0] = item;
}

}  // namespace ltddm
