#include "runner.hpp"

#include "ltddm/error.hpp"

namespace ltddm {

Runner::Runner(const Passage& passage)
    : changes_(schedule(passage)),
      control_(passage.control),
      feed(passage, changes_, true),
      hidden(passage.circuit.hidden, passage.start.hidden, passage.circuit.inputs()),
      outputs(passage.circuit.outputs, passage.start.outputs, passage.circuit.channels()) {
  for (const UnitState& output : passage.start.outputs) whole.push_back(output.whole);
  for (std::size_t unit = 0; unit < hidden.size; ++unit) {
    if (hidden.is_on(unit)) feed.seen.toggle(hidden.channels + unit);
  }
}

void Runner::run() {
  if (!probes.empty()) probed.resize(outputs.size + hidden.size);
  if (!probes.empty() && probes.front() == feed.now) {  // no drift yet, so these are the leads
    probe(outputs, 0);
    probe(hidden, outputs.size);
    probes = probes.subspan(1);
  }
  simd::dispatch([&]<int W>() { loop<W>(); });
  finish();
}

void Runner::run(CircuitState& state) {
  run();
  state.streams.assign(feed.streams.begin(), feed.streams.end());
  hidden.save(state.hidden, feed.seen);
  outputs.save(state.outputs, feed.seen);
  for (std::size_t u = 0; u < outputs.size; ++u) state.outputs[u].whole = whole[u];
}

// Jumps from one stretch of constant drift to the next. A stretch ends at a change of the data, a
// crossing, a probe or the alarm.
template <int W>
void Runner::loop() {
  constexpr std::size_t kRecountEvery = 64, kReportEvery = 1024;
  for (std::size_t stretches = 1;; ++stretches) {
    bool any = false;
    feed.take_changes(data_are_cues, [&](std::size_t output) {
      switched(output);
      any = true;
    });
    if (any) data_switched();
    if (feed.finished()) return;
    if (stretches % kRecountEvery == 0) {
      for (Layer* layer : {&hidden, &outputs}) layer->recount<W>(feed.seen);
      if (stretches % kReportEvery == 0) report(stretches);
    }

    // A probe is read at the start of a stretch, so a stretch stops a step short of the next one.
    const Step next_probe = probes.empty() ? kMaxSteps + 1 : probes.front();
    const bool probing = next_probe == feed.now + 1;
    hidden.update_drift<W>(feed.seen);
    if (probing) probe(hidden, outputs.size);
    double steps = run_hidden<W>(feed.horizon(std::min(alarm, next_probe - !probing)));

    outputs.update_drift<W>(feed.seen);
    if (probing) {
      probe(outputs, 0);
      probes = probes.subspan(1);
    }
    steps = std::min(steps, outputs.first_crossing<W>(1, steps));
    feed.advance<W>(steps);
    hidden.advance<W>(steps);
    outputs.advance<W>(steps);
    for (const std::size_t output : outputs.due()) crossed(output);
    if (feed.now == alarm) woke();
  }
}

// Switches the hidden units that cross at the next step, since outputs see them in that step.
// Returns for how many steps the channels then stay as they are.
template <int W>
double Runner::run_hidden(double horizon) {
  const double wait = hidden.first_crossing<W>(1, horizon);
  if (wait > 1) return wait - 1;
  for (const std::size_t unit : hidden.due()) {
    hidden_switched(unit);
    hidden.flip(unit, feed.seen, 1);
    feed.seen.toggle(hidden.channels + unit);
  }
  return horizon > 1 ? hidden.first_crossing<W>(2, horizon) - 1 : 1;
}

// Reports progress. It also refuses a run in which units have begun to switch by themselves so
// often that it would all but never end.
[[gnu::noinline]] void Runner::report(std::size_t stretches) const {
  constexpr double kSample = 2e6, kMostSwitches = 2e8;
  // The data accounts for this many stretches for each of its changes, with room to spare.
  const std::size_t for_each_change = 8 + 16 * hidden.size;
  const double prompted = static_cast<double>(feed.changes_taken() * for_each_change);
  const double unprompted = static_cast<double>(stretches) - prompted;
  if (unprompted > kSample && unprompted > kMostSwitches * feed.share_done()) {
    throw BadValue(
        "the network's units would switch more than 200,000,000 times in this many steps: use "
        "fewer steps, or leave out the long silence");
  }
  control_.report(feed.share_done());
}

// The evidence at the next step, before any switch empties it.
[[gnu::noinline]] void Runner::probe(const Layer& layer, std::size_t first) {
  for (std::size_t u = 0; u < layer.size; ++u) {
    probed[first + u].push_back(layer.lead[u] + layer.evidence[u] + layer.drift[u]);
  }
}

Reading Runner::reading(std::size_t output) {
  Reading now{accumulator(output, 0), outputs.lead[output]};
  for (std::size_t c = 0; c < outputs.channels; ++c) {
    const double rate = outputs.rate(output, outputs.is_on(output), c);
    now.evidence += rate * accumulator(output, c);
    now.drift += rate * feed.seen.on[c];
  }
  return now;
}

Follower::Follower(const Passage& passage) : Runner(passage) {
  for (std::size_t u = 0; u < outputs.size; ++u) {
    // The paper's rule notes no crossings, so place one that has passed by the span's mean rate.
    if (at_crossing(u, 0) == 0 && outputs.evidence[u] >= outputs.need[u]) {
      keep(u, outputs.need[u] / outputs.evidence[u]);
    }
    if (at_crossing(u, 0) > 0) outputs.need[u] = kNever;
  }
}

void Follower::crossed(std::size_t output) {
  keep(output, 1);
  outputs.need[output] = kNever;
}

void Follower::switched(std::size_t output) {
  whole[output] ? span_ended(output) : partial_span_ended(output);
  whole[output] = true;
  outputs.flip(output, feed.seen, 0);
  keep(output, 0);
}

void Follower::keep(std::size_t output, double share) {
  const bool on = outputs.is_on(output);
  for (std::size_t c = 0; c < outputs.channels; ++c) {
    const double mark = outputs.mark(output, on, c), kept = (feed.seen.count[c] - mark) * share;
    outputs.mark(output, !on, c) = mark - (share == 0 || share == 1 ? kept : std::ceil(kept));
  }
}

}  // namespace ltddm
