#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

namespace ltddm {

// Numbered items that are joined into groups, each of which goes by its least item.
class Groups {
 public:
  explicit Groups(std::size_t items) : leaders_(items), sizes_(items, 1) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
  }

  std::size_t leader(std::size_t item) {
    while (leaders_[item] != item) item = leaders_[item] = leaders_[leaders_[item]];
    return item;
  }

  std::size_t size(std::size_t item) { return sizes_[leader(item)]; }

  void join(std::size_t a, std::size_t b) {
    const auto [first, second] = std::minmax({leader(a), leader(b)});
    if (first == second) return;
    leaders_[second] = first;
    sizes_[first] += sizes_[second];
  }

  // Both the groups and their items are in rising order.
  std::vector<std::vector<std::size_t>> members() {
    std::vector<std::vector<std::size_t>> groups(leaders_.size());
    for (std::size_t item = 0; item < groups.size(); ++item) groups[leader(item)].push_back(item);
    std::erase_if(groups, [](const auto& group) { return group.empty(); });
    return groups;
  }

 private:
  std::vector<std::size_t> leaders_, sizes_;
};

}  // namespace ltddm
