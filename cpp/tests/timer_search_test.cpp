// The parts with which the hidden-timer network is trained.
#include "check.hpp"
#include "timer_net/fit/edges.hpp"
#include "timer_net/fit/prior.hpp"
#include "timer_net/fit/schedule.hpp"
#include "timer_net/fit/screen.hpp"
#include "timer_net_oracle.hpp"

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
void a_prior_equals_dense_algebra(Dial dial, std::size_t phases, std::size_t chains) {
  constexpr int W = 2;
  constexpr std::size_t kWidth = row_width(1);
  constexpr double kTolerance = 1e-3;
  const std::size_t rows = phases * chains;
  const Prior prior({dial, std::vector<float>(phases - 1)}, rows, kWidth);
  const Floats zeros(rows * kWidth), ones(kWidth, 1);

  // With no data, the step for a slope in the first row is the first column of the covariance.
  Floats column = zeros, scratch = zeros;
  column[0] = 1;
  prior.solve<W>(zeros.data(), ones.data(), column.data(), scratch.data());
  const double link = phases > 1 ? column[kWidth] : 0;
  CHECK(phases == 1 || dial.has(kNominal) ? link == 0 : link > 0 && link < 1);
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
// Gains must be so low that no stretch of waiting reaches the limit on its pull.
void a_schedule_gives_the_slope_of_the_log_likelihood(const Network& network,
                                                      std::span<const Sequence> trials) {
  constexpr double kNudge = 1e-5;
  const Circuit& circuit = *network.circuits[0];
  const std::size_t width = circuit.width();
  std::vector<Track> tracks;
  Vector slopes(circuit.gains.size()), counts = slopes;
  for (const Sequence& trial : trials) {
    tracks.push_back(make_track(circuit, trial));
    walk(circuit, *network.calendar, trial,
         [&](const Memory& memory, Step step, int first, int last) {
           const auto rows = rows_at(circuit, memory, step);
           for (int output = first; output < last; ++output) {
             const bool came = comes(circuit.marks[output], trial, step);
             const auto log_chance = [&](double sum) {
               return came ? std::log(-std::expm1(-std::exp(sum))) : -std::exp(sum);
             };
             const double sum = log_drift(circuit, rows, output);
             const double slope =
                 (log_chance(sum + kNudge) - log_chance(sum - kNudge)) / (2 * kNudge);
             for (const std::size_t row : rows) {
               slopes[row * width + output] += slope, counts[row * width + output] += came;
             }
           }
         });
  }

  Hearing hearing = circuit;
  const Schedule schedule(circuit, Past(hearing, tracks, *network.calendar), {});
  CHECK(schedule.stretches() > 2);
  Floats extended, found(slopes.size());
  schedule.extend(circuit.gains, extended);
  Floats sums(extended.size());
  schedule.sweep(0, 1, extended, sums);
  schedule.sweep(1, schedule.stretches(), extended, sums);
  schedule.fold(extended, sums, found);
  for (std::size_t i = width; i < slopes.size(); ++i) {
    if (i % width < circuit.outputs) {
      CHECK(schedule.counts[i] == counts[i] && near(found[i], slopes[i], 5e-3));
    }
  }
}

void the_slope_is_right_for_every_dial(std::size_t flickers, double step, bool chained) {
  std::vector trials{household(200, flickers, 1), household(1, flickers, 2),
                     household(90, flickers, 3)};
  trials[2].first = 77;
  a_schedule_gives_the_slope_of_the_log_likelihood(
      scrambled(trials[0], {1, step, chained, 0.25f}, flickers), trials);
}

void the_slope_is_right_over_the_almanac(bool weekly) {
  std::vector trials{quiet_weeks(1), quiet_weeks(2)};
  trials[1].first = -37;
  Network network = on_the_wall(trials[0], weekly, weekly);
  std::vector<double> rates = base_rates(network);
  rates[0] = rates[2] = rates[4] = rates[5] = 5e-4;
  set_base_rates(network, rates);
  a_schedule_gives_the_slope_of_the_log_likelihood(network, trials);
}

// Readings of one output's events. `others` are those at other moments. With no grain it is a
// level.
Readings readings_of(const Floats& events, Floats others, float grain) {
  std::vector<std::uint32_t> picks(events.size());
  std::iota(picks.begin(), picks.end(), static_cast<std::uint32_t>(others.size()));
  others.insert(others.end(), events.begin(), events.end());
  others.resize(row_width(others.size()), others.back());
  return {grain > 0 ? Clock::since(0) : Dial{Length::kNumber, Length::kInterval}, others, picks,
          grain};
}

std::ptrdiff_t phase_of(const std::vector<float>& edges, float reading) {
  return std::ranges::upper_bound(edges, reading) - edges.begin();
}

void edges_share_out_the_events() {
  Random random(0, 0);
  for (const int count : {200, 3000}) {
    Floats events(count);
    for (float& event : events) event = std::exp(10 * random.uniform());
    const auto edges = readings_of(events, {}, 0).coarse(5).edges;
    CHECK(edges.size() <= 5);  // rounding may leave a few events over for a sixth phase
    Vector shares(6);
    for (const float event : events) shares[phase_of(edges, event)] += 1.0 / count;
    for (const double share : std::span(shares).first(5)) CHECK(std::abs(share - 0.2) < 0.06);
  }

  // A reading that many events have gets a phase of its own, and so does having none.
  Floats events(30, 50.5f);
  for (int reading = 1; reading <= 100; ++reading) events.push_back(reading);
  const auto none = static_cast<float>(kNever);
  const auto edges = readings_of(events, {none}, 0).coarse(4).edges;
  CHECK(phase_of(edges, 50) < phase_of(edges, 50.5) && phase_of(edges, 50.5) < phase_of(edges, 51));
  CHECK(phase_of(edges, 1e30f) < phase_of(edges, none));
}

void the_edges_of_a_clock_are_sharp_at_any_timescale() {
  for (const float delay : {100.f, 1e5f}) {
    Floats events;
    for (int i = 0; i < 60; ++i) events.push_back(delay + i % 3);
    const auto edges = readings_of(events, {1, 10 * delay}, 1).fine({}, 1).edges;
    CHECK(std::ranges::adjacent_find(edges, std::greater_equal()) == edges.end());
    for (float reading = delay; reading <= delay + 3; ++reading) {
      CHECK(phase_of(edges, reading) == phase_of(edges, reading - 1) + 1);
    }
    // Phases widen by degrees, so a near miss is told from a far one, and they stay few.
    CHECK(phase_of(edges, delay - 2) > phase_of(edges, delay / 2));
    CHECK(phase_of(edges, delay + 4) < phase_of(edges, 2 * delay) && edges.size() < 40);
  }
  CHECK(readings_of({}, {1, 2}, 1).fine({}, 1).edges.empty());
}

void like_phases_are_joined() {
  Circuit circuit;
  circuit.outputs = 2;
  const std::size_t width = circuit.width();
  Timer timer{Clock::since(0), {1, 2, 3, 4, 5}};
  Floats gains(6 * width);
  const float first[] = {0, 0.02f, 2, 2, 2, 2}, second[] = {1, 1, 1, 1, -1, -1};
  for (std::size_t i = 0; i < 6; ++i) gains[i * width] = first[i], gains[i * width + 1] = second[i];
  Floats curves(gains.size(), 10), closed(gains.size());
  join_like_phases(timer, {gains, curves, closed, Floats(width, 1), Floats(curves)}, circuit, 0.1);
  CHECK(timer.edges == std::vector<float>{2, 4} && gains.size() == 3 * width);
  CHECK(near(gains[0], 0.01, 1e-6) && near(gains[width], 2, 1e-6));
  CHECK(near(gains[width + 1], 1, 1e-6) && near(gains[2 * width + 1], -1, 1e-6));
}

// The dials that a primitive's search finds for some streams.
template <class Primitive>
std::vector<Dial> found_by(const Plain& plain) {
  std::vector<Timer> timers;
  Primitive::search(plain.past, timers);
  std::vector<Dial> dials;
  for (const Timer& timer : timers) dials.push_back(timer.dial);
  return dials;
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
    return found_by<Cycle>(Plain(data, {stream}, lasting));
  };
  CHECK(cycles_of(0).empty());
  const auto dials = cycles_of(1);
  CHECK(dials.size() == 1 && dials[0].form == Cycle::kCycle);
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
  const auto dials = found_by<Due>(Plain(data, {0, 1, 2}, lasting));
  CHECK(dials.size() == 1 && dials[0].of == 1 && dials[0].cue == 0);
  CHECK(std::abs(dials[0].period - 1004) < 4 && dials[0].slack > 4 && dials[0].slack < 20);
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
  Plain plain(data, {0, 1, 2}, lasting);
  auto dials = found_by<Counter>(plain);
  std::erase_if(dials, [](const Dial& dial) { return dial.form != Counter::kTotal; });
  CHECK(dials.size() == 1 && dials[0].of == 4 && near(dials[0].period, kUse, 1e-4));
  // The two ends are the first marks, and the start of stream 0 is next.
  CHECK(dials[0].terms[0] == (Term{2, false, 1}) && dials[0].terms[1].weight == 0);
  plain.circuit.timers = {{dials[0]}};
  walk(plain.circuit, {}, data, [&](const Memory& memory, Step step, int, int) {
    CHECK(value_of(memory.read(0, dials[0], step), step) == used[step]);
  });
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
  const std::vector<Team> teams = screen(network, {&data, 1}, {});
  const auto heard_with = [&](int stream) {
    std::vector<int> others;
    for (const Team& team : teams) {
      if (std::ranges::count(team.streams, stream) == 0) continue;
      for (const auto* some : {&team.streams, &team.cues, &team.crowd}) {
        others.insert(others.end(), some->begin(), some->end());
      }
    }
    CHECK(std::erase(others, stream) == 1);
    return others;
  };
  CHECK(heard_with(0) == std::vector{7});
  CHECK(heard_with(1).empty());
  CHECK(heard_with(3).empty());
}

}  // namespace
}  // namespace ltddm::timer_net

int main() {
  using namespace ltddm::timer_net;
  a_prior_equals_dense_algebra(Clock::since(0), 11, 1);
  a_prior_equals_dense_algebra({Length::kNumber, Length::kInterval}, 2, 3);
  a_prior_equals_dense_algebra({Latest::kNumber, Latest::kLatest}, 4, 2);
  a_prior_equals_dense_algebra({}, 1, 1);
  for (const std::size_t flickers : {0, 7}) {
    for (const double step : {kOddStep, kHalfHour}) {
      for (const bool chained : {false, true}) {
        the_slope_is_right_for_every_dial(flickers, step, chained);
      }
    }
  }
  for (const bool weekly : {false, true}) the_slope_is_right_over_the_almanac(weekly);
  edges_share_out_the_events();
  the_edges_of_a_clock_are_sharp_at_any_timescale();
  like_phases_are_joined();
  a_steady_cycle_is_found_and_chance_gives_none();
  a_long_delay_is_found_and_chance_gives_none();
  a_total_is_found_and_read();
  a_screen_finds_a_cue_among_many_sources();
}
