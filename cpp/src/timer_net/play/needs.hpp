#pragma once

#include "timer_net/play/ensemble.hpp"

namespace ltddm::timer_net {

// Which streams must be played for the sake of others.
class Needs {
 public:
  explicit Needs(const Network& network)
      : network_(network), seats_(seats_of(network)), marked_(network.streams) {}

  const Seat& seat(std::size_t stream) const { return seats_[stream]; }

  // The output at which a stream leaves a state.
  int output(std::size_t stream, bool on) const {
    const auto [circuit, start] = seats_[stream];
    return on ? network_.circuits[circuit]->marks[start].partner : start;
  }

  // The other streams whose events can change the hazard of one.
  const std::vector<int>& cues(std::size_t stream) const {
    return network_.circuits[seats_[stream].circuit]->cues[seats_[stream].start];
  }

  // Begins again, with no stream needed.
  void clear() {
    for (const std::int64_t stream : found_) marked_[stream] = false;
    found_.clear();
  }

  // These streams are needed, and so are their cues, and the cues of those.
  void add(std::span<const std::int64_t> streams) {
    std::size_t next = found_.size();
    for (const std::int64_t stream : streams) mark(stream);
    for (; next < found_.size() && found_.size() < marked_.size(); ++next) {
      for (const int cue : cues(found_[next])) mark(cue);
    }
  }

  bool has(std::size_t stream) const { return marked_[stream]; }
  const std::vector<std::int64_t>& all() const { return found_; }

 private:
  void mark(std::int64_t stream) {
    if (!std::exchange(marked_[stream], true)) found_.push_back(stream);
  }

  const Network& network_;
  std::vector<Seat> seats_;
  std::vector<char> marked_;
  std::vector<std::int64_t> found_;
};

}  // namespace ltddm::timer_net
