"""Named binary streams on one clock."""

import html
import os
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
from ltddm.data.given import MAX_CELLS, as_binary, as_labels, as_pandas, is_table, log_of
from ltddm.data.placing import Placed, on_clock
from ltddm.data.spans import Spans
from ltddm.data.times import Step, Time, spoken
from ltddm.errors import BadType, BadValue, listed

SHOWN_STREAMS = 20  # in a notebook
SHOWN_COLUMNS = 48
BARS = np.array(list("·▁▂▃▄▅▆▇█"))


@dataclass(frozen=True, eq=False, repr=False)
class Events(Placed):
    """Named binary streams on one clock, stored as their ON spans. Immutable.

    Make them with `from_array`, `from_times`, `from_spans`, `from_frame` or `ltddm.read`.

    >>> Events.from_times({"beat": [0, 0.8, 1.6]}, step=0.1)
    <Events: 3 events in 'beat', 17 steps of 0.1 from 0.0>
    """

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
        return cls(labels, Spans.from_dense(dense), Clock(), named=names is not None, framed=True)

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
        log = log_of(times, "times", start=start, end=end, step=step)
        return cls.trials_of(log, may_repeat=True)[0]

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
        log = log_of(spans, "spans", start=start, end=end, step=step)
        return cls.trials_of(log, may_repeat=True)[0]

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

    @property
    def names(self) -> list[str]:
        """The streams' names, in order."""
        return list(self.streams)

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
        """A row for each event, in order of time: stream, start, end, and any features.

        >>> Events.from_array([0, 1, 1, 0], ["pump"]).to_frame()
          stream  start  end
        0   pump      1    3
        """
        exact, on, off = self.each_event()
        order = np.lexsort((exact.stream, on))
        stream = pd.Index(self.streams).take(exact.stream[order])
        start, end = self.clock.times(on[order]), self.clock.times(off[order])
        rows = pd.DataFrame({"stream": stream, "start": start, "end": end})
        features = exact.take(order).features
        return pd.concat([rows, features.to_frame()], axis=1) if features else rows

    def between(self, start: Time | None = None, end: Time | None = None) -> Self:
        """The part from the time `start` up to, but not including, `end`.

        >>> Events.from_times({"tick": [0, 10, 20, 30]}, step=1).between(5, 25)
        <Events: 2 events in 'tick', 20 steps of 1 from 5.0>
        """
        first = 0 if start is None else self.clock.step_at(start, "start")
        last = None if end is None else max(self.clock.step_at(end, "end"), 0)
        return self[max(first, 0) : last]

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
        spans = self.spans.renumbered(places, len(labels))
        exact = self.exact and self.exact.renumbered(places)
        return self.but(streams=labels, spans=spans, exact=exact)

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
                    f"the later events start ({later.start}) before these ({self.start}): "
                    "swap the two"
                )
        a, b = ours.spans, theirs.spans
        held = (a.off == a.n_steps) & theirs.sampled & (shift >= a.n_steps)
        off = np.where(held, shift + theirs.untold()[a.stream], a.off)
        n_steps = max(a.n_steps, shift + b.n_steps)
        columns = np.hstack([[a.stream, a.on, off], [b.stream, b.on + shift, b.off + shift]])
        spans = Spans.merged(n_steps, len(names), *columns)
        last = theirs if shift + b.n_steps >= a.n_steps else ours
        both = replace(ours, spans=spans, ended=last.ended, exact=None)
        if ours.sampled or theirs.sampled:  # a state that was held has no exact time
            sample = self.clock.values(np.array([n_steps - 1]))[0]
            return replace(both, exact=replace(both.exact_times(), last_sample=sample))
        if ours.exact and theirs.exact:
            parts = [ours.exact_times(), theirs.exact_times()]
            exact = replace(Exact.joined(parts), features=Exact.features_of(parts))
            return replace(
                both, exact=exact, instants=exact.off is None and len(exact.on) > len(spans.on)
            )
        return both

    def __getitem__(self, steps: slice) -> Self:
        if not isinstance(steps, slice) or steps.step not in (None, 1):
            raise BadType("index Events with a slice of steps, as in [10:20]; see also select()")
        if not all(end is None or isinstance(end, Integral) for end in (steps.start, steps.stop)):
            raise BadType("a slice counts whole steps: for times, use between()")
        first, last, _ = steps.indices(self.n_steps)
        part = self.window(first, max(first, last))
        if part.watched is None or steps.stop is None:
            return part
        # The slice was watched only as far as it was asked to go, which may be past its last event.
        return part.but(watched=min(part.watched, max(steps.stop, last) - first))

    def __len__(self) -> int:
        return self.n_steps

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Events):
            return NotImplemented
        ours, theirs = (
            (e.streams, e.n_steps, e.clock.sort, e.start, e.step) for e in (self, other)
        )
        columns = ([e.spans.stream, e.spans.on, e.spans.off] for e in (self, other))
        if ours != theirs or not all(map(np.array_equal, *columns)):
            return False
        return not (self.instants and other.instants) or np.array_equal(
            self.counts(), other.counts()
        )

    def __hash__(self) -> int:
        return hash((self.streams, self.n_steps))

    def __repr__(self) -> str:
        clock = f" of {spoken(self.step)} from {self.start}" if self.clock.timed else ""
        return (
            f"<Events: {self.n_events:,} events in {listed(self.streams)}, "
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
            "events": self.counts()[:shown],
            "ON": [f"{steps / length:.1%}" for steps in spans.steps_on()[:shown]],
            "over time": ["".join(row) for row in BARS[heights.astype(int)]],
        }
        rows = pd.DataFrame(table, self.names[:shown]).to_html(border=0)
        return f'<div style="font-family: monospace">{html.escape(repr(self)[1:-1])}{rows}</div>'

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
            return replace(self, streams=names, named=named)
        if unknown := sorted(set(self.streams) - set(names)):
            raise BadValue(
                f"unknown {what} {listed(unknown)}: {owner} has {listed(names)}. Keep only "
                "those, with select(names) or `where`"
            )
        if missing := sorted(set(names) - set(self.streams)):
            raise BadValue(
                f"missing {what} {listed(missing)}, which {owner} has: if they were silent, add "
                "them with select(names, silent=True)"
            )
        return self.select(names)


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
