#pragma once

#include <cstdint>
#include <vector>

#include "ltddm/sequence.hpp"

// What follows once a threshold has a law F: the chance of a switch by step t is F(evidence at t).
// Both networks answer in these terms. Steps count from the first of the sequence that was given.
namespace ltddm {

// One switch of the data, as it looked from the steps before it.
struct Surprise {
  std::int64_t stream;
  bool on;          // the state during the span that the switch ends
  double step;      // of the switch
  double nats;      // minus the log probability of the whole span: of its waiting, and of its end
  double quantile;  // F halfway through the step of the switch: near 0 is early, near 1 is late
};

struct Assessment {
  double log_likelihood = 0;       // of all that follows a fresh sequence's first step
  std::vector<Surprise> switches;  // in order of step, and then of stream
  std::vector<Surprise> open;      // each stream's span that is still open at the last step
};

struct Questions {
  std::vector<Step> at;        // rising, and within the sequence; only events up to each are used
  double within = 0;           // the steps after `at` that `chance` covers
  double horizon = kMaxSteps;  // a time more than this many steps after `at` is never
  double coverage = 0.9;
  // What is asked about: for each, the first of some streams. With none, each stream is a target.
  std::vector<std::vector<std::int64_t>> targets{};
  // For a Model: if it is not 0, each trial has so many of `at` to itself, in turn.
  std::size_t each = 0;
};

// The next switch of one kind in one target, seen from one moment. Never is infinity.
struct Outlook {
  std::int64_t moment;                 // an index into `Questions::at`
  std::int64_t stream;                 // the target's number
  bool on;                             // the state that the switch leaves
  double predicted, earliest, latest;  // the median step, and the band around it
  double chance;                       // that it comes within `Questions::within`
  double next;                         // that it is the next switch of any stream
};

// The events of one target that start within `Questions::within` of one moment.
struct Count {
  std::int64_t moment, stream;  // as in an Outlook
  double expected, low, high;
};

// A trial as a whole, seen from one moment.
struct Prospect {
  std::int64_t moment;
  double ended;  // the probability that nothing more will come
  // The likeliest stream to switch next, and the median step of that, given that some does.
  std::int64_t next_stream;
  double next_step;
  double chance;                  // of any switch within `Questions::within`
  double remaining, least, most;  // the steps to its last event: their median, and their band
};

}  // namespace ltddm
