"""Binary streams stored as their spans of ON steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Ints = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Spans:
    """Stream `stream[i]` is ON from step `on[i]` up to `off[i]`. Sorted, and no two touch."""

    n_steps: int
    n_streams: int
    stream: Ints
    on: Ints
    off: Ints

    def __post_init__(self) -> None:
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
        on, off = on.clip(0, n_steps), off.clip(0, n_steps)
        kept = np.flatnonzero(on < off)
        order = kept[ordered(stream[kept], on[kept])]
        stream, on, off = stream[order], on[order], off[order]
        begins, reach = chain(stream, on, off)
        return cls(n_steps, n_streams, stream[begins], on[begins], reach[np.roll(begins, -1)])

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
        n_steps = max(last - first, 0)
        on, off = (self.on - first).clip(0, n_steps), (self.off - first).clip(0, n_steps)
        kept = on < off
        return type(self)(n_steps, self.n_streams, self.stream[kept], on[kept], off[kept])

    def renumbered(self, places: Ints, n_streams: int) -> Self:
        """Move stream i to `places[i]`, or drop it where that is negative."""
        stream = places[self.stream]
        kept = np.flatnonzero(stream >= 0)
        order = kept[np.argsort(stream[kept], kind="stable")]
        return type(self)(self.n_steps, n_streams, stream[order], self.on[order], self.off[order])

    def by_stream(self) -> list[tuple[Ints, Ints]]:
        bounds = np.searchsorted(self.stream, np.arange(self.n_streams + 1))
        return [(self.on[a:b], self.off[a:b]) for a, b in pairwise(bounds)]


def ordered(stream: Ints, times: NDArray[Any]) -> NDArray[np.intp]:
    """The stable order by stream and then time. NumPy sorts narrow integers in linear time."""
    return np.lexsort((times, stream.astype(np.min_scalar_type(stream.max(initial=0)))))


def chain(
    stream: Ints, on: NDArray[Any], off: NDArray[Any]
) -> tuple[NDArray[np.bool_], NDArray[Any]]:
    """Of sorted spans: which touch no earlier one of their stream, and how far each reaches."""
    begins = np.ones(len(on), bool)
    begins[1:] = stream[1:] != stream[:-1]
    if ((off[1:] < off[:-1]) & ~begins[1:]).any():
        off = pd.Series(off).groupby(stream).cummax().to_numpy()
    begins[1:] |= on[1:] > off[:-1]
    return begins, off
