// The parts with which the gain network is trained.
#include "check.hpp"
#include "gains_oracle.hpp"
#include "timer_net/fit/cycles.hpp"
#include "timer_net/fit/delays.hpp"
#include "timer_net/fit/edges.hpp"
#include "timer_net/fit/prior.hpp"
#include "timer_net/fit/schedule.hpp"
#include "timer_net/fit/screen.hpp"
#include "timer_net/fit/totals.hpp"
#include "timer_net/fit/train.hpp"

namespace ltddm::timer_net {
namespace {

using Vector = std::vector<double>;
using Matrix = std::vector<Vector>;

// Inverts a positive definite matrix in place, and returns the log of its determinant.
double invert(Matrix& matrix) {
  double log_determinant = 0;
  for (std::size_t k = 0; k < matrix.size(); ++k) {
    const double pivot = std::exchange(matrix[k][k], 1);
    log_determinant += std::log(pivot);
    for (double& value : matrix[k]) value /= pivot;
    for (std::size_t i = 0; i < matrix.size(); ++i) {
      const double factor = i == k ? 0 : std::exchange(matrix[i][k], 0);
      for (std::size_t j = 0; j < matrix.size(); ++j) matrix[i][j] -= factor * matrix[k][j];
    }
  }
  return log_determinant;
}

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Vector times(const Matrix& matrix, const Vector& vector) {
  Vector product;
  for (const Vector& row : matrix) product.push_back(dot(row, vector));
  return product;
}

// Within each chain of phases, gains that are k phases apart have the correlation `link`^k.
void a_prior_equals_dense_algebra(Reads reads, std::size_t phases, std::size_t chains) {
  constexpr int W = 2;
  constexpr std::size_t kWidth = row_width(1);
  constexpr double kTolerance = 1e-3;
  const std::size_t rows = phases * chains;
  const Prior prior({{reads}, std::vector<float>(phases - 1)}, rows, kWidth);
  const Floats zeros(rows * kWidth), ones(kWidth, 1);

  // With no data, the step for a slope in the first row is the first column of the covariance.
  Floats column = zeros, scratch = zeros;
  column[0] = 1;
  prior.solve<W>(zeros.data(), ones.data(), column.data(), scratch.data());
  const double link = phases > 1 ? column[kWidth] : 0;
  CHECK(phases == 1 || Dial{reads}.is_nominal() ? link == 0 : link > 0 && link < 1);
  Matrix precision(rows, Vector(rows));
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < rows; ++j) {
      precision[i][j] = i / phases == j / phases ? std::pow(link, i > j ? i - j : j - i) : 0;
    }
  }
  const double log_volume = invert(precision);

  Random random(phases, chains);
  Floats gains = zeros, slopes = zeros, curves = zeros, variances = ones;
  for (std::size_t i = 0; i < gains.size(); ++i) {
    gains[i] = 2 * random.uniform() - 1;
    curves[i] = i >= kWidth && random.chance(0.2) ? 0 : 5 + 20 * random.uniform();
    slopes[i] = curves[i] * (random.uniform() - 0.5) * (i % kFloats<W>);
  }
  for (float& variance : variances) variance = 0.1 + random.uniform();
  Floats evidences = ones, chosen = ones, steps = slopes, revised = variances;
  prior.evidence<W>(slopes.data(), curves.data(), evidences.data(), chosen.data());
  prior.solve<W>(gains.data(), variances.data(), steps.data(), (scratch = curves).data());
  prior.revise<W>(gains.data(), curves.data(), revised.data(), scratch.data());
  const Lanes<W> levels = prior.level<W>(gains.data());

  for (std::size_t lane = 0; lane < kFloats<W>; ++lane) {
    const auto own = [&](const Floats& all) {
      Vector values;
      for (std::size_t i = lane; i < all.size(); i += kWidth) values.push_back(all[i]);
      return values;
    };
    const Vector gain = own(gains), slope = own(slopes), curve = own(curves), level(rows, 1);
    // The covariance of the posterior, and the log of the evidence.
    const auto posterior = [&](double variance) {
      Matrix matrix = precision;
      for (std::size_t i = 0; i < rows; ++i) {
        for (double& value : matrix[i]) value /= variance;
        matrix[i][i] += curve[i];
      }
      const double shrinking = invert(matrix) + log_volume + rows * std::log(variance);
      return std::pair(matrix, (dot(slope, times(matrix, slope)) - shrinking) / 2);
    };
    double best = -kNever;
    for (const float variance : Prior::kVariances) {
      best = std::max(best, posterior(variance).second);
    }
    CHECK(near(evidences[lane], best, kTolerance));
    CHECK(near(posterior(chosen[lane]).second, best, kTolerance));

    const Matrix covariance = posterior(variances[lane]).first;
    const Vector pull = times(precision, gain);
    Vector rise = slope;
    double settled = 0;
    for (std::size_t i = 0; i < rows; ++i) {
      rise[i] -= pull[i] / variances[lane];
      settled += curve[i] * covariance[i][i];
    }
    for (std::size_t i = 0; i < rows; ++i) {
      CHECK(near(steps[i * kWidth + lane], dot(covariance[i], rise), kTolerance));
    }
    CHECK(near(revised[lane], dot(gain, pull) / settled, kTolerance));
    CHECK(near(levels[lane], dot(level, pull) / dot(level, times(precision, level)), kTolerance));
  }
}

