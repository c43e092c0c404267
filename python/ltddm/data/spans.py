"""Binary streams stored as their spans of ON steps."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ltddm import _core

Ints = NDArray[np.int64]


@dataclass(eq=False, slots=True)  # a frozen one is slow to make, and each trial has its own
class Spans:
    """Stream `stream[i]` is ON from step `on[i]` up to `off[i]`. Sorted, and no two touch."""

    n_steps: int
    n_streams: int
    stream: Ints
    on: Ints
    off: Ints

    @classmethod
    def from_dense(cls, dense: NDArray[np.bool_]) -> Self:
        n_steps, n_streams = dense.shape
        stream, edge = np.nonzero(np.diff(dense.T, axis=1, prepend=False, append=False))
        return cls(n_steps, n_streams, stream[::2].copy(), edge[::2].copy(), edge[1::2].copy())

    @classmethod
    def merged(cls, n_steps: int, n_streams: int, stream: Ints, on: Ints, off: Ints) -> Self:
        """From spans in any order, which may overlap, or reach outside the clock."""
        if on.min(initial=0) < 0 or off.max(initial=0) > n_steps:
            on, off = on.clip(0, n_steps), off.clip(0, n_steps)
        if not (kept := on < off).all():
            stream, on, off = stream[kept], on[kept], off[kept]
        return cls(n_steps, n_streams, *_core.merged(stream, on, off))

    @classmethod
    def of_lanes(cls, n_steps: Ints, each: int, lane: Ints, on: Ints, off: Ints) -> list[Self]:
        """Trials of these lengths, with `each` streams, from the merged spans of all their lanes.

        A lane is one stream of one trial. The trials share one block of memory.
        """
        block = cls.merged(int(n_steps.max()), each * len(n_steps), lane, on, off)
        bounds = np.searchsorted(block.stream, each * np.arange(len(n_steps) + 1)).tolist()
        stream = block.stream % each if len(n_steps) > 1 else block.stream
        return [
            cls(length, each, stream[a:b], block.on[a:b], block.off[a:b])
            for length, (a, b) in zip(n_steps.tolist(), pairwise(bounds), strict=True)
        ]

    @classmethod
    def stacked(cls, trials: Sequence[Self]) -> Self:
        """Trials as one, with a stream for each lane."""
        each, ons = trials[0].n_streams, [trial.on for trial in trials]
        lane = np.concatenate([trial.stream for trial in trials]) + each * numbered(ons)
        on, off = np.concatenate(ons), np.concatenate([trial.off for trial in trials])
        return cls(max(trial.n_steps for trial in trials), each * len(trials), lane, on, off)

    def counts(self) -> Ints:
        """The number of spans in each stream."""
        return np.bincount(self.stream, minlength=self.n_streams)

    def steps_on(self) -> NDArray[Any]:
        """The number of steps for which each stream is ON."""
        return np.bincount(self.stream, self.off - self.on, self.n_streams)

    def steps(self) -> tuple[Ints, Ints]:
        """Every ON step, with its stream."""
        lengths = self.off - self.on
        firsts = self.on - (lengths.cumsum() - lengths)
        return self.stream.repeat(lengths), firsts.repeat(lengths) + np.arange(lengths.sum())

    def to_dense(self) -> NDArray[np.uint8]:
        change = np.zeros((self.n_steps + 1, self.n_streams), np.int8)
        change[self.on, self.stream] = 1
        change[self.off, self.stream] = -1
        return np.cumsum(change[:-1], axis=0, dtype=np.int8).view(np.uint8)

    def window(self, first: int, last: int) -> Self:
        """Steps from `first` up to `last`. Any outside the clock are OFF."""
        on, off = self.on - first, self.off - first
        return self.merged(max(last - first, 0), self.n_streams, self.stream, on, off)

    def renumbered(self, places: Ints, n_streams: int) -> Self:
        """Move stream i to `places[i]`, or drop it where that is negative."""
        kept = (stream := places[self.stream]) >= 0
        return self.merged(self.n_steps, n_streams, stream[kept], self.on[kept], self.off[kept])

    def by_stream(self) -> list[tuple[Ints, Ints]]:
        bounds = np.searchsorted(self.stream, np.arange(self.n_streams + 1))
        return [(self.on[a:b], self.off[a:b]) for a, b in pairwise(bounds)]


def numbered(parts: Sequence[Sized]) -> Ints:
    """For each item of these parts in turn, the number of its part."""
    return np.repeat(np.arange(len(parts)), [len(part) for part in parts])
