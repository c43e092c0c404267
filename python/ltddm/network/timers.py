"""Hidden timers by name: what each one reads, its phases, and their gains as a table."""

import math
from calendar import day_abbr
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from ltddm import _core
from ltddm.data.values import Columns
from ltddm.network.fitted import Fitted
from ltddm.network.inputs import Inputs
from ltddm.network.rates import hidden_names

Mark = tuple[int, bool]  # a stream or stimulus, and whether it turns OFF

HOUR, DAY = 3600, 86400
COLUMNS = ["stream", "kind", "unit", "timer", "given", "phase", "low", "high", "gain", "events"]
Unit = _core.Unit
MOST_NAMED = 3  # categories of one phase


def switch(inputs: Inputs, mark: Mark) -> str:
    """Such as "pump starts"."""
    return f"{(*inputs.streams, *inputs.stimuli)[mark[0]]} {'stops' if mark[1] else 'starts'}"


def is_given(timer: _core.TimerView) -> bool:
    """Whether it reads a feature, a known value or the holidays."""
    return "{column}" in timer.words or timer.unit == Unit.holiday


def _columns(inputs: Inputs, timer: _core.TimerView) -> Columns:
    return inputs.known if timer.reads.startswith("known") else inputs.features


def figure(value: float) -> str:
    """To four digits, and with no exponent where people would write none."""
    return f"{float(f'{value:.4g}'):,.12g}"


def reading(inputs: Inputs, timer: _core.TimerView) -> str:
    """Such as "the time since pump starts"."""
    return timer.words.format(
        *(switch(inputs, mark) for mark in timer.marks),
        of=timer.of,
        column="{column}" in timer.words and _columns(inputs, timer).names[timer.of],
        offset=figure(timer.offset),
        back=f"{timer.of} before the last" if timer.of else "last",
        length=timer.period and inputs.clock.spoken(timer.period),
        sum=" plus ".join(map(partial(_term, inputs), timer.terms, [*timer.marks, None])),
    )


def _term(inputs: Inputs, term: tuple[bool, float], mark: Mark | None) -> str:
    counted, weight = term
    words = "the time that has passed"
    if mark:
        name, state = (*inputs.streams, *inputs.stimuli)[mark[0]], "OFF" if mark[1] else "ON"
        words = f"the count of {name}" if counted else f"the time that {name} is {state}"
    return words if weight == 1 else f"{weight:.2g} times {words}"


def in_steps(timer: _core.TimerView) -> bool:
    return timer.unit in (Unit.steps, Unit.offset)


def wall_time(seconds: float) -> str:
    """A time of day, with its seconds only if it has any."""
    minutes, rest = divmod(round(seconds) % DAY, 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + (f":{rest:02}" if rest else "")


def phases(inputs: Inputs, timer: _core.TimerView) -> list[str]:
    """For each phase, the reading at which it begins, in words."""
    unit, edges = timer.unit, timer.edges
    if unit == Unit.mark:
        names = [*(switch(inputs, mark) for mark in timer.marks), "nothing"]
        firsts = [0, *map(math.ceil, edges), len(names)]
        return [" or ".join(names[a:b]) for a, b in pairwise(firsts)]
    if unit == Unit.category:
        names = list(_columns(inputs, timer).categories[timer.of] or ())
        firsts = [0, *map(math.ceil, filter(math.isfinite, edges)), len(names)]
        groups = (names[a:b] for a, b in pairwise(firsts))
        return [
            *(" or ".join(own) if len(own) <= MOST_NAMED else "another" for own in groups),
            "missing",
        ]
    if unit == Unit.holiday:
        return ["no", "yes"]

    def words(edge: float) -> str:
        if edge == math.inf:
            return "missing" if unit == Unit.number and is_given(timer) else "not yet"
        first = math.ceil(edge)
        match unit:
            case Unit.steps | Unit.offset:
                return "-" * (first < 0) + inputs.clock.spoken(abs(first))
            case Unit.wall:
                return wall_time(first)
            case Unit.week:
                return f"{day_abbr[first // DAY % 7]} {wall_time(first)}"
            case Unit.weekday:
                return day_abbr[max(first, 1) - 1]
            case Unit.state:
                return "ON" if first else "OFF"
        return (
            f"{first:,}"
            if unit == Unit.count
            else figure(edge)
            if is_given(timer)
            else f"{edge:.3g}"
        )

    if unit not in (Unit.number, Unit.offset):
        return [words(0), *map(words, edges)]
    return [
        f"under {words(edges[0])}" if edges and edges[0] < math.inf else "any",
        *map(words, edges),
    ]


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
        if along.unit in (Unit.mark, Unit.state, Unit.category, Unit.holiday):
            edges[:] = np.nan
        own = list(zip(phases(inputs, along), edges, edges[1:], strict=False))
        given = [f"{reading(inputs, across)}: {phase}" for phase in phases(inputs, across)]
        timer, cells = reading(inputs, along), zip(effect.gains, effect.events, strict=True)
        for other in given if across.edges else [""]:
            rows += [(*names, timer, other, *phase, *next(cells)) for phase in own]
    return pd.DataFrame(rows, columns=COLUMNS)
