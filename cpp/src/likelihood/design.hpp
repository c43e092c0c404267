#pragma once

#include <optional>

#include "candidate.hpp"
#include "solver.hpp"
#include "stops.hpp"

namespace ltddm::likelihood {

// A penalty that only prefers the fewer channels of two fits that are as good.
inline constexpr double kTieBreak = 0.01;

// The channels that a circuit's outputs see over a timeline, from which its problems are made.
// Columns number the inputs, then the complements, then the hidden units, so that these can grow.
class Design {
 public:
  struct Terms {
    bool learn_unfinished;
    bool memorize;  // fit these very spans, and not others like them
    Stops stops;
  };

  // Starts with the gates as its hidden units.
  Design(const Circuit& circuit, const Timeline& line, const Terms& given);

  // Returns the unit's channel.
  std::size_t add(const Candidate& unit);
  std::size_t next_channel() const { return channels_.size(); }
  const Signal& signal(std::size_t channel) const { return channels_[channel].signal; }

  // Two for each output. One with no finished span has nothing to learn.
  std::size_t problems() const { return 2 * shape_.outputs.size(); }
  std::optional<Problem> problem(std::size_t index, std::size_t hidden_units) const;
  Problem problem(std::size_t index, std::size_t hidden_units, std::vector<Row> rows) const;

  // A stopped output may use only what falls silent with it.
  bool ends(const Candidate& unit, const Signal& states) const;
  bool stopped(const Problem& problem) const;

  // With the hidden units so far, and no output rates.
  Circuit circuit() const;
  // Adds a share of the fit's rates to the circuit's.
  void write(const Problem& problem, const Fit& fit, double share, Circuit& circuit) const;

  const Timeline& timeline;
  const Terms& terms;
  const double penalty;  // the fall in loss that a channel must bring
  std::vector<Candidate> hidden;

 private:
  struct Channel {
    Signal signal;
    bool ends;
  };

  bool ends_with_a_stimulus(std::span<const Row> rows) const;
  std::size_t first_hidden() const { return 2 * shape_.inputs() - 1; }

  const Circuit& shape_;
  std::vector<Channel> channels_;
};

}  // namespace ltddm::likelihood
