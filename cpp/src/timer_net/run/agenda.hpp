#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "timer_net/timers/dial.hpp"

namespace ltddm::timer_net {

// The step at which each of some items is next due, and which is first. It is a tournament tree,
// which has no branches to mispredict, of whole numbers that hold both a step and an item.
class Agenda {
 public:
  using Entry = std::uint64_t;
  static constexpr std::size_t kMostItems = 1 << 10;

  // A step is a whole number that is not negative, or never.
  static Entry entry(double step, std::size_t item) {
    const auto whole = static_cast<std::int64_t>(step < kLast ? step : kLast);
    return static_cast<Entry>(whole) * kMostItems + item;
  }
  static std::size_t item_of(Entry entry) { return entry % kMostItems; }
  static double step_of(Entry entry) {
    const auto step = static_cast<double>(static_cast<std::int64_t>(entry / kMostItems));
    return step < kLast ? step : kNever;
  }

  explicit Agenda(std::size_t items)
      : leaves_(std::bit_ceil(items)), nodes_(2 * leaves_, entry(kNever, 0)) {}

  Entry first() const { return nodes_[1]; }
  bool holds(Entry entry) const { return nodes_[leaves_ + item_of(entry)] == entry; }

  // Takes the place of its item's entry, and returns the first.
  Entry replace(Entry entry) {
    Entry* nodes = nodes_.data();
    std::size_t node = leaves_ + item_of(entry);
    for (std::size_t level = leaves_; level > 1; level /= 2, node /= 2) {
      nodes[node] = entry;
      entry = std::min(entry, nodes[node ^ 1]);
    }
    return nodes[1] = entry;
  }

 private:
  static constexpr double kLast = 0x1p53;  // which stands for never

  std::size_t leaves_;
  std::vector<Entry> nodes_;  // the root is 1, and the children of n are 2n and 2n + 1
};

}  // namespace ltddm::timer_net
