#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "base/simd.hpp"

namespace ltddm {

// Which channels are ON, and for how many steps each has been. A unit's accumulators are the
// difference of two such counts.
class ChannelCounts {
 public:
  explicit ChannelCounts(std::size_t channels)
      : on(simd::padded(channels)), count(on.size()), bits_(channels / kWord + 1) {}

  void toggle(std::size_t channel) {
    on[channel] = 1 - on[channel];
    bits_[channel / kWord] ^= std::uint64_t{1} << channel % kWord;
  }

  template <int W>
  void advance(double steps) {
    simd::each<W>(on.size(), [&](std::size_t c, std::size_t) {
      simd::store(&count[c], simd::load<W>(&count[c]) + simd::load<W>(&on[c]) * steps);
    });
  }

  // Visits, in order, those of the first `channels` that are ON.
  template <class Visit>
  void each_on(std::size_t channels, Visit visit) const {
    for (std::size_t first = 0; first < channels; first += kWord) {
      std::uint64_t bits = bits_[first / kWord];
      if (channels - first < kWord) bits &= (std::uint64_t{1} << (channels - first)) - 1;
      for (; bits; bits &= bits - 1) visit(first + std::countr_zero(bits));
    }
  }

  simd::Buffer on, count;

 private:
  static constexpr std::size_t kWord = 64;
  std::vector<std::uint64_t>
      bits_;  // `on` again, so that the channels which are OFF can be skipped
};

}  // namespace ltddm