// Training leaves out the floor and the threshold's tail, so the log-likelihood is a sum over
// steps. Moving one row's gain moves the log drift of just those steps at which it is present.
void a_schedule_gives_the_slope_of_the_log_likelihood(std::size_t flickers) {
  constexpr double kNudge = 1e-5;
  std::vector trials{household(200, flickers, 1), household(1, flickers, 2),
                     household(90, flickers, 3)};
  trials[2].first = 77;
  const Network network = scrambled(trials[0], 1, flickers);
  const Circuit& circuit = *network.circuits[0];
  const std::size_t width = circuit.width();
  std::vector<Track> tracks;
  Vector slopes(circuit.gains.size()), counts = slopes;
  for (const Sequence& trial : trials) {
    tracks.push_back(make_track(circuit, trial));
    walk(circuit, *network.calendar, trial, [&](const Memory& memory, Step step) {
      const auto rows = rows_at(circuit, memory, step);
      for (int output = 0; output < static_cast<int>(circuit.outputs); ++output) {
        const bool came = comes(circuit.marks[output], trial, step);
        const auto log_chance = [&](double sum) {
          return came ? std::log(-std::expm1(-std::exp(sum))) : -std::exp(sum);
        };
        const double sum = log_drift(circuit, rows, output);
        const double slope = (log_chance(sum + kNudge) - log_chance(sum - kNudge)) / (2 * kNudge);
        for (const std::size_t row : rows) {
          slopes[row * width + output] += slope, counts[row * width + output] += came;
        }
      }
    });
  }

  const Schedule schedule(circuit, {tracks, *network.calendar}, {});
  CHECK(schedule.stretches() > 2);
  Floats found(slopes.size()), counted = found;
  schedule.count(0, schedule.stretches(), counted.data());
  schedule.slope(0, 1, circuit.gains.data(), found.data());
  schedule.slope(1, schedule.stretches(), circuit.gains.data(), found.data());
  for (std::size_t i = width; i < slopes.size(); ++i) {
    if (i % width < circuit.outputs) {
      CHECK(counted[i] == counts[i] && near(found[i], slopes[i], 5e-3));
    }
  }
}

// Readings of one output's events. `others` are those at other moments, and fill whole registers.
Readings readings_of(const Floats& events, Floats others, float grain) {
  others.insert(others.end(), events.begin(), events.end());
  others.resize(row_width(others.size()), others.back());
  const float weight = 1;
  return {others, events, std::vector<int>(events.size()), {&weight, 1}, grain};
}

std::ptrdiff_t phase_of(const std::vector<float>& edges, float reading) {
  return std::ranges::upper_bound(edges, reading) - edges.begin();
}

void edges_share_out_the_events() {
  Random random(0, 0);
  for (const int count : {200, 3000}) {
    Floats events(count);
    for (float& event : events) event = std::exp(10 * random.uniform());
    const auto edges = readings_of(events, {}, 0).shares(5);
    CHECK(edges.size() <= 5);  // rounding may leave a few events over for a sixth phase
    Vector shares(6);
    for (const float event : events) shares[phase_of(edges, event)] += 1.0 / count;
    for (const double share : std::span(shares).first(5)) CHECK(std::abs(share - 0.2) < 0.06);
  }

  // A reading that many events have gets a phase of its own, and so does having none.
  Floats events(30, 50.5f);
  for (int reading = 1; reading <= 100; ++reading) events.push_back(reading);
  const auto none = static_cast<float>(kNever);
  const auto edges = readings_of(events, {none}, 0).shares(4);
  CHECK(phase_of(edges, 50) < phase_of(edges, 50.5) && phase_of(edges, 50.5) < phase_of(edges, 51));
  CHECK(phase_of(edges, 1e30f) < phase_of(edges, none));
}

