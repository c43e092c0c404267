"""The network and both online rules, one step at a time, with no thought for speed."""

import math
import statistics
from dataclasses import dataclass

import numpy as np

THRESHOLD = 1 - 1e-13
TINY = 1e-30


@dataclass
class Unit:
    w: np.ndarray  # by state and channel
    on: int = 0
    lead: float = 0.0

    def __post_init__(self):
        self.a = np.zeros(self.w.shape[1])
        self.last = self.a

    @property
    def evidence(self):
        return self.lead + self.w[self.on] @ self.a

    def switch(self):
        self.on, self.lead, self.last, self.a = 1 - self.on, 0.0, self.a, np.zeros_like(self.a)


def project(w, a, rate):
    return np.maximum(w - rate * (w @ a - 1) * a / (a @ a), TINY)


class Circuit:
    """Some streams' outputs, with their hidden units."""

    def __init__(self, streams, cued, hidden, outputs, held, lengths):
        self.streams, self.cued, self.hidden, self.outputs = streams, cued, hidden, outputs
        self.held = held
        self.lengths = lengths  # of the spans so far, for each output and state
        self.starts = [(unit.on, unit.lead) for unit in hidden]
        self.leads = [unit.lead for unit in outputs]

    def begin(self, y):
        self.hidden = [Unit(u.w, *start) for u, start in zip(self.hidden, self.starts, strict=True)]
        self.outputs = [
            Unit(u.w, int(on), lead)
            for u, on, lead in zip(self.outputs, y[0], self.leads, strict=True)
        ]

    def channels(self, cues, stimuli, before):
        """What the outputs see, given the stimuli at this step and at the one before."""
        cues = cues if self.cued else []
        inputs = np.r_[1, cues, np.maximum(stimuli, before * self.held)]
        return np.r_[inputs, [unit.on for unit in self.hidden], 1 - np.r_[cues, stimuli]]

    def step(self, cues, s, t):
        """Accumulate step `t`, and return what the outputs saw."""
        x = self.channels(cues, s[t], s[t - 1])
        for unit in self.hidden:
            unit.a = unit.a + x[: len(unit.a)]
            if unit.evidence >= THRESHOLD:
                unit.switch()
        x = self.channels(cues, s[t], s[t - 1])
        for unit in self.outputs:
            unit.a = unit.a + x
        return x

    def play(self, y, s, own_cues):
        """The outputs' states, and the evidence of outputs and hidden states, at each step."""
        self.begin(y)
        out, hidden, evidence = y.copy(), [[u.on for u in self.hidden]], [[0] * len(self.outputs)]
        for t in range(1, len(y)):
            self.step((out if own_cues else y)[t - 1], s, t)
            evidence.append([unit.evidence for unit in self.outputs])
            hidden.append([unit.on for unit in self.hidden])
            for i, unit in enumerate(self.outputs):
                if unit.evidence >= THRESHOLD:
                    unit.switch()
                out[t, i] = unit.on
        return out, np.array(hidden), np.array(evidence)

    def follow(self, y, s):
        """Yield each span of the data as it ends: output, step, stimulus, first crossing."""
        self.begin(y)
        crossings = [None] * len(self.outputs)
        x = None
        for t in range(1, len(y)):
            x = self.step(y[t - 1], s, t)
            for i, unit in enumerate(self.outputs):
                if crossings[i] is None and unit.evidence >= THRESHOLD:
                    crossings[i] = unit.a
                if y[t, i] != unit.on:
                    yield i, t, x, crossings[i]
                    unit.switch()
                    crossings[i] = None
        coming = self.channels(y[-1], s[-1], s[-1])
        for i, unit in enumerate(self.outputs):
            yield i, None, x if unit.a[0] else coming, crossings[i]

    def predict(self, y, s):
        rows = []
        for i, t, x, crossing in self.follow(y, s):
            unit, now = self.outputs[i], len(y) - 1 if t is None else t
            rate = unit.w[unit.on] @ x
            if t is None:
                rate = max(rate, unit.evidence / max(unit.a[0], 1))
            if crossing is not None:
                predicted = now - unit.a[0] + crossing[0]
            elif rate > 5e-16:
                predicted = now + math.ceil((THRESHOLD - unit.evidence) / rate)
            else:
                predicted = math.inf
            if t is None:
                predicted = max(predicted, len(y))
            rows.append((self.streams[i], unit.on, math.nan if t is None else t, predicted))
        return rows

    def learn_online(self, y, s, rate):
        for i, t, x, crossing in self.follow(y, s):
            if t is None:
                continue
            unit = self.outputs[i]
            lengths = self.lengths[2 * i + unit.on]
            if crossing is None:
                usual = statistics.median_high(lengths[-9:] or [1])
                share = min(2 * max(unit.evidence, unit.a[0] / usual), 1) ** 2
                unit.w[unit.on] = project(unit.w[unit.on], unit.a - x / 2, share * rate)
            elif crossing[0] < unit.a[0]:
                scaled = crossing * (unit.a[0] - 0.5) / crossing[0]
                unit.w[unit.on] = project(unit.w[unit.on], scaled, rate)
            lengths.append(unit.a[0])

    def learn_paper(self, y, s, rate, shortest, cases, clamped=True):
        """One epoch. Counts in `cases` the rows of the hidden-unit table that it meets."""
        self.begin(y)
        inputs = 1 + self.cued * y.shape[1] + s.shape[1]
        seen = inputs + len(self.hidden)
        fired = {}  # each output's accumulators at its crossing, without clamping
        for t in range(1, len(y)):
            self.step(y[t - 1], s, t)
            last, coming = np.zeros((2, len(self.hidden)))
            for i, unit in enumerate(self.outputs):
                if not clamped and unit.evidence >= THRESHOLD:
                    fired.setdefault(i, unit.a)
                if y[t, i] == unit.on:
                    continue
                w, a = unit.w[unit.on, :seen], fired.pop(i, unit.a)[:seen]
                a = a * (unit.a[0] / a[0])
                excess = w @ a - 1 if abs(w @ a - 1) > 1 - THRESHOLD else 0
                for h, hidden in enumerate(self.hidden):
                    g, steps_on = excess * w[inputs + h] / (w @ w), a[inputs + h]
                    if 0 < steps_on < a[0]:
                        last[h] += g if hidden.on else -g
                        cases["now on" if hidden.on else "now off"] += 1
                    elif steps_on == 0 and g < 0:
                        coming[h] += g
                        cases["off throughout"] += 1
                    elif steps_on == a[0] and g > 0:
                        coming[h] -= g
                        cases["on throughout"] += 1
                    else:
                        cases["nothing"] += 1
                w[:] = project(w, a, rate)
                unit.switch()
            for h, unit in enumerate(self.hidden):
                for move, state, b in (
                    (last[h], 1 - unit.on, unit.last),
                    (coming[h], unit.on, unit.a),
                ):
                    if move and b[0]:
                        scale = max(b[0] + move, shortest) / b[0]
                        unit.w[state] = project(unit.w[state], scale * b, rate)


