"""The times that events had before a clock rounded them, so that another rounds them only once."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ltddm import _core
from ltddm.data.clock import Clock
from ltddm.data.spans import Ints
from ltddm.data.times import Raw, ticks
from ltddm.data.values import LACKING, Features
from ltddm.errors import BadValue, listed

FOR_EVER = 2**62  # the step at which a span with no end does end


@dataclass(eq=False, slots=True)
class Exact:
    """One sequence's events at their raw times, as in an EventLog but light enough for a trial."""

    stream: Ints
    on: Raw
    off: Raw | None = None
    start: Any = None  # the first event's time, if the clock starts there for want of a start
    last_sample: Any = None
    since: Self | None = None  # each stream's first sample, as an instant
    loose: bool = False  # whether some may lie outside the clock, as a slice has all its parent's
    features: Features | None = None

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """All their events. Among spans, an instant is one of no length."""
        off = None
        if any(part.off is not None for part in parts):
            off = np.concatenate([part.on if part.off is None else part.off for part in parts])
        stream = np.concatenate([part.stream for part in parts])
        return cls(stream, np.concatenate([part.on for part in parts]), off, parts[0].start)

    @staticmethod
    def features_of(parts: list["Exact"]) -> Features | None:
        """Those of all their events, which must all have some or all have none."""
        if not (given := [part.features for part in parts if part.features]):
            return None
        if any(len(part.on) for part in parts if not part.features):
            raise BadValue(LACKING.format(listed(given[0].columns.names)))
        return Features.joined(given)

    def steps(self, clock: Clock) -> tuple[Ints, Ints]:
        """Each event's first step and the step after its last. Even the briefest gets one step."""
        on = clock.nearest(self.on)
        if self.off is None:
            return on, on + 1
        off, ends = np.full_like(on, FOR_EVER), ~np.isnan(self.off)
        off[ends] = clock.nearest(self.off[ends])
        return on, np.maximum(off, on + 1)

    def n_distinct(self) -> int:
        """How many events are left when those that touch on any clock are joined."""
        off = self.on if self.off is None else np.where(np.isnan(self.off), self.on.max(), self.off)
        return len(_core.merged(self.stream, ticks(self.on), ticks(off))[0])

    def take(self, rows: Any) -> Self:
        off = None if self.off is None else self.off[rows]
        stream, on = self.stream[rows], self.on[rows]
        features = self.features and Features(self.features.columns, self.features.cells[rows])
        known = self.start, self.last_sample, self.since
        return type(self)(stream, on, off, *known, self.loose, features)

    def renumbered(self, places: Ints) -> Self:
        """Move stream i to `places[i]`, or drop it where that is negative."""
        stream, since = places[self.stream], self.since and self.since.renumbered(places)
        return replace(self, stream=stream, since=since).take(stream >= 0)
