"""Hidden timers by name: what each one reads, its phases, and their gains as a table."""

import math
from calendar import day_abbr
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from ltddm import _core
from ltddm.network.fitted import Fitted
from ltddm.network.inputs import Inputs
from ltddm.network.rates import hidden_names

Mark = tuple[int, bool]  # a stream or stimulus, and whether it turns OFF

HOUR, DAY = 3600, 86400
COLUMNS = ["stream", "kind", "unit", "timer", "given", "phase", "low", "high", "gain", "events"]
# The kinds that read a length of time, and those of them that can read less than none.
FROM_ZERO = ("since", "since any", "since earlier", "age", "interval", "earlier interval", "span")
SIGNED = ("since crowd", "echo", "second echo", "delay", "same time", "cycle", "beat")
TALLIES = ("total", "backlog", "bar")  # which count from 0
COUNTS = (*TALLIES, "count", "count of", "day of month")
# What each kind of timer reads, where {} is a switch. A kind that is not here goes by its own name.
READINGS = {
    "since": "the time since {}",
    "since any": "the time since any switch",
    "since earlier": "the time since the switch that came {}",
    "since crowd": "the time since any switch, set back by each recent one",
    "burst": "the time since any switch, over the recent gaps",
    "habit": "the time since any switch, over the usual gap after it",
    "pace": "the time since {}, over its recent pace",
    "span pace": "the span until {}, over its recent spans",
    "echo": "the time past the moment when {}, if the past repeats",
    "second echo": "the time past the moment when {}, if the earlier past repeats",
    "delay": "the time past {length} after {}",
    "lag": "the time since {}, over the recent delays after it",
    "total": "{}",
    "backlog": "how many more times {} than {}",
    "same time": "the time past the hour of day at which {} last",
    "cycle": "the place in a cycle of {length}, in step with when {}",
    "beat": "the place in a cycle of {length}, in step with all switches",
    "bar": "the beat in a bar of {} beats of {length}",
    "echo match": "how closely the past is repeating",
    "echo hits": "how often {} when the past says so",
    "age": "the time since the sequence began",
    "time of hour": "the time past the hour",
    "day of month": "the day of the month",
    "days left": "the days left in the month",
    "latest": "which switch came {}",
    "gap": "the recent gaps between switches",
    "habit gap": "the recent gaps after the latest switch",
    "count": "the number of switches so far",
    "count of": "how many times {}",
    "share": "how often {} of late",
    "slow share": "how often {} over a longer time",
    "interval": "the last interval at which {}",
    "earlier interval": "the interval before last at which {}",
    "span": "the last span before {}",
    "state": "whether it is ON since {}",
}


def switch(inputs: Inputs, mark: Mark) -> str:
    """Such as "pump starts"."""
    return f"{(*inputs.streams, *inputs.stimuli)[mark[0]]} {'stops' if mark[1] else 'starts'}"


def reading(inputs: Inputs, timer: _core.TimerView) -> str:
    """Such as "the time since pump starts"."""
    of = [switch(inputs, mark) for mark in timer.marks]
    if timer.reads in ("latest", "since earlier"):
        of = [f"{timer.of} before the last" if timer.of else "last"]
    elif timer.reads == "bar":
        of = [str(timer.of)]
    elif timer.reads == "total":
        of = [" plus ".join(map(partial(_term, inputs), timer.terms, [*timer.marks, None]))]
    words = READINGS.get(timer.reads, f"the {timer.reads}")
    return words.format(*of, length=timer.period and inputs.clock.spoken(timer.period))


def _term(inputs: Inputs, term: tuple[bool, float], mark: Mark | None) -> str:
    counted, weight = term
    words = "the time that has passed"
    if mark:
        name, state = (*inputs.streams, *inputs.stimuli)[mark[0]], "OFF" if mark[1] else "ON"
        words = f"the count of {name}" if counted else f"the time that {name} is {state}"
    return words if weight == 1 else f"{weight:.2g} times {words}"


def in_steps(timer: _core.TimerView) -> bool:
    """Whether its readings are steps. A total has the unit of its first term."""
    return not timer.terms[0][0] if timer.terms else timer.reads in FROM_ZERO + SIGNED


def wall_time(seconds: float) -> str:
    """A time of day, with its seconds only if it has any."""
    minutes, rest = divmod(round(seconds) % DAY, 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + (f":{rest:02}" if rest else "")


def phases(inputs: Inputs, timer: _core.TimerView) -> list[str]:
    """For each phase, the reading at which it begins, in words."""
    reads, edges = timer.reads, timer.edges
    if reads == "latest":
        names = [*(switch(inputs, mark) for mark in timer.marks), "nothing"]
        firsts = [0, *map(math.ceil, edges), len(names)]
        return [" or ".join(names[a:b]) for a, b in pairwise(firsts)]

    def words(edge: float) -> str:
        if edge == math.inf:
            return "not yet"
        if in_steps(timer):
            return "-" * (edge <= -1) + inputs.clock.spoken(abs(math.ceil(edge)))
        if reads in ("time of day", "time of hour"):
            return wall_time(math.ceil(edge))
        if reads == "weekday":
            return day_abbr[max(math.ceil(edge), 1) - 1]
        if reads == "state":
            return "ON" if edge else "OFF"
        return f"{math.ceil(edge):,}" if reads in COUNTS else f"{edge:.3g}"

    from_zero = reads in (
        *FROM_ZERO,
        *TALLIES,
        "time of day",
        "time of hour",
        "weekday",
        "state",
    )
    return [words(0) if from_zero else "less", *map(words, edges)]


def strength(effect: _core.Effect) -> float:
    """About how many nats of each event's likelihood would be lost without this timer.

    Without its gain, a phase's share of the events would be its present share over that gain. One
    more event is spread over all the phases, to stand for the time spent in those that had none.
    """
    gains, events = np.array(effect.gains), np.array(effect.events)
    share = (events + 1 / len(events)) / (events.sum() + 1)
    return max(effect.worth, float(share @ np.log(gains) + np.log(share @ (1 / gains))))


def effects(fitted: Fitted) -> list[_core.Effect]:
    """By stream and kind of switch, and then strongest first."""
    return sorted(fitted.core.effects(), key=lambda one: (one.stream, one.on, -strength(one)))


def table(fitted: Fitted) -> pd.DataFrame:
    """A row for each stream, kind of switch, timer and phase."""
    inputs, units = fitted.inputs, hidden_names(fitted)
    step = inputs.clock.unit
    rows = []
    for effect in effects(fitted):
        along, across = effect.along, effect.across
        names = inputs.streams[effect.stream], "off" if effect.on else "on", units[effect.unit]
        edges = np.r_[-np.inf, along.edges, np.inf] * (step if in_steps(along) else 1)
        if along.reads in ("latest", "state"):
            edges[:] = np.nan
        own = list(zip(phases(inputs, along), edges, edges[1:], strict=False))
        given = [f"{reading(inputs, across)}: {phase}" for phase in phases(inputs, across)]
        timer, cells = reading(inputs, along), zip(effect.gains, effect.events, strict=True)
        for other in given if across.edges else [""]:
            rows += [(*names, timer, other, *phase, *next(cells)) for phase in own]
    return pd.DataFrame(rows, columns=COLUMNS)
