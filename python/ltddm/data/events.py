"""Named binary streams on one clock."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ltddm.data.clock import Clock
from ltddm.data.event_log import EventLog
from ltddm.data.spans import Ints, Runs
from ltddm.data.times import Step, Time, as_times, join, spoken
from ltddm.errors import BadType, BadValue, listed

MAX_CELLS = 2 * 10**9


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """Named binary streams on one clock, stored as runs. Immutable.

    Make them with `from_array`, `from_times`, `from_spans`, `from_frame` or `ltddm.read`.
    """

    _names: tuple[str, ...]
    _runs: Runs
    _clock: Clock
    _known_start: bool = True  # whether each stream's first span is complete
    _ended: bool = False  # whether every stream is known to be OFF at the step after the last
    _named: bool = True  # unnamed streams match by position
    _log: EventLog | None = None  # exact times, so that moving to another clock rounds only once

    @classmethod
    def from_array(cls, y: ArrayLike, names: Iterable[object] | None = None) -> Self:
        """From a (steps,) or (steps, streams) array of 0 and 1. A DataFrame brings its names."""
        if names is None and isinstance(y, pd.DataFrame):
            names = y.columns
        dense = _binary(y)
        labels = _labels(range(dense.shape[1]) if names is None else names)
        if len(labels) != dense.shape[1]:
            raise BadValue(f"got {len(labels)} names for {dense.shape[1]} streams")
        return cls(labels, Runs.from_dense(dense), Clock(), _named=names is not None)

    @classmethod
    def from_times(
        cls,
        times: Mapping[Any, Any],
        step: Step | None = None,
        *,
        start: Time | None = None,
        end: Time | None = None,
    ) -> Self:
        """From each stream's event times. An event is ON for one step."""
        names = _labels(_mapping(times, "times"))
        parts = [as_times(row, f"the times of {name!r}") for name, row in times.items()]
        return cls._from_log(EventLog(names, _numbered(parts), join(parts)), step, start, end)

    @classmethod
    def from_spans(
        cls,
        spans: Mapping[Any, Any],
        step: Step | None = None,
        *,
        start: Time | None = None,
        end: Time | None = None,
    ) -> Self:
        """From each stream's (start, end) pairs: ON from start, up to but not including end."""
        names = _labels(_mapping(spans, "spans"))
        ons, offs = [], []
        for name, pairs in spans.items():
            what = f"the spans of {name!r}"
            if not isinstance(pairs, np.ndarray | pd.DataFrame):
                pairs = list(pairs) if isinstance(pairs, Iterable) else [pairs]
            table = pd.DataFrame(pairs if len(pairs) else np.zeros((0, 2)))
            if table.shape[1] != 2:
                raise BadValue(f"{what} must be (start, end) pairs")
            ons.append(as_times(table.iloc[:, 0], what))
            offs.append(as_times(table.iloc[:, 1], what))
        return cls._from_log(
            EventLog(names, _numbered(ons), join(ons), join(offs)), step, start, end
        )

    @staticmethod
    def from_frame(frame: pd.DataFrame, **options: Any) -> "Events":
        """From a table of any shape that `ltddm.read` takes, with the same options."""
        from ltddm.data.reading import read_frame

        return read_frame(frame, **options)

    @classmethod
    def _from_log(
        cls, log: EventLog, step: Step | None, start: Time | None, end: Time | None
    ) -> Self:
        origin = log.first() if start is None else as_times([start], "start")[0]
        if origin is None:
            origin = as_times([0 if end is None or isinstance(end, Real) else end], "end")[0]
        clock = Clock.starting(origin, log.default_step() if step is None else step)
        if isinstance(log.on, pd.DatetimeIndex) and log.on.tz and getattr(origin, "tz", None):
            clock = replace(clock, origin=origin.tz_convert(log.on.tz))
        on, off = _place(log, clock)
        if end is not None:
            if (n_steps := clock.step_at(end, "end")) < 0:
                raise BadValue(f"end ({end}) is before the start ({origin})")
        elif log.sampled is not None:
            n_steps = max(int(clock.steps(log.sampled).max()) + 1, 0)
        else:
            n_steps = int(off.max(initial=0))
        if outside := np.count_nonzero((off <= 0) | (on >= n_steps)):
            warnings.warn(
                f"{outside} of {len(on)} events lie outside start and end, and are left out",
                stacklevel=3,
            )
        runs = _merge(log, clock, n_steps, on, off)
        ended = end is None and log.sampled is None and n_steps > 0
        return cls(log.names, runs, clock, start is not None, ended, _log=log)

    @property
    def names(self) -> list[str]:
        return list(self._names)

    @property
    def n_steps(self) -> int:
        return self._runs.n_steps

    @property
    def start(self) -> Any:
        """The time of step 0."""
        return self._clock.time_at(0)

    @property
    def end(self) -> Any:
        """The time of the step after the last."""
        return self._clock.time_at(self.n_steps)

    @property
    def step(self) -> Any:
        """A step's length: a Timedelta for datetimes, and 1 for an array."""
        return self._clock.step

    def to_array(self) -> NDArray[np.uint8]:
        """A (steps, streams) array of 0 and 1."""
        if self.n_steps * len(self._names) > MAX_CELLS:
            raise BadValue(
                f"{self.n_steps:,} steps of {len(self._names):,} streams pass the limit of "
                f"{MAX_CELLS:,} cells: use to_frame(), a slice or a coarser step"
            )
        return self._runs.to_dense()

    def to_frame(self) -> pd.DataFrame:
        """A row for each ON run, in order of time: stream, start, end."""
        runs = self._runs
        order = np.argsort(runs.on, kind="stable")
        return pd.DataFrame(
            {
                "stream": pd.Index(self._names).take(runs.stream[order]),
                "start": self._clock.times(runs.on[order]),
                "end": self._clock.times(runs.off[order]),
            }
        )

    def between(self, start: Time | None = None, end: Time | None = None) -> Self:
        """The part from one time up to, but not including, another."""
        first = 0 if start is None else self._clock.step_at(start, "start")
        last = self.n_steps if end is None else self._clock.step_at(end, "end")
        return self[max(first, 0) : max(last, 0)]

    def select(self, names: Iterable[object], *, silent: bool = False) -> Self:
        """Only these streams, in this order. With `silent`, one that is not here has no events."""
        labels = _labels([names] if isinstance(names, str) else names)
        if not silent and (unknown := sorted(set(labels) - set(self._names))):
            raise BadValue(f"no stream is named {listed(unknown)}; there are {listed(self._names)}")
        return self._with_streams(labels)

    def __getitem__(self, steps: slice) -> Self:
        if not isinstance(steps, slice) or steps.step not in (None, 1):
            raise BadType("index Events with a slice of steps, as in [10:20]; see also select()")
        if not all(end is None or isinstance(end, Integral) for end in (steps.start, steps.stop)):
            raise BadType("a slice counts whole steps: for times, use between()")
        first, last, _ = steps.indices(self.n_steps)
        return self._window(first, max(first, last))

    def __len__(self) -> int:
        return self.n_steps

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Events):
            return NotImplemented
        ours, theirs = (
            (e._names, e.n_steps, e._clock.sort, e.start, e.step) for e in (self, other)
        )
        return ours == theirs and all(
            np.array_equal(getattr(self._runs, part), getattr(other._runs, part))
            for part in ("stream", "on", "off")
        )

    def __hash__(self) -> int:
        return hash((self._names, self.n_steps))

    def __repr__(self) -> str:
        clock = f" of {spoken(self.step)} from {self.start}" if self._clock.timed else ""
        return (
            f"<Events: {len(self._runs.on):,} events in {listed(self._names)}, "
            f"{self.n_steps:,} steps{clock}>"
        )

    def _window(self, first: int, last: int) -> Self:
        """Like a slice, but it may reach outside the clock, where every stream is OFF."""
        if (first, last) == (0, self.n_steps):
            return self
        return replace(
            self,
            _runs=self._runs.window(first, last),
            _clock=self._clock.shifted(first),
            _ended=self._ended and last == self.n_steps,
        )

    def _with_streams(self, names: tuple[str, ...]) -> Self:
        """These streams, in this order. One that is not here is OFF throughout."""
        if names == self._names:
            return self
        places = np.asarray(pd.Index(names).get_indexer(pd.Index(self._names)), np.int64)
        log = self._log
        if log is not None:
            kept = places[log.stream] >= 0
            off = None if log.off is None else log.off[kept]
            log = replace(
                log, names=names, stream=places[log.stream[kept]], on=log.on[kept], off=off
            )
        return replace(
            self, _names=names, _runs=self._runs.renumbered(places, len(names)), _log=log
        )

    def _untold(self) -> Ints:
        """For each stream, the steps before its first sample, which are OFF for want of a state."""
        steps = np.zeros(len(self._names), np.int64)
        if self._log is not None and self._log.since is not None:
            since = self._log.since.reindex(self.names)
            steps[since.notna()] = self._clock.steps(pd.Index(since.dropna()))
        return steps.clip(0, self.n_steps)

    def _to_log(self) -> EventLog:
        """Each run as a span, at the times of its steps."""
        on, off = (as_times(self._clock.times(steps)) for steps in (self._runs.on, self._runs.off))
        return EventLog(self._names, self._runs.stream, on, off)

    def _on(self, clock: Clock) -> Self:
        """The same stretch of time, on the steps of another clock."""
        first = clock.step_at(self.start)
        clock = clock.shifted(first)
        if self.step == clock.step and self.start == clock.time_at(0):
            return replace(self, _clock=clock)
        log = self._log or self._to_log()
        on, off = _place(log, clock)
        was_on, was_off = _place(log, self._clock)
        inside = (was_off > 0) & (was_on < self.n_steps)  # a slice shares its parent's whole log
        on, off = np.where(inside, on.clip(0), 0), np.where(inside, off.clip(1), 0)
        if self._ended:
            n_steps = int(off.max(initial=1))
        elif log.sampled is not None and self._clock.steps(log.sampled).max() == self.n_steps - 1:
            n_steps = int(clock.steps(log.sampled).max()) + 1
        else:
            n_steps = max(clock.step_at(self.end), int(on.max(initial=-1)) + 1)
        return replace(self, _runs=_merge(log, clock, n_steps, on, off), _clock=clock)


