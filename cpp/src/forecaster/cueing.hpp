#pragma once

#include <optional>
#include <span>
#include <vector>

#include "forecaster/series.hpp"

namespace ltddm::forecast {

// What a network knows of one stream: when it will first fire, and which events cue it.
//
// The delays after each cue are a series like any other. It begins with delays that the network
// gives, and goes on with real ones. A cued stream is due only once a cue has come.
class Cueing {
 public:
  Cueing() = default;
  Cueing(const Forecast& first, double second, bool itself)
      : first_(first), second_(second), itself_(itself) {}

  // A stream that nothing cues has its own last event as its one cue, until it has warmed up.
  bool itself() const { return itself_; }
  std::size_t cues() const { return delays_.size(); }
  void add_cue(std::span<const double> delays, const Settings& settings);

  // One of its cues has come, or one of its own events.
  void cue(std::size_t which, double time, const Settings& settings);
  void answer(double time, const Settings& settings);
  void look_ahead(const Settings& settings);

  // Whether the network's forecast stands in for the stream's own.
  bool speaks() const { return waiting() || !answered_; }

  // `own` is what the stream's own timers say.
  std::optional<Forecast> forecast(std::optional<Forecast> own) const;

  void fields(auto& io) {
    for (double* time : {&first_.time, &first_.earliest, &first_.latest, &first_.deadline}) {
      io("cueing.first", *time, -kLargestTime, intervals::kNever);
    }
    io.require(first_.earliest <= first_.time && first_.time <= first_.latest);
    io.size("cueing.cues", delays_, kMostCues);
    for (Series& series : delays_) series.fields(io);
    io("cueing.which", which_, -1, static_cast<double>(cues()) - 1);
    io("cueing.since", since_, -kLargestTime, kLargestTime);
    io("cueing.second", second_, 0, kLargestTime);
    io("cueing.itself", itself_, 0, cues() == 1 ? 1 : 0);
    io("cueing.answered", answered_, 0, 1);
    io("cueing.obeys", obeys_, 0, 1);
  }

 private:
  static constexpr double kMostCues = 1 << 12;

  bool waiting() const { return which_ >= 0; }
  Guess learn(Series& series, double delay, const Settings& settings) const;
  Guess guess(Series& series, const Settings& settings) const;

  Forecast first_{};  // from where the network's training ended
  std::vector<Series> delays_;
  int which_ = -1;     // the cue that has yet to be answered,
  double since_ = 0;   // and when it came
  double second_ = 0;  // as in Moment
  bool itself_ = false, answered_ = false;
  bool obeys_ = true;  // whether its last event followed a cue

  Forecast next_{};  // which follows from the rest
};

}  // namespace ltddm::forecast
