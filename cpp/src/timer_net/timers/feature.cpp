#include "timer_net/timers/feature.hpp"

#include "base/random.hpp"

namespace ltddm::timer_net {
namespace {

// A value, and the log of the wait from its event to the next of any kind.
struct Sequel {
  float value, log_wait;
};

// Clocks from the highest eighth of the values, the highest eighth of those and so on, if the waits
// after them are clearly not the usual ones.
void find_highs(int feature, std::vector<Sequel> sequels, std::vector<Timer>& found) {
  constexpr std::size_t kRarer = 8, kFewestHigh = 8;
  constexpr double kClearDeviations = 4;
  const auto count = static_cast<double>(sequels.size());
  double mean = 0, variance = 0;
  for (const Sequel one : sequels) mean += one.log_wait / count;
  for (const Sequel one : sequels)
    variance += (one.log_wait - mean) * (one.log_wait - mean) / count;
  for (std::size_t rank = sequels.size() / kRarer; rank >= kFewestHigh; rank /= kRarer) {
    const auto place = sequels.begin() + static_cast<std::ptrdiff_t>(rank);
    std::ranges::nth_element(sequels, place, std::greater{}, &Sequel::value);
    const float least = place->value;
    if (std::erase_if(sequels, [&](Sequel one) { return one.value < least; }) == 0) continue;
    double sum = 0;
    for (const Sequel one : sequels) sum += one.log_wait - mean;
    const double noise = std::sqrt(variance * static_cast<double>(sequels.size()));
    if (std::abs(sum) > kClearDeviations * noise) {
      found.push_back({{Feature::kNumber, Feature::kSinceHigh, feature, 0, 0, 0, least}});
    }
  }
}

}  // namespace

void Feature::search(const Past& past, std::vector<Timer>& found) {
  if (!past.hearing.examples) return;
  const std::vector<char>& nominal = past.hearing.examples->values.nominal;
  std::vector<std::vector<Sequel>> sequels(nominal.size());
  for (const Track& track : nominal.empty() ? std::span<const Track>() : past.tracks) {
    const Details* details = track.supply.details;
    auto next = track.events.begin();
    for (std::size_t row = 0; details && row < details->rows.size(); ++row) {
      const Step step = details->rows[row].step;
      while (next != track.events.end() && next->step <= step) ++next;
      if (next == track.events.end()) break;
      const auto log_wait = static_cast<float>(maths::log(static_cast<double>(next->step - step)));
      for (std::size_t k = 0; const float value : details->features.row(row)) {
        if (!nominal[k] && value != Values::kMissing) sequels[k].push_back({value, log_wait});
        ++k;
      }
    }
  }
  for (int feature = 0; feature < std::ssize(nominal); ++feature) {
    found.push_back({{kNumber, nominal[feature] ? kCategory : kValue, feature}});
    find_highs(feature, std::move(sequels[feature]), found);
  }
}

int Feature::add(const Dial& dial, const Hearing& hearing) {
  for (const Mark& mark : std::span(hearing.marks).subspan(streams_.size())) {
    const bool brings = !mark.ends && std::cmp_less(mark.source, hearing.examples->ends.size());
    streams_.push_back(brings ? mark.source : -1);
  }
  examples_ = hearing.examples;
  return part_for(held_, dial);
}

void Feature::take(const Heard& heard, const Supply& supply) {
  const int stream = streams_[heard.mark];
  if (stream < 0) return;
  // These depend on the event alone, so every circuit that hears it draws the same values.
  Random lots = Random(supply.seed, stream).part(static_cast<Step>(heard.step));
  std::span<const float> values;
  if (const Details* details = supply.details) {
    const Step step = static_cast<Step>(heard.step) - supply.elapsed;
    const std::size_t row = details->find(step, stream);
    if (row == details->find(step, stream + 1)) return;
    values = details->features.row(row);
  } else {
    const std::size_t first = stream > 0 ? examples_->ends[stream - 1] : 0;
    if (first == examples_->ends[stream]) return;
    values = examples_->values.row(first + lots.below(examples_->ends[stream] - first));
  }
  for (Held& held : held_) {
    const Dial& dial = held.dial;
    const float value = values[dial.of];
    if (value == Values::kMissing || (dial.form == kSinceHigh && value < dial.offset)) continue;
    // A category that came after the last fit has no phase yet.
    if (dial.form == kCategory && value > examples_->most[dial.of]) continue;
    const bool repeats = !supply.details && held.step > -kNever && dial.form != kSinceHigh &&
                         lots.part(dial.of).chance(examples_->persistences[dial.of]);
    if (repeats) continue;
    if (std::exchange(held.step, heard.step) < heard.step) held.before = held.latest;
    held.latest = dial.form == kSinceHigh ? heard.step : value;
  }
}

}  // namespace ltddm::timer_net
