#pragma once

#include <optional>

#include "recruit/survey.hpp"

namespace ltddm::gains {

// For each output, the wall clock that it keeps to: kTimeOfDay, kTimeOfHour, or else kNothing. It
// does if it starts within narrow windows of that clock, and the time since no event says more.
// Decoys cannot show this, since they are too few to tell a sharp timer from a sharper one.
std::vector<Reads> find_timetables(const Circuit& circuit, std::span<const Timer> dials,
                                   const Sample& sample, const Survey& survey);

// A timer that tells only whether an output on a timetable is still resting from its last start.
// An instant comes once in a window, and a job that runs on every tenth day lets nine go by.
std::optional<Timer> find_rest(const Circuit& circuit, std::span<const Timer> dials,
                               const Sample& sample, const Survey& survey, std::size_t output,
                               Reads wall);

}  // namespace ltddm::gains
