"""Events at their exact times, before any clock rounds them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm import _core
from ltddm.data.spans import Ints, Spans
from ltddm.data.times import UNITS, Times, elapsed, join, unix_unit
from ltddm.errors import BadValue

# Default steps to a typical interval: the most to keep times exact, and else enough to be precise.
MOST_STEPS = 10**5
ENOUGH_STEPS = 100
_ENOUGH_GAPS = 10**5  # to show the typical one
_BLOCK = 1 << 14  # times that fit in the cache
_NOISY_ULPS = 4  # that arithmetic on times may have cost them
_CLEAR_OF_NOISE = 2.5  # the least step, over that noise
_DAY = 86400.0
_SLACK = 1e-9  # of a step
_FINEST_POWERS = (-299, -9)  # of ten, for the step of numbers and of datetimes

STATES = (None, "on", "off", "failed")
INSTANT, ON, OFF, FAILED = range(len(STATES))


@dataclass(frozen=True, eq=False)
class EventLog:
    """A row for each event, in any order. `stream` indexes `names`, and `trial` indexes `trials`.

    Instants have no `off`. A log of samples also has `sampled`, the first and the last sample time
    of each trial in turn; its `off` is missing where a stream is still ON at the last sample.
    Evenly spaced samples have a `spacing`, which for datetimes is in seconds. `since` has each
    stream's first sample time by name, which trials do not need.

    `start`, `end` and `step` are the clock that the user or the file asked for. A log `in_steps`
    counts steps from 0, the first of which is at `start`; with no `step` it has no times at all.

    A log for the forecaster has a `state` for each instant or end, which indexes `STATES`.
    """

    names: tuple[str, ...]
    stream: Ints
    on: Times
    off: Times | None = None
    sampled: Times | None = None
    spacing: float | None = None
    since: pd.Series | None = None
    state: NDArray[np.int8] | None = None
    trial: Ints | None = None
    trials: tuple[str, ...] = ()
    ids: Mapping[str, Any] = field(default_factory=dict)  # the values of trials that are not text
    start: Any = None
    end: Any = None
    step: Any = None
    in_steps: bool = False
    named: bool = True  # unnamed streams match by position
    schema: Any = None  # the Schema that read a table
    features: pd.DataFrame | None = None  # a row for each event, of floats and of categories

    @classmethod
    def of_steps(cls, names: tuple[str, ...], spans: Spans) -> Self:
        on, off, ends = (pd.Index(x, float) for x in (spans.on, spans.off, [0, spans.n_steps - 1]))
        return cls(names, spans.stream, on, off, sampled=ends, in_steps=True)

    def __post_init__(self) -> None:
        if self.off is not None and len(self.on):
            join([self.on[:1], self.off[:1]])  # refuses times of two sorts
            if len(wrong := np.flatnonzero(self.off < self.on)):
                row = wrong[0]
                raise BadValue(
                    f"a span of {self.names[self.stream[row]]!r} ends ({self.off[row]}) "
                    f"before it starts ({self.on[row]})"
                )

    def bounds(self) -> tuple[Times, Times]:
        """The first and the last time of each trial."""
        if self.sampled is not None:
            return self.sampled[::2], self.sampled[1::2]
        trial = np.zeros_like(self.stream) if self.trial is None else self.trial
        first, last = pd.Series(self.on), pd.Series(self.on if self.off is None else self.off)
        return pd.Index(first.groupby(trial).min()), pd.Index(last.groupby(trial).max())

    @property
    def shares_calendar(self) -> bool:
        """Whether its trials were all watched until its last time, as a table's cases are."""
        if not self.trials or self.in_steps or self.sampled is not None or self.end is not None:
            return False
        return self.start is None or self.on.dtype.kind == "M" or bool(unix_unit(self.on.min()))

    @property
    def has_dates(self) -> bool:
        """Whether its events are instants, whose times are dates with no time of day."""
        if self.off is not None or not isinstance(self.on, pd.DatetimeIndex):
            return False
        return bool(self.on[:_BLOCK].is_normalized and self.on.is_normalized)

    def in_time(self) -> Self:
        """With times in place of steps, if the steps have a length."""
        if not self.in_steps or self.step is None:
            return self
        steps = {name: getattr(self, name) for name in ("on", "off", "sampled")}
        times = {k: v * self.step + (self.start or 0) for k, v in steps.items() if v is not None}
        return replace(self, **times, in_steps=False)

    def lanes(self) -> Ints:
        """A number for each row's stream within its trial."""
        return self.stream if self.trial is None else self.trial * len(self.names) + self.stream

    def switches(self) -> pd.DataFrame:
        """The forecaster's table of stream, time and state, in which a span is two rows."""
        stream, times, state = self.stream, self.on, self.state
        if self.off is not None:
            # Span by span, so that one which ends as the next begins does so first.
            spans = np.lexsort((self.off.argsort().argsort(), self.on.argsort().argsort()))
            order = np.column_stack([spans, spans + len(spans)]).ravel()
            stream, times = stream[spans.repeat(2)], join([self.on, self.off])[order]
            state = np.tile(np.array([ON, OFF], np.int8), len(spans))
            state[1::2] = OFF if self.state is None else self.state[spans]
        rows = {
            "stream": pd.array(self.names, dtype="str").take(stream),
            "time": times,
            "state": None if state is None else pd.Series(np.array(STATES)[state], dtype=object),
        }
        return pd.DataFrame(rows).dropna(subset="time")

    def default_step(self, start: Any = None, *, apart: bool = False) -> float:
        """A round step that keeps events distinct. For datetimes it is in seconds.

        It is the coarsest that keeps the times as written, unless they have needless digits. Dates
        get a day. The clock has a step at `start`, or else at the first time.

        Two instants get an OFF step between them, unless their times are dates, or were written too
        coarsely to tell them all apart. With `apart` they always do.
        """
        if self.spacing is not None:
            return self.spacing
        if not len(times := self.on if self.sampled is None else self.sampled):
            return 1.0
        first, dated = times.min(), isinstance(times, pd.DatetimeIndex)
        lead = 0 if start is None else elapsed(pd.Index([max(start, first)]), min(start, first))[0]
        lanes, at = self.lanes(), elapsed(self.on, first)
        if self.off is not None:
            # Each end follows its start, so that times which were in order still are.
            lanes, at = lanes.repeat(2), at.repeat(2)
            np.fmax(at[1::2], elapsed(self.off, first), out=at[1::2])
        # Times such as 0.1 + 0.2 and 0.3 are one time.
        length = max(at.max(initial=0), lead)
        noise = _NOISY_ULPS * (math.ulp(length) + (0 if dated else math.ulp(first)))
        gaps = _core.gaps(lanes, at, noise)
        if not apart and self.has_dates and _divides(_DAY, [np.array([lead]), at], noise):
            return _DAY
        instants = self.off is None or (self.off == self.on).any()
        tied = self.off is None and len(gaps) + len(pd.unique(lanes)) < len(lanes)
        distinct = gaps.min(initial=math.inf) / (2 if instants and (apart or not tied) else 1)
        typical = float(np.median(gaps[:: len(gaps) // _ENOUGH_GAPS | 1])) if len(gaps) else length
        # Numbers as large as Unix nanoseconds are too coarse for a step of 1.
        top = max(math.ceil(math.log10(noise * _CLEAR_OF_NOISE)), 0)
        tens = [float(f"1e{k}") for k in range(top, _FINEST_POWERS[dated] - 1, -1)]
        ladder = [float(seconds) for seconds, _ in UNITS if dated] + tens
        steps = [step for step in ladder if step <= distinct * (1 + _SLACK) + noise] or tens[-1:]
        blocks = [np.array([lead]), *np.split(at, range(_BLOCK, len(at), _BLOCK))]
        for step in steps:
            if step >= min(typical / MOST_STEPS, tens[0]) and _divides(step, blocks, noise):
                return step
        precise = (step for step in steps if step <= min(typical / ENOUGH_STEPS, tens[0]))
        return next(precise, steps[-1])


def _divides(step: float, blocks: list[NDArray[np.float64]], noise: float) -> bool:
    """Whether every time is a whole number of steps. Most steps fail on an early block."""
    slack = noise + _SLACK * step
    return all((np.abs(x - np.rint(x / step) * step) <= slack).all() for x in blocks)
