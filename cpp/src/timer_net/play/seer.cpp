#include "timer_net/play/seer.hpp"

namespace ltddm::timer_net {
namespace {

constexpr std::size_t kMostSwitches = 10'000'000;  // in one future
// After so many switches a future lets go of the streams that it no longer needs. It does so again
// each time that they have doubled, or have grown by the most.
constexpr std::size_t kFirstCheck = 32, kMostBetweenChecks = 1 << 14;
constexpr double kPartsInNat = 0x1p36;

// If every output's lowest threshold were at the same share of its law, no event rarer than that
// would ever come, though one of many such is likely to. So their offsets are spread evenly too.
// A sharp follower gets none. A stray of its own would move its times by a whole future, and they
// would no longer agree with those of its cue.
std::optional<double> offset_of(const Circuit& circuit, int output) {
  constexpr float kSharpWorth = 2;  // in nats
  const bool sharp = circuit.irregular[output] == 0 && circuit.worth_of(output) > kSharpWorth;
  if (sharp && !circuit.is_alone(output)) return {};
  return golden_share(switch_index(circuit.marks[output].source, circuit.marks[output].ends));
}

}  // namespace

Seer::Seer(std::span<const Follower* const> followers, std::vector<const Row*> rows, Needs& needs,
           const Questions& questions, std::size_t futures, const Control& control)
    : Ensemble(followers),
      rows_(std::move(rows)),
      needs_(needs),
      questions_(questions),
      control_(control),
      members_(rows_.size()),
      futures_(futures),
      steps_(rows_.size() * futures),
      bands_(rows_.size()),
      nats_(rows_.size()) {
  for (const Player& player : players) {
    auto& own = outputs_.emplace_back();
    own.reserve(player.circuit.outputs);
    for (int output = 0; player.circuit.is_output(output); ++output) {
      const Mark& mark = player.circuit.marks[output];
      const Random random(switch_index(mark.source, mark.ends), futures);
      own.push_back(
          {{futures, random, offset_of(player.circuit, output)}, {futures, random.part(0)}});
      shares_ &= !player.circuit.is_alone(output);
    }
  }
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    for (const std::int64_t stream : rows_[row]->streams) {
      const std::size_t player =
          std::ranges::lower_bound(followers, needs.seat(stream).circuit, {}, &Follower::index) -
          followers.begin();
      const int output = needs.output(stream, rows_[row]->on);
      members_[row].emplace_back(player, output);
      outputs_[player][output].rows.push_back(row);
    }
  }
}

void Seer::look(std::span<const double> moments) {
  now_ = moments[0];
  double quiet = kNever;  // the first moment that has seen another event
  for (std::size_t player = 0; player < players.size(); ++player) {
    const Follower& follower = players[player].follower;
    quiet = std::min(quiet, follower.next_seen());
    for (std::size_t index = 0; Output& output : outputs_[player]) {
      output.nats = threshold::nats(follower.engine.evidence_at(index, now_));
      output.anchor = shares_ ? threshold::nats(follower.anchors[index]) : output.nats;
      ++index;
    }
  }
  const double reach = std::max(questions_.within, questions_.horizon);
  std::size_t count = 1;
  while (shares_ && count < std::min(moments.size(), kMostServed) && moments[count] < quiet &&
         moments[count] <= moments[count - 1] + reach) {
    ++count;
  }
  const std::size_t rows = rows_.size();
  if (exposures_.empty())
    exposures_.resize((shares_ && moments.size() > 1 ? kMostServed : 1) * rows);
  std::fill_n(&exposures_[moment_ * rows], rows, 0);
  moment_ = (moment_ + 1) % (exposures_.size() / rows);

  bool played = false;
  for (future_ = 0; future_ < futures_.size(); ++future_) {
    if (futures_[future_].serves == 0) play_future(moments.first(count)), played = true;
    --futures_[future_].serves;
  }
  std::vector<double> steps;
  for (std::size_t row = 0; played && questions_.horizon > 0 && row < rows; ++row) {
    steps.assign(&steps_[row * futures_.size()], &steps_[row * futures_.size()] + futures_.size());
    bands_[row] = band_of(steps, questions_.coverage);
  }
}

