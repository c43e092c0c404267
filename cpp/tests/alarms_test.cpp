#include <cmath>

#include "check.hpp"
#include "forecaster/stream.hpp"

using namespace ltddm::forecast;
using ltddm::intervals::kNever;

namespace {

const Settings kSettings;
const ltddm::Zone kNumbers[1];
const Context kContext{kSettings, kNumbers};

// A stream with the longest timetable fits in 8 KB, unless it has openings too.
static_assert(sizeof(Series) + sizeof(ltddm::intervals::Timetable<64>) + 256 * sizeof(float) +
                  sizeof(ltddm::intervals::Week) + sizeof(Stream) <=
              8192);

Guess at(double time) {
  return {.time = time,
          .earliest = time - 1,
          .latest = time + 1,
          .deadline = time + 5,
          .scale = time,
          .spread = 0.5};
}

void the_better_timer_leads_and_the_later_one_sets_the_deadline() {
  Weighting weighting;
  const auto decide = [&](double pace, double cycle) {
    Guesses guesses = {at(pace), at(cycle)};
    return weighting.decide(guesses, {.usual = 100});
  };
  CHECK(decide(60, 100).next.time == 60);
  weighting.learn(100);
  CHECK(decide(160, 100).next.deadline == 105);  // a sure leader does not wait for the pace
  weighting.learn(160);
  decide(10, 100);
  weighting.learn(10);
  const Verdict verdict = decide(10, 100);
  CHECK(verdict.next.time == 10 && verdict.next.deadline == 105 && verdict.then->time == 100);
}

void openings_foresee_the_night_at_the_end_of_a_spell() {
  Openings openings(40, 60, 1, 0, 0);
  const Guess pace{.time = 1, .deadline = 1.1};
  for (int day = 0; day < 6; ++day) {
    for (int i = 0; i < 40; ++i) {
      CHECK(day < 5 || !openings.guess(pace, false, 0, {})->leads);
      openings.learn(1, 1, 0, 0);
    }
    if (day < 5) openings.learn(60, 1, 0, 0);
  }
  const auto night = openings.guess(pace, false, 0, {});
  CHECK(night->leads && night->time == 60);
}

void a_surge_is_more_than_a_few_retries() {
  ltddm::intervals::History history;
  Surge surge;
  for (int i = 0; i < 120; ++i) {
    const float gap = i < 100 ? 60 : 1;
    history.push<2>(gap);
    surge.learn<2>(history, gap);
    CHECK((surge.lasts(1) > 0) == (i >= 115));
  }
}

void a_track_decides_what_is_a_stray() {
  Track track;
  for (int i = 0; i < 20; ++i) CHECK(track.learn(60 * i, Kind::kInstant, 0, kContext));
  CHECK(!track.learn(1140.5, Kind::kInstant, 0, kContext) && track.forecast()->time == 1200);
  CHECK(track.learn(1141, Kind::kInstant, 0, kContext) && track.position().duplicates == 0);
}

void a_leap_is_undone_by_an_event_from_before_it() {
  Stream stream;
  const auto learn = [&](double time) { return stream.learn(time, Kind::kInstant, 0, kContext); };
  for (int i = 0; i < 20; ++i) learn(60 * i);
  CHECK(learn(1e9) == Outcome::kSetAside && stream.summary(2000, 0.9).status == Status::kOverdue);
  CHECK(learn(1200) == Outcome::kCorrected && stream.forecast()->time == 1260);
  CHECK(learn(1e9) == Outcome::kSetAside && learn(1e9 + 60) == Outcome::kLearned);
  CHECK(stream.forecast()->time > 1e9);
}

void a_cued_stream_is_due_only_after_its_cue() {
  Forecaster forecaster;
  const Forecast unknown{kNever, kNever, kNever, kNever};
  const Cue cues[] = {{0, false, std::vector<double>(20, 100)}};
  forecaster.teach(0, unknown, {});
  forecaster.teach(1, unknown, cues);
  for (double time = 0; time < 1e5; time += 5000) {
    CHECK(forecaster.summary(1, 1e9).status == Status::kOnTime);
    forecaster.learn(0, time);
    CHECK(forecaster.predict(1)->time == time + 100 &&
          forecaster.predict(1)->deadline < time + 200);
    forecaster.learn(1, time + 100);
  }
  forecaster.learn(1, 1e5);  // with no cue, so its own timers take over
  CHECK(forecaster.summary(1, 1e9).status == Status::kOverdue);
}

}  // namespace

int main() {
  the_better_timer_leads_and_the_later_one_sets_the_deadline();
  openings_foresee_the_night_at_the_end_of_a_spell();
  a_surge_is_more_than_a_few_retries();
  a_track_decides_what_is_a_stray();
  a_leap_is_undone_by_an_event_from_before_it();
  a_cued_stream_is_due_only_after_its_cue();
}
