"""From exact times to the steps of a clock, and back. All the trials of a data set go at once."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from ltddm.data.clock import Clock
from ltddm.data.event_log import EventLog
from ltddm.data.exact import Exact
from ltddm.data.spans import Ints, Spans, numbered
from ltddm.data.times import as_times, describe, raw, spoken
from ltddm.data.values import Columns, Features
from ltddm.errors import BadValue, warn
from ltddm.runtime import uncollected

P = TypeVar("P", bound="Placed")

# Stands for each row's trial when there is only one: its value then broadcasts over the rows.
THE_ONLY: Any = slice(1)


@dataclass(frozen=True, eq=False, repr=False)
class Placed:
    """What Events are made of: spans on a clock, and what is known of them beyond their steps."""

    streams: tuple[str, ...]
    spans: Spans
    clock: Clock
    known_start: bool = True  # whether each stream's first span is whole
    ended: bool = False  # whether every stream is known to be OFF at the step after the last
    named: bool = True  # unnamed streams match by position
    exact: Exact | None = None
    schema: Any = None  # how the table that they came from was read
    id: Any = None  # a trial's value in its table's column of trials
    # For one of some trials that share a calendar: the steps through which it was watched.
    watched: int | None = None
    # Whether some are instants that share a step or its neighbour, and so outnumber their spans.
    instants: bool = False
    apart: Any = None  # then, if the step was not given, a finer one at which no two are neighbours
    framed: bool = False  # whether it was given both a start and an end, or is an array

    @classmethod
    @uncollected()
    def trials_of(cls, log: EventLog, *, may_repeat: bool = False) -> list[Self]:
        """Each trial of a log, on the clock that it asks for. They share one block of memory."""
        known_start = log.in_steps or log.start is not None
        ends = log.end is None and log.sampled is None
        parts, instants = (_counted(log), False) if log.in_steps else _rounded(log, may_repeat)
        framed = known_start and not ends
        apart = _clock_for(log, apart=True).step if instants and log.step is None else None
        last = None
        if log.shares_calendar:
            last = max(clock.first + spans.n_steps for spans, clock, _ in parts)
        return [
            cls(
                *(log.names, spans, clock, known_start, ends and spans.n_steps > 0, log.named),
                exact=exact,
                schema=log.schema,
                id=log.ids.get(name, name),  # type: ignore[arg-type]
                watched=None if last is None else last - clock.first,
                instants=instants,
                apart=apart,
                framed=framed,
            )
            for (spans, clock, exact), name in zip(parts, log.trials or [None], strict=True)
        ]

    def but(self, **changes: Any) -> Self:
        """As `dataclasses.replace`, which is too slow to do for each of many trials."""
        other = object.__new__(type(self))
        object.__setattr__(other, "__dict__", vars(self) | changes)
        return other

    @property
    def n_steps(self) -> int:
        """The length of the clock."""
        return self.spans.n_steps

    @property
    def sampled(self) -> bool:
        """Whether they are samples, which keep their state across a gap, and not a log."""
        return self.exact is not None and self.exact.last_sample is not None

    @property
    def begins_anywhere(self) -> bool:
        """Whether it is a log whose clock starts at its first event, only for want of a start."""
        return self.exact is not None and self.exact.start is not None

    def untold(self) -> Ints:
        """For each stream, the steps before its first sample, which are OFF for want of a state."""
        steps = np.zeros(len(self.streams), np.int64)
        if self.exact and (since := self.exact.since):
            steps[since.stream] = self.clock.nearest(since.on)
        return steps.clip(0, self.n_steps)

    def window(self, first: int, last: int) -> Self:
        """Like a slice, but it may reach outside the clock, where every stream is OFF."""
        if (first, last) == (0, self.n_steps):
            return self
        spans, clock = self.spans.window(first, last), self.clock.at(self.clock.first + first)
        if exact := self.exact:
            exact = replace(exact, loose=True, start=None if first else exact.start)
        ended = self.ended and last == self.n_steps
        watched = self.watched and (self.watched - first if last == self.n_steps else None)
        return self.but(spans=spans, clock=clock, ended=ended, exact=exact, watched=watched)

    def exact_times(self) -> Exact:
        """The exact times of just these events, or else the times of their steps."""
        if self.exact is None and self.instants:
            stream, steps = self.spans.steps()
            return Exact(stream, self.clock.values(1.0 * steps))
        if self.exact is None:
            on, off = (self.clock.values(1.0 * steps) for steps in (self.spans.on, self.spans.off))
            return Exact(self.spans.stream, on, off)
        if not self.exact.loose:
            return self.exact
        on, off = self.exact.steps(self.clock)
        return self.exact.take((off > 0) & (on < self.n_steps))

    def each_event(self) -> tuple[Exact, Ints, Ints]:
        """These events' exact times, with each one's first step and the step after its last."""
        if not self._has_rows:
            return Exact(self.spans.stream, self.spans.on), self.spans.on, self.spans.off
        on, off = (exact := self.exact_times()).steps(self.clock)
        return exact, on.clip(0, self.n_steps - 1), off.clip(1, self.n_steps)

    @property
    def _has_rows(self) -> bool:
        """Whether the exact times tell of more than the spans do."""
        return self.instants or bool(self.exact and self.exact.features)

    @property
    def n_events(self) -> int:
        """The number of events in all the streams."""
        return len((self.exact_times() if self._has_rows else self.spans).on)

    def counts(self) -> Ints:
        """The number of events in each stream."""
        return np.bincount(self.each_event()[0].stream, minlength=len(self.streams))

    def to_log(self) -> EventLog:
        """The events at their exact times, where those are known.

        A span that is cut by the end of the clock has no `off`, and by its start no `on`.
        """
        spans, clock = self.spans, self.clock
        exact = self.exact_times()
        if exact.off is None or (self.exact is None and (spans.off - spans.on == 1).all()):
            return EventLog(self.streams, exact.stream, clock.index(exact.on), schema=self.schema)
        first, last = exact.steps(clock)
        on = clock.index(exact.on).where(first >= 0)
        off = clock.index(exact.off).where(last < spans.n_steps + self.ended)
        return EventLog(self.streams, exact.stream, on, off, schema=self.schema)


def on_clock(trials: list[P], clock: Clock, owner: str) -> list[P]:
    """The same stretches of time, on the steps of an `owner`'s clock. Arrays stay as they are."""
    moving = [one for one in trials if one.clock.timed and not one.clock.matches(clock)]
    if not moving:
        return list(trials)
    for sort in {one.clock.sort for one in moving} - {clock.sort}:
        raise BadValue(
            f"{owner} has {clock.sort}, but these times are {sort}: give both the same sort of "
            "time, as by `time_format` or `zone`"
        )
    exacts = [one.exact_times() for one in moving]
    spans_of_each, firsts, instants = _moved(moving, exacts, clock.at(0))
    moved = {
        id(one): one.but(
            spans=spans,
            clock=clock.at(first),
            watched=one.watched and round(one.watched * (one.clock.step / clock.step)),
            instants=instants,
            # Of a slice, the new steps must take in no event that the old ones left out.
            exact=replace(exact, loose=False) if exact.loose else one.exact,
        )
        for one, exact, spans, first in zip(
            moving, exacts, spans_of_each, firsts.tolist(), strict=True
        )
    }
    return [moved.get(id(one), one) for one in trials]