void the_edges_of_a_clock_are_sharp_at_any_timescale() {
  for (const float delay : {100.f, 1e5f}) {
    Floats events;
    for (int i = 0; i < 60; ++i) events.push_back(delay + i % 3);
    const auto edges = readings_of(events, {1, 10 * delay}, 1).fine();
    CHECK(std::ranges::adjacent_find(edges, std::greater_equal()) == edges.end());
    for (float reading = delay; reading <= delay + 3; ++reading) {
      CHECK(phase_of(edges, reading) == phase_of(edges, reading - 1) + 1);
    }
    // Phases widen by degrees, so a near miss is told from a far one, and they stay few.
    CHECK(phase_of(edges, delay - 2) > phase_of(edges, delay / 2));
    CHECK(phase_of(edges, delay + 4) < phase_of(edges, 2 * delay) && edges.size() < 40);
  }
  CHECK(readings_of({}, {1, 2}, 1).fine().empty());
}

void like_phases_are_joined() {
  Circuit circuit;
  circuit.outputs = 2;
  const std::size_t width = circuit.width();
  Timer timer{{Reads::kSince}, {1, 2, 3, 4, 5}};
  Floats gains(6 * width);
  const float first[] = {0, 0.02f, 2, 2, 2, 2}, second[] = {1, 1, 1, 1, -1, -1};
  for (std::size_t i = 0; i < 6; ++i) gains[i * width] = first[i], gains[i * width + 1] = second[i];
  join_like_phases(timer, gains, Floats(gains.size(), 10), circuit, 0.1);
  CHECK(timer.edges == std::vector<float>{2, 4} && gains.size() == 3 * width);
  CHECK(near(gains[0], 0.01, 1e-6) && near(gains[width], 2, 1e-6));
  CHECK(near(gains[width + 1], 1, 1e-6) && near(gains[2 * width + 1], -1, 1e-6));
}

// Instants near the ticks of a steady clock, of which some are left out.
Stream ticks(Step length, double period, double kept, Random& random) {
  Stream stream;
  for (double tick = period * random.uniform(); tick < length; tick += period) {
    if (random.chance(kept)) add_event(stream, tick + 4 * random.uniform(), 1, length);
  }
  return stream;
}

void a_steady_cycle_is_found_and_chance_gives_none() {
  constexpr Step kLength = 8000;
  Random random(0, 0);
  const Sequence data{
      kLength, {random_instants(kLength, 0.02, random), ticks(kLength, 37.3, 0.7, random)}, {}};
  const std::vector lasting(2, Lasting::kOneStep);
  const auto cycles_of = [&](int stream) {
    Circuit circuit = blank_circuit({&stream, 1}, {}, lasting);
    const Track track = make_track(circuit, data);
    set_base(circuit, {&track, 1}, lasting);
    return find_cycles(circuit, Data{{&track, 1}, {}}.steps_by_mark(1));
  };
  CHECK(cycles_of(0).empty());
  const auto dials = cycles_of(1);
  CHECK(dials.size() == 1 && dials[0].reads == Reads::kCycle);
  CHECK(std::abs(dials[0].period - 37.3) < 0.05);
}

// Stream 1 follows most of stream 0's events, about five of them later. Stream 2 follows nothing.
void a_long_delay_is_found_and_chance_gives_none() {
  constexpr Step kLength = 100'000;
  Random random(0, 0);
  Sequence data{
      kLength,
      {random_instants(kLength, 0.005, random), {}, random_instants(kLength, 0.005, random)},
      {}};
  for (std::size_t i = 0; i < data.streams[0].size(); i += 2) {
    if (random.chance(0.7)) {
      add_event(data.streams[1], data.streams[0][i] + 1000 + random.below(9), 1, kLength);
    }
  }
  const std::vector lasting(3, Lasting::kOneStep);
  Circuit circuit = blank_circuit(std::vector{0, 1, 2}, {}, lasting);
  const Track track = make_track(circuit, data);
  set_base(circuit, {&track, 1}, lasting);
  const auto dials = find_delays(circuit, Data{{&track, 1}, {}}.steps_by_mark(3));
  CHECK(dials.size() == 1 && dials[0].of == 1 && dials[0].cue == 0);
  CHECK(std::abs(dials[0].period - 1004) < 4 && dials[0].slack > 4 && dials[0].slack < 20);

  // Each cue is answered once, and given up after the slack.
  Queue queue({Reads::kDelay, 1, 100, 0, 5});
  for (const double step : {0, 30, 60}) queue.note(step, 0);
  CHECK(queue.read(61).origin == 100);
  queue.note(98, 1);
  CHECK(queue.read(99).origin == 130 && queue.read(135).origin == 130);
  CHECK(queue.read(136).origin == 160 && queue.read(166).origin == -100);
}