def as_events(data: Events | ArrayLike) -> Events:
    return data if isinstance(data, Events) else Events.from_array(data)


def _binary(y: ArrayLike) -> NDArray[np.bool_]:
    if np.ma.is_masked(y):
        raise BadValue("values must be 0 or 1, but some are masked")
    try:
        array = np.asarray(y)
    except ValueError:
        raise BadValue("expected shape (steps,) or (steps, streams), got ragged rows") from None
    if array.dtype == object and array.ndim:  # as from a DataFrame with columns of several types
        array = np.array(array.tolist()).reshape(array.shape)
    if array.dtype.kind not in "biuf":
        found = f"an array of {array.dtype}" if array.ndim else type(y).__name__
        raise BadType(f"expected Events or an array of 0 and 1, got {found}")
    if array.ndim not in (1, 2) or array.shape[1:] == (0,):
        raise BadValue(f"expected shape (steps,) or (steps, streams), got {array.shape}")
    if array.size > MAX_CELLS:
        raise BadValue(f"an array is limited to {MAX_CELLS:,} cells: use from_times or from_spans")
    array = array[:, None] if array.ndim == 1 else array
    dense: NDArray[np.bool_] = array == 1
    if (wrong := ~dense & (array != 0)).any():
        step, stream = np.unravel_index(wrong.argmax(), wrong.shape)
        value = "NaN" if np.isnan(array[step, stream]) else array[step, stream]
        raise BadValue(f"values must be 0 or 1, but stream {stream} is {value} at step {step}")
    return dense


