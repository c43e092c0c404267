"""The times that events had before a clock rounded them, so that another rounds them only once."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ltddm.data.clock import Clock
from ltddm.data.spans import Ints, Spans

FOR_EVER = 2**62  # the step at which a span with no end does end


@dataclass(eq=False, slots=True)
class Exact:
    """One sequence's events at their raw times, as in an EventLog but light enough for a trial."""

    stream: Ints
    on: NDArray[Any]
    off: NDArray[Any] | None = None
    start: Any = None  # the first event's time, if the clock starts there for want of a start
    last_sample: Any = None
    since: tuple[Ints, NDArray[Any]] | None = None  # streams, and the first sample time of each
    loose: bool = False  # whether some may lie outside the clock, as a slice has all its parent's

    @classmethod
    def of(cls, spans: Spans, clock: Clock, *, sampled: bool = False) -> Self:
        """Spans at the times of their steps."""
        on, off, last = (
            clock.values(np.asarray(steps, float))
            for steps in (spans.on, spans.off, [spans.n_steps - 1])
        )
        return cls(spans.stream, on, off, last_sample=last[0] if sampled else None)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """All their events. Among spans, an instant is one of no length."""
        off = None
        if any(part.off is not None for part in parts):
            off = np.concatenate([part.on if part.off is None else part.off for part in parts])
        stream = np.concatenate([part.stream for part in parts])
        return cls(stream, np.concatenate([part.on for part in parts]), off, parts[0].start)

    def steps(self, clock: Clock) -> tuple[Ints, Ints]:
        """Each event's first step and the step after its last. Even the briefest gets one step."""
        on = clock.nearest(self.on)
        if self.off is None:
            return on, on + 1
        off, ends = np.full_like(on, FOR_EVER), ~np.isnan(self.off)
        off[ends] = clock.nearest(self.off[ends])
        return on, np.maximum(off, on + 1)

    def take(self, rows: Any) -> Self:
        off = None if self.off is None else self.off[rows]
        stream, on = self.stream[rows], self.on[rows]
        return type(self)(stream, on, off, self.start, self.last_sample, self.since, self.loose)

    def within(self, clock: Clock, n_steps: int) -> Self:
        """Only the events that are ON at one of these steps."""
        if not self.loose:
            return self
        on, off = self.steps(clock)
        return self.take((off > 0) & (on < n_steps))

    def renumbered(self, places: Ints) -> Self:
        """Move stream i to `places[i]`, or drop it where that is negative."""
        stream, since = places[self.stream], self.since
        if since is not None:
            kept = places[since[0]] >= 0
            since = places[since[0]][kept], since[1][kept]
        return replace(self, stream=stream, since=since).take(stream >= 0)
