#include "base/parallel.hpp"
#include "base/random.hpp"
#include "circuits.hpp"
#include "futures/draws.hpp"
#include "futures/futures.hpp"
#include "ltddm/error.hpp"
#include "player.hpp"

namespace ltddm {
namespace {

constexpr std::size_t kLeastFutures = 255;

// The wait for each stream's first switch of each kind, in each future from one moment. Threads may
// note different futures at once.
class Futures {
 public:
  Futures(std::size_t streams, std::size_t count)
      : count_(count), waits_(2 * streams * count, kUnseen) {}

  void note(std::size_t future, std::int64_t stream, bool on, double wait) {
    double& own = waits_[switch_index(stream, on) * count_ + future];
    own = std::min(own, wait);
  }

  // The switches of `all` compete to be next, and they share a tie.
  void answer(std::span<const Row> rows, std::span<const Row> all, const Questions& questions,
              std::size_t moment, std::vector<Outlook>& found) const {
    std::vector<double> soonest(count_, questions.horizon), ties(count_), firsts;
    for (const Row& row : all) {
      for (std::size_t future = 0; const double wait : waits(row.streams[0], row.on)) {
        if (wait < soonest[future]) soonest[future] = wait, ties[future] = 0;
        ties[future] += wait == soonest[future];
        ++future;
      }
    }
    for (const Row& row : rows) {
      double next = 0;
      firsts.assign(count_, kUnseen);
      for (const std::int64_t stream : row.streams) {
        for (std::size_t future = 0; const double wait : waits(stream, row.on)) {
          if (wait < kUnseen && wait == soonest[future]) next += 1 / ties[future];
          firsts[future] = std::min(firsts[future], wait);
          ++future;
        }
      }
      const auto count = static_cast<double>(count_);
      const auto came = static_cast<double>(std::ranges::count_if(
          firsts, [&](double wait) { return wait < kUnseen && wait <= questions.within; }));
      found.push_back(outlook_of(row, questions, moment, 0, band_of(firsts, questions.coverage),
                                 came / count, next / count));
    }
  }

 private:
  std::span<const double> waits(std::int64_t stream, bool on) const {
    return {&waits_[switch_index(stream, on) * count_], count_};
  }

  std::size_t count_;
  std::vector<double> waits_;
};

// What all the futures of one circuit share.
struct Plan {
  Plan(const Network& network, std::size_t index, std::size_t futures)
      : circuit(network.circuits[index]),
        first_stream(index),
        laws(network, index),
        is_cue(circuit.outputs.size()) {
    for (std::size_t output = 0; output < circuit.outputs.size(); ++output) {
      is_cue[output] = circuit.cues > 0 && others_listen_to(output);
      Draws spread(futures, Random(0, first_stream + output));
      std::vector<double>& own = draws.emplace_back();
      while (own.size() < futures) own.push_back(spread.share(0, own.size()));
    }
  }

  bool others_listen_to(std::size_t output) const {
    const std::size_t cue = 1 + output;
    const auto other_hears = [&](const Unit& unit) {
      return &unit != &circuit.outputs[output] &&
             (unit.hears(cue) || unit.hears(circuit.complement(cue)));
    };
    return std::ranges::any_of(circuit.outputs, other_hears) ||
           std::ranges::any_of(circuit.hidden, [&](const Unit& unit) { return unit.hears(cue); });
  }

  const Circuit& circuit;
  const std::size_t first_stream;
  const CircuitLaws laws;
  std::vector<char> is_cue;  // whether an output can move any other unit
  // For each output, the draw that ends its open span in each future. A stream that depends on no
  // other gets its quantiles from these with no sampling error.
  std::vector<std::vector<double>> draws;
};

// Plays until each output has made both kinds of switch. Its step 0 is the one after the moment.
class Future final : public Player {
 public:
  Future(const Plan& plan, std::size_t number, const Passage& ahead, Futures& futures)
      : Player(ahead),
        plan_(plan),
        number_(number),
        futures_(futures),
        random_(1 + number, plan.first_stream),
        owed_(outputs.size, 2),
        unfinished_(outputs.size) {
    data_are_cues = false;
    for (std::size_t output = 0; output < outputs.size; ++output) {
      const SpanLaw law = plan.laws.of(output, outputs.is_on(output), whole[output]);
      aim(output, law.draw(reading(output), plan.draws[output][number]));
    }
  }

