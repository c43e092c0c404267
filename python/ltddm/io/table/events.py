"""From the rows of a table to its events: as spans, or as the switches that a forecaster hears.

A cell of `Rows.states` goes by its number, counted row by row, as it does in the core.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ltddm._core import changes
from ltddm.data.event_log import FAILED, INSTANT, OFF, ON, EventLog
from ltddm.data.spans import Ints
from ltddm.data.times import Times, as_times, elapsed, join, ticks
from ltddm.errors import BadValue
from ltddm.io.table.grid import FEW, Scan, untitled
from ltddm.io.table.rows import Rows, present, with_features
from ltddm.io.table.values import UNTOLD

_DIGITS = 15  # that a double holds
_JITTER = 1e-3  # of a step, by which evenly spaced samples may be off


def spans(rows: Rows) -> EventLog:
    """The instants or the spans of a whole table. A state holds until the next that differs."""
    log, schema = rows.log, rows.log.schema
    if not len(log.on):
        raise BadValue("no row has both a time and a name")
    if not schema.value:
        unended = log.off is not None and log.off.hasnans
        return replace(log, sampled=_bounds(log)) if unended else log
    if (rows.states == INSTANT).all() and len(schema.value) == 1:
        return replace(log, names=rows.labels)
    if not (told := (rows.states > UNTOLD).any(axis=0)).all():
        raise BadValue(f"no row of {schema.value[told.argmin()]!r} is ON or OFF")
    rises, falls, firsts, _, repeats = changes(log.lanes(), ticks(log.on), rows.states)
    found, first, sampled = _events(rows, rises), _events(rows, firsts), _bounds(log)
    off = log.on.take(falls // len(schema.value), allow_fill=True, fill_value=np.nan)
    more: dict[str, Any] = {"sampled": sampled}
    if schema.time:
        more["since"] = pd.Series(first.on, pd.Index(first.names).take(first.stream))
        if repeats or len(schema.value) > 1:  # changes alone have no rate of sampling
            more["spacing"] = _spacing(log.on)
    else:  # the last row's state holds for its step
        off = off.where(falls >= 0, sampled[1::2][0 if found.trial is None else found.trial] + 1)
        more["named"] = not all(map(untitled, schema.value))
    names, places = present(first.names, first.stream)  # a stream may never be ON
    return replace(found, names=names, stream=places[found.stream], off=off, **more)


def switches(rows: Rows, scan: Scan) -> EventLog:
    """What the forecaster learns: instants, starts, ends and failures, as they were written."""
    log, schema = rows.log, rows.log.schema
    sampled = _bounds(log)[:2] if len(log.on) and log.off is None else None
    if not schema.value:
        state = np.where(rows.failed, FAILED, INSTANT if log.off is None else OFF)
        return replace(log, state=state.astype(np.int8), sampled=sampled)
    rises, falls, firsts, lasts, _ = changes(log.lanes(), ticks(log.on), rows.states)
    said, failed = rows.states.ravel(), rows.failed.repeat(len(schema.value))
    state = np.where(failed & (said != ON), np.int8(FAILED), said)
    heard = said > UNTOLD  # a log of changes may repeat a start, after a lost end
    if schema.samples:
        heard &= failed | (said == FAILED)
        heard[rises] = heard[falls[falls >= 0]] = True
        # A stream's first sample is no change, unless an earlier batch left it otherwise.
        for cell, name in _named(rows, firsts[np.isin(state[firsts], (ON, OFF))]):
            heard[cell] = scan.is_on.get(name) not in (None, said[cell] == ON)
    for cell, name in _named(rows, lasts[said[lasts] != INSTANT]):
        scan.is_on[name] = said[cell] == ON
    found = _events(rows, np.flatnonzero(heard))
    names, places = present(found.names, found.stream)
    stream = places[found.stream]
    return replace(found, names=names, stream=stream, state=state[heard], sampled=sampled)


def _events(rows: Rows, cells: Ints) -> EventLog:
    """An event for each of these cells, in the stream that its column tells of."""
    log, (row, column) = rows.log, np.divmod(cells, rows.states.shape[1])
    stream = column * len(log.names) + log.stream[row]
    trial = None if log.trial is None else log.trial[row]
    log = with_features(log, row)
    return replace(log, names=rows.labels, stream=stream, on=log.on[row], trial=trial)


def _named(rows: Rows, cells: Ints) -> list[tuple[int, str]]:
    streams = _events(rows, cells).stream.tolist()
    return [(cell, rows.labels[k]) for cell, k in zip(cells.tolist(), streams, strict=True)]


def _bounds(log: EventLog) -> Times:
    """The first and the last time of each trial."""
    times = log.on if log.off is None else join([log.on, log.off])
    if log.trial is None:
        return as_times([times.min(), times.max()])
    trial = np.resize(log.trial, len(times))
    return pd.Index(pd.Series(times).groupby(trial).agg(["min", "max"]).stack())


def _spacing(times: Times) -> float | None:
    """The time between samples, if they are evenly spaced, though some may be absent."""
    at = np.unique(elapsed(times, times.min()))
    if len(at) < FEW:
        return None
    gaps = np.diff(at)
    count = np.rint(gaps / np.median(gaps)).sum()
    for digits in range(1, _DIGITS + 1):
        spacing = float(f"{at[-1] / count:.{digits}g}")
        steps = at / spacing
        if np.rint(steps[-1]) == count and np.abs(steps - np.rint(steps)).max() < _JITTER:
            return spacing if np.diff(np.rint(steps)).all() else None
    return None
