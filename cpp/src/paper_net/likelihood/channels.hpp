#pragma once

#include <optional>

#include "candidate.hpp"
#include "solver.hpp"
#include "stops.hpp"

namespace ltddm::likelihood {

// All that a circuit's outputs see over a timeline, from which their problems are made.
// Channels are numbered here as inputs, then complements, then hidden units, so that more hidden
// units can be added. `write` puts them back in the circuit's order.
class Channels {
 public:
  // Starts with the gates of the stops as its hidden units.
  Channels(const Circuit& shape, const Timeline& line, bool learn_unfinished, Stops stops = {});

  void add(const Candidate& unit);
  std::size_t size() const { return channels_.size(); }

  // There are two problems for each output: while it is OFF, and while it is ON.
  std::size_t problems() const { return 2 * shape_.outputs.size(); }
  // The problem is unset if it has no finished span, and so nothing to learn.
  std::optional<Problem> problem(std::size_t index) const;
  // The same problem, with other rows.
  Problem problem(std::size_t index, std::vector<Row> rows) const;

  // An output that has stopped for good may use only the channels that fall silent too.
  bool stopped(const Problem& problem) const;
  bool falls_silent(const Candidate& unit, const Signal& states) const;

  // A circuit with the hidden units so far, and no output rates.
  Circuit circuit() const;
  // Adds a share of the fit's rates to the circuit's.
  void write(const Problem& problem, const Fit& fit, double share, Circuit& circuit) const;

  const Timeline& timeline;
  std::vector<Candidate> hidden;

 private:
  struct Channel {
    Signal signal;
    bool falls_silent;  // whether it is OFF for good once the data is over
  };

  std::size_t first_hidden() const { return 2 * shape_.inputs() - 1; }

  const Circuit& shape_;
  const bool learn_unfinished_;
  const Stops stops_;
  std::vector<Channel> channels_;
};

}  // namespace ltddm::likelihood