 private:
  Ending next_ending(std::size_t output) override {
    spend();
    if (owed_[output] > 0) {
      note(output, !outputs.is_on(output), static_cast<double>(feed.now));
      if (--owed_[output] == 0 && --unfinished_ == 0) feed.stop();
    }
    if (owed_[output] == 0 && !plan_.is_cue[output]) return {};
    return plan_.laws.of(output, outputs.is_on(output)).draw({}, random_.uniform());
  }

  void hidden_switched(std::size_t) override { spend(); }

  void finish() override {}

  void spend() { check_switches(++switches_); }

  void note(std::size_t output, bool on, double step) {
    futures_.note(number_, static_cast<std::int64_t>(plan_.first_stream + output), on, step + 1);
  }

  const Plan& plan_;
  const std::size_t number_;
  Futures& futures_;
  Random random_;
  std::vector<int> owed_;  // the switches that each output has still to make
  std::size_t unfinished_, switches_ = 0;
};

// Hidden units can go round for ever without driving some output. So with no horizon, a switch is
// never if it is many times further off than any stream usually waits, or has now waited.
double default_horizon(std::span<const Plan> plans, const State& state) {
  constexpr double kWaits = 100;
  double longest = 1;
  for (const Plan& plan : plans) {
    for (std::size_t output = 0; const UnitState& unit : state[plan.first_stream].outputs) {
      for (const bool on : {false, true})
        longest = std::max(longest, plan.laws.of(output, on).typical_span() + unit.running[0]);
      ++output;
    }
  }
  return kWaits * longest;
}

}  // namespace

std::vector<Outlook> forecast_switches(const Network& network, const Sequence& sequence,
                                       const State& state, const Questions& questions,
                                       const Control& control) {
  check(network, sequence);
  check(questions, sequence);

  const std::size_t count = futures_for(questions.coverage, kLeastFutures);
  std::vector<Plan> plans;
  std::vector<char> lasts;
  for (std::size_t i = 0; i < network.circuits.size(); ++i) {
    const Plan& plan = plans.emplace_back(network, i, count);
    for (std::size_t output = 0; output < plan.circuit.outputs.size(); ++output) {
      lasts.push_back(!plan.laws.of(output, true).one_step());
    }
  }
  const auto is_lasting = [&](std::int64_t stream) { return lasts[stream]; };
  const std::vector<Row> rows = rows_for(questions, lasts.size(), is_lasting),
                         all = rows_for({}, lasts.size(), is_lasting);

  std::vector<Outlook> outlooks;
  State now = state;
  const auto moments = static_cast<double>(questions.at.size());
  for (std::size_t moment = 0; moment < questions.at.size(); ++moment) {
    const double done = static_cast<double>(moment) / moments;
    const Control waiting = stage(control, done, done);
    const Step at = questions.at[moment], from = moment > 0 ? questions.at[moment - 1] + 1 : 0;
    // The state moves on from one moment to the next, so the data is run through only once.
    assess(network, part_of(sequence, from, at + 1), now, waiting);

    Sequence ahead = part_of(sequence, at, at + 1);
    const double horizon =
        questions.horizon < kMaxSteps / 2 ? questions.horizon : default_horizon(plans, now);
    ahead.length =
        static_cast<Step>(std::min<double>(std::max(horizon, questions.within), kMaxSteps));
    Futures futures(sequence.streams.size(), count);
    if (ahead.length > 0) {
      for_each_circuit(network, {&ahead, 1}, stage(control, done, done + 1 / moments),
                       [&](std::size_t i, std::span<const Sequence> own, const Control& inner) {
                         parallel_for(count, inner, [&](std::size_t k, const Control& its) {
                           const Passage passage{plans[i].circuit, own[0], now[i], false, its};
                           Future(plans[i], k, passage, futures).run();
                         });
                       });
    }
    futures.answer(rows, all, questions, moment, outlooks);
  }
  return outlooks;
}

}  // namespace ltddm
