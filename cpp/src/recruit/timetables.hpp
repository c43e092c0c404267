#pragma once

#include "recruit/survey.hpp"

namespace ltddm::gains {

// For each output, whether it runs to a timetable: it starts within narrow times of day, and the
// time since no event says much more. Decoys cannot show this, since they are too few to tell a
// sharp timer from a sharper one.
std::vector<bool> find_timetables(const Circuit& circuit, std::span<const Timer> dials,
                                  const Sample& sample, const Survey& survey);

}  // namespace ltddm::gains
