#include "timer_net/play/seer.hpp"

namespace ltddm::timer_net {
namespace {

// After so many switches a future lets go of the streams that it no longer needs. It does so again
// each time that they have doubled, or have grown by the most.
constexpr std::size_t kFirstCheck = 32, kMostBetweenChecks = 1 << 14;
constexpr double kPartsInNat = 0x1p36;

}  // namespace

Seer::Seer(std::span<const Follower* const> followers, const Ending* ending,
           std::vector<const Row*> rows, Needs& needs, const Questions& questions,
           std::size_t futures, const Control& control)
    : Sampler(followers, ending, futures, control),
      rows_(std::move(rows)),
      needs_(needs),
      questions_(questions),
      members_(rows_.size()),
      serves_(futures),
      firsts_(futures),
      steps_(rows_.size() * futures),
      bands_(rows_.size()),
      nats_(rows_.size()) {
  for (const Player& player : players) {
    auto& own = outputs_.emplace_back();
    own.reserve(player.circuit.outputs);
    for (int output = 0; player.circuit.is_output(output); ++output) {
      const Mark& mark = player.circuit.marks[output];
      const Random random(switch_index(mark.source, mark.ends), futures + 1);
      own.push_back({{futures, random}});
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

void Seer::look(std::span<const double> moments, double over) {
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

  bool played = std::exchange(over_, over) != over;
  for (std::size_t future = 0; future < serves_.size(); ++future) {
    if (serves_[future] == 0) play_future(future, moments.first(count)), played = true;
    --serves_[future];
  }
  std::vector<double> steps;
  for (std::size_t row = 0; played && questions_.horizon > 0 && row < rows; ++row) {
    steps.assign(&steps_[row * serves_.size()], &steps_[row * serves_.size()] + serves_.size());
    bands_[row] = band_of(steps, questions_.coverage, {over});
  }
}

void Seer::play_future(std::size_t future, std::span<const double> moments) {
  begin(future);
  FirstStep& first_step = firsts_[future_];
  std::size_t& serves = serves_[future_];
  first_step.clear();
  const std::size_t rows = rows_.size(), count = serves_.size();
  for (std::size_t row = 0; row < rows; ++row) steps_[row * count + future_] = kUnseen;
  unseen_ = rows, next_check_ = kFirstCheck;
  last_window_ = moments.back() + questions_.within;
  for (const double moment : moments) {
    if (serves > 0 && moment > moments[serves - 1] + questions_.within) advance(moment);
    if (serves > 0 && first_step.step <= moment) break;
    const std::size_t place = (moment_ + serves++) % (exposures_.size() / rows);
    if (questions_.within == 0) continue;
    const double window = moment + questions_.within;
    advance(window);
    for (std::size_t row = 0; row < rows; ++row) {
      const bool seen = steps_[row * count + future_] < kUnseen;
      exposures_[place * rows + row] += static_cast<std::int64_t>(
          kPartsInNat * (seen ? nats_[row] : nats_of(row, std::min(window, ended))));
    }
  }
  if (questions_.horizon > questions_.within) {
    advance(moments[serves - 1] + questions_.horizon);
  }
}

void Seer::advance(double last) {
  const auto waits = [&] { return unseen_ > 0 && ended == kNever; };
  while (waits() && !play(last) && waits()) {
    check_switches(switches_);
    control_.report(0);
    if (!has_ending()) let_go();
    next_check_ = switches_ + std::min(switches_, kMostBetweenChecks);
  }
}

// Silences the streams that no row which is still waiting depends on.
void Seer::let_go() {
  needs_.clear();
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    if (steps_[row * serves_.size() + future_] == kUnseen) needs_.add(rows_[row]->streams);
  }
  for (Player& player : players) {
    for (int output = 0; player.circuit.is_output(output); ++output) {
      if (!needs_.has(player.circuit.marks[output].source)) player.engine.need[output] = kNever;
    }
  }
}

// The cumulative hazard of the open spans of a row's outputs, at a step of their present segments.
double Seer::nats_of(std::size_t row, double step) const {
  double nats = 0;
  for (const auto& [player, output] : members_[row]) {
    const Engine& engine = players[player].engine;
    nats += threshold::nats(std::min(engine.evidence_at(output, step), engine.need[output]));
  }
  return nats;
}

Sightings Seer::sightings(std::size_t row) const {
  Sightings seen{static_cast<double>(serves_.size())};
  for (const double step : std::span(steps_).subspan(row * serves_.size(), serves_.size())) {
    seen.came += step <= now_ + questions_.within;
  }
  seen.nats = static_cast<double>(exposures_[moment_ * rows_.size() + row]) / kPartsInNat;
  for (const auto& [player, output] : members_[row]) {
    seen.nats -= seen.futures * outputs_[player][output].nats;
  }
  seen.nats = std::max(seen.nats, 0.0);
  return seen;
}

// Thresholds are exponential in nats, and so memoryless. One that the silence has passed is drawn
// again from there.
double Seer::threshold(std::size_t player, int index, bool open) {
  Output& output = outputs_[player][index];
  double nats = -maths::log(1 - next_share(player, index));
  if (open) {
    nats += output.anchor;
    for (std::size_t redraw = 0; nats <= output.nats; ++redraw) {
      nats -= maths::log(1 - output.redraws.share(redraw, future_));
    }
  }
  return threshold::evidence(nats);
}

bool Seer::switched(std::size_t player, int index, double step) {
  firsts_[future_].note(player, players[player].circuit.marks[index], step);
  for (const std::size_t row : outputs_[player][index].rows) {
    double& first = steps_[row * serves_.size() + future_];
    if (first < kUnseen) continue;
    first = step, --unseen_;
    if (step <= last_window_) nats_[row] = nats_of(row, step);
  }
  return ++switches_ < next_check_ && unseen_ > 0;
}

// A long silence counts towards the limit on switches, since it takes time too.
bool Seer::waited() {
  constexpr std::size_t kSegmentsInSwitch = 16;
  switches_ += Engine::kLongestRun / kSegmentsInSwitch;
  return false;
}

}  // namespace ltddm::timer_net
