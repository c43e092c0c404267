"""Hidden timers by name: what each one reads, and their gains as a table."""

from functools import partial
from typing import Any

import pandas as pd

from ltddm import _core
from ltddm.network.fitted import Fitted
from ltddm.network.inputs import Inputs
from ltddm.network.rates import hidden_names
from ltddm.network.scales import Mark, Scale, figure, noun, source, switch

COLUMNS = ["stream", "kind", "unit", "timer", "given", "phase", "low", "high", "gain", "events"]


def worded(
    words: str, inputs: Inputs, timer: _core.TimerView, subject: Mark | None = None, **more: Any
) -> str:
    """Some of a timer's `words`, with names for their fields. The `subject`'s stream is "it"."""

    def named(mark: Mark) -> str:
        if not subject or mark[0] != subject[0]:
            return switch(inputs, mark)
        return f"it {'last ' if mark == subject else ''}{'stopped' if mark[1] else 'started'}"

    return words.format(
        *map(named, timer.marks),
        noun=[noun(inputs, mark) for mark in timer.marks],
        wait=named(timer.wait),
        stream=subject and source(inputs, subject),
        switch=subject and switch(inputs, subject),
        of=timer.of,
        of_and_one=timer.of + 1,
        back=f"{timer.of} before the last" if timer.of else "last",
        length="{length}" in words and inputs.clock.spoken(timer.period),
        offset=figure(timer.offset),
        column="{column}" in words and Scale(inputs, timer).columns.names[timer.of],
        sum=" plus ".join(map(partial(_term, inputs), timer.terms, [*timer.marks, None])),
        **more,
    )


def reading(inputs: Inputs, timer: _core.TimerView) -> str:
    """Such as "the time since pump starts"."""
    return worded(timer.words.reading, inputs, timer)


def _term(inputs: Inputs, term: tuple[bool, float], mark: Mark | None) -> str:
    counted, weight = term
    words = "the time that has passed"
    if mark:
        name, state = source(inputs, mark), "OFF" if mark[1] else "ON"
        words = f"the count of {name}" if counted else f"the time that {name} is {state}"
    return words if weight == 1 else f"{weight:.2g} times {words}"


def effects(fitted: Fitted) -> dict[Mark, list[_core.Effect]]:
    """For each kind of switch that has any, the strongest first."""
    found: dict[Mark, list[_core.Effect]] = {}
    for one in sorted(fitted.core.effects(), key=lambda one: (one.stream, one.on, -one.strength)):
        found.setdefault((one.stream, one.on), []).append(one)
    return found


def table(fitted: Fitted) -> pd.DataFrame:
    """A row for each stream, kind of switch, timer and phase."""
    inputs, units = fitted.inputs, hidden_names(fitted)
    rows = []
    for effect in (one for own in effects(fitted).values() for one in own):
        along, across = effect.along, effect.across
        names = inputs.streams[effect.stream], "off" if effect.on else "on", units[effect.unit]
        bounds = (scale := Scale(inputs, along)).bounds()
        own = list(zip(scale.beginnings(), bounds[:-1], bounds[1:], strict=True))
        given = [f"{reading(inputs, across)}: {phase}" for phase in Scale(inputs, across).phases()]
        timer, cells = reading(inputs, along), zip(effect.gains, effect.events, strict=True)
        for other in given if across.edges else [""]:
            rows += [(*names, timer, other, *phase, *next(cells)) for phase in own]
    return pd.DataFrame(rows, columns=COLUMNS)
