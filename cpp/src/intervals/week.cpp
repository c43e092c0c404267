#include "intervals/week.hpp"

#include <cmath>
#include <utility>

namespace ltddm::intervals {
namespace {

constexpr int kDayHours = 24;
constexpr int kWeeks = 4;         // that a mean remembers
constexpr double kQuiet = 0.25;   // of the present rate: an hour with less is quiet
constexpr double kLeastLost = 3;  // events, that quiet hours must be worth
constexpr double kMostEventsMissed = 12;
constexpr double kSteady = 2;  // usual intervals, within which a steady pulse is missed

// A rate is (exp(code / kSteps) - 1) / kFinest, which runs from nothing to 130,000 in steps of 6%.
constexpr int kSteps = 16;
constexpr double kFinest = 64;

double to_rate(std::uint8_t code) {
  return (History::ratio(code * (History::kTicks / kSteps)) - 1) / kFinest;
}

std::uint8_t to_code(double rate) {
  return static_cast<std::uint8_t>(std::min(kSteps * maths::log(1 + rate * kFinest) + 0.5, 255.));
}

std::int64_t hour_of(double time) { return static_cast<std::int64_t>(std::floor(time / kHour)); }

int modulo(std::int64_t number, int size) {
  return static_cast<int>((number % size + size) % size);
}

}  // namespace

Week::Week(double first) : hour_(hour_of(first)), events_(1) {}

void Week::learn(double time) {
  const std::int64_t now = hour_of(time);
  if (now >= hour_ + kHours) {  // an outage, which says nothing of any hour
    if (seen_ < kHours) *this = {};
    hour_ = now, events_ = 0;
  }
  for (std::int64_t hour = hour_; hour < now; ++hour) {
    std::uint8_t& code = codes_[modulo(hour, kHours)];
    const auto weeks = static_cast<double>(std::min<std::int64_t>(seen_++ / kHours + 1, kWeeks));
    const auto events = static_cast<double>(std::exchange(events_, 0));
    if (code == 0 && events == 0) continue;
    const std::uint8_t old =
        std::exchange(code, to_code(std::lerp(to_rate(code), events, 1 / weeks)));
    if (code != old) {
      busiest_ = old == busiest_ ? std::ranges::max(codes_) : std::max(busiest_, code);
    }
  }
  hour_ = std::max(hour_, now);
  ++events_;
}

// In the first week, an hour that has yet to be seen is like the same hour of the busiest day so
// far.
double Week::rate(std::int64_t hour) const {
  if (seen_ >= kHours || modulo(hour - (hour_ - seen_), kHours) < seen_) {
    return to_rate(codes_[modulo(hour, kHours)]);
  }
  std::uint8_t most = 0;
  for (int i = modulo(hour, kDayHours); i < kHours; i += kDayHours) {
    most = std::max(most, codes_[i]);
  }
  return to_rate(most);
}

// The time by which so many events are expected, or a week after `from` if that is sooner.
double Week::until(double from, double events) const {
  const std::int64_t first = hour_of(from);
  for (std::int64_t hour = first; hour < first + kHours; ++hour) {
    const double end = static_cast<double>(hour + 1) * kHour, expected = rate(hour) / kHour;
    if (expected * (end - from) > events) return from + events / expected;
    events -= expected * (end - from);
    from = end;
  }
  return from;
}

double Week::longest_wait(double last) const { return until(last, kMostEventsMissed) - last; }

std::optional<Guess> Week::guess(double last, double usual, double patience,
                                 double coverage) const {
  if (seen_ < kDayHours || usual > kSlowest) return {};
  const double pace = std::min(kHour / usual, to_rate(busiest_));
  const auto quiet = [&](std::int64_t hour) { return rate(hour) < kQuiet * pace; };
  // A day can end or begin anywhere in the hour next to the quiet ones, so each side gets an hour.
  const std::int64_t now = hour_of(last), reach = hour_of(last + std::min(patience, kDay)) + 1;
  // A steady pulse that goes on in a quiet hour has shown that the hour need not be quiet.
  if (patience < kSteady * usual && now == hour_ && quiet(now)) return {};
  for (std::int64_t first = now; first <= reach; ++first) {
    std::int64_t end = first;
    while (end < first + kHours && quiet(end)) ++end;
    const auto hours = static_cast<double>(end - first);
    if (hours * pace < kLeastLost && !(first == now && hours > 0)) continue;

    const double start = std::max(static_cast<double>(first) * kHour, last);
    const auto quantile = [&](double share) { return until(start, -maths::log(1 - share)) - last; };
    const double tail = (1 - coverage) / 2;
    const double missed = std::clamp(patience / usual, 1., kMostEventsMissed);
    return Guess{.time = quantile(0.5),
                 .earliest = quantile(tail),
                 .latest = quantile(1 - tail),
                 .deadline = until(start, missed) + kHour - last,
                 .scale = usual,
                 .spread = usual,
                 .from = start - kHour - last,
                 .silence = hours * kHour,
                 .leads = false};
  }
  return {};
}

}  // namespace ltddm::intervals