class Network:
    """A copy of a fitted model's network."""

    def __init__(self, model):
        saved = model.fitted_.core.save()
        arrays = {name.removeprefix("network."): array for name, array in saved.items()}
        n, stimuli = len(model.names_), len(model.fitted_.inputs.stimuli)
        cued = model.cues != "none"
        groups = [list(range(n))] if model.cues == "all" else [[i] for i in range(n)]
        rates, holds = iter(arrays["rates"]), iter(arrays["held"])
        states, leads = map(int, arrays.get("starts_on", ())), iter(arrays["head_start"])
        sizes = arrays.get("law.examples.size", np.zeros(2 * n))  # format 1 has no laws
        steps = arrays.get("law.examples.steps", np.zeros(0))
        lengths = map(list, np.split(steps, sizes.cumsum().astype(int)))

        def take(channels):
            return np.fromiter(rates, float, 2 * channels).reshape(2, channels)

        self.circuits = []
        for streams, count in zip(groups, arrays["hidden"].astype(int), strict=True):
            inputs = cued * len(streams) + stimuli
            hidden = [Unit(take(1 + inputs), next(states), next(leads)) for _ in range(count)]
            outputs = [Unit(take(1 + 2 * inputs + count), 0, next(leads)) for _ in streams]
            held = np.fromiter(holds, float, stimuli)
            own = [next(lengths) for _ in range(2 * len(streams))]
            self.circuits.append(Circuit(streams, cued, hidden, outputs, held, own))

    def each(self, verb, y, s, *arguments):
        y = y.astype(float)
        s = np.zeros((len(y), 0)) if s is None else s.astype(float)
        return [getattr(c, verb)(y[:, c.streams], s, *arguments) for c in self.circuits]

    def play(self, y, s, own_cues):
        return [np.hstack(parts) for parts in zip(*self.each("play", y, s, own_cues), strict=True)]

    def predict(self, y, s):
        rows = [row for circuit in self.each("predict", y, s) for row in circuit]
        return np.array(sorted(rows, key=lambda row: row[0]), float)

    @property
    def rates(self):
        return np.concatenate([u.w.ravel() for c in self.circuits for u in c.hidden + c.outputs])


def ste(truth, prediction):
    total = 0
    for a, b in zip(truth.T, prediction.T, strict=True):
        for ours, theirs in ((a, b), (b, a)):
            others = np.flatnonzero(theirs)
            for t in np.flatnonzero(ours):
                total += (np.abs(others - t).min() if len(others) else max(t + 1, len(a) - t)) ** 2
    return total / 2
