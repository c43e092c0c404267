#pragma once

#include "timer_net/fit/columns.hpp"
#include "timer_net/fit/edges.hpp"
#include "timer_net/fit/preferences.hpp"

namespace ltddm::timer_net {

// The tables that a search has taken so far. It keeps the circuit and the regression in step.
class Recruits {
 public:
  Recruits(Circuit& circuit, Regression& regression, Columns& columns, Preferences& preferences,
           const Tuning& tuning)
      : circuit_(circuit),
        regression_(regression),
        columns_(columns),
        preferences_(preferences),
        tuning_(tuning) {}

  std::size_t size() const { return all_.size(); }

  // It rises whenever the gains change.
  std::size_t state() const { return state_; }

  // Whether the circuit and its almanac have room for a table.
  bool has_room(const Candidate& candidate) const;

  // Fits a contender from its totals, and adds it to the circuit. Phases that had no events are
  // closed if they expected so many.
  void take(const Contender& contender, Totals totals, double closing_events);

  // Closes the phases of a timer in which one output never came.
  void close(const Column& column, std::size_t output);

  // Fits each again, beside all the others.
  void refit();

  // The timer whose log gains vary most over the events, among those that have not been given yet.
  const Column* next_strongest(std::size_t first_event);

 private:
  struct Recruit : Candidate {
    std::size_t table;
    Floats taken;  // the share of its best gains that each lane takes
    bool given = false;
  };

  Floats closings(const Candidate& candidate, const Totals& totals, double least) const;
  void add_closings(const Candidate& candidate, Floats gains);
  void join(Recruit& recruit, Fitted rows);
  float* gains_of(const Recruit& recruit) {
    return &circuit_.gains[circuit_.tables[recruit.table].first_row * circuit_.width()];
  }

  Circuit& circuit_;
  Regression& regression_;
  Columns& columns_;
  Preferences& preferences_;
  const Tuning& tuning_;
  std::vector<Recruit> all_;
  std::size_t state_ = 1;
};

}  // namespace ltddm::timer_net