def _counted(log: EventLog) -> list[tuple[Spans, Clock, None]]:
    """The trials of a log that is in steps already."""
    start = 0 if log.start is None else log.start
    clock = Clock(first=int(start)) if log.step is None else Clock.starting(start, log.step)
    on, off, last = (np.asarray(steps, np.int64) for steps in (log.on, log.off, log.bounds()[1]))
    trials = Spans.of_lanes(last + 1, len(log.names), log.lanes(), on, off)
    return [(spans, clock, None) for spans in trials]


def _rounded(log: EventLog, may_repeat: bool) -> tuple[list[tuple[Spans, Clock, Exact]], bool]:
    """The trials of a log of times, and whether it has instants that share a span."""
    clock, count = _clock_for(log), max(len(log.trials), 1)
    trial: Any = log.trial if count > 1 else THE_ONLY
    origin = raw(pd.Index([clock.origin]))
    starts = raw(log.bounds()[0]) if log.start is None and count > 1 else origin.repeat(count)
    first = clock.nearest(starts)

    # A log with no events has no sort of times of its own.
    ends = None if log.off is None else raw(log.off).astype(origin.dtype, copy=False)
    lanes = Exact(log.lanes(), raw(log.on).astype(origin.dtype, copy=False), ends)
    on, off = lanes.steps(clock)
    if log.end is not None:
        end = np.full(count, clock.step_at(log.end, "end"))
        if (end < first).all():
            raise BadValue(f"end ({log.end}) is before the start ({clock.time_at(first.min())})")
        end = np.maximum(end, first)  # a trial that begins later has no steps
    elif log.sampled is not None:
        end = np.maximum(clock.steps(log.bounds()[1]) + 1, first)
    else:
        end = _greatest(trial, off, first)
    inside = (off > first[trial]) & (on < end[trial])
    if outside := len(on) - np.count_nonzero(inside):
        warn(f"{outside} of {len(on)} events lie outside start and end, and are left out")

    if count > 1 or first[0]:
        on, off = on - first[trial], np.minimum(off, end[trial]) - first[trial]
    spans = Spans.of_lanes(end - first, len(log.names), lanes.stream, on, off)
    instants = _shares_spans(lanes.take(inside) if outside else lanes, spans, clock, may_repeat)
    features = None if log.features is None else Features(*Columns.read(log.features))
    whole = Exact(log.stream, lanes.on, ends, loose=bool(outside), features=features)
    clocks = map(cache(clock.at), first.tolist())
    return list(zip(spans, clocks, _exact_by_trial(log, whole, starts), strict=True)), instants