// Stream 2 comes whenever stream 0 has been ON for 60 more steps. Stream 1 has no part in it.
void a_total_is_found_and_read() {
  constexpr Step kLength = 30'000, kUse = 60;
  Random random(0, 0);
  Sequence data{kLength, {flicker(kLength, 0.05, random), flicker(kLength, 0.05, random), {}}, {}};
  std::vector<Step> used{0};  // by each step, since stream 2 last came
  for (Step step = 1; step < kLength; ++step) {
    used.push_back(used.back() % kUse + on_at(data.streams[0], step - 1));
    if (used.back() == kUse) add_event(data.streams[2], step, 1, kLength);
  }
  const std::vector lasting{Lasting::kAnyTime, Lasting::kAnyTime, Lasting::kOneStep};
  Circuit circuit = blank_circuit(std::vector{0, 1, 2}, {}, lasting);
  const Track track = make_track(circuit, data);
  set_base(circuit, {&track, 1}, lasting);
  const auto dials = find_totals(circuit, Data{{&track, 1}, {}});
  CHECK(dials.size() == 1 && dials[0].of == 4 && near(dials[0].period, kUse, 1e-4));
  CHECK(dials[0].terms[0] == (Term{0, false, 1}) && dials[0].terms[1].weight == 0);
  circuit.timers = {{dials[0], {}}};
  walk(circuit, {}, data, [&](const Memory& memory, Step step) {
    CHECK(reading_at(memory, dials[0], step) == used[step]);
  });
}

void a_backlog_counts_up_and_down_and_lapses() {
  Backlog backlog({Reads::kBacklog, 1, 3, 0, 10});
  backlog.note(1, 1);
  for (const double step : {2, 3, 4, 5}) backlog.note(step, 0);
  CHECK(backlog.read(6).origin == 3);
  backlog.note(7, 1), backlog.note(8, 2);
  // It has not been empty since step 2, so it gives up a cue at 13 and another at 24.
  CHECK(backlog.read(12).origin == 2 && backlog.read(13).origin == 1);
  CHECK(backlog.read(23).origin == 1 && backlog.read(24).origin == 0);
  backlog.note(30, 0);
  CHECK(backlog.read(40).origin == 1 && backlog.read(41).origin == 0);
}

// Stream 0 follows stream 7. Streams 1 and 2 only keep like rhythms.
void a_screen_finds_a_cue_among_many_sources() {
  constexpr Step kLength = 4000;
  Random random(0, 0);
  Sequence data{kLength, std::vector<Stream>(3), {}};
  while (data.streams.size() < 12) data.streams.push_back(random_instants(kLength, 0.02, random));
  for (std::size_t i = 0; i < data.streams[7].size(); i += 2) {
    add_event(data.streams[0], data.streams[7][i] + 9 + random.below(3), 1, kLength);
  }
  for (Stream& stream : std::span(data.streams).subspan(1, 2)) {
    stream = ticks(kLength, 50, 1, random);
  }
  const Network network(Cues::all, data.streams.size(), 0);
  const Screen screen({&data, 1}, *network.calendar, 0);
  const auto cues_of = [&](int stream) {
    return screen.cues_of(train(network, {&stream, 1}, {}, {&data, 1}, {}), 0);
  };
  CHECK(cues_of(0) == std::vector{7});
  CHECK(cues_of(1).empty());
  CHECK(cues_of(3).empty());
}

}  // namespace
}  // namespace ltddm::timer_net

int main() {
  using namespace ltddm::timer_net;
  a_prior_equals_dense_algebra(Reads::kSince, 11, 1);
  a_prior_equals_dense_algebra(Reads::kInterval, 2, 3);
  a_prior_equals_dense_algebra(Reads::kLatest, 4, 2);
  a_prior_equals_dense_algebra(Reads::kNothing, 1, 1);
  for (const std::size_t flickers : {0, 7}) {
    a_schedule_gives_the_slope_of_the_log_likelihood(flickers);
  }
  edges_share_out_the_events();
  the_edges_of_a_clock_are_sharp_at_any_timescale();
  like_phases_are_joined();
  a_steady_cycle_is_found_and_chance_gives_none();
  a_long_delay_is_found_and_chance_gives_none();
  a_total_is_found_and_read();
  a_backlog_counts_up_and_down_and_lapses();
  a_screen_finds_a_cue_among_many_sources();
}
