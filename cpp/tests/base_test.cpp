// The maths, random numbers, threads and saved fields that every other part stands on.

#include <atomic>
#include <cmath>
#include <set>
#include <stdexcept>
#include <thread>
#include <vector>

#include "base/maths.hpp"
#include "base/parallel.hpp"
#include "base/project.hpp"
#include "base/random.hpp"
#include "base/simd.hpp"
#include "check.hpp"
#include "ltddm/fields.hpp"
#include "ltddm/zone.hpp"

using namespace ltddm;

namespace {

bool agrees(double found, double expected, double share) {
  return std::abs(found - expected) <= share * std::abs(expected);
}

void exp_and_log_agree_with_the_standard_library() {
  for (double x = -690; x < 690; x += 0.37) {
    CHECK(agrees(maths::exp(x), std::exp(x), 1e-12));
    CHECK(agrees(maths::log(std::exp(x)), x, 1e-12));
  }
  CHECK(maths::exp(0) == 1 && maths::log(1.0) == 0);
  for (double x = 1e-300; x < 100; x *= 3) {
    const auto [left, lost] = maths::decay(x);
    CHECK(agrees(left, std::exp(-x), 1e-12) && agrees(lost, -std::expm1(-x), 1e-12));
  }
  CHECK(maths::decay(1e300).left > 0 && maths::decay(1e300).lost == 1);
}

void lanes_give_the_bits_of_single_numbers() {
  const simd::Lanes<2> x{0.3, 41.5};
  for (int lane = 0; lane < 2; ++lane) {
    CHECK(maths::log(x)[lane] == maths::log(double{x[lane]}));
    CHECK(maths::decay(x).lost[lane] == maths::decay(double{x[lane]}).lost);
  }
}

void tiles_fill_an_aligned_buffer_exactly_once() {
  constexpr std::size_t kUnits = 11, kChannels = 3;
  simd::Buffer buffer(simd::padded(kUnits) * kChannels * 2);
  CHECK(reinterpret_cast<std::uintptr_t>(buffer.data()) % (simd::kWidest * sizeof(double)) == 0);
  for (std::size_t unit = 0; unit < simd::padded(kUnits); ++unit) {
    for (std::size_t channel = 0; channel < kChannels; ++channel) {
      for (const bool on : {false, true}) ++buffer.at(simd::tile(unit, on, channel, kChannels));
    }
  }
  CHECK(std::ranges::count(buffer, 1) == std::ssize(buffer));
}

void a_full_correction_lands_on_the_threshold() {
  const double excess = 0.2 * 3 + 0.3 * 4 - 1, norm = 3 * 3 + 4 * 4;
  const double a = project(0.2, 3.0, excess, norm, 1), b = project(0.3, 4.0, excess, norm, 1);
  CHECK(agrees(a * 3 + b * 4, 1, 1e-14));
  CHECK(project(0.001, 3.0, excess, norm, 1) == kTinyRate);
}

// The mean and the standard deviation of many draws.
template <class Draw>
std::pair<double, double> moments(Draw draw) {
  constexpr int kDraws = 40'000;
  double sum = 0, squares = 0;
  for (int i = 0; i < kDraws; ++i) {
    const auto x = static_cast<double>(draw());
    sum += x, squares += x * x;
  }
  return {sum / kDraws, std::sqrt(squares / kDraws - sum * sum / kDraws / kDraws)};
}

void random_numbers_have_their_laws() {
  Random random(1, 0);
  const auto uniform = moments([&] { return random.uniform(); });
  CHECK(agrees(uniform.first, 0.5, 0.02) && agrees(uniform.second, std::sqrt(1 / 12.0), 0.02));
  const auto threshold = moments([&] { return random.inverse_gaussian(0.3); });
  CHECK(agrees(threshold.first, 1, 0.01) && agrees(threshold.second, 0.3, 0.03));
  CHECK(agrees(moments([&] { return random.below(7); }).first, 3, 0.02));
  // From 0 to 14 there are four doublings, of which the first two are 0 to 2.
  CHECK(agrees(moments([&] { return random.log_below(15) < 3; }).first, 0.5, 0.03));
}

void each_seed_and_part_has_its_own_numbers() {
  std::set<double> firsts;
  for (std::uint64_t k = 0; k < 400; ++k) firsts.insert(Random(k / 20, k % 20).uniform());
  CHECK(firsts.size() == 400 && Random(3, 4).uniform() == Random(3, 4).uniform());
}

void every_task_runs_once_and_only_the_caller_hears_of_progress() {
  for (const int threads : {1, 3, 50}) {
    std::vector<std::atomic<int>> runs(20);
    const Control control{threads, [caller = std::this_thread::get_id()](double share) {
                            CHECK(std::this_thread::get_id() == caller && share >= 0 && share <= 1);
                          }};
    parallel_for(runs.size(), control, [&](std::size_t i, const Control& inner) {
      inner.report(0.5);
      CHECK(inner.threads == std::max(threads / 20, 1));
      ++runs[i];
    });
    CHECK(std::ranges::all_of(runs, [](const auto& count) { return count == 1; }));
  }
}

void a_failure_stops_the_other_tasks_and_reaches_the_caller() {
  bool caught = false;
  try {
    parallel_for(4, {4}, [](std::size_t i, const Control& inner) {
      if (i == 2) throw std::range_error("the third task failed");
      for (;; std::this_thread::yield()) inner.report(0);
    });
  } catch (const std::range_error&) {
    caught = true;
  }
  CHECK(caught);
}

void a_stage_reports_its_part_of_the_whole() {
  double heard = 0;
  const Control whole{1, [&](double share) { heard = share; }};
  stage(whole, 0.5, 0.75).report(0.5);
  CHECK(heard == 0.625);
}

struct Sample {
  int count = 0;
  std::vector<float> values;

