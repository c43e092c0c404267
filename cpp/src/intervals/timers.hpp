#pragma once

#include <algorithm>

#include "base/project.hpp"
#include "intervals/history.hpp"
#include "intervals/window.hpp"

// Every timer has one shape. `next<W>(history)` learns the interval that has just joined the
// history and proposes the one to come, and `fields(io, history)` lists what it saves.
namespace ltddm::intervals {

// Proposes the last interval again.
struct Last {
  template <int W>
  float next(const History& history) {
    return history.gaps[0];
  }

  void fields(auto&, const History&) {}
};

// The paper's unit with a bias as its only stimulus: its accumulator is the time that has passed.
struct Tddm {
  // It averages this many first intervals equally, and then learns at one over this rate.
  static constexpr int kMemory = 10;
  double rate = 1;

  template <int W>
  float next(const History& history) {
    const double passed = history.gaps[0];
    const double learning_rate = 1. / std::min(history.size(), kMemory);
    rate = project(rate, passed, rate * passed - 1, passed * passed, learning_rate);
    return static_cast<float>(1 / rate);
  }

  void fields(auto& io, const History&) { io("tddm.rate", rate, kTinyRate, 2 / kShortest); }
};

// Proposes the median of the last kSpan intervals.
template <int kSpan>
struct Median {
  Window<kSpan> window;

  template <int W>
  float next(const History& history) {
    const float leaving = history.count > kSpan ? history.gaps[kSpan] : window.kNone;
    window.template replace<W>(leaving, history.gaps[0]);
    return window.median(std::min(history.size(), kSpan));
  }

  template <class Io>
  void fields(Io&, const History& history) {
    if constexpr (Io::kReads) window.assign(history.gaps, std::min(history.size(), kSpan));
  }
};

// For events that keep to a beat, though some are late and some beats are skipped. Each of the
// last five events says where the next beat falls, and their median is mostly believed.
struct Metronome {
  static constexpr int kSpan = 31;
  static constexpr int kWitnesses = 4;     // the earlier events that say where the beat falls
  static constexpr float kBelief = 0.7f;   // the share of the last event's lateness that is made up
  static constexpr float kLeaning = 0.1f;  // so 1.55 beats are one late beat, not two early ones
  Median<kSpan> usual;
  float beats[kSpan + 1] = {};  // the intervals, each divided by the beats that it covers
  Window<kSpan> window;

  template <int W>
  float next(const History& history) {
    const float gap = history.gaps[0];
    const float beat = gap / std::max(1.f, whole(gap / usual.next<W>(history) - kLeaning));
    push_front<W, kSpan + 1>(beats, beat);
    window.replace<W>(history.count > kSpan ? beats[kSpan] : window.kNone, beat);
    const float period = window.median(std::min(history.size(), kSpan));

    float late[kWitnesses], since = 0;  // in beats, by the reckoning of each earlier event
    for (int i = 0; i < kWitnesses; ++i) late[i] = since += history.gaps[i];
    for (float& phase : late) phase = phase / period - whole(phase / period);
    // The median of these four and of zero, which is the last event's own reckoning.
    const float low = std::max(std::min(late[0], late[1]), std::min(late[2], late[3]));
    const float high = std::min(std::max(late[0], late[1]), std::max(late[2], late[3]));
    return period * (1 - kBelief * middle(low, high, 0));
  }

  template <class Io>
  void fields(Io& io, const History& history) {
    const int count = std::min(history.size(), kSpan);
    usual.fields(io, history);
    io("metronome.beats", std::span(beats, count), kShortest / 4, kLongest);
    if constexpr (Io::kReads) window.assign(beats, count);
  }
};

}  // namespace ltddm::intervals
