"""What a fitted network tells the forecaster: which events cue a stream, and what comes first.

Both are read once, so the live calls stay as quick as they are without a network. Hidden timers
name their cues, and the delays are measured on the events that they remember. The paper's network
remembers none, so it plays some.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ltddm.data.events import Events
from ltddm.data.spans import Spans
from ltddm.errors import BadType, BadValue, listed
from ltddm.forecast.styles import Floats, Style, to_seconds
from ltddm.network.estimators import NetworkModel
from ltddm.network.past import Past

MOST_SUSPECTS = 3  # of the streams that come just before one
FUTURES = 32
ROUNDS = 12  # of the rarest stream, in each future
MOST_EVENTS = 300_000  # in all of them
APART = 1e3  # of their lengths: trials and futures are laid so far apart that none cues the next
FARTHEST = 100  # median intervals: a longer wait is from one future to the next
LEAST_DELAYS, MOST_DELAYS = 8, 128  # examples of each cue
LEAST_DELAY = 0.5  # steps
SOON = 0.25  # of a stream's mean interval: a cue is followed within this
RELIABLE = 0.8  # the share of a cue's events that are so followed
EXPLAINED = 0.7  # the share of a stream's events that its cues must account for
TAIL = 4  # a first deadline is this many of the band's upper halves beyond the band,
LEEWAY = 0.02  # and this share of the mean interval

Switch = tuple[str, bool]  # a stream, and whether it is the end of its run and not the start


class Lesson(NamedTuple):
    """In seconds. A stream that nothing cues has its own last event as its one cue."""

    first: tuple[float, ...]  # the forecast from the end of training, with its deadline
    delays: dict[Switch, Floats]  # examples, after each cue


def lessons(model: Any, coverage: float) -> tuple[Style, dict[str, Lesson]]:
    """The sort of times that a network has, and what it knows of each of its streams."""
    if not isinstance(model, NetworkModel):
        raise BadType(f"model must be a fitted TDDM or LTDDM, not {type(model).__name__}")
    inputs, core = model.fitted_.inputs, model.fitted_.core
    if inputs.stimuli:
        raise BadValue(
            f"the model needs stimuli ({listed(inputs.stimuli)}), which a forecaster does not get: "
            "fit it with them as streams"
        )
    clock = inputs.timed_clock
    means = {
        name: core.mean_span(k, False) + core.mean_span(k, True)
        for k, name in enumerate(inputs.streams)
    }
    # No steps at the end of training, from which to go on. Trials have no such end.
    nothing = Spans(0, len(inputs.streams), *np.zeros((3, 0), np.int64))
    ending = Events(inputs.streams, nothing, clock.at(core.end or 0), named=inputs.named)
    prime = None if core.end is None else ending
    if core.has_rates:
        switches = _play(model, [mean for mean in means.values() if mean < math.inf], prime)
        suspects = {name: list(switches) for name in inputs.streams}
    else:
        switches, suspects = _remembered(model)
    cues = {
        name: _cues_of(name, switches, suspects[name], SOON * mean) for name, mean in means.items()
    }
    firsts = {} if prime is None else _firsts(model, prime, coverage)

    found = {}
    for name, own in cues.items():
        # In a chain, a stream is cued by the link just before it.
        nearest = [cue for cue in own if not any(cue in cues[other] for other, _ in own)]
        delays = {cue: own[cue] for cue in nearest} or _intervals(name, switches)
        now, time, earliest, latest = firsts.get(name, (0, *[math.inf] * 3))
        # A cued stream is due only if training ended between a cue and its answer.
        reach = max((np.quantile(own[cue], RELIABLE) for cue in nearest), default=math.inf)
        due = latest < math.inf and time - now <= reach * clock.unit
        late = TAIL * (latest - time) + (0 if nearest else LEEWAY * means[name] * clock.unit)
        examples = {cue: each[-MOST_DELAYS:].clip(LEAST_DELAY) for cue, each in delays.items()}
        found[name] = Lesson(
            (time, earliest, latest, latest + late if due else math.inf),
            {cue: steps * clock.unit for cue, steps in examples.items()},
        )
    return Style.of(clock.times(np.zeros(1))), found


def _remembered(model: NetworkModel) -> tuple[dict[Switch, Floats], dict[str, list[Switch]]]:
    """The steps of each kind of switch, on one line, and those that may cue each stream."""
    names, past = model.fitted_.inputs.streams, Past(model.fitted_)
    trial = np.unique(past.end, return_inverse=True)[1]
    steps = past.age + trial * APART * past.age.max(initial=1)
    switches = {(names[k], bool(ends)): steps[rows] for (k, ends), rows in past.rows.items()}
    suspects = {}
    # A timer that reads any switch at all stands for the one that usually comes just before.
    before = np.empty_like(past.code)
    before[past.order] = np.roll(past.code[past.order], 1)
    for stream, (marks, hears_any) in enumerate(model.fitted_.core.named_cues()):
        sources = {source for source, _ in marks}
        if hears_any and len(own := past.of((stream, False))):
            sources.update(pd.Series(before[own] // 2).value_counts().index[:MOST_SUSPECTS])
        kinds = ((names[source], ends) for source in sorted(sources) for ends in (False, True))
        suspects[names[stream]] = [switch for switch in kinds if switch in switches]
    return switches, suspects


def _play(model: NetworkModel, means: list[float], prime: Events | None) -> dict[Switch, Floats]:
    """The steps of each kind of switch, in futures that are laid far apart on one line."""
    if not means:
        return {}
    affordable = MOST_EVENTS / FUTURES / sum(1 / mean for mean in means)
    length = math.ceil(min(ROUNDS * max(means), affordable))
    futures = [future.spans for future in model.simulate(length, FUTURES, 0, prime)]
    stream = np.concatenate([spans.stream for spans in futures])
    shift = np.repeat(np.arange(FUTURES) * APART * length, [len(spans.on) for spans in futures])
    on, off = (np.concatenate([getattr(s, end) for s in futures]) + shift for end in ("on", "off"))
    switches = {}
    for k, name in enumerate(model.fitted_.inputs.streams):
        switches[name, False] = on[stream == k]
        if not model.fitted_.core.is_instant(k):
            switches[name, True] = off[stream == k]
    return switches


def _waits(since: Floats, events: Floats, side: Any = "left") -> Floats:
    """From each of these steps to the next event."""
    return np.asarray(np.append(events, math.inf)[np.searchsorted(events, since, side)] - since)


def _cues_of(
    name: str, switches: dict[Switch, Floats], suspects: list[Switch], soon: float
) -> dict[Switch, Floats]:
    """The switches that a stream soon follows, with the delays, if most of its events are so."""
    events, cues = switches.get((name, False), np.zeros(0)), {}
    answers: set[float] = set()
    for cue in suspects:
        steps = switches[cue]
        if cue[0] == name or len(steps) < LEAST_DELAYS or len(steps) * RELIABLE > len(events):
            continue
        followed = (delays := _waits(steps, events)) < soon
        if followed.mean() >= RELIABLE and np.median(delays) > 0:
            cues[cue] = delays[followed]
            answers.update((steps + delays)[followed].tolist())
    # Of a run's start and its end, the end is the nearer cue.
    cues = {cue: delays for cue, delays in cues.items() if cue[1] or (cue[0], True) not in cues}
    return cues if len(answers) >= EXPLAINED * len(events) else {}


def _intervals(name: str, switches: dict[Switch, Floats]) -> dict[Switch, Floats]:
    starts = switches.get((name, False), np.zeros(0))
    waits = _waits(switches.get((name, True), starts), starts, "right")
    waits = waits[waits < FARTHEST * np.median(waits)] if len(waits) else waits
    return {(name, False): waits} if len(waits) >= LEAST_DELAYS else {}


def _firsts(model: NetworkModel, ending: Events, coverage: float) -> dict[str, tuple[float, ...]]:
    """For each stream: the end of training, and the next start from there, with its band."""
    table = model.forecast(ending.window(0, 1), coverage=coverage).query("kind == 'on'")
    columns = [table[name] for name in ("at", "predicted", "earliest", "latest")]
    seconds = (np.where(c.isna(), math.inf, to_seconds(pd.Index(c))) for c in columns)
    return dict(zip(table["stream"], zip(*seconds, strict=True), strict=True))
