"""The streams, stimuli and clock that a model expects, and how data is brought onto them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ltddm import _core
from ltddm.data.clock import Clock
from ltddm.data.events import Events
from ltddm.data.exact import Exact
from ltddm.data.holidays import Holidays, days_of
from ltddm.data.placing import on_clock
from ltddm.data.spans import numbered
from ltddm.data.times import unix_unit
from ltddm.data.trials import as_trials, is_trials
from ltddm.data.values import Columns, Features
from ltddm.data.zones import offsets
from ltddm.errors import BadValue, listed, warn
from ltddm.network.known import Known
from ltddm.runtime import uncollected

NO_COLUMNS = Columns()
TO_TIMERS = "fit an LTDDM with hidden='auto' and solver='likelihood', which are the defaults"


class Block(NamedTuple):
    """One sequence or a list of trials, with any stimuli. They cross into the core together."""

    trials: list[Events]
    stimuli: list[Events]
    is_list: bool
    events: _core.EventRows | None = None  # once they are placed, if spans do not say it all

    @classmethod
    def of(cls, data: Any, stimuli: Any) -> Self:
        trials, is_list = as_trials(data), is_trials(data)
        if stimuli is None:
            return cls(trials, [], is_list)
        if is_trials(stimuli) and not is_list:
            raise BadValue(
                "stimuli is a list of trials, but the data is a single sequence: give both as "
                "lists, or neither"
            )
        if is_list and not (is_trials(stimuli) and len(stimuli) == len(trials)):
            raise BadValue(f"stimuli must be a list with an entry for each of {len(trials)} trials")
        return cls(trials, as_trials(stimuli), is_list)


@dataclass(frozen=True)
class Inputs:
    """What the training data was like, and so what all later data must be like."""

    streams: tuple[str, ...]
    named: bool
    stimuli: tuple[str, ...]
    stimuli_named: bool
    clock: Clock
    schema: dict[str, Any] | None = None  # how its table was read, as JSON
    anchored: bool = False  # whether a log's first event is the start from which waits count
    instants: bool = False  # whether instants shared a step or its neighbour, and were counted
    features: Columns = NO_COLUMNS
    known: Columns = NO_COLUMNS
    holidays: str | list[str] | None = None  # the setting with which it was fitted

    @classmethod
    def of(cls, block: Block, has_timers: bool) -> Self:
        """Its clock is the first trial's, with the finest step that any of them has.

        Without hidden timers two events need an OFF step between them, so a default step is finer.
        """
        first, cues, clock = block.trials[0], block.stimuli, block.trials[0].clock.at(0)
        if clock.timed:
            alike = (one.clock for one in block.trials if one.clock.dated == clock.dated)
            clock = replace(clock, step=min(own.step for own in alike if own.timed))
        if not has_timers and (finer := [one.apart for one in block.trials if one.apart]):
            clock = replace(clock, step=min(clock.step, *finer))
        stimuli = (cues[0].streams, cues[0].named) if cues else ((), False)
        schema, anchored = first.schema and first.schema.to_json(), _are_cases(block.trials)
        inputs = cls(first.streams, first.named, *stimuli, clock, schema, anchored)
        if has_timers:
            instants = any(one.instants for one in block.trials)
            return replace(inputs, instants=instants).learning(block, fresh=True)
        if any(one.exact and one.exact.features for one in block.trials):
            warn(f"the paper's network reads no features: for those, {TO_TIMERS}")
        return inputs

    def learning(self, block: Block, *, fresh: bool = False) -> Self:
        """With the new categories of some training data, and if `fresh`, with its features."""
        if not (self.features.names or fresh):
            return self
        if not any(one.exact and one.exact.features for one in block.trials):
            return self
        given = Exact.features_of([one.exact_times() for one in block.trials])
        assert given
        return replace(self, features=self.features.learning(given.columns, given.cells))

    def to_json(self) -> dict[str, Any]:
        columns = {"features": vars(self.features), "known": vars(self.known)}
        return vars(self) | columns | {"clock": self.clock.to_json()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        names: Any = {name: tuple(fields[name]) for name in ("streams", "stimuli")}
        names |= {k: Columns.from_json(fields[k]) for k in ("features", "known") if k in fields}
        return cls(**{**fields, **names, "clock": Clock.from_json(fields["clock"])})

    @property
    def timed_clock(self) -> Clock:
        """The clock for data that has times. A model of arrays takes those as its steps."""
        return self.clock if self.clock.timed else Clock.starting(0, 1)

    def calendar(self, holidays: Holidays | None, known: Known | None) -> _core.Calendar:
        """That of datetimes, or of UTC for Unix times. Other numbers have none."""
        days = np.zeros(0) if holidays is None else days_of(holidays).astype(float)
        if (clock := self.clock).dated:
            calendar = _core.Calendar(
                *offsets(clock.zone), clock.origin.value / 1e9, clock.unit, days
            )
        elif unit := unix_unit(clock.origin):
            calendar = _core.Calendar(*offsets(None), clock.origin / unit, clock.unit / unit, days)
        elif holidays is None:
            calendar = _core.Calendar()
        else:
            raise BadValue(
                "holidays need events with datetimes or Unix times, and these have plain numbers: "
                "give them dates, or leave out holidays="
            )
        if known:
            calendar.known = known.on(self.timed_clock, self.known)
        return calendar

    @uncollected()
    def placed(self, block: Block) -> Block:
        """The same data with the model's streams, in its order, and on its steps."""
        trials = self._fitting(block.trials, self.streams, self.named, "streams")
        if self.anchored:
            trials = [one if one.known_start else one.but(known_start=True) for one in trials]
        stimuli = self.placed_stimuli(block.stimuli)
        for k, (events, cues) in enumerate(zip(trials, stimuli, strict=False)):
            if not (cues.clock.timed and events.clock.timed):
                if cues.n_steps != events.n_steps:
                    raise BadValue(
                        f"expected stimuli for {events.n_steps:,} steps, got {cues.n_steps:,}: "
                        "give a row for each step of the events"
                    )
                stimuli[k] = replace(cues, clock=events.clock)
            elif (early := cues.clock.first - events.clock.first) < 0 and events.begins_anywhere:
                # The first event's stimulus comes before it.
                longer = events.window(early, events.n_steps)
                trials[k] = replace(longer, known_start=cues.known_start or self.anchored)
        return Block(trials, stimuli, block.is_list, self._event_rows(trials))

    def _event_rows(self, trials: list[Events]) -> _core.EventRows | None:
        """A row for each event of the trials that have features for the model, or instants."""
        numbers = [k for k, one in enumerate(trials) if self.features.names or one.instants]
        if not numbers:
            return None
        exacts = [trials[k].exact_times() for k in numbers]
        trial, joined = (
            np.array(numbers)[numbered([own.on for own in exacts])],
            Exact.joined(exacts),
        )
        firsts, lengths = np.array([(one.clock.first, one.n_steps) for one in trials]).T
        cells = np.zeros((len(trial), 0))
        if self.features.names and len(trial):
            given = Exact.features_of(exacts) or Features(NO_COLUMNS, cells)
            lack = (
                "the model reads the features {}, which the events lack: read them with features="
            )
            cells = self.features.taking(given.columns, given.cells, lack)
        steps = trials[0].clock.at(0).nearest(joined.on) - firsts[trial]
        steps = steps.clip(0, lengths[trial] - 1)
        return _core.EventRows(trial, steps, joined.stream, self.features.nominal, cells)

    def placed_stimuli(self, given: list[Events]) -> list[Events]:
        if self.stimuli and not given:
            names = listed(self.stimuli)
            raise BadValue(f"the model was fitted with stimuli ({names}): pass stimuli=")
        if given and not self.stimuli:
            raise BadValue(
                "the model was fitted without stimuli: leave them out, or fit again with them"
            )
        return given and self._fitting(given, self.stimuli, self.stimuli_named, "stimuli")

    def _fitting(
        self, trials: list[Events], names: tuple[str, ...], named: bool, what: str
    ) -> list[Events]:
        trials = [one.matching(names, named, "the model", what) for one in trials]
        if not self.clock.timed and (steps := {one.step for one in trials} - {1}):
            raise BadValue(
                f"the model was fitted on an array, whose step is unknown, and this data has a "
                f"step of {steps.pop()}: pass its to_array(), or fit on timed data"
            )
        return on_clock(trials, self.timed_clock, "the model")


def _are_cases(trials: list[Events]) -> bool:
    """Whether trials with no start are like the cases of a process, whose streams come once each.

    The wait for a stream's first event is then all that there is to learn about it.
    """
    if len(trials) < 2 or not all(one.begins_anywhere for one in trials):
        return False
    streams = [one.spans.stream for one in trials]
    lanes = np.concatenate(streams) + numbered(streams) * len(trials[0].streams)
    counts = np.diff(np.flatnonzero(np.diff(lanes, prepend=-1, append=-1)))
    return bool((counts == 1).sum() > (counts > 1).sum())