void Seer::play_future(std::span<const double> moments) {
  Future& future = futures_[future_];
  future.first_step = kNever;
  future.firsts.clear();
  const std::size_t rows = rows_.size(), count = futures_.size();
  for (std::size_t row = 0; row < rows; ++row) steps_[row * count + future_] = kUnseen;
  for (auto& own : outputs_) {
    for (Output& output : own) output.spans = 0;
  }
  unseen_ = rows, switches_ = 0, next_check_ = kFirstCheck;
  last_window_ = moments.back() + questions_.within;
  take_up(false);
  for (const double moment : moments) {
    if (future.serves > 0 && moment > moments[future.serves - 1] + questions_.within)
      advance(moment);
    if (future.serves > 0 && future.first_step <= moment) break;
    const std::size_t place = (moment_ + future.serves++) % (exposures_.size() / rows);
    if (questions_.within == 0) continue;
    const double window = moment + questions_.within;
    advance(window);
    for (std::size_t row = 0; row < rows; ++row) {
      const bool seen = steps_[row * count + future_] < kUnseen;
      exposures_[place * rows + row] +=
          static_cast<std::int64_t>(kPartsInNat * (seen ? nats_[row] : nats_of(row, window)));
    }
  }
  if (questions_.horizon > questions_.within) {
    advance(moments[future.serves - 1] + questions_.horizon);
  }
}

void Seer::advance(double last) {
  while (unseen_ > 0 && !play(last) && unseen_ > 0) {
    require(switches_ < kMostSwitches,
            "a future has gone through 10,000,000 switches, and a stream has still not come: give "
            "a horizon, or leave the rare streams out of those that you ask about");
    control_.report(0);
    let_go();
    next_check_ = switches_ + std::min(switches_, kMostBetweenChecks);
  }
}

// Silences the streams that no row which is still waiting depends on.
void Seer::let_go() {
  needs_.clear();
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    if (steps_[row * futures_.size() + future_] == kUnseen) needs_.add(rows_[row]->streams);
  }
  for (Player& player : players) {
    for (int output = 0; player.circuit.is_output(output); ++output) {
      if (!needs_.has(player.circuit.marks[output].source)) player.engine.need[output] = kNever;
    }
  }
}

// What the open spans of a row's outputs have come to by a step of their present segments.
double Seer::nats_of(std::size_t row, double step) const {
  double nats = 0;
  for (const auto& [player, output] : members_[row]) {
    const Engine& engine = players[player].engine;
    nats += threshold::nats(std::min(engine.evidence_at(output, step), engine.need[output]));
  }
  return nats;
}

Sightings Seer::sightings(std::size_t row) const {
  Sightings seen{static_cast<double>(futures_.size())};
  for (const double step : std::span(steps_).subspan(row * futures_.size(), futures_.size())) {
    seen.came += step <= now_ + questions_.within;
  }
  seen.nats = static_cast<double>(exposures_[moment_ * rows_.size() + row]) / kPartsInNat;
  for (const auto& [player, output] : members_[row]) {
    seen.nats -= seen.futures * outputs_[player][output].nats;
  }
  seen.nats = std::max(seen.nats, 0.0);
  return seen;
}

void Seer::share_ties(std::span<double> leads) const {
  const auto counts = [&](const Future& future) {
    return future.first_step <= now_ + questions_.horizon;
  };
  std::vector<std::pair<std::size_t, double>> moves;
  for (const Future& future : futures_) {
    if (future.firsts.size() < 2 || !counts(future)) continue;
    const std::size_t leader = future.firsts[0];
    const auto led = std::ranges::count_if(
        futures_, [&](const Future& other) { return counts(other) && other.firsts[0] == leader; });
    const double part = leads[leader] / static_cast<double>(led * std::ssize(future.firsts));
    for (const std::size_t other : std::span(future.firsts).subspan(1)) {
      moves.emplace_back(leader, -part), moves.emplace_back(other, part);
    }
  }
  for (const auto& [index, part] : moves) leads[index] += part;
}

// A threshold that the silence has passed is drawn again from there, which leaves its law as it is.
double Seer::threshold(std::size_t player, int index, bool open) {
  Output& output = outputs_[player][index];
  double nats = -maths::log(1 - output.thresholds.share(output.spans++, future_));
  if (open) {
    nats += output.anchor;
    for (std::size_t redraw = 0; nats <= output.nats; ++redraw) {
      nats -= maths::log(1 - output.redraws.share(redraw, future_));
    }
  }
  return threshold::evidence(nats);
}

bool Seer::switched(std::size_t player, int index, double step) {
  Future& future = futures_[future_];
  if (future.firsts.empty()) future.first_step = step, future.first_player = player;
  if (step == future.first_step && player == future.first_player) {
    const Mark& mark = players[player].circuit.marks[index];
    future.firsts.push_back(switch_index(mark.source, mark.ends));
  }
  for (const std::size_t row : outputs_[player][index].rows) {
    double& first = steps_[row * futures_.size() + future_];
    if (first < kUnseen) continue;
    first = step, --unseen_;
    if (step <= last_window_) nats_[row] = nats_of(row, step);
  }
  return ++switches_ < next_check_ && unseen_ > 0;
}

// A long silence is work too.
bool Seer::waited() {
  constexpr std::size_t kSegmentsInSwitch = 16;
  switches_ += Engine::kLongestRun / kSegmentsInSwitch;
  return false;
}

}  // namespace ltddm::timer_net
