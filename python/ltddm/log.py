"""Events at their exact times, before any clock rounds them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .clock import Times, join

STEPS_PER_INTERVAL = 100  # the default step need not be finer than this to be precise


@dataclass(frozen=True, eq=False)
class Log:
    """A row for each event, in any order. `stream` indexes `names`.

    Instants have no `off`. A log of samples also has `sampled`, its first and last sample times;
    its `off` is missing where a stream is still ON at the last sample. Evenly spaced samples
    have a `spacing`, which for datetimes is in seconds.
    """

    names: tuple[str, ...]
    stream: NDArray[np.int64]
    on: Times
    off: Times | None = None
    sampled: Times | None = None
    spacing: float | None = None

    def __post_init__(self) -> None:
        if self.off is not None and len(self.on):
            join([self.on[:1], self.off[:1]])
            if len(wrong := np.flatnonzero(self.off < self.on)):
                row = wrong[0]
                raise ValueError(
                    f"a span of {self.names[self.stream[row]]!r} ends ({self.off[row]}) "
                    f"before it starts ({self.on[row]})"
                )

    def first(self) -> Any:
        """The earliest time, or None if there is none."""
        times = self.on if self.sampled is None else self.sampled
        return times.min() if len(times) else None

    def default_step(self) -> float:
        """The coarsest round step that keeps events distinct and loses no precision that matters.

        For datetimes it is in seconds.
        """
        if self.spacing is not None:
            return self.spacing
        if self.first() is None:
            return 1.0
        dated = isinstance(self.on, pd.DatetimeIndex)
        times = self.on if self.off is None else join([self.on, self.off])
        stream = self.stream if self.off is None else np.tile(self.stream, 2)
        elapsed = times - self.first()
        at = np.asarray(elapsed / pd.Timedelta(1, "s") if dated else elapsed, float)
        stream, at = stream[~np.isnan(at)], at[~np.isnan(at)]
        order = np.lexsort((at, stream))
        gaps = np.diff(at[order])[np.diff(stream[order]) == 0]
        # Times such as 0.1 + 0.2 and 0.3 are one time.
        noise = 0.0 if dated else 4 * math.ulp(abs(self.first()) + at.max(initial=0))
        gaps = gaps[gaps > noise]
        # Two instants need an OFF step between them.
        distinct = gaps.min(initial=math.inf) / (2 if self.off is None else 1)
        precise = (np.median(gaps) if len(gaps) else at.max(initial=0)) / STEPS_PER_INTERVAL
        ladder = [86400.0, 3600.0, 60.0] if dated else []
        for step in ladder + [float(f"1e-{k}") for k in range(10 if dated else 300)]:
            if step <= distinct * (1 + 1e-9) + noise and (
                step <= precise
                or np.abs(at - np.rint(at / step) * step).max(initial=0) <= noise + 1e-9 * step
            ):
                break
        return step