def _clock_for(log: EventLog, *, apart: bool = False) -> Clock:
    """It starts at `start`, or else with the first trial."""
    times = log.on if log.trial is None else log.on[log.trial == 0]
    times = times if log.sampled is None else log.sampled[:1]
    if log.start is not None:
        origin = as_times([log.start], "start", getattr(times, "tz", None))[0]
    elif len(times):
        origin = times.min()
    else:
        origin = as_times([0 if isinstance(log.end, Real | None) else log.end], "end")[0]
    if len(times) and describe(times) != (sort := describe(pd.Index([origin]))):
        raise BadValue(f"the times are {describe(times)}, so start must be too, and not {sort}")
    start = None if log.start is None else origin
    step = log.default_step(start, apart=apart) if log.step is None else log.step
    return Clock.starting(origin, step)


def _exact_by_trial(log: EventLog, whole: Exact, starts: Any) -> list[Exact]:
    parts = [whole]
    if log.trial is not None:
        order = np.argsort(log.trial, kind="stable")
        whole, bounds = whole.take(order), np.searchsorted(log.trial[order], range(len(starts) + 1))
        parts = [whole.take(slice(*rows)) for rows in pairwise(bounds.tolist())]
    elif log.since is not None:  # it matters only after other data, which no trial is
        whole.since = Exact(pd.Index(log.names).get_indexer(log.since.index), raw(log.since))
    if log.sampled is not None:
        for part, last in zip(parts, raw(log.bounds()[1]), strict=True):
            part.last_sample = last
    elif log.start is None:
        for part, start in zip(parts, starts, strict=True):
            part.start = start
    return parts


def _moved(trials: list[P], exacts: list[Exact], clock: Clock) -> tuple[list[Spans], Ints, bool]:
    """Each trial's spans on another clock, its first step there, and whether instants share any."""
    lengths = np.array([one.spans.n_steps for one in trials])
    starts, ends = Clock.bounds([one.clock for one in trials], lengths)
    if given := [k for k, exact in enumerate(exacts) if exact.start is not None]:
        starts[given] = [exacts[k].start for k in given]
    first, end = clock.nearest(starts), clock.nearest(ends)
    same_step = all(one.clock.step == clock.step for one in trials)
    if same_step and (clock.values(first) == starts).all():
        return [one.spans for one in trials], first, any(one.instants for one in trials)

    lanes, n_streams = Exact.joined(exacts), len(trials[0].streams)
    trial = numbered([exact.on for exact in exacts])
    lanes.stream += trial * n_streams
    on, off = lanes.steps(clock)
    on, off = np.maximum(on, first[trial]), np.maximum(off, first[trial] + 1)
    ended = [one.ended for one in trials]
    end = np.where(ended, _greatest(trial, off, first + 1), _greatest(trial, on + 1, end))
    for k, (one, exact) in enumerate(zip(trials, exacts, strict=True)):
        if not one.sampled:
            continue
        if one.clock.nearest(sample := np.array([exact.last_sample]))[0] == one.n_steps - 1:
            end[k] = clock.nearest(sample)[0] + 1
    on, off = on - first[trial], np.minimum(off, end[trial]) - first[trial]
    spans = Spans.of_lanes(end - first, n_streams, lanes.stream, on, off)
    return spans, first, _shares_spans(lanes, spans, clock, True)


def _greatest(trial: Ints, values: Ints, least: Ints) -> Ints:
    """Each trial's greatest value, or its `least` if that is greater."""
    if len(least) == 1:
        return np.array([values.max(initial=least[0])])
    found = least.copy()
    np.maximum.at(found, trial, values)
    return found


def _shares_spans(lanes: Exact, trials: list[Spans], clock: Clock, may_repeat: bool) -> bool:
    """Whether instants share a span, and still count. Lasting events are joined, with a warning."""
    left, given = sum(len(own.on) for own in trials), len(lanes.on)
    if left == given or lanes.off is None:
        return left < given
    if (distinct := lanes.n_distinct()) > left:
        warn(
            f"a step of {spoken(clock.step)} merges {distinct - left} of {distinct} events into "
            "their neighbours: use a finer step to keep them apart"
        )
    if given > distinct and not may_repeat:
        warn(
            f"{given - distinct:,} of {given:,} events repeat, touch or overlap another of their "
            "stream, and are joined to it"
        )
    return False
