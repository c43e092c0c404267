"""Puts exact times on the steps of a clock, for all the trials of a data set at once."""

import warnings
from dataclasses import replace
from functools import cache
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ltddm.data.clock import Clock, raw
from ltddm.data.event_log import EventLog
from ltddm.data.exact import Exact
from ltddm.data.spans import Ints, Spans
from ltddm.data.times import as_times, spoken
from ltddm.errors import BadValue

# Stands for each row's trial when there is only one: its value then broadcasts over the rows.
THE_ONLY: Any = slice(1)


def placed(log: EventLog) -> list[tuple[Spans, Clock, Exact | None]]:
    """Each trial of a log, on the clock that the log asks for."""
    count = max(len(log.trials), 1)
    trial: Any = log.trial if count > 1 else THE_ONLY
    if log.in_steps:
        start = 0 if log.start is None else log.start
        clock = Clock(first=int(start)) if log.step is None else Clock.starting(start, log.step)
        lengths = np.asarray(log.bounds()[1], np.int64) + 1
        on, off = (np.asarray(steps, np.int64) for steps in (log.on, log.off))
        block = Spans.merged(int(lengths.max()), count * len(log.names), log.lanes(), on, off)
        return [(spans, clock, None) for spans in block.split(lengths.tolist())]

    clock = _clock(log)
    sampled = None if log.sampled is None else clock.steps(log.sampled)
    clock.steps(log.on[:1])  # refuses times of another sort than `start`
    origin = raw(pd.Index([clock.origin]))
    kind = origin.dtype  # a log with no events has no sort of its own
    ends = None if log.off is None else raw(log.off).astype(kind, copy=False)
    whole = Exact(log.stream, raw(log.on).astype(kind, copy=False), ends)
    on, off = whole.steps(clock)
    starts = raw(log.bounds()[0]) if log.start is None and count > 1 else origin.repeat(count)
    first = clock.nearest(starts)
    if log.end is not None:
        end = np.full(count, clock.step_at(log.end, "end"))
        if (end < first).any():
            raise BadValue(f"end ({log.end}) is before the start ({clock.time_at(first.max())})")
    elif sampled is not None:
        end = np.maximum(sampled[1::2] + 1, first)
    else:
        end = _greatest(trial, off, first)
    if outside := np.count_nonzero((off <= first[trial]) | (on >= end[trial])):
        warnings.warn(
            f"{outside} of {len(on)} events lie outside start and end, and are left out",
            stacklevel=4,
        )
    spans = _merged(log, trial, on, off, first, end, clock)
    exact = _by_trial(log, trial, replace(whole, loose=bool(outside)))
    if log.start is None and sampled is None:
        for part, begins in zip(exact, starts, strict=True):
            part.start = begins
    return list(zip(spans, map(cache(clock.at), first.tolist()), exact, strict=True))


def moved(parts: list[tuple[Spans, Clock, Exact, bool]], clock: Clock) -> list[tuple[Spans, Clock]]:
    """Sequences on another clock. Each is its spans, clock, exact times, and whether it ended."""
    spans, clocks, exacts, ended = zip(*parts, strict=True)
    edges = [[0, part.n_steps - 1, part.n_steps] for part in spans]  # first, last and end
    times = np.array([own.values(np.array(x)) for own, x in zip(clocks, edges, strict=True)])
    for k, exact in enumerate(exacts):
        times[k, 0] = times[k, 0] if exact.start is None else exact.start
    first, end = clock.nearest(times[:, 0]), clock.nearest(times[:, 2])
    same_step = all(own.step == clock.step for own in clocks)
    if not (same_step and (clock.values(first) == times[:, 0]).all()):
        whole = Exact.joined(list(exacts))
        trial = np.repeat(np.arange(len(parts)), [len(exact.on) for exact in exacts])
        on, off = whole.steps(clock)
        on, off = np.maximum(on, first[trial]), np.maximum(off, first[trial] + 1)
        end = np.where(ended, _greatest(trial, off, first + 1), _greatest(trial, on + 1, end))
        for k, (own, exact) in enumerate(zip(clocks, exacts, strict=True)):
            sample = np.array([exact.last_sample])
            if exact.last_sample is not None and own.nearest(sample)[0] == edges[k][1]:
                end[k] = clock.nearest(sample)[0] + 1
        starts, ends = pd.Index(whole.on), None if whole.off is None else pd.Index(whole.off)
        log = EventLog(("",) * spans[0].n_streams, whole.stream, starts, ends, trial=trial)
        spans = tuple(_merged(log, trial, on, off, first, end, clock))
    return list(zip(spans, map(clock.at, first.tolist()), strict=True))


def _clock(log: EventLog) -> Clock:
    """It starts at `start`, or else with the first trial."""
    if log.start is not None:
        origin = as_times([log.start], "start")[0]
    elif log.sampled is not None:
        origin = log.sampled[0]
    elif len(log.on):
        origin = (log.on if log.trial is None else log.on[log.trial == 0]).min()
    else:
        origin = as_times([0 if isinstance(log.end, Real | None) else log.end], "end")[0]
    if (zone := getattr(log.on, "tz", None)) and getattr(origin, "tz", None):
        origin = origin.tz_convert(zone)
    return Clock.starting(origin, log.default_step() if log.step is None else log.step)


def _greatest(trial: Ints, values: Ints, least: Ints) -> Ints:
    """Each trial's greatest value, or its `least` if that is greater."""
    if len(least) == 1:
        return np.array([values.max(initial=least[0])])
    found = least.copy()
    np.maximum.at(found, trial, values)
    return found


def _merged(
    log: EventLog, trial: Ints, on: Ints, off: Ints, first: Ints, end: Ints, clock: Clock
) -> list[Spans]:
    """Each trial's spans, from its step `first` up to its `end`."""
    if len(first) > 1 or first[0]:
        on, off = on - first[trial], np.minimum(off, end[trial]) - first[trial]
    lengths = end - first
    block = Spans.merged(int(lengths.max()), len(first) * len(log.names), log.lanes(), on, off)
    inside = (off > 0) & (on < lengths[trial])
    if len(block.on) < inside.sum():  # some may be duplicates, or overlap on any clock
        distinct = log.n_distinct(inside)
        if merged := distinct - len(block.on):
            warnings.warn(
                f"a step of {spoken(clock.step)} merges {merged} of {distinct} events into their "
                "neighbours: use a finer step to keep them apart",
                stacklevel=5,
            )
    return block.split(lengths.tolist())


def _by_trial(log: EventLog, trial: Ints, whole: Exact) -> list[Exact]:
    parts = [whole]
    if len(log.trials) > 1:
        order = np.argsort(trial, kind="stable")
        whole, bounds = whole.take(order), np.searchsorted(trial[order], range(len(log.trials) + 1))
        parts = [whole.take(slice(*rows)) for rows in pairwise(bounds.tolist())]
    elif log.since is not None and log.trial is None:  # it matters only after other data
        since = log.since.reindex(log.names)
        parts = [
            replace(whole, since=(np.flatnonzero(since.notna()), raw(pd.Index(since.dropna()))))
        ]
    if log.sampled is None:
        return parts
    lasts = raw(log.sampled)[1::2]
    return [replace(part, last_sample=last) for part, last in zip(parts, lasts, strict=True)]