def _mapping(streams: Mapping[Any, Any], what: str) -> Mapping[Any, Any]:
    if not isinstance(streams, Mapping):
        raise BadType(f"expected a dict from stream name to {what}, got {type(streams).__name__}")
    return streams


def _labels(names: Iterable[object]) -> tuple[str, ...]:
    if isinstance(names, str):
        raise BadType(f"names must be a list of names, such as [{names!r}]")
    labels = tuple(str(name) for name in names)
    if not labels:
        raise BadValue("there must be at least one stream")
    if repeated := [name for name, count in Counter(labels).items() if count > 1]:
        raise BadValue(f"stream names must differ, but there is more than one {listed(repeated)}")
    return labels


def _numbered(parts: list[pd.Index]) -> Ints:
    return np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _place(log: EventLog, clock: Clock) -> tuple[Ints, Ints]:
    """Each event's first step and the step after its last. Even the briefest gets one step."""
    on = clock.steps(log.on)
    if log.off is None:
        return on, on + 1
    off = np.full_like(on, np.iinfo(np.int64).max // 2)
    off[log.off.notna()] = clock.steps(log.off.dropna())
    return on, np.maximum(off, on + 1)


def _merge(log: EventLog, clock: Clock, n_steps: int, on: Ints, off: Ints) -> Runs:
    runs = Runs.merged(n_steps, len(log.names), log.stream, on, off)
    inside = np.flatnonzero((off > 0) & (on < n_steps))
    if len(runs.on) < len(inside):  # some may be duplicates, or overlap on any clock
        distinct = log.n_distinct(inside)
        if merged := distinct - len(runs.on):
            warnings.warn(
                f"a step of {spoken(clock.step)} merges {merged} of {distinct} events into their "
                "neighbours: use a finer step to keep them apart",
                stacklevel=4,
            )
    return runs
