#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ltddm/timer_net.hpp"

// What a network of hidden timers has learned, in a form that can be shown.
namespace ltddm::timer_net {

using Switch = std::pair<int, bool>;  // a source, and whether it turns OFF

// A hidden timer: what it reads, and the readings at which its phase changes. An infinite last edge
// sets apart the phase in which there is no reading yet.
struct TimerView {
  std::string_view reads;  // the name of its kind
  Words words;
  Unit unit;
  int of;
  double period;  // of a cycle or a delay, in steps, or what a total usually comes to
  double offset;
  bool given;                   // whether it reads a feature, a known value or the holidays
  bool on_wall;                 // whether it reads the calendar, or what is known ahead
  std::vector<Switch> marks{};  // those that it reads, or the one for each phase
  Switch wait{};                // with which the wait for the mark `of` begins
  // Of a total: whether each of `marks` is counted or timed, and its weight. One more is time
  // itself.
  std::vector<std::pair<bool, double>> terms{};
  std::vector<double> edges{};
};

// How one hidden unit, which is a timer or a pair of them, drives one kind of switch.
struct Effect {
  std::size_t unit;
  std::int64_t stream;
  bool on;          // the state that the switch leaves
  double worth;     // the evidence for which it was recruited, in nats for each event
  double strength;  // about how many nats for each event would be lost without it
  TimerView along, across;
  // For each phase of `along`, within each of `across`: the factor on the drift, and the number of
  // training events.
  std::vector<double> gains, events;
};

std::vector<Effect> effects(const Network& network);

// Some ranges of a timer's readings. Each runs from the least to the greatest reading that an event
// had in it. One that goes through midnight has the greater first. A time since a cue is the true
// delay, also for a stimulus.
struct Condition {
  TimerView timer;
  std::vector<std::pair<double, double>> ranges;
  double below, above;  // the shares of the exposure with readings under and over them all
};

// Conditions under which a switch comes far more often than otherwise, on the data that the network
// remembers. Exposure is the time in which the switch could have come.
struct Finding {
  std::vector<Condition> conditions;
  double share;     // of the events, that met them all
  double exposure;  // the share of it that did, by Monte Carlo
  // The share of the occasions that had such an event. Those are the cue's events, or the days or
  // hours of a timetable.
  std::optional<double> kept{};
};

// The remembered events in each phase of a timer, and the steps of exposure, by Monte Carlo.
struct Rates {
  TimerView timer;
  std::vector<double> events, exposures;
};

// What can be said of one kind of switch of one stream.
struct Account {
  Switch output;
  double events, exposure;          // that the network remembers. The second is in steps
  bool forgot;                      // whether it was trained on clearly more
  std::vector<Finding> findings{};  // the most telling first
  double nats = 0;                  // for each event, that the first of those saves
  std::vector<int> excluded_by{};   // the streams that hold it shut while they are ON
  std::vector<Rates> known{};       // by each known value that drives it, and by the holidays
};

// One for each output. No finding is about a timer that is `given`.
std::vector<Account> accounts(const Network& network);

}  // namespace ltddm::timer_net
