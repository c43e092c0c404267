#pragma once

#include <span>
#include <vector>

#include "ltddm/control.hpp"
#include "ltddm/network.hpp"

namespace ltddm {

// Gives a network that has no laws those of `law_of`, for a LawFit to go on from.
void assume_laws(Network& network);

// Fits every law anew to the trials, with the network's rates as they are.
void fit_laws(Network& network, std::span<const Sequence> trials, const Control& control);

// Gathers the latest spans of one circuit's outputs, and then fits their laws.
class LawFit {
 public:
  LawFit(Network& network, std::size_t circuit);

  const ThresholdLaw& of(std::size_t output, bool on) const { return laws_[2 * output + on]; }

  // Notes a span that has ended, or one that was still going on when the data did.
  void ended(std::size_t output, bool on, const Reading& at) { add(2 * output + on, {at, true}); }
  void went_on(std::size_t output, bool on, const Reading& at) {
    add(2 * output + on, {at, false});
  }

  // Fits each law to all the spans that it keeps.
  void refit();

  // For online learning, which leaves a fit due for each law that has a new batch of spans. The
  // result does not depend on how the data was cut into pieces.
  void update();

 private:
  void add(std::size_t index, const ThresholdLaw::Example& example);

  std::span<ThresholdLaw> laws_;
};

}  // namespace ltddm
