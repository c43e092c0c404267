#pragma once

#include <vector>

#include "timer_net/fit/regression.hpp"

namespace ltddm::timer_net {

// What the search believes before it sees the evidence. A toll is the log of the odds against a
// table's driving an output. A favour decides among tables that explain the same thing, for the one
// that will hold up best on other data and is easiest to read.
class Preferences {
 public:
  static constexpr float kBarred = std::numeric_limits<float>::max();  // as a toll

  // `timetables` are those that `find_timetables` gave.
  Preferences(const Circuit& circuit, const Sample& sample, std::vector<Reads> timetables);

  // A row: what each output, and the gains in common, must pay.
  Floats tolls(const Candidate& candidate) const;

  // The rank of a candidate that has been weighed. It is worth recruiting if this is positive.
  double merit(const Candidate& candidate, double evidence) const;

  // The share of its gains that a recruit leaves unexplained for now, for an output.
  float left(const Candidate& candidate, std::size_t output) const;

  // Whether an output runs to a timetable that no timer has yet been fitted to.
  bool awaits_timetable(std::size_t output) const { return has_timetable(output) && first_round_; }

  // Whether it is time to see if an output with no timetable keeps hours.
  bool awaits_openings(std::size_t output) const { return !has_timetable(output) && first_round_; }

  // Must be called when the circuit has gained a table.
  void update();

  Reads timetable(std::size_t output) const { return timetables_[output]; }
  double events(std::size_t output) const { return events_[output]; }

 private:
  bool has_timetable(std::size_t output) const { return timetable(output) != Reads::kNothing; }

  // Whether a dial reads another source than an output's own.
  bool is_foreign(Dial dial, std::size_t output) const;
  bool is_own_clock(const Timer& timer, std::size_t output) const;
  bool rivals_pace(const Timer& timer, std::size_t output) const;
  bool is_barred(const Timer& timer, std::size_t output) const;
  double toll(Dial along, Dial across, std::size_t output) const;

  const Circuit& circuit_;
  std::vector<double> events_;  // of each output in the sample
  double all_events_;
  bool first_round_;
  std::vector<Reads> timetables_;
  // Whether no other source drives an output, and its own pace is worth most to it.
  std::vector<bool> paced_;
};

}  // namespace ltddm::timer_net