  void fields(auto& io) {
    io("count", count, -5, 5);
    io.size("values.size", values, 3);
    io("values", values, 0, 1);
  }
};

Sample read(const Fields& fields) {
  Sample sample;
  FieldReader reader(fields);
  sample.fields(reader);
  reader.finish();
  return sample;
}

void fields_come_back_or_are_refused() {
  Sample sample{-2, {0.1f, 1}};
  FieldWriter writer;
  sample.fields(writer);
  CHECK(read(writer.fields).count == -2 && read(writer.fields).values == sample.values);

  const auto with = [&](const char* name, Column column) {
    Fields changed = writer.fields;
    changed[name] = std::move(column);
    return changed;
  };
  CHECK_THROWS(read(with("count", std::vector{6.0})));
  CHECK_THROWS(read(with("count", std::vector{std::nan("")})));
  CHECK_THROWS(read(with("count", std::vector{1.0, 1.0})));
  CHECK_THROWS(read(with("values", std::vector{0.1, 1.0})));
  CHECK_THROWS(read(with("values", std::vector{0.1f})));
  CHECK_THROWS(read(with("stray", std::vector{0.0})));
}

void a_zone_changes_its_offset_at_the_very_second() {
  const Zone zone{true, {100, 200}, {0, 3600, 0}};
  CHECK(zone.offset(99) == 0 && zone.offset(100) == 3600 && zone.offset(200) == 0);
  CHECK(Zone{}.offset(5) == 0);
}

}  // namespace

int main() {
  exp_and_log_agree_with_the_standard_library();
  lanes_give_the_bits_of_single_numbers();
  tiles_fill_an_aligned_buffer_exactly_once();
  a_full_correction_lands_on_the_threshold();
  random_numbers_have_their_laws();
  each_seed_and_part_has_its_own_numbers();
  every_task_runs_once_and_only_the_caller_hears_of_progress();
  a_failure_stops_the_other_tasks_and_reaches_the_caller();
  a_stage_reports_its_part_of_the_whole();
  fields_come_back_or_are_refused();
  a_zone_changes_its_offset_at_the_very_second();
}
