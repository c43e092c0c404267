#pragma once

#include <cstdint>
#include <vector>

#include "solver.hpp"

namespace ltddm::likelihood {

// A candidate that promises a problem less than this is of no use to it.
inline constexpr double kLeastGain = kLeastPromise * kTieBreak;

// Adds up what candidates promise to several problems. Most problems have too few rows to fill the
// SIMD lanes, so for those it weighs a tray of eight candidates at once, one in each lane.
class Screen {
 public:
  static constexpr std::size_t kLanes = simd::kWidest;

  // A problem that is not yet exact.
  struct Open {
    const Problem* problem;
    const Surface* surface;
    bool stopped;  // whether it may use only candidates that fall silent
  };

  // The candidates that are weighed together. Each thread needs its own.
  struct Tray {
    // For each of the screen's steps and then each lane: the ON steps so far, and the state.
    simd::Buffer counts, states;
    simd::Buffer falls_silent, promises;  // for each lane
    simd::Buffer cross;                   // scratch space for a Tangent
    Column column;                        // scratch space for the long problems
  };

  explicit Screen(const std::vector<Open>& open);

  Tray tray() const;
  // Puts a candidate in a lane of the tray, and adds up its promises to the long problems.
  void place(Tray& tray, std::size_t lane, const Signal& states, bool falls_silent) const;
  // Adds the promises to the short problems, for all lanes at once.
  void weigh(Tray& tray) const;

 private:
  struct Bounds {
    std::uint32_t begin, end;  // of a row, as indices into `steps_`
  };

  template <int W>
  [[gnu::always_inline]] inline simd::Lanes<W> promise(std::size_t index, Tray& tray,
                                                       std::size_t lane) const;

  std::vector<Open> short_, long_;
  std::vector<Step> steps_;                  // at which a row of a short problem begins or ends
  std::vector<std::vector<Bounds>> bounds_;  // for each short problem
  std::size_t widest_fit_ = 0;
};

}  // namespace ltddm::likelihood
