#pragma once

#include <memory>

#include "timer_net/fit/sample.hpp"

namespace ltddm::timer_net {

// Where a dial is in a list, or else the list's size.
inline std::size_t index_of(std::span<const Timer> dials, Dial dial) {
  return std::ranges::find(dials, dial, &Timer::dial) - dials.begin();
}

// What each of some dials reads at each moment of a sample.
class Survey {
 public:
  Survey(const Circuit& circuit, std::span<const Timer> dials, const Data& data,
         const Sample& sample, const Control& control);

  // The last reading is repeated to fill a register.
  std::span<const float> readings(std::size_t dial) const {
    return {&readings_[dial * stride_], size_};
  }

  // About what a step adds to a dial's reading, which for a level is 0.
  float grain(std::size_t dial) const { return grains_[dial]; }

 private:
  std::size_t size_, stride_;
  std::unique_ptr<float[]> readings_;  // too many to fill with zeros first
  std::vector<float> grains_;
};

}  // namespace ltddm::timer_net
