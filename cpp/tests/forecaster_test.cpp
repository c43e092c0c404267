#include "ltddm/forecaster.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <stdexcept>

#include "check.hpp"

using namespace ltddm::forecast;
using ltddm::Fields, ltddm::Zone;

namespace {

std::mt19937_64 rng(1);
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::int64_t kFirst[] = {0};

double uniform(double low = 0, double high = 1) {
  return low + (high - low) * static_cast<double>(rng() >> 11) * 0x1p-53;
}

Forecaster make(double coverage = 0.9, double min_gap = 0) {
  Forecaster forecaster({coverage, min_gap});
  Zone zone{true, {}, {0}};
  for (int i = 1; i < 200; ++i) {
    zone.changes.push_back(i * 1e6);
    zone.offsets.push_back(i % 2 * 3600);
  }
  forecaster.add_zone(zone);
  return forecaster;
}

// Stretches of timetables, noise, repeats and jumps of any size, forwards and back.
std::vector<double> hostile_times(int count) {
  const double scales[] = {1, 3600, 86400, 2.6e6, 1e-300, 5e-324, 1e150, 1e-9};
  double scale = scales[rng() % 8], time = rng() % 3 ? 0 : -scale * uniform(0, 1e3);
  std::vector<double> times;
  while (std::ssize(times) < count) {
    std::vector<double> pattern(1 + rng() % (rng() % 4 ? 6 : 70));
    const double spread = rng() % 4 ? 1 : uniform(0, 40),
                 noise = rng() % 2 ? 0 : std::exp(uniform(-9, 1));
    for (double& gap : pattern) gap = std::exp(uniform(-spread, spread));
    if (rng() % 8 == 0) scale = scales[rng() % 8];
    const auto trouble = 3 + rng() % 200;
    for (auto i = rng() % 400; i-- > 0;) {
      double gap = scale * pattern[i % pattern.size()] * std::exp(noise * uniform(-1, 1));
      if (rng() % trouble == 0) gap *= std::array{0., -1., 2., 1e-6, 1e6, 0.5}[rng() % 6];
      times.push_back(time = std::clamp(time + gap, -kLargestTime, kLargestTime));
    }
  }
  times.resize(count);
  return times;
}

void check_order(const Forecaster& forecaster) {
  const auto next = forecaster.predict(0);
  if (!next) return;
  CHECK(std::isfinite(next->earliest) && !std::isnan(next->deadline));
  CHECK(next->earliest <= next->time && next->time <= next->latest &&
        next->latest <= next->deadline);
}

// And what has been restored goes on exactly as the original does.
void hostile_times_give_ordered_forecasts() {
  for (int trial = 0; trial < 150; ++trial) {
    const double coverage = std::array{0.9, 1e-9, 0.5, 1 - 1e-12}[trial % 4];
    const double min_gap = trial % 7 ? 0 : 0.5;
    auto original = make(coverage, min_gap), restored = make(coverage, min_gap);
    const bool spans = trial % 3 == 0;
    int count = 0;
    for (const double time : hostile_times(700)) {
      count += 1 + (rng() % 100 == 0);
      const Kind kind = !spans ? Kind::kInstant : count % 2 ? Kind::kOn : Kind::kOff;
      const bool pause = rng() % 100 == 0;
      for (auto* forecaster : {&original, &restored}) {
        forecaster->learn(0, time, kind, trial % 2);
        if (pause) forecaster->pause(0);
      }
      check_order(original);
      if (rng() % 30 == 0) restored.restore(restored.state(kFirst), 1);
      const auto ours = original.predict(0), theirs = restored.predict(0);
      CHECK(!ours == !theirs && (!ours || std::memcmp(&*ours, &*theirs, sizeof *ours) == 0));
    }
    CHECK(original.state(kFirst) == restored.state(kFirst));
  }
}

void an_altered_state_is_refused_or_harmless() {
  int refused = 0, accepted = 0;
  for (int trial = 0; trial < 60; ++trial) {
    auto original = make();
    const auto times = hostile_times(10 + static_cast<int>(rng() % 300));
    for (const double time : times) original.learn(0, time, Kind::kInstant, trial % 2);
    for (int change = 0; change < 40; ++change) {
      Fields state = original.state(kFirst);
      const double wild[] = {0,   -1,   1,    2,     255,       257,
                             1e9, 1e17, 1e30, 1e-30, kInfinity, std::nan("")};
      const auto alter = [&]<class T>(std::vector<T>& values) {
        if (values.empty() || rng() % 20 == 0) return values.resize(rng() % (values.size() + 9));
        const auto bits = static_cast<double>(rng() >> (48 + rng() % 16));
        values[rng() % values.size()] =
            static_cast<T>(std::is_integral_v<T> ? bits : wild[rng() % 12]);
      };
      std::visit(alter, std::next(state.begin(), rng() % state.size())->second);
      auto altered = make();
      try {
        altered.restore(state, 1);
      } catch (const std::invalid_argument&) {
        CHECK(!altered.holds(0));
        ++refused;
        continue;
      }
      ++accepted;
      for (int i = 1; i < 20; ++i) {
        const double gap = std::abs(times.back() - times[times.size() - 2]);
        const double time = std::min(times.back() + i * gap * uniform(1, 1.1), kLargestTime);
        altered.learn(0, time, Kind::kFailed, trial % 2);
        check_order(altered);
      }
    }
  }
  CHECK(refused > 100 && accepted > 100);
}

void bad_input_changes_nothing() {
  auto forecaster = make();
  for (double time : {1, 2, 3}) forecaster.learn(0, time);
  const Fields state = forecaster.state(kFirst);
  std::vector<Forecast> before(2);
  const std::int64_t streams[] = {0, 0}, negative[] = {0, -1};
  for (const double time : {kInfinity, -kInfinity, std::nan(""), 1e308}) {
    const double times[] = {4, time};
    CHECK_THROWS(forecaster.learn(0, time));
    CHECK_THROWS(forecaster.learn({streams, times, {}}, before));
  }
  const double times[] = {4, 5};
  const Kind mixed[] = {Kind::kInstant, Kind::kOn};
  CHECK_THROWS(forecaster.learn({negative, times, {}}, before));
  CHECK_THROWS(forecaster.learn({kFirst, times, {}}, before));
  CHECK_THROWS(forecaster.learn({streams, times, mixed}, before));
  CHECK_THROWS(forecaster.learn({streams, times, {}, 9}, before));
  CHECK_THROWS(forecaster.learn(kMostStreams, 4));
  CHECK_THROWS(forecaster.predict(1));
  CHECK(state == forecaster.state(kFirst));
}

void a_batch_that_is_stopped_learns_nothing() {
  auto forecaster = make();
  forecaster.learn(0, -1);
  const Fields state = forecaster.state(kFirst);
  std::vector<std::int64_t> streams(300'000);
  std::vector<double> times(streams.size());
  for (std::size_t i = 0; i < times.size(); ++i) streams[i] = i % 9, times[i] = i + uniform();
  std::vector<Forecast> before(times.size());
  const ltddm::Control stop{2, [](double share) {
                              if (share > 0) throw std::runtime_error("stop");
                            }};
  CHECK_THROWS(forecaster.learn({streams, times, {}}, before, stop));
  CHECK(state == forecaster.state(kFirst) && !forecaster.holds(1));
}

}  // namespace

int main() {
  hostile_times_give_ordered_forecasts();
  an_altered_state_is_refused_or_harmless();
  bad_input_changes_nothing();
  a_batch_that_is_stopped_learns_nothing();
}
