"""What features, known values and holidays do to a stream, in sentences."""

from collections.abc import Iterator

import numpy as np

from ltddm import _core
from ltddm.network import timers
from ltddm.network.inputs import Inputs

MOST_SENTENCES = 4  # for one kind of switch
NOTABLE = 1.1  # the least ratio of two gains that is worth a sentence
FEWEST = 5  # events that a phase had, or would have had at the usual gain, for it to be spoken of


def sentences(inputs: Inputs, mark: timers.Mark, effects: list[_core.Effect]) -> list[str]:
    """One for each of the values that matter most. `effects` are the strongest first."""
    said: dict[str, str] = {}
    for effect in sorted(effects, key=lambda one: bool(one.across.edges)):
        for name, words in _claims(inputs, mark, effect):
            said.setdefault(name, words)
    return list(said.values())[:MOST_SENTENCES]


def _claims(inputs: Inputs, mark: timers.Mark, effect: _core.Effect) -> Iterator[tuple[str, str]]:
    stream, verb = inputs.streams[mark[0]], "stop" if mark[1] else "start"
    along, across = effect.along, effect.across
    if across.edges or along.reads == "since high":
        causes = ", and on ".join(
            timers.reading(inputs, one) for one in (along, across) if one.edges
        )
        for one in filter(timers.is_given, (along, across)):
            yield (
                timers.reading(inputs, one),
                f"how likely {stream} is to {verb} depends on {causes}",
            )
        return
    if not timers.is_given(along):
        return
    gains, events = np.array(effect.gains), np.array(effect.events)
    # A phase with no events has a low gain only if it should have had some.
    usual = np.average(gains, weights=events + 1 / len(events))
    shown = (events >= FEWEST) | (gains < usual / FEWEST)
    if along.edges[-1] == np.inf:
        shown[-1] = False  # whether a value is missing mostly tells which events have come
    if not len(phases := np.flatnonzero(shown)):
        return
    most, least = phases[gains[phases].argmax()], phases[gains[phases].argmin()]
    if (ratio := gains[most] / gains[least]) < NOTABLE:
        return
    high, low = (_when(inputs, along, phase) for phase in (most, least))
    words = f"{stream} is {float(f'{ratio:.2g}'):,g} times as likely to {verb} {high} as {low}"
    yield (
        timers.reading(inputs, along),
        words if events[least] else f"{stream} does not {verb} {low}",
    )


def _when(inputs: Inputs, timer: _core.TimerView, phase: int) -> str:
    if timer.unit == _core.Unit.holiday:
        return "on holidays" if phase else "on other days"
    name = timers.reading(inputs, timer)
    if timer.unit == _core.Unit.category:
        return f"when {name} is {timers.phases(inputs, timer)[phase]}"
    low, high = [-np.inf, *timer.edges, np.inf][phase : phase + 2]
    if low == -np.inf:
        return f"when {name} is under {timers.figure(high)}"
    rest = "or more" if high == np.inf else f"to {timers.figure(high)}"
    return f"when {name} is {timers.figure(low)} {rest}"
