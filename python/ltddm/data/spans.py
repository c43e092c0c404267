"""Binary streams stored as their spans of ON steps."""

from collections.abc import Sequence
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

    def __post_init__(self) -> None:
        if self.stream.flags.writeable:
            for array in (self.stream, self.on, self.off):
                array.flags.writeable = False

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
    def stacked(cls, trials: Sequence[Self]) -> Self:
        """Trials as one block, in which each stream of each trial is a stream of its own."""
        if len(trials) == 1:
            return trials[0]
        each = trials[0].n_streams
        before = np.repeat(each * np.arange(len(trials)), [len(trial.on) for trial in trials])
        return cls(
            max(trial.n_steps for trial in trials),
            each * len(trials),
            np.concatenate([trial.stream for trial in trials]) + before,
            np.concatenate([trial.on for trial in trials]),
            np.concatenate([trial.off for trial in trials]),
        )

    def split(self, n_steps: Sequence[int]) -> list[Self]:
        """The trials of a block, given the length of each. They share its memory."""
        each = self.n_streams // len(n_steps)
        bounds = np.searchsorted(self.stream, each * np.arange(len(n_steps) + 1)).tolist()
        stream = self.stream % each if len(n_steps) > 1 else self.stream
        stream.flags.writeable = False
        return [
            type(self)(length, each, stream[a:b], self.on[a:b], self.off[a:b])
            for length, (a, b) in zip(n_steps, pairwise(bounds), strict=True)
        ]

    def counts(self) -> Ints:
        """The number of spans in each stream."""
        return np.bincount(self.stream, minlength=self.n_streams)

    def steps_on(self) -> NDArray[Any]:
        """The number of steps for which each stream is ON."""
        return np.bincount(self.stream, self.off - self.on, self.n_streams)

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
