"""Apply a schema to a grid, with no guessing: for a whole file, or for a batch of a live log."""

from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ltddm.data.event_log import INSTANT, EventLog
from ltddm.data.spans import Ints
from ltddm.data.times import Times, join, ticks
from ltddm.errors import BadValue, warn
from ltddm.io.table import dates, values
from ltddm.io.table import words as w
from ltddm.io.table.grid import Column, Mask, Scan, ask, untitled
from ltddm.io.table.schema import CLOCKS, NUMBERS, Schema

_LONGEST_SPAN = 9e9  # seconds, which nanoseconds in 64 bits can hold
_HALF_DAY = 12 * 3600
_FIRST_ENDS = 100  # enough to show whether the ends of spans have dates


class Rows(NamedTuple):
    """The usable rows of a grid, from the oldest line to the newest."""

    log: EventLog  # in which each row is an event
    states: values.States  # of each row, in each column of states
    labels: tuple[str, ...]  # the streams of the first such column, then of the second, and so on
    failed: Mask


def parse(cells: pd.DataFrame, schema: Schema, scan: Scan) -> Rows:
    """Read every cell that has a role, and leave out the rows that are no events."""
    cells = values.chosen(cells, schema)
    if schema.several:  # a stream for each column, and they may differ in length
        if schema.stream or schema.value or schema.until or schema.duration:
            raise BadValue("with several `time` columns each is a stream, and no other is used")
        columns, title = schema.time, " or ".join(schema.time)
        parts = [cells.assign(**{title: cells[t]})[~values.missing(cells[t])] for t in columns]
        cells, time = pd.concat(parts), (title,)
        names = list(map(w.name, columns))
        stream = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    else:
        (names, stream), time = values.labels(cells, schema.stream, scan), schema.time
    for new in sorted(set(names) - scan.names):
        if (twin := scan.spellings.setdefault(w.plain(new).rstrip("."), new)) != new:
            warn(f"{twin!r} and {new!r} look alike, but are kept apart")
    scan.names.update(names)

    log = EventLog(tuple(names), stream, pd.Index([]), in_steps=not time, schema=schema)
    kept = stream >= 0
    if schema.trial:
        trials, trial = values.labels(cells, schema.trial, scan, sort=False)
        log, kept = replace(log, trial=trial, trials=tuple(trials)), kept & (trial >= 0)
    on = _starts(cells, time, log, kept, scan) if time else _steps(cells, log, scan)
    log = replace(log, on=on)
    kept &= log.on.notna()
    if schema.until or schema.duration:
        log = replace(log, off=_ends(cells, log, scan))
        kept &= ~_lost(cells.index, log, scan)
    states = [values.states(cells[title], schema, scan) for title in schema.value]
    if scan.skipped:
        kept &= ~cells.index.isin(scan.skipped)
    for title, state in zip(schema.value, states, strict=True):
        # A row with no state is an instant only if its stream never has one.
        if (empty := kept & (state == INSTANT)).any():
            switched = np.array([_label(schema, title, name) in scan.is_on for name in names])
            switched[stream[kept & (state > INSTANT)]] = True
            scan.omit_empty(cells[title], empty := empty & switched[stream])
            state[empty] = values.UNTOLD
    failed = np.zeros(len(cells), bool)
    for title in schema.outcome if scan.lenient else ():
        failed |= values.matches(cells[title], w.FAILURES)

    rows: Any = slice(None)
    if (newest_first := dates.descends(ticks(log.on))) or not kept.all():
        log = _taken(log, rows := np.flatnonzero(kept)[:: -1 if newest_first else 1])
    table = np.column_stack(states) if states else np.zeros((len(cells), 0), np.int8)
    labels = tuple(_label(schema, title, name) for title in schema.value for name in log.names)
    return Rows(log, table[rows], labels, failed[rows])


def _taken(log: EventLog, rows: Ints) -> EventLog:
    """Only these rows, and only the streams and the trials that have one."""
    names, places = present(log.names, stream := log.stream[rows])
    off = None if log.off is None else log.off[rows]
    log = replace(log, names=names, stream=places[stream], on=log.on[rows], off=off)
    if log.trial is None:
        return log
    trials, places = present(log.trials, trial := log.trial[rows])
    return replace(log, trials=trials, trial=places[trial])


def present(names: tuple[str, ...], codes: Ints) -> tuple[tuple[str, ...], Ints]:
    """The names that have one of these codes, and the place of every name among them."""
    used = np.bincount(codes, minlength=len(names)) > 0
    return tuple(compress(names, used)), used.cumsum() - 1


