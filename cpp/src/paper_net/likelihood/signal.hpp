#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "ltddm/sequence.hpp"

namespace ltddm::likelihood {

// How many of the rising items are below a value. Unlike std::lower_bound it has no branch that
// depends on them, which makes it several times as fast for values that are drawn at random.
template <class Item, class Key = std::identity>
std::size_t count_below(const std::vector<Item>& items, auto value, Key key = {}) {
  std::size_t first = 0;
  for (std::size_t left = items.size(); left > 1; left -= left / 2) {
    first += (std::invoke(key, items[first + left / 2 - 1]) < value) * (left / 2);
  }
  return first + (!items.empty() && std::invoke(key, items[first]) < value);
}

// One channel, as units see it: ON after its first edge, up to and including its second, and so on.
class Signal {
  struct Edge {
    Step step, count;  // the count is of the ON steps up to and including the step
  };

 public:
  static constexpr Step kBeyond = 4 * kMaxSteps;

  void clear() { edges_.assign(1, {kBeyond, kBeyond}); }

  // Edges are added in order, and there must be an even number in the end.
  void add(Step step) {
    const std::size_t i = size();
    const Step count = i == 0 ? 0 : edges_[i - 1].count + (i % 2) * (step - edges_[i - 1].step);
    edges_.back() = {step, count};
    edges_.push_back({kBeyond, kBeyond});
  }

  std::size_t size() const { return edges_.size() - 1; }
  Step edge(std::size_t i) const { return edges_[i].step; }

  // Reads a signal at steps that never go back.
  class Cursor {
   public:
    explicit Cursor(const Signal& signal, std::size_t passed = 0)
        : edges_(signal.edges_.data()), passed_(passed) {}

    // The ON steps up to and including `step`.
    Step count(Step step) {
      while (edges_[passed_].step < step) ++passed_;
      const Edge& next = edges_[passed_];
      return on() ? next.count - (next.step - step) : passed_ > 0 ? edges_[passed_ - 1].count : 0;
    }

    // At the step that was last counted.
    bool on() const { return passed_ % 2; }

    // The step at which the count reaches a larger value, or kBeyond.
    Step reach(Step count) const {
      std::size_t i = passed_;
      while (edges_[i].count < count) ++i;
      return edges_[i].step == kBeyond ? kBeyond : edges_[i].step - (edges_[i].count - count);
    }

   private:
    const Edge* edges_;
    std::size_t passed_;
  };

  Cursor at(Step step) const { return Cursor(*this, count_below(edges_, step, &Edge::step)); }

  // The ON steps after one step, up to and including another.
  Step count(Step after, Step through) const {
    return at(through).count(through) - at(after).count(after);
  }

 private:
  std::vector<Edge> edges_{{kBeyond, kBeyond}};  // the last is a sentinel
};

}  // namespace ltddm::likelihood
