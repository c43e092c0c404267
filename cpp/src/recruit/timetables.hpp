#pragma once

#include "recruit/survey.hpp"

namespace ltddm::gains {

// For each output, the wall clock that it keeps to: kTimeOfDay, kTimeOfHour, or else kNothing. It
// does if it starts within narrow windows of that clock, and the time since no event says more.
// Decoys cannot show this, since they are too few to tell a sharp timer from a sharper one.
std::vector<Reads> find_timetables(const Circuit& circuit, std::span<const Timer> dials,
                                   const Sample& sample, const Survey& survey);

}  // namespace ltddm::gains
