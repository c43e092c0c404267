#pragma once

#include <span>
#include <utility>
#include <vector>

#include "timer_net/explain/readings.hpp"

namespace ltddm::timer_net {

inline constexpr double kConvincingNats = 8;  // in all, which chance would not give

using Ranges = std::vector<std::pair<double, double>>;

// Readings lie on a line, or go round as a time of day does, or name things that have no order. A
// range that goes through the end of a circle has its greater reading first.
enum class Order { kLine, kCircle, kNone };

bool holds(const Ranges& ranges, double value);

// The part of an output's events, and of its exposure, that meets some conditions.
struct Region {
  // It begins as the whole.
  Region(const Readings& readings, int output);

  // Those of its readings of a timer at which the output's rate is high, where one rate inside and
  // one outside fit best. They are none unless that is convincing, with the events counting as only
  // `independent` pieces of evidence.
  Ranges dense(int timer, double independent, Order order) const;

  Region within(int timer, const Ranges& ranges) const;

  // The shares of its exposure with a reading under and over all these.
  std::pair<double, double> beyond(int timer, const Ranges& ranges) const;

  // Of the whole: its events, its exposure, and the nats for each event that it saves to know it.
  double share() const;
  double exposure() const;
  double nats() const;

  const Readings* readings;
  const Readings::Output* whole;
  std::vector<int> events;
  std::vector<float> weights;
};

// The nats for each event that it saves to know which of some regions of one output a moment is in.
double joint_nats(std::span<const Region* const> regions);

}  // namespace ltddm::timer_net