def _label(schema: Schema, title: str, stream: str) -> str:
    """The name of what one column of states tells of a stream."""
    if not schema.time and all(map(untitled, schema.value)):
        return str(schema.value.index(title))
    if len(schema.value) > 1 or not schema.time:
        return f"{stream}/{w.name(title)}" if schema.stream else w.name(title)
    if schema.stream or untitled(title):
        return stream
    return title.lower() if w.only(title, w.STATE | w.MEASURE) else w.name(title)


def _steps(cells: pd.DataFrame, log: EventLog, scan: Scan) -> Times:
    """With no column of times, each row is a step."""
    for title in log.schema.value:
        told = cells[title]
        scan.fault(told, values.missing(told), "is empty, though each row is a step")
    steps = cells.groupby(log.lanes()).cumcount() + scan.steps
    scan.steps += len(cells)
    return pd.Index(steps, float)


def _starts(
    cells: pd.DataFrame, titles: tuple[str, ...], log: EventLog, named: Mask, scan: Scan
) -> Times:
    column, schema = dates.joined(cells, titles, log.schema)
    on = dates.parse(column, schema, scan, log)
    scan.omit_empty(column, on.isna())
    if schema.intervals:
        if on.dtype != float:
            raise BadValue(f"`intervals` must be lengths, but {column.name!r} has dates")
        scan.fault(column, on < 0, "is negative, which no interval is")
        gaps = pd.Series(np.where(named & (on >= 0), on, 0))
        before = np.array([*(scan.sums.get(name, 0.0) for name in log.names), 0.0])
        sums = gaps.groupby(log.lanes()).cumsum() + before[log.stream]
        last = sums[named].groupby(log.stream[named]).max()
        scan.sums |= {log.names[k]: last[k] for k in last.index}
        return pd.Index(sums.mask(np.isnan(on)))
    if schema.times == CLOCKS and len(kept := on[named].dropna()):
        # Past midnight, times of day would be sorted into the day before.
        steps = pd.Series(on).groupby(log.lanes()).diff().to_numpy(copy=True)
        steps *= 1 if (steps > 0).sum() >= (steps < 0).sum() else -1
        wraps = steps < (on.min() - on.max()) / 2
        wraps[0], scan.clock = scan.clock - on[0] > _HALF_DAY, kept[-1]
        ask(column, wraps, "goes back, as if a new day or hour began: the times need dates")
    return on


def _ends(cells: pd.DataFrame, log: EventLog, scan: Scan) -> Any:
    schema, on = log.schema, log.on
    if schema.duration:
        off: Any = on + _lengths(column := cells[schema.duration[0]], log, scan)
    else:
        first = values.as_text(cells[schema.until[0]].iloc[:_FIRST_ENDS])
        same_day = len(schema.time) > len(schema.until) and "date" not in map(w.looks, first)
        column, schema = dates.joined(cells, schema.time[:-1] * same_day + schema.until, schema)
        off = join([on[:1], dates.parse(column, schema, scan, log)])[len(on[:1]) :]  # in one zone
        if same_day:  # it may be past midnight
            off = off.where(~(off < on), off + pd.Timedelta(days=1))
    scan.fault(column, early := off < on, "makes a span end before it starts")
    return off.where(~early, on)


def _lost(lines: pd.Index, log: EventLog, scan: Scan) -> Mask:
    """A span with no end is still ON if it is the last of its stream. Any other end was lost."""
    lost = np.asarray(pd.isna(log.off))
    if lost.any():
        lost = lost & (log.on < pd.Index(pd.Series(log.on).groupby(log.lanes()).transform("max")))
        scan.omit(lines, lost, "whose span has no end, though a later one began")
    return lost


def _lengths(column: Column, log: EventLog, scan: Scan) -> Any:
    """In the unit of the times, unless their titles differ in that. An unknown length is 0."""
    schema, dated = log.schema, log.on.dtype != float
    theirs = 1.0 if schema.times != NUMBERS or schema.rate else w.unit(schema.time[0])
    clocked = values.is_text(column) and column.str.contains(":").mean() > w.MOST
    if clocked or column.dtype.kind == "m":
        ours, lengths = 1.0, dates.seconds(column, scan)
    else:
        if not (given := w.unit(str(column.name))) and dated:
            warn(f"{column.name!r} has no unit, and is taken as seconds")
        ours = given or (1 / schema.rate if schema.rate else theirs or 1.0)
        lengths = values.numbers(column, schema.decimal, scan)
    if theirs is None and ours != 1:
        raise BadValue(f"the times have no unit to match that of {column.name!r}")
    lengths = np.nan_to_num(lengths) * (ours / (theirs or 1.0))
    if not dated:
        return lengths
    fits = np.abs(lengths) <= _LONGEST_SPAN - np.abs(ticks(log.on) / 1e9)
    scan.fault(column, ~fits & log.on.notna(), "is too long")
    return pd.to_timedelta(np.where(fits, lengths, 0), "s")
