"""Named binary streams on one clock."""

import html
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ltddm import io
from ltddm.data.clock import Clock
from ltddm.data.event_log import EventLog
from ltddm.data.exact import Exact
from ltddm.data.given import (
    MAX_CELLS,
    as_binary,
    as_labels,
    as_pairs,
    as_pandas,
    is_table,
    stream_names,
)
from ltddm.data.placing import moved, placed
from ltddm.data.spans import Ints, Spans
from ltddm.data.times import Step, Time, as_times, join, spoken
from ltddm.errors import BadType, BadValue, listed

SHOWN_STREAMS = 20  # in a notebook
SHOWN_COLUMNS = 48
BARS = np.array(list("·▁▂▃▄▅▆▇█"))


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """Named binary streams on one clock, stored as their ON spans. Immutable.

    Make them with `from_array`, `from_times`, `from_spans`, `from_frame` or `ltddm.read`.

    >>> Events.from_times({"beat": [0, 0.8, 1.6]}, step=0.1)
    <Events: 3 events in 'beat', 17 steps of 0.1 from 0.0>
    """

    streams: tuple[str, ...]
    spans: Spans
    clock: Clock
    known_start: bool = True  # whether each stream's first span is whole
    ended: bool = False  # whether every stream is known to be OFF at the step after the last
    named: bool = True  # unnamed streams match by position
    exact: Exact | None = None  # the times as given, so that another clock rounds them only once
    schema: Any = None  # how the table that they came from was read

    @classmethod
    def from_array(cls, y: ArrayLike, names: Iterable[object] | None = None) -> Self:
        """From `y`, a (steps,) or (steps, streams) array of 0 and 1. A frame brings its `names`.

        >>> Events.from_array([[0, 1], [1, 1], [0, 0]], ["pump", "fan"])
        <Events: 2 events in 'pump', 'fan', 3 steps>
        """
        y = as_pandas(y)
        if names is None and isinstance(y, pd.DataFrame):
            names = y.columns
        dense = as_binary(y)
        labels = as_labels(range(dense.shape[1]) if names is None else names)
        if len(labels) != dense.shape[1]:
            raise BadValue(f"got {len(labels)} names for {dense.shape[1]} streams")
        return cls(labels, Spans.from_dense(dense), Clock(), named=names is not None)

    @classmethod
    def from_times(
        cls,
        times: Mapping[Any, Any],
        step: Step | None = None,
        *,
        start: Time | None = None,
        end: Time | None = None,
    ) -> Self:
        """From each stream's event `times`, by its name. An event is ON for one `step`.

        The clock runs from the first event to the last, unless `start` and `end` say otherwise.

        >>> Events.from_times({"tick": [2, 4]}, step=1, start=0, end=6).to_array().T
        array([[0, 0, 1, 0, 1, 0]], dtype=uint8)
        """
        names = stream_names(times, "times")
        ons = [as_times(as_pandas(row), f"the times of {name!r}") for name, row in times.items()]
        log = EventLog(names, _numbered(ons), join(ons), start=start, end=end, step=step)
        return cls._placed(log)[0]

    @classmethod
    def from_spans(
        cls,
        spans: Mapping[Any, Any],
        step: Step | None = None,
        *,
        start: Time | None = None,
        end: Time | None = None,
    ) -> Self:
        """From each stream's (start, end) pairs: ON from start, up to but not including end.

        `step`, `start` and `end` set the clock, as in `from_times`.

        >>> Events.from_spans({"pump": [(0, 2), (4, 5)]}, step=1).to_array().T
        array([[1, 1, 0, 0, 1]], dtype=uint8)
        """
        names = stream_names(spans, "spans")
        pairs = [as_pairs(given, f"the spans of {name!r}") for name, given in spans.items()]
        ons, offs = map(list, zip(*pairs, strict=True))
        on, off = join(ons), join(offs)
        log = EventLog(names, _numbered(ons), on, off, start=start, end=end, step=step)
        return cls._placed(log)[0]

    @classmethod
    def from_frame(cls, frame: Any, **options: Any) -> Self:
        """From a pandas, polars or Arrow `frame`, with the shapes and `options` of `ltddm.read`.

        >>> Events.from_frame(pd.DataFrame({"time": [0, 30, 60], "job": "backup"}))
        <Events: 3 events in 'backup', 61 steps of 1 from 0.0>
        """
        if not isinstance(frame := as_pandas(frame), pd.DataFrame | pd.Series):
            raise BadType(f"expected a DataFrame, got {type(frame).__name__}")
        return cls.from_log(io.read_log(frame, **options))

    @classmethod
    def from_log(cls, log: EventLog) -> Self:
        """A reader's log of one sequence, on the clock that it asks for."""
        if len(log.trials) > 1:
            raise BadValue("the data holds several trials: read it with read_trials")
        return cls.trials_of(log)[0]

    @classmethod
    def trials_of(cls, log: EventLog) -> list[Self]:
        """Each trial of a reader's log. They share one clock, and one block of memory."""
        trials = cls._placed(log)
        fewer = not log.in_steps and sum(len(trial.spans.on) for trial in trials) < len(log.on)
        if fewer and (count := len(log.on) - log.n_distinct()):
            warnings.warn(
                f"{count:,} of {len(log.on):,} events repeat, touch or overlap another of their "
                "stream, and are joined to it",
                stacklevel=3,
            )
        return trials

    @classmethod
    def _placed(cls, log: EventLog) -> list[Self]:
        known_start = log.in_steps or log.start is not None
        trials = []
        for spans, clock, exact in placed(log):
            ended = log.end is None and log.sampled is None and spans.n_steps > 0
            trials.append(
                cls(log.names, spans, clock, known_start, ended, log.named, exact, log.schema)
            )
        return trials

    @property
    def names(self) -> list[str]:
        """The streams' names, in order."""
        return list(self.streams)

    @property
    def n_steps(self) -> int:
        """The length of the clock."""
        return self.spans.n_steps

    @property
    def start(self) -> Any:
        """The time of step 0."""
        return self.clock.time_at(0)

    @property
    def end(self) -> Any:
        """The time of the step after the last."""
        return self.clock.time_at(self.n_steps)

    @property
    def step(self) -> Any:
        """A step's length: a Timedelta for datetimes, and 1 for an array."""
        return self.clock.step

    @property
    def sampled(self) -> bool:
        """Whether they are samples, which keep their state across a gap, and not a log."""
        return self.exact is not None and self.exact.last_sample is not None

    @property
    def begins_anywhere(self) -> bool:
        """Whether it is a log whose clock starts at its first event, only for want of a start."""
        return self.exact is not None and self.exact.start is not None

    def to_array(self) -> NDArray[np.uint8]:
        """A (steps, streams) array of 0 and 1.

        >>> Events.from_times({"a": [0, 2], "b": [1]}, step=1).to_array().tolist()
        [[1, 0], [0, 1], [1, 0]]
        """
        if self.n_steps * len(self.streams) > MAX_CELLS:
            raise BadValue(
                f"{self.n_steps:,} steps of {len(self.streams):,} streams pass the limit of "
                f"{MAX_CELLS:,} cells: use to_frame(), a slice or a coarser step"
            )
        return self.spans.to_dense()

    def to_frame(self) -> pd.DataFrame:
        """A row for each ON span, in order of time: stream, start, end.

        >>> Events.from_array([0, 1, 1, 0], ["pump"]).to_frame()
          stream  start  end
        0   pump      1    3
        """
        spans = self.spans
        order = np.argsort(spans.on, kind="stable")
        return pd.DataFrame(
            {
                "stream": pd.Index(self.streams).take(spans.stream[order]),
                "start": self.clock.times(spans.on[order]),
                "end": self.clock.times(spans.off[order]),
            }
        )

    def to_log(self, *, in_steps: bool = False) -> EventLog:
        """The events at their exact times, where those are known, or else `in_steps`.

        A span that is cut by the end of the clock has no `off`, and by its start no `on`.
        """
        spans, clock = self.spans, self.clock
        if in_steps:
            ends = (spans.on, spans.off, [0, spans.n_steps - 1])
            on, off, sampled = (pd.Index(steps, float) for steps in ends)
            log = EventLog(self.streams, spans.stream, on, off, sampled, in_steps=True)
            return replace(log, start=self.start, step=self.step if clock.timed else None)
        exact = self.exact_times()
        if exact.off is None or (self.exact is None and (spans.off - spans.on == 1).all()):
            return EventLog(self.streams, exact.stream, clock.index(exact.on), schema=self.schema)
        first, last = exact.steps(clock)
        on = clock.index(exact.on).where(first >= 0)
        off = clock.index(exact.off).where(last < spans.n_steps + self.ended)
        return EventLog(self.streams, exact.stream, on, off, schema=self.schema)

    def between(self, start: Time | None = None, end: Time | None = None) -> Self:
        """The part from the time `start` up to, but not including, `end`.

        >>> Events.from_times({"tick": [0, 10, 20, 30]}, step=1).between(5, 25)
        <Events: 2 events in 'tick', 20 steps of 1 from 5.0>
        """
        first = 0 if start is None else self.clock.step_at(start, "start")
        last = self.n_steps if end is None else self.clock.step_at(end, "end")
        return self[max(first, 0) : max(last, 0)]

    def select(self, names: Iterable[object], *, silent: bool = False) -> Self:
        """Only the streams with these `names`, in this order. With `silent`, a new one is empty.

        >>> Events.from_array([[1, 0]], ["a", "b"]).select(["b", "c"], silent=True).names
        ['b', 'c']
        """
        labels = as_labels([names] if isinstance(names, str) else names)
        if labels == self.streams:
            return self
        if not silent and (unknown := sorted(set(labels) - set(self.streams))):
            raise BadValue(
                f"no stream is named {listed(unknown)}; there are {listed(self.streams)}"
            )
        place = {name: number for number, name in enumerate(labels)}
        places = np.array([place.get(name, -1) for name in self.streams])
        return replace(
            self,
            streams=labels,
            spans=self.spans.renumbered(places, len(labels)),
            exact=self.exact and self.exact.renumbered(places),
        )

    def join(self, later: "Events") -> "Events":
        """These events and then the `later` ones, on this clock, with the streams of both.

        Timed events keep their times. Between two logs nothing happens, and between two stretches
        of samples each stream keeps its state. An array's steps follow straight on.

        >>> january = Events.from_times({"pump": [0, 10]}, step=1)
        >>> january.join(Events.from_times({"pump": [30], "fan": [32]}, step=1))
        <Events: 4 events in 'pump', 'fan', 33 steps of 1 from 0.0>
        """
        if not isinstance(later, Events) or later.clock.timed != self.clock.timed:
            raise BadType("join takes Events of the same sort: both with times, or both arrays")
        if not (self.named and later.named):
            later = later.matching(self.streams, self.named, "the first stretch")
        names = tuple(dict.fromkeys(self.streams + later.streams))
        ours, theirs = (events.select(names, silent=True) for events in (self, later))
        shift = self.n_steps
        if self.clock.timed:
            (theirs,) = on_clock([theirs], self.clock, "the first stretch")
            if (shift := theirs.clock.first - self.clock.first) < 0:
                raise BadValue(
                    f"the later events start ({later.start}) before these ({self.start})"
                )
        a, b = ours.spans, theirs.spans
        held = (a.off == a.n_steps) & theirs.sampled & (shift >= a.n_steps)
        off = np.where(held, shift + theirs.untold()[a.stream], a.off)
        n_steps = max(a.n_steps, shift + b.n_steps)
        columns = np.hstack([[a.stream, a.on, off], [b.stream, b.on + shift, b.off + shift]])
        spans = Spans.merged(n_steps, len(names), *columns)
        last = theirs if shift + b.n_steps >= a.n_steps else ours
        exact = None
        if ours.sampled or theirs.sampled:
            exact = Exact.of(spans, self.clock, sampled=True)
        elif ours.exact and theirs.exact:
            exact = Exact.joined([ours.exact_times(), theirs.exact_times()])
        return replace(ours, spans=spans, ended=last.ended, exact=exact)

    def __getitem__(self, steps: slice) -> Self:
        if not isinstance(steps, slice) or steps.step not in (None, 1):
            raise BadType("index Events with a slice of steps, as in [10:20]; see also select()")
        if not all(end is None or isinstance(end, Integral) for end in (steps.start, steps.stop)):
            raise BadType("a slice counts whole steps: for times, use between()")
        first, last, _ = steps.indices(self.n_steps)
        return self.window(first, max(first, last))

    def __len__(self) -> int:
        return self.n_steps

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Events):
            return NotImplemented
        ours, theirs = (
            (e.streams, e.n_steps, e.clock.sort, e.start, e.step) for e in (self, other)
        )
        return ours == theirs and all(
            np.array_equal(getattr(self.spans, part), getattr(other.spans, part))
            for part in ("stream", "on", "off")
        )

    def __hash__(self) -> int:
        return hash((self.streams, self.n_steps))

    def __repr__(self) -> str:
        clock = f" of {spoken(self.step)} from {self.start}" if self.clock.timed else ""
        return (
            f"<Events: {len(self.spans.on):,} events in {listed(self.streams)}, "
            f"{self.n_steps:,} steps{clock}>"
        )

    def _repr_html_(self) -> str:
        """For notebooks: each stream's count, its share of the time, and when its events come."""
        spans, shown = self.spans, min(len(self.streams), SHOWN_STREAMS)
        length = max(spans.n_steps, 1)
        extent = [(0, shown), (0, length)]
        seen = spans.stream < shown
        bins = shown, SHOWN_COLUMNS
        counts, _, _ = np.histogram2d(spans.stream[seen], spans.on[seen], bins, extent)
        heights = np.ceil(counts / counts.max(1, keepdims=True).clip(1) * (len(BARS) - 1))
        table = {
            "events": spans.counts()[:shown],
            "ON": [f"{steps / length:.1%}" for steps in spans.steps_on()[:shown]],
            "over time": ["".join(row) for row in BARS[heights.astype(int)]],
        }
        rows = pd.DataFrame(table, self.names[:shown]).to_html(border=0)
        return f'<div style="font-family: monospace">{html.escape(repr(self)[1:-1])}{rows}</div>'

    def window(self, first: int, last: int) -> Self:
        """Like a slice, but it may reach outside the clock, where every stream is OFF."""
        if (first, last) == (0, self.n_steps):
            return self
        exact = self.exact and replace(
            self.exact, loose=True, start=None if first else self.exact.start
        )
        return replace(
            self,
            spans=self.spans.window(first, last),
            clock=self.clock.at(self.clock.first + first),
            ended=self.ended and last == self.n_steps,
            exact=exact,
        )

    def matching(
        self, names: tuple[str, ...], named: bool, owner: str, what: str = "streams"
    ) -> Self:
        """With the streams that an `owner` has: by name, or by position if a side has no names."""
        if self.streams == names:
            return self
        if not (named and self.named):
            if len(self.streams) != len(names):
                raise BadValue(
                    f"expected {len(names)} {what}, as {owner} has, got {len(self.streams)}"
                )
            return replace(self, streams=names)
        if unknown := sorted(set(self.streams) - set(names)):
            raise BadValue(f"unknown {what} {listed(unknown)}: {owner} has {listed(names)}")
        if missing := sorted(set(names) - set(self.streams)):
            raise BadValue(
                f"missing {what} {listed(missing)}, which {owner} has: if they were silent, add "
                "them with select(names, silent=True)"
            )
        return self.select(names)

    def untold(self) -> Ints:
        """For each stream, the steps before its first sample, which are OFF for want of a state."""
        steps = np.zeros(len(self.streams), np.int64)
        if self.exact is not None and self.exact.since is not None:
            stream, since = self.exact.since
            steps[stream] = self.clock.nearest(since)
        return steps.clip(0, self.n_steps)

    def exact_times(self) -> Exact:
        """The exact times of just these events, or else the times of their steps."""
        if self.exact is None:
            return Exact.of(self.spans, self.clock)
        return self.exact.within(self.clock, self.n_steps)


