#pragma once

#include <cstdint>
#include <stdexcept>
#include <type_traits>

#include "ltddm/forecaster.hpp"
#include "timers/history.hpp"

// Each part of a stream lists its fields once, in `fields(io)`, with the range of each. A Writer or
// a Reader walks that list, so the order of the calls is the saved format.
namespace ltddm::forecast {

using namespace timers;

template <class T>
auto& column(auto& state) {
  if constexpr (std::is_same_v<T, float>) {
    return state.floats;
  } else if constexpr (sizeof(T) <= 2) {
    return state.shorts;
  } else {
    return state.doubles;
  }
}

class Writer {
 public:
  static constexpr bool kReads = false;
  explicit Writer(State& state) : state_(state) {}

  template <class T>
  void operator()(const T& value, double, double) {
    auto& values = column<T>(state_);
    values.push_back(static_cast<std::remove_reference_t<decltype(values[0])>>(value));
  }

  template <class T>
  void operator()(const char*, T&& value, double low, double high) {
    if constexpr (std::ranges::range<T>) {
      for (auto& item : value) (*this)(item, low, high);
    } else {
      (*this)(value, low, high);
    }
  }

  void require(bool) {}

 private:
  State& state_;
};

class Reader {
 public:
  static constexpr bool kReads = true;
  explicit Reader(const State& state) : rest_{state.doubles, state.floats, state.shorts} {}

  template <class T>
  void operator()(T& value, double low, double high) {
    auto& values = column<T>(rest_);
    require(!values.empty() && values[0] >= low && values[0] <= high);
    value = static_cast<T>(values[0]);
    require(static_cast<double>(value) == values[0]);
    values = values.subspan(1);
  }

  template <class T>
  void operator()(const char*, T&& value, double low, double high) {
    if constexpr (std::ranges::range<T>) {
      for (auto& item : value) (*this)(item, low, high);
    } else {
      (*this)(value, low, high);
    }
  }

  void require(bool holds) {
    if (!holds) throw std::invalid_argument("the forecaster's saved state is inconsistent");
  }

  bool done() const {
    return rest_.doubles.empty() && rest_.floats.empty() && rest_.shorts.empty();
  }

 private:
  struct {
    std::span<const double> doubles;
    std::span<const float> floats;
    std::span<const std::uint16_t> shorts;
  } rest_;
};

template <class T>
void each(auto& io, T* values, int count, double low, double high) {
  for (int i = 0; i < count; ++i) io(values[i], low, high);
}

}  // namespace ltddm::forecast
