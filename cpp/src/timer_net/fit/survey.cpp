#include "timer_net/fit/survey.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace ltddm::timer_net {
namespace {

// All dials as a memory takes in events. Only those whose readings have lapsed are read again.
class Panel {
 public:
  Panel(const Circuit& circuit, std::span<const Timer> dials)
      : scales(dials.size()),
        reads(dials.size()),
        dials_(dials),
        affected_(affected_by_marks(circuit.marks, dials)),
        origins_(dials.size()),
        speeds_(dials.size()),
        untils_(dials.size()) {}

  void lapse_all() { std::ranges::fill(untils_, until_ = -1); }

  void lapse(int mark) {
    for (const int dial : affected_[mark]) untils_[dial] = until_ = -1;
  }

  // Writes every dial's reading at a step.
  void read(const Memory& memory, double step, float* to) {
    if (step >= until_) renew(memory, step);
    simd::dispatch([&]<int>() {
      for (std::size_t i = 0; i < dials_.size(); ++i) {
        const double origin = origins_[i], clock = (step - origin) * speeds_[i];
        to[i] = static_cast<float>(speeds_[i] > 0 ? clock : origin);
      }
    });
  }

  std::vector<double> scales,
      reads;  // for each dial: the sum of a clock's scales, and their number

 private:
  void renew(const Memory& memory, double step) {
    double soonest = kNever;
    for (std::size_t i = 0; i < dials_.size(); ++i) {
      if (step >= untils_[i]) {
        const auto [origin, scale, until] = memory.read(dials_[i].dial, step);
        origins_[i] = origin;
        speeds_[i] = scale > 0 ? 1 / scale : 0;
        untils_[i] = until;
        scales[i] += scale;
        reads[i] += scale > 0;
      }
      soonest = std::min(soonest, untils_[i]);
    }
    until_ = soonest;
  }

  std::span<const Timer> dials_;
  std::vector<std::vector<int>> affected_;
  std::vector<double> origins_, speeds_, untils_;
  double until_ = 0;  // the least of those
};

// Readings come moment by moment, and are wanted dial by dial. This turns them for a range of
// moments, in tiles that fit the cache.
class Tiler {
 public:
  // Those of dial d at moment m go to `to[d * stride + m]`.
  Tiler(std::size_t dials, float* to, std::size_t stride, std::size_t first)
      : moment(first), dials_(dials), stride_(stride), to_(to), tile_(kMoments * dials) {}

  // Room for the readings at the next moment.
  float* next() {
    if (held_ == kMoments) flush();
    ++moment;
    return &tile_[held_++ * dials_];
  }

  void flush() {
    for (std::size_t dial = 0; dial < dials_; ++dial) {
      float* to = to_ + dial * stride_ + moment - held_;
      for (std::size_t i = 0; i < held_; ++i) to[i] = tile_[i * dials_ + dial];
    }
    held_ = 0;
  }

  std::size_t moment;  // the next

 private:
  static constexpr std::size_t kMoments = 32;
  std::size_t dials_, stride_, held_ = 0;
  float* to_;
  std::vector<float> tile_;
};

}  // namespace

Survey::Survey(const Circuit& circuit, std::span<const Timer> dials, const Data& data,
               const Sample& sample, const Control& control)
    : size_(row_width(sample.size())),
      stride_(size_ | row_width(1)),  // an odd number of cache lines, so that dials share no set
      readings_(std::make_unique_for_overwrite<float[]>(dials.size() * stride_)) {
  const auto lots = data.lots();
  std::vector panels(lots.size(), Panel(circuit, dials));
  const std::size_t bounds[] = {0, sample.decoys, sample.size()};
  parallel_for(lots.size(), control, [&](std::size_t lot, const Control&) {
    Panel& panel = panels[lot];
    const auto tiler = [&](int kind) {
      const Sample::Place* places = sample.places.data();
      const auto* first = std::ranges::lower_bound(places + bounds[kind], places + bounds[kind + 1],
                                                   lots[lot].data(), {}, &Sample::Place::track);
      return Tiler(dials.size(), readings_.get(), stride_, first - places);
    };
    Tiler tilers[] = {tiler(0), tiler(1)};  // of decoys, and of events
    for (const Track& track : lots[lot]) {
      Memory memory = starting_memory(circuit, dials, track, data.calendar);
      panel.lapse_all();
      each_step(track, [&](double step, std::span<const Event> present) {
        for (int kind = 0; Tiler& own : tilers) {
          for (++kind; own.moment < bounds[kind];) {
            const Sample::Place place = sample.places[own.moment];
            if (place.track != &track || place.step > step) break;
            panel.read(memory, place.step, own.next());
          }
        }
        for (const Event event : present) {
          memory.note(step, event.mark);
          panel.lapse(event.mark);
        }
      });
    }
    for (Tiler& own : tilers) own.flush();
  });

  for (std::size_t dial = 0; dial < dials.size(); ++dial) {
    float* own = &readings_[dial * stride_];
    std::fill(own + sample.size(), own + size_, own[sample.size() - 1]);
    double scales = 0, reads = 0;
    for (const Panel& panel : panels) {
      scales += panel.scales[dial];
      reads += panel.reads[dial];
    }
    // A total of counts never runs, but its phases must be cut as a clock's are.
    const bool counts = dials[dial].dial.reads == Reads::kTotal;
    grains_.push_back(scales > 0 ? static_cast<float>(reads / scales) : counts);
  }
}

}  // namespace ltddm::timer_net