def on_clock(trials: list[Events], clock: Clock, owner: str) -> list[Events]:
    """The same stretches of time, on the steps of an `owner`'s clock. Arrays stay as they are."""
    trials, clock = list(trials), clock.at(0)
    moving = [k for k, one in enumerate(trials) if one.clock.timed and not one.clock.matches(clock)]
    if not moving:
        return trials
    for sort in {trials[k].clock.sort for k in moving} - {clock.sort}:
        raise BadValue(f"{owner} has {clock.sort}, but these times are {sort}")
    parts = [(e.spans, e.clock, e.exact_times(), e.ended) for e in (trials[k] for k in moving)]
    for k, (spans, own) in zip(moving, moved(parts, clock), strict=True):
        trials[k] = replace(trials[k], spans=spans, clock=own)
    return trials


def as_events(data: Any) -> Events:
    """From Events, a reader's log, a table of events, or an array of 0 and 1."""
    if isinstance(data, Events):
        return data
    if isinstance(data, EventLog):
        return Events.from_log(data)
    data = as_pandas(data)
    return Events.from_frame(data) if is_table(data) else Events.from_array(data)


def as_log(data: Any) -> EventLog:
    """The exact times of the events in a file, or in anything that `as_events` takes."""
    if isinstance(data, EventLog):
        return data
    if isinstance(data, str | os.PathLike) or is_table(data := as_pandas(data)):
        return io.read_switches(data)
    return as_events(data).to_log()


def _numbered(parts: list[pd.Index]) -> Ints:
    return np.repeat(np.arange(len(parts)), [len(part) for part in parts])
