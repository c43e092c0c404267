"""The streams, stimuli and clock that a model expects, and how data is brought onto them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ltddm import _core
from ltddm.data.clock import Clock
from ltddm.data.events import Events, as_events
from ltddm.data.spans import Runs
from ltddm.errors import BadValue, listed

Data = Events | ArrayLike
Trials = Sequence[Data]


def is_trials(data: object) -> bool:
    """A list of Events or arrays. Nested lists of numbers are one array."""
    sequences = Events | np.ndarray | pd.DataFrame | pd.Series
    return isinstance(data, list | tuple) and any(isinstance(item, sequences) for item in data)


def paired(data: Any, stimuli: Any) -> list[tuple[Events, Events | None]]:
    """Each trial with its stimuli. A single sequence is one trial."""
    if not is_trials(data):
        if is_trials(stimuli):
            raise BadValue("stimuli is a list of trials, but the data is a single sequence")
        data, stimuli = [data], [stimuli]
    elif stimuli is None:
        stimuli = [None] * len(data)
    elif not is_trials(stimuli) or len(stimuli) != len(data):
        raise BadValue(f"stimuli must be a list with an entry for each of {len(data)} trials")
    return [
        (as_events(one), None if given is None else as_events(given))
        for one, given in zip(data, stimuli, strict=True)
    ]


def by_name(events: Events, names: tuple[str, ...], named: bool, what: str, owner: str) -> Events:
    """These streams, in this order. Where either side has no names, they match by position."""
    if events._names == names:
        return events
    if not (named and events._named):
        if len(events._names) != len(names):
            raise BadValue(
                f"expected {len(names)} {what}, as {owner} has, got {len(events._names)}"
            )
        log = events._log and replace(events._log, names=names)
        return replace(events, _names=names, _log=log)
    if unknown := sorted(set(events._names) - set(names)):
        raise BadValue(f"unknown {what} {listed(unknown)}: {owner} has {listed(names)}")
    if len(events._names) < len(names):
        missing = sorted(set(names) - set(events._names))
        raise BadValue(
            f"missing {what} {listed(missing)}, which {owner} has: if they were silent, add "
            "them with select(names, silent=True)"
        )
    return events._with_streams(names)


def begins_anywhere(events: Events) -> bool:
    """Whether it is a log whose clock starts at its first event, only for want of a start."""
    return not events._known_start and events._clock.first == 0 and not is_sampled(events)


def is_sampled(events: Events) -> bool:
    return events._log is not None and events._log.sampled is not None


@dataclass(frozen=True)
class Trial:
    """Data on a model's streams and steps."""

    events: Events
    stimuli: Events | None  # on the same clock, over any stretch of it

    @property
    def first(self) -> int:
        return self.events._clock.first

    @property
    def end(self) -> int:
        return self.first + self.events.n_steps

    def sequence(self, *, gap: int = 0, held: Any = None, closed: bool = False) -> _core.Sequence:
        """For the core. It may begin `gap` steps early, with the streams `held` ON till then.

        A log that ends with its last event has every stream OFF next: `closed` adds that step.
        """
        events = self.events
        runs = events._runs
        if gap or (closed and events._ended):
            runs = runs.window(-gap, events.n_steps + (closed and events._ended))
        if held is not None:
            stream = np.flatnonzero(held)
            more = (stream, np.zeros_like(stream), gap + events._untold()[stream])
            parts = map(np.concatenate, zip((runs.stream, runs.on, runs.off), more, strict=True))
            runs = Runs.merged(runs.n_steps, runs.n_streams, *parts)
        if self.stimuli is None:
            stimuli = Runs(runs.n_steps, 0, *np.zeros((3, 0), np.int64))
        else:
            first = self.first - gap - self.stimuli._clock.first
            stimuli = self.stimuli._runs.window(first, first + runs.n_steps)
        return _core.Sequence(runs, stimuli, events._known_start)


@dataclass(frozen=True)
class Schema:
    streams: tuple[str, ...]
    named: bool
    stimuli: tuple[str, ...]
    stimuli_named: bool
    clock: Clock

    @classmethod
    def of(cls, events: Events, stimuli: Events | None) -> Self:
        names = () if stimuli is None else stimuli._names
        named = stimuli is not None and stimuli._named
        return cls(events._names, events._named, names, named, events._clock)

    def trial(self, data: Events, stimuli: Events | None) -> Trial:
        events = self._timed(by_name(data, self.streams, self.named, "streams", "the model"))
        stimuli = self.checked(stimuli)
        if stimuli is None:
            return Trial(events, None)
        if not (stimuli._clock.timed and events._clock.timed):
            if stimuli.n_steps != events.n_steps:
                raise BadValue(
                    f"expected stimuli for {events.n_steps:,} steps, got {stimuli.n_steps:,}"
                )
            return Trial(events, replace(stimuli, _clock=events._clock))
        early = stimuli._clock.first - events._clock.first
        if early < 0 and begins_anywhere(data):  # the first event's stimulus comes before it
            events = events._window(early, events.n_steps)
            events = replace(events, _known_start=stimuli._known_start)
        return Trial(events, stimuli)

    def checked(self, stimuli: Events | None) -> Events | None:
        if stimuli is None:
            if self.stimuli:
                raise BadValue(
                    f"the model was fitted with stimuli ({listed(self.stimuli)}): pass stimuli="
                )
            return None
        if not self.stimuli:
            raise BadValue("the model was fitted without stimuli, so it cannot take any")
        return self._timed(
            by_name(stimuli, self.stimuli, self.stimuli_named, "stimuli", "the model")
        )

    def _timed(self, events: Events) -> Events:
        """Timed data goes onto the model's clock. An array's rows are the model's steps."""
        if not events._clock.timed or events._clock == self.clock:
            return events
        if self.clock.timed:
            if events._clock.sort != self.clock.sort:
                raise BadValue(
                    f"the model was fitted on {self.clock.sort}, but these times are "
                    f"{events._clock.sort}"
                )
            return events._on(self.clock)
        if events.step != 1:
            raise BadValue(
                f"the model was fitted on an array, whose step is unknown, and this data has a "
                f"step of {events.step}: pass its to_array(), or fit on timed data"
            )
        return events._on(Clock.starting(0, 1))
