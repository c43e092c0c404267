#pragma once

#include <vector>

#include "ltddm/run.hpp"
#include "runner.hpp"
#include "span_law.hpp"

namespace ltddm {

// Outputs that switch by themselves, each when its span comes to its ending.
class Player : public Runner {
 public:
  explicit Player(const Passage& passage);

  Playback playback;

 protected:
  // The ending of the span that an output has just begun.
  virtual Ending next_ending(std::size_t output) = 0;

  // Sets the ending of the span that an output is in.
  void aim(std::size_t output, Ending ending);

  void hidden_switched(std::size_t unit) override;
  void finish() override;

  std::vector<double> deadlines;  // the step at which each output switches, whatever its evidence

 private:
  void crossed(std::size_t output) final;
  void switched(std::size_t output) final;
  void woke() final;
};

}  // namespace ltddm
