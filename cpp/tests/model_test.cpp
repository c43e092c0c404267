// The Model: where data takes up, across gaps and primes, and its saved form.

#include "ltddm/model.hpp"

#include <cmath>
#include <limits>

#include "base/random.hpp"
#include "check.hpp"
#include "ltddm/timing.hpp"
#include "model/course.hpp"

using namespace ltddm;

namespace {

const Settings kTddm = [] {
  Settings settings;
  settings.hidden = 0;
  return settings;
}();

// A stream that is ON from step 7 to step 10 of every 10, over these steps.
Trial rhythm(Step first, Step end) {
  Stretch whole{0, end + 10, {{}}};
  for (Step step = 7; step < end; step += 10) {
    whole.streams[0].insert(whole.streams[0].end(), {step, step + 3});
  }
  Trial trial;
  trial.data = window(whole, first, end), trial.timed = true;
  return trial;
}

Trials one(const Trial& trial) { return {{trial}, false}; }

bool is_on(const Stretch& stretch, Step step) {
  const Stream& stream = stretch.streams[0];
  const auto passed = std::ranges::upper_bound(stream, step - stretch.first) - stream.begin();
  return step < stretch.end() && passed % 2 == 1;
}

void a_window_equals_its_steps_one_by_one() {
  Random random(0, 0);
  const auto draw = [&](std::size_t count) { return static_cast<Step>(random.below(count)); };
  for (int round = 0; round < 500; ++round) {
    Stretch stretch{draw(10) - 5, draw(12), {{}}};
    for (Step step = 0; step < stretch.length; ++step) {
      if (random.chance(0.4)) stretch.streams[0].push_back(step);
    }
    const Step first = draw(24) - 10, end = first + draw(15);
    const Stretch part = window(stretch, first, end);
    Stream expected;
    for (Step step = first; step < end; ++step) {
      if (is_on(stretch, step) != ends_on(expected)) expected.push_back(step - first);
    }
    CHECK(part.first == first && part.end() == end && part.streams[0] == expected);
  }
}

void a_gap_is_silent_between_logs_and_held_between_samples() {
  const Position position{9, true, false, {true}, {}, {}};
  Trial trial = rhythm(15, 19);
  CHECK(Course(position, trial, false).sequence().streams[0] == Stream{8});
  trial.untold = {1};
  const Sequence held = Course(position, trial, false).sequence();
  CHECK(held.first == 9 && held.length == 10 && held.streams[0] == Stream{0, 7, 8});

  trial.timed = false;
  CHECK(!Course(position, trial, false).start().end && Course(position, trial, true).start().end);
  CHECK(Course(position, trial, true).gap() == 0);
}

void steps_past_the_data_keep_only_what_lasts() {
  Trial trial = rhythm(0, 9);
  const std::vector<char> lasting{true};
  CHECK(Course({}, trial, false).sequence(5).streams[0] == Stream{7, 9});
  CHECK(Course({}, trial, false).sequence(5, lasting).streams[0] == Stream{7});
  trial.ended = true;
  CHECK(Course({}, trial, false).closed().length == 10);
}

void later_data_goes_on_and_trials_start_afresh() {
  const Model model = Model::fit(kTddm, one(rhythm(0, 103)));
  const Span going_on = model.predict(one(rhythm(103, 120)))[0][0];
  CHECK(going_on.begin == 100 && going_on.actual == 107 && going_on.predicted == 107);
  const Span afresh = model.predict({{rhythm(103, 120)}, true})[0][0];
  CHECK(afresh.begin == 103 && afresh.predicted == 110);
  const Span after_a_gap = model.predict(one(rhythm(115, 130)))[0][0];
  CHECK(std::isnan(after_a_gap.begin) && after_a_gap.actual == 117);
  CHECK(!Model::fit(kTddm, {{rhythm(0, 103)}, true}).position().end);
}

void a_primed_model_plays_on_and_the_first_is_unchanged() {
  const Model model = Model::fit(kTddm, one(rhythm(0, 103)));
  const Model primed = model.after(rhythm(103, 128));
  const std::uint64_t seeds[] = {0};
  const Trial wanted = rhythm(128, 160);
  CHECK(primed.generate(one(wanted), 0, seeds)[0].streams == wanted.data.streams);
  CHECK(primed.position().end == 128 && model.position().end == 103);
}

void answers_come_in_the_order_of_their_questions() {
  const Model model = Model::fit(kTddm, one(rhythm(0, 103)));
  const auto answers = model.forecast(one(rhythm(103, 124)), {.at = {125, 111, 125}})[0];
  CHECK(answers.size() == 6);
  for (std::size_t i = 0; i < answers.size(); i += 2) {
    CHECK(answers[i].moment == static_cast<Step>(i / 2) && !answers[i].on);
    CHECK(answers[i].predicted == (answers[i].at == 111 ? 117 : 127));
  }
  CHECK_THROWS(model.forecast(one(rhythm(103, 124)), {.at = {50}}));
}

void chunks_are_tallied_as_their_whole_is() {
  Model model = Model::blank(kTddm, one(rhythm(0, 1)));
  for (const auto& [first, end] : {std::pair(0, 7), {7, 10}, {10, 28}, {28, 44}}) {
    model = model.learned(kTddm, one(rhythm(first, end)));
  }
  CHECK(model.tally().spans == std::vector<double>{4, 4});
  CHECK(model.tally().mean_span(0, true) == 3 && !model.tally().is_instant(0));
  CHECK(model.save() ==
        Model::blank(kTddm, one(rhythm(0, 1))).learned(kTddm, one(rhythm(0, 44))).save());
}

void a_first_switch_is_found_wherever_the_chunks_are_cut() {
  const auto unknown = [](Trial trial) { return trial.known_start = false, one(trial); };
  for (Step cut = 8; cut < 13; ++cut) {
    const Model model = Model::blank(kTddm, unknown(rhythm(7, cut)))
                            .learned(kTddm, unknown(rhythm(7, cut)))
                            .learned(kTddm, unknown(rhythm(cut, 30)));
    CHECK(model.opening().switches[0] == 3);
  }
}

void every_saved_field_is_needed() {
  const Fields saved = Model::fit(kTddm, one(rhythm(0, 43))).save();
  CHECK(Model::load(saved).save() == saved);
  for (const auto& [name, column] : saved) {
    Fields fewer = saved;
    fewer.erase(name);
    if (std::visit(std::ranges::size, column) > 0) CHECK_THROWS(Model::load(fewer));
  }
}

void timing_errors_are_capped_within_their_group() {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  const std::vector<std::int64_t> group{1, 0, 1, 1, 1};
  const auto errors =
      timing_errors(group, std::vector{2., 5., 4., 8., 26.}, std::vector{3., 5., kNever, 8., 0.});
  CHECK(errors.error == std::vector<double>{1, 0, 10, 0, 26});
  CHECK(errors.plain_error == std::vector<double>{4, 0, 2, 2, 20});
}

void trials_are_evaluated_apart_beside_one_plain_timer() {
  constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
  const auto rows =
      evaluate({{{0, false, 0, 4, 5}, {0, false, 5, 15, 12}, {1, true, 0, kUnknown, 9}},
                {{0, false, kUnknown, 3, 9}, {0, false, 4, 10, 10}}});
  CHECK(rows[0].size() == 1 && rows[0][0].spans == 2 && rows[0][0].error == 2);
  CHECK(rows[0][0].plain_error == 3 && rows[1][0].spans == 1 && rows[1][0].plain_error == 0);
}

}  // namespace

int main() {
  a_window_equals_its_steps_one_by_one();
  a_gap_is_silent_between_logs_and_held_between_samples();
  steps_past_the_data_keep_only_what_lasts();
  later_data_goes_on_and_trials_start_afresh();
  a_primed_model_plays_on_and_the_first_is_unchanged();
  answers_come_in_the_order_of_their_questions();
  chunks_are_tallied_as_their_whole_is();
  a_first_switch_is_found_wherever_the_chunks_are_cut();
  every_saved_field_is_needed();
  timing_errors_are_capped_within_their_group();
  trials_are_evaluated_apart_beside_one_plain_timer();
}
