#pragma once

#include "recruit/data.hpp"

namespace ltddm::gains {

// The pairs of a trained circuit's outputs that switch in one step more often than their drifts
// explain. Without them, a played future would part what the data always has together, and would
// soon be in a state that the gains know nothing of.
std::vector<Tie> find_ties(const Circuit& circuit, const Data& data);

}  // namespace ltddm::gains
