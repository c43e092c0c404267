"""Events at their exact times, before any clock rounds them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.data.spans import chain, ordered
from ltddm.data.times import Times, elapsed, join
from ltddm.errors import BadValue

# Default steps to a typical interval: the most to keep times exact, and else enough to be precise.
MOST_STEPS = 10**5
ENOUGH_STEPS = 100


@dataclass(frozen=True, eq=False)
class EventLog:
    """A row for each event, in any order. `stream` indexes `names`.

    Instants have no `off`. A log of samples also has `sampled`, its first and last sample times;
    its `off` is missing where a stream is still ON at the last sample. Evenly spaced samples
    have a `spacing`, which for datetimes is in seconds. `since` has each stream's first sample
    time, by name.
    """

    names: tuple[str, ...]
    stream: NDArray[np.int64]
    on: Times
    off: Times | None = None
    sampled: Times | None = None
    spacing: float | None = None
    since: pd.Series | None = None

    def __post_init__(self) -> None:
        if self.off is not None and len(self.on):
            join([self.on[:1], self.off[:1]])
            if len(wrong := np.flatnonzero(self.off < self.on)):
                row = wrong[0]
                raise BadValue(
                    f"a span of {self.names[self.stream[row]]!r} ends ({self.off[row]}) "
                    f"before it starts ({self.on[row]})"
                )

    def first(self) -> Any:
        """The earliest time, or None if there is none."""
        times = self.on if self.sampled is None else self.sampled
        return times.min() if len(times) else None

    def n_distinct(self, rows: NDArray[np.intp] | slice = slice(None)) -> int:
        """How many of these events are left when those that touch on any clock are joined."""
        last = self.on if self.off is None else self.off.fillna(self.on.max())
        on, off = ((times - self.first()).to_numpy()[rows] for times in (self.on, last))
        order = ordered(self.stream[rows], on)
        return int(chain(self.stream[rows][order], on[order], off[order])[0].sum())

    def default_step(self) -> float:
        """A round step that keeps events distinct. For datetimes it is in seconds.

        It is the coarsest that keeps the times as written, unless they have needless digits.
        """
        if self.spacing is not None:
            return self.spacing
        if (first := self.first()) is None:
            return 1.0
        dated = isinstance(self.on, pd.DatetimeIndex)
        times = self.on if self.off is None else join([self.on, self.off])
        stream = self.stream if self.off is None else np.tile(self.stream, 2)
        at = elapsed(times, first)
        stream, at = stream[~np.isnan(at)], at[~np.isnan(at)]
        order = ordered(stream, at)
        gaps = np.diff(at[order])[np.diff(stream[order]) == 0]
        # Times such as 0.1 + 0.2 and 0.3 are one time.
        length = at.max(initial=0)
        noise = 4 * (math.ulp(length) + (0 if dated else math.ulp(first)))
        gaps = gaps[gaps > noise]
        # Two instants need an OFF step between them.
        distinct = gaps.min(initial=math.inf) / (2 if self.off is None else 1)
        typical = float(np.median(gaps)) if len(gaps) else length
        ladder = [86400.0, 3600.0, 60.0] if dated else []
        # Numbers as large as Unix nanoseconds are too coarse for a step of 1.
        top = math.ceil(math.log10(noise * 2.5)) if noise > 0.4 else 0
        ladder += [float(f"1e{k}") for k in range(top, -10 if dated else -300, -1)]
        steps = [step for step in ladder if step <= distinct * (1 + 1e-9) + noise] or ladder[-1:]

        def exact(step: float, at: NDArray[np.float64]) -> bool:
            return bool(
                np.abs(at - np.rint(at / step) * step).max(initial=0) <= noise + 1e-9 * step
            )

        for step in steps:
            if step < min(typical / MOST_STEPS, 10.0**top):
                break
            if exact(step, at[:100]) and exact(step, at):
                return step
        return next(
            (step for step in steps if step <= min(typical / ENOUGH_STEPS, 10.0**top)), steps[-1]
        )
