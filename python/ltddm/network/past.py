"""Measurements of the switches that a network of hidden timers remembers."""

import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ltddm.network.fitted import Fitted
from ltddm.network.timers import Mark

Numbers = NDArray[Any]
Ranges = list[tuple[Any, Any]]

HELD = 0.9  # the share of the events that a range holds
LITTLE_WIDER = 1.25  # it holds them all if that widens it by less than this factor
HOLE = 0.25  # a range is split where it is empty for this share of its width
COMMON = 0.15  # the share of the events that a cue, or a part of a range, needs to be named
CONVINCING = 8  # the evidence in nats, or else the events, that chance would not give


class Past:
    """A row for each switch, with all the trials end to end on one line of steps."""

    def __init__(self, fitted: Fitted) -> None:
        rows, extents = fitted.core.remembered()
        firsts, lengths = np.array(extents, np.int64).reshape(-1, 2).T
        self.length, ends = lengths.sum(), lengths.cumsum()
        self.age, self.step = rows["step"], rows["step"] + firsts[rows["trial"]]
        self.at, self.end = self.age + (ends - lengths)[rows["trial"]], ends[rows["trial"]]
        # A stimulus acts on its own step, and a stream on the next.
        self.heard = self.at + (rows["source"] < len(fitted.inputs.streams))
        self.order = np.argsort(self.heard, kind="stable")
        self.code = 2 * rows["source"] + rows["ends"]  # a number for each mark
        self.rows: Any = pd.DataFrame(rows).groupby(["source", "ends"]).indices

    def of(self, mark: Mark) -> Numbers:
        """The rows of one kind of switch."""
        return np.asarray(self.rows.get(mark, ()), int)

    def delays(self, own: Numbers, cues: Numbers) -> tuple[Numbers, Numbers]:
        """For each of these rows that has a cue before it in its trial: the delay, and the cue."""
        before = np.searchsorted(self.heard[cues], self.at[own], "right") - 1
        own, latest = own[before >= 0], cues[before[before >= 0]]
        inside = self.end[own] == self.end[latest]
        return (self.at[own] - self.at[latest])[inside], latest[inside]

    def by_latest(self, own: Numbers, marks: list[Mark]) -> dict[Mark, Numbers]:
        """The delays of these rows, by which came last of the `marks`."""
        heard = np.isin(self.code[self.order], [2 * source + ends for source, ends in marks])
        delays, latest = self.delays(own, self.order[heard])
        groups: Any = pd.Series(delays).groupby(self.code[latest]).indices
        return {(code // 2, code % 2 == 1): delays[rows] for code, rows in groups.items()}

    def companion(self, own: Numbers) -> tuple[Mark, int]:
        """The other switch that most often shares a step with these rows, and how often it does."""
        others = np.isin(self.at, self.at[own]) & (self.code != self.code[own[0]])
        counts = np.bincount(self.code[others], minlength=1)
        return (int(code := counts.argmax()) // 2, bool(code % 2)), int(counts[code])

    def covered(self, cue: Mark, ranges: Ranges) -> float:
        """The share of all steps at which the time since the cue is in the ranges."""
        at, end = self.at[self.of(cue)], self.end[self.of(cue)]
        gaps = np.minimum(np.r_[at[1:] + 1, self.length], end) - at
        steps = sum(np.clip(gaps - low, 0, high - low + 1).sum() for low, high in ranges)
        return float(steps / self.length)


def usual(values: Numbers, step: float = 1, period: float = 0) -> tuple[Ranges, int]:
    """The narrowest range that holds most values, less its holes, and how many it holds.

    With a period, the values are on a circle.
    """
    count, values = math.ceil(HELD * len(values)), np.sort(values)
    line = np.r_[values, values[:-1] + period] if period else values

    def narrowest(size: int) -> tuple[Any, Any]:
        first = np.argmin(line[size - 1 :] - line[: len(line) - size + 1])
        return line[first], line[first + size - 1]

    (low, high), (least, most) = narrowest(count), narrowest(len(values))
    if most - least < LITTLE_WIDER * (high - low):
        low, high = least, most
    held = line[(low <= line) & (line <= high)]
    # A few values leave holes by chance, and neighbouring steps have none between them.
    hole = max(max(HOLE, CONVINCING / count) * (high - low), 2 * step)
    parts = np.split(held, np.flatnonzero(np.diff(held) > hole) + 1)
    if min(map(len, parts)) < COMMON * count:
        parts = [held]
    return [(part[0], part[-1]) for part in parts], len(held)
