#pragma once

#include <optional>

#include "timer_net/fit/survey.hpp"

namespace ltddm::timer_net {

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

// The timers for a stream that keeps hours, as a machine that works in shifts does. Its own rhythm
// says nothing of when it resumes. Those few starts are lost among the many in phases that suit
// them all, and too few decoys fall in a long rest to show what is missing.
struct Openings {
  Timer resting;      // whether it has been silent for far longer than usual
  Timer time_of_day;  // with phases that suit the starts which end such a rest
  Timer days;         // with a phase for each run of weekdays that have those starts, or lack them
};

std::optional<Openings> find_openings(const Circuit& circuit, std::span<const Timer> dials,
                                      const Sample& sample, const Survey& survey,
                                      std::size_t output);

}  // namespace ltddm::timer_net
